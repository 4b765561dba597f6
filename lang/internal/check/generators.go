package check

import (
	"fmt"
	"slices"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

// This file checks generators. One is a record of the library with a closure, which runs on
// to the next yield and puts the item in a list. resume.go makes that closure of the body.

// yielding is a generator whose body is being checked.
type yielding struct {
	slot   *tree.Var     // The closure's parameter. Its type is nil until the first yield, if that must tell it.
	pauses []*tree.Block // The places at which it stops, in their order.
	places []syntax.Node
}

func (c *checker) isGenerator(t *types.Type) bool {
	return t.Kind == types.KindRecord && t.Name == "generator" && !c.isOwnRecord(t) && c.records[t.Origin] != nil
}

// generatorBody checks the body of a function that yields.
func (c *checker) generatorBody(f *function) tree.Node {
	elem, outer := types.Invalid, c.fn
	if c.isGenerator(outer.Result) {
		elem = outer.Result.Elems[0]
	} else if outer.Result != types.Invalid {
		c.fail(f.nameAt, fmt.Sprintf("`%s` yields, so its result is a generator", f.name), "write `-> generator[int]`, with the type of its items")
	}
	made := c.generator(f.nameAt, outer.Name, elem, func() tree.Node {
		var start steps
		for i, p := range f.params {
			c.capture(outer.Params[i], outer)
			own := c.declareVar(p.Name, outer.Params[i].Type).Var
			start = append(start, &tree.Let{Head: c.head(p.Name, types.Void), Var: own, Value: c.ref(p.Name, outer.Params[i])})
		}
		return c.block(f.decl.Body, append(start, c.scoped(f.decl.Body))...)
	})
	return &tree.Return{Head: c.head(f.nameAt, types.Never), Value: made}
}

// generator makes one whose items are of type elem or, if that is nil, of the first one's type.
func (c *checker) generator(at syntax.Node, name string, elem *types.Type, body func() tree.Node) tree.Node {
	y := &yielding{slot: new(tree.Var)}
	if elem != nil {
		y.slot.Type = c.listOf(elem)
	}
	fn := &tree.Func{Name: "<generator " + name + ">", File: c.file, Span: at.Where(), Library: c.module == nil, Params: []*tree.Var{y.slot}, Result: types.Void}
	place := c.env
	place.fn, place.scope = &frame{Func: fn, parent: c.fn, yielding: y, facts: slices.Clone(c.fn.facts)}, &scope{parent: c.scope}
	failures := c.failures
	c.within(place, func() { fn.Body = body() })
	if c.failures > failures || y.slot.Type == types.Invalid {
		return invalid()
	}
	var before steps
	c.makeResumable(at, fn, y, &before)
	return before.then(c.callLibrary(at, "_generator", &tree.Closure{Head: c.head(at, c.funcType(fn)), Func: fn}))
}

func (c *checker) yield(at syntax.Node, x syntax.Expr) tree.Node {
	y := c.fn.yielding
	switch {
	case y == nil:
		return c.fail(at, "`yield` belongs in a function that has a name", "declare one with fn name(…) -> generator[int] { … }")
	case c.fn.inValue > 0:
		return c.fail(at, "`yield` cannot stand inside a value", "make the `if` or `match` around it a statement of its own")
	}
	var item tree.Node
	switch y.slot.Type {
	case nil:
		item = c.value(x)
		y.slot.Type = c.listOf(typeOf(item))
	case types.Invalid:
		item = c.operand(x, types.Invalid)
	default:
		item = c.typed(x, y.slot.Type.Elems[0])
	}
	return c.pause(at, c.fill(at, "list.push", y.slot, item))
}

// pause returns a statement that runs some others, and then stops the generator.
func (c *checker) pause(at syntax.Node, first ...tree.Node) tree.Node {
	y, block := c.fn.yielding, &tree.Block{Head: c.head(at, types.Void), Stmts: first}
	y.pauses, y.places = append(y.pauses, block), append(y.places, at)
	c.changes.noteAnything()
	return block
}

// pauses counts those of the current function so far.
func (c *checker) pauses() int {
	if c.fn.yielding == nil {
		return 0
	}
	return len(c.fn.yielding.pauses)
}

// lazyComprehension checks (x for …). As in Python, what the first clause walks is evaluated at once, and the rest later.
func (c *checker) lazyComprehension(x *syntax.Comprehension, want *types.Type) tree.Node {
	var elem *types.Type
	if want != nil && c.isGenerator(want.Required()) && !want.Open {
		elem = want.Required().Elems[0]
	}
	made := c.generator(x, "expression", elem, func() tree.Node {
		first := c.pause(x)
		loops := c.clauses(x.Clauses, nil, func(*loop) tree.Node { return c.yield(x.Value, x.Value) }).(*tree.Block)
		loops.Stmts = slices.Insert(loops.Stmts, len(loops.Stmts)-1, first)
		return loops
	})
	return c.callLibrary(x, "_started", made)
}

func (c *checker) generatorSequence(x tree.Node) *sequence {
	return &sequence{elem: typeOf(x).Elems[0], open: func(w walker) (p pass) {
		at := w.at
		generator := p.setup.keep(x)
		resume, slot := p.setup.keep(c.fieldGet(at, generator, 0)), p.setup.keep(c.fieldGet(at, generator, 1))
		// An item may be left over from a zip that has ended on another sequence.
		filled := c.op(at, "lt.int", types.Bool, c.int(at, 0), c.op(at, "len", types.Int, slot))
		p.more = steps{c.when(at, c.not(at, filled), c.op(at, "call.closure", types.Void, resume, slot))}.then(filled)
		p.item = p.enter.keep(c.op(at, "list.pop", typeOf(x).Elems[0], slot))
		return p
	}}
}

// takeComprehensions is for a call of the library. It makes a loop of sum, all or any of a generator
// expression, and a list of one for a function that would only make a list of it. It gives nil unless the call is done.
func (c *checker) takeComprehensions(call *call, forms []*function) tree.Node {
	lazily := func(f *function) bool {
		takesOne := func(t *types.Type) bool { return c.isGenerator(t) || t.Kind == types.KindParam }
		return f.binding("builtin") != "" || slices.ContainsFunc(c.signatureOf(f).params, takesOne)
	}
	for _, arg := range call.args {
		x, ok := syntax.Unparen(arg.expr).(*syntax.Comprehension)
		switch name := forms[0].name; {
		case !ok || !x.Lazy || arg.value != nil:
		case len(call.args) == 1 && arg.name == nil && name == "sum":
			return c.total(x)
		case len(call.args) == 1 && arg.name == nil && (name == "all" || name == "any"):
			return c.quantify(x, name == "any")
		case !slices.ContainsFunc(forms, lazily):
			eager := *x
			eager.Lazy, arg.expr = false, &eager
		}
	}
	return nil
}

func (c *checker) total(x *syntax.Comprehension) tree.Node {
	sum := &tree.Var{Type: types.Invalid}
	loops := c.clauses(x.Clauses, nil, func(*loop) tree.Node {
		term := c.subject(x.Value)
		if typeOf(term) == types.Bool {
			term = c.choose(x, term, c.int(x, 1), c.int(x, 0))
		}
		if t := typeOf(term); !t.IsNumber() && !t.IsComplex() && t != types.Any && t != types.Invalid {
			return c.fail(x.Value, fmt.Sprintf("`sum` cannot add %s", a(t)), `it takes numbers; "".join(…) joins strs`)
		}
		sum.Type = typeOf(term)
		return c.assign(x, sum, c.arithmetic(operation{"+", x.Value, c.ref(x, sum), term, x, x.Value}))
	})
	start := &tree.Let{Head: c.head(x, types.Void), Var: sum, Value: c.convert(c.int(x, 0), sum.Type, x)}
	return steps{start, loops}.then(c.ref(x, sum))
}

// quantify stops at the first item that is decisive, and then gives that.
func (c *checker) quantify(x *syntax.Comprehension, decisive bool) tree.Node {
	var before steps
	result := before.variable(c.bool(x, !decisive))
	loops := c.clauses(x.Clauses, nil, func(outermost *loop) tree.Node {
		cond := c.condition(x.Value)
		if !decisive {
			cond = c.not(x, cond)
		}
		return c.when(x, cond, c.block(x, c.assign(x, result, c.bool(x, decisive)), &tree.Break{Head: c.head(x, types.Never), Loop: outermost.node}))
	})
	return append(before, loops).then(c.ref(x, result))
}
