package check

import (
	"fmt"
	"slices"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

// call is a call whose callee is known to be declared functions.
type call struct {
	at       syntax.Node
	args     []*argument
	typeArgs []*types.Type
	want     *types.Type
	method   bool // the first argument stood before the dot
}

// argument is checked once, when most is known about its type. Until then its value is nil.
type argument struct {
	at    syntax.Node
	name  *syntax.Name
	expr  syntax.Expr
	value tree.Node
}

func arguments(args []syntax.Arg) []*argument {
	out := make([]*argument, len(args))
	for i, arg := range args {
		out[i] = &argument{at: arg.Value, name: arg.Name, expr: arg.Value}
	}
	return out
}

func (c *checker) argument(arg *argument, want *types.Type) tree.Node {
	if arg.value == nil {
		arg.value = c.operand(arg.expr, want)
	}
	return arg.value
}

// abandon looks for mistakes in the arguments of a call that has gone wrong.
func (c *checker) abandon(call *call) tree.Node {
	for _, arg := range call.args {
		c.argument(arg, types.Invalid)
	}
	return invalid()
}

// callable returns the functions that calling e means, or nil.
func callable(e *entity) []*function {
	if e.functions == nil && e.record != nil && e.record.decl.Members == nil {
		return []*function{e.record.constructor}
	}
	return e.functions
}

func (c *checker) callExpr(x *syntax.Call, want *types.Type) tree.Node {
	call := &call{at: x.Fn, args: arguments(x.Args), want: want}
	callee := x.Fn
	index, indexed := callee.(*syntax.Index)
	if indexed {
		callee = index.X
	}
	var forms []*function
	var value tree.Node
	field, dotted := callee.(*syntax.Field)
	switch e, named := c.resolve(callee); {
	case named && e == nil:
		return c.abandon(call)
	case named:
		if forms = callable(e); forms == nil {
			value = c.entityValue(callee, e, nil)
		}
	case dotted:
		call.at = field.Name
		receiver := c.receiver(field)
		c.noteMember(typeOf(receiver), field.Name)
		if forms = c.methods(typeOf(receiver), field.Name.Text); forms == nil {
			value = c.field(receiver, field, true)
			break
		}
		if f := forms[0]; !f.isMethod() {
			c.fail(field.Name, fmt.Sprintf("`%s` has no `self`", f.name), fmt.Sprintf("call it as %s(…), or make `self` its first parameter", f.name))
			return c.abandon(call)
		} else if !c.mayUse(field.Name, f.home.module) {
			return c.abandon(call)
		}
		call.method, call.args = true, append([]*argument{{at: field.X, value: receiver}}, call.args...)
	default:
		value = c.value(callee)
	}
	switch {
	case forms != nil && indexed:
		call.typeArgs = c.typeArguments(index.Items)
	case indexed:
		value = c.index(c.required(value, callee), index)
	}
	if forms == nil {
		return c.callValue(call, c.required(value, x.Fn))
	}
	return c.apply(call, forms)
}

// receiver checks the x of x.name(…). A union's own method comes before that of the member which it is known to be.
func (c *checker) receiver(field *syntax.Field) tree.Node {
	x := c.value(field.X)
	if t := typeOf(x).Required(); isUnion(t) && c.methods(t, field.Name.Text) != nil {
		return c.present(x, field.X)
	}
	x = c.ownerOf(c.required(x, field.X), field.Name.Text)
	if typeOf(x) == types.Any {
		return c.looseReceiver(x, field.Name)
	}
	if c.isOwnRecord(typeOf(x)) && c.methods(typeOf(x), field.Name.Text) == nil && c.fieldIndex(typeOf(x), field.Name.Text) < 0 {
		return c.asUnionWith(x, field.Name)
	}
	return x
}

func (c *checker) callValue(call *call, fn tree.Node) tree.Node {
	t := typeOf(fn)
	named := slices.IndexFunc(call.args, func(arg *argument) bool { return arg.name != nil })
	switch text := c.text(call.at, "this"); {
	case t == types.Invalid:
	case t == types.Any:
		c.fail(call.at, "an `any` cannot be called as it is", fmt.Sprintf("say which function it holds: (%s as fn(int) -> int)(…)", text))
	case t.Kind != types.KindFunc:
		hint := "remove the parentheses, or put an operator before them"
		if c.builtIn(text) != nil {
			hint = fmt.Sprintf("a variable hides the built-in `%s` here: rename it", text)
		}
		c.fail(call.at, fmt.Sprintf("`%s` is %s, not a function", text, a(t)), hint)
	case named >= 0:
		c.fail(call.args[named].name, "a function value takes no named arguments", "pass them in order")
	case len(call.args) != len(t.Params()):
		c.fail(call.at, fmt.Sprintf("`%s` takes %s, not %d", text, count(len(t.Params()), "argument"), len(call.args)), "its type is "+t.Describe())
	default:
		values := []tree.Node{fn}
		for i, arg := range call.args {
			values = append(values, c.convert(c.argument(arg, t.Elems[i]), t.Elems[i], arg.at))
		}
		return c.op(call.at, "call.closure", t.Result(), values...)
	}
	return c.abandon(call)
}

// mismatch is why arguments do not fit a function's parameters.
type mismatch struct {
	at            syntax.Node
	message, hint string
}

// match returns the parameter that each argument is for.
func (c *checker) match(call *call, f *function) ([]int, *mismatch) {
	slots := make([]int, len(call.args))
	given := make([]bool, len(f.params))
	hidden, noun := 0, "parameter"
	if call.method {
		hidden = 1
	}
	if f.makes != nil {
		noun = "field"
	}
	for i, arg := range call.args {
		slot := i
		if arg.name != nil {
			slot = slices.IndexFunc(f.params, func(p *syntax.Param) bool { return p.Name.Text == arg.name.Text })
		}
		switch {
		case slot < 0:
			return nil, &mismatch{arg.name, fmt.Sprintf("`%s` has no %s `%s`", f.name, noun, arg.name.Text), nearParam(f, arg.name.Text)}
		case slot >= len(f.params):
			return nil, &mismatch{arg.at, fmt.Sprintf("`%s` takes %s, not %d", f.name, count(len(f.params)-hidden, "argument"), len(call.args)-hidden), ""}
		case given[slot]:
			return nil, &mismatch{arg.name, fmt.Sprintf("`%s` is given twice", arg.name.Text), "remove one of them"}
		}
		slots[i], given[slot] = slot, true
	}
	for i, p := range f.params {
		if !given[i] && p.Default == nil {
			return nil, &mismatch{call.at, fmt.Sprintf("`%s` needs a value for `%s`", f.name, p.Name.Text), ""}
		}
	}
	return slots, nil
}

// apply calls the one of forms that suits the arguments.
func (c *checker) apply(call *call, forms []*function) tree.Node {
	c.noteArguments(call, forms)
	if forms[0].binding("elementwise") != "" {
		return c.elementwiseCall(call, forms)
	}
	if forms[0].inLibrary() {
		if result := c.takeComprehensions(call, forms); result != nil {
			return result
		}
	}
	for _, f := range forms {
		if name := f.binding("builtin"); name != "" {
			if result := c.builtinCall(name, call, f); result != nil {
				return result
			}
		}
	}
	var fitting []*function
	var problem *mismatch
	for _, f := range forms {
		if f.binding("builtin") != "" && len(forms) > 1 {
			continue
		}
		var wrong *mismatch
		if _, wrong = c.match(call, f); wrong == nil {
			fitting = append(fitting, f)
		} else if problem == nil || wrong.at.Where().Start >= problem.at.Where().Start {
			problem = wrong
		}
	}
	if len(fitting) == 0 {
		if problem.hint == "" {
			problem.hint = "call it as " + c.usage(forms)
		}
		c.fail(problem.at, problem.message, problem.hint)
		return c.abandon(call)
	}
	f := fitting[0]
	if len(fitting) > 1 {
		if f = c.pickForm(call, fitting); f == nil {
			return c.abandon(call)
		}
		f = c.pickByResult(call, f, fitting)
	}
	slots, _ := c.match(call, f)
	typeArgs, ok := c.inferCall(call, f, slots)
	if !ok {
		return c.abandon(call)
	}
	return c.finishCall(call, f, slots, typeArgs)
}

// awaitsContext reports whether an argument is a function whose types may come from the other arguments.
func (c *checker) awaitsContext(arg *argument) bool {
	if arg.value != nil {
		return false
	}
	x := syntax.Unparen(arg.expr)
	if _, ok := x.(*syntax.Lambda); ok {
		return true
	}
	e, _ := c.resolve(x)
	if e == nil || callable(e) == nil {
		return false
	}
	f := callable(e)[0]
	return f.inLibrary() || len(f.typeParams) > 0 || slices.ContainsFunc(f.params, func(p *syntax.Param) bool { return p.Default != nil })
}

// finishCall converts the arguments, adds the defaults, and makes the call.
func (c *checker) finishCall(call *call, f *function, slots []int, typeArgs []*types.Type) tree.Node {
	sig := c.signatureOf(f)
	bound := bind(sig.placeholders, typeArgs)
	params, result := c.substituteAll(call.at, sig.params, bound), c.substitute(call.at, sig.result, bound)
	values := make([]tree.Node, len(params))
	// Arguments run in the order written, and then the defaults.
	inOrder, next := slices.IsSorted(slots), 0
	for _, slot := range slots {
		for ; inOrder && next < slot; next++ {
			inOrder = isPlainLiteral(f.params[next].Default)
		}
		next++
	}
	var before steps
	for i, arg := range call.args {
		if f.inLibrary() && slices.Contains(copiers, f.name) {
			arg.value = c.trimmed(arg.value, arg.at)
		}
		value := c.convert(arg.value, params[slots[i]], arg.at)
		if !inOrder {
			value = before.hold(value)
		}
		values[slots[i]] = value
	}
	inst := c.instanceOf(call.at, f, typeArgs)
	if inst == nil {
		return invalid()
	}
	for i, value := range values {
		if value == nil {
			values[i] = c.defaultValue(call.at, inst, i, params[i])
		}
	}
	switch {
	case f.makes != nil:
		return before.then(c.op(call.at, "new", result, values...))
	case f.binding("op") != "":
		return before.then(c.op(call.at, f.binding("op"), result, values...))
	case f.binding("by_type") != "":
		return before.then(c.byType(call.at, f.binding("by_type"), typeArgs[0], values))
	case f.binding("stream") != "":
		return c.stream(call, f.binding("stream"), typeArgs, before, values, result)
	case f.binding("go") != "":
		c.changes.noteCall(true, values)
		return before.then(&tree.CallGo{Head: c.head(call.at, result), Name: f.binding("go"), Args: values})
	case inst.code == nil:
		return c.fail(call.at, fmt.Sprintf("`%s` cannot be called like this", f.name), "call it as "+c.usage([]*function{f}))
	}
	return before.then(c.invoke(call.at, inst, values))
}
