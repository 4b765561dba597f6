package check

import (
	"fmt"
	"slices"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
	"github.com/godwit-vm/godwit/lang/source"
)

const (
	maxParams       = 1000
	maxGenerics     = 20_000 // instances in a program
	maxGenericDepth = 64     // instances that lead to one another
)

// function is a declared function or method, or a record's constructor.
type function struct {
	name       string
	nameAt     *syntax.Name
	typeParams []*syntax.Name
	params     []*syntax.Param
	decl       *syntax.Func // nil for a constructor
	makes      *record
	owner      *record // of a method
	home       env
	group      *tree.LetFuncs // where the closures of a nested function are made

	signature *signature
	instances map[string]*instance
}

// signature is a function's types, with a placeholder for each type parameter.
type signature struct {
	placeholders []*types.Type
	params       []*types.Type
	result       *types.Type
}

// instance is a function with its type arguments, or the code of one of its defaults.
type instance struct {
	of     *function
	args   []*types.Type
	site   site      // where it was first used
	parent *instance // the instance around that use
	depth  int
	clock  int // the earliest env.clock of its uses

	code     *tree.Func
	variable *tree.Var   // holds the closure, if the function is nested
	value    syntax.Expr // the default that it computes
	defaults map[int]*instance
	checked  bool
}

type site struct {
	file      *source.File
	span      syntax.Span
	inLibrary bool
}

func (f *function) isMethod() bool {
	return f.decl != nil && f.decl.Owner != nil && len(f.params) > 0 && f.params[0].Name.Text == "self"
}

func (f *function) inLibrary() bool { return f.home.module == nil }

// binding returns the target of a library function of that kind, such as op or go. Otherwise it gives "".
func (f *function) binding(kind string) string {
	if f.decl != nil && f.decl.Binding != nil && f.inLibrary() && f.decl.Binding.Kind.Text == kind {
		return f.decl.Binding.Target
	}
	return ""
}

func (c *checker) newFunction(decl *syntax.Func, owner *record) *function {
	f := &function{name: decl.Name.Text, nameAt: decl.Name, typeParams: decl.TypeParams, params: decl.Params, decl: decl, owner: owner, home: c.env}
	if decl.Owner != nil && (c.module != nil || !f.isMethod()) {
		f.name = decl.Owner.Text + "." + f.name
	}
	if owner != nil && (decl.OwnerParams != nil || f.isMethod() && f.params[0].Type == nil) {
		// A method has the type parameters of its record, whether or not it repeats them.
		f.typeParams = slices.Clone(decl.OwnerParams)
		if f.typeParams == nil {
			f.typeParams = slices.Clone(owner.decl.TypeParams)
		}
		for _, own := range decl.TypeParams {
			if !slices.ContainsFunc(f.typeParams, func(n *syntax.Name) bool { return n.Text == own.Text }) {
				f.typeParams = append(f.typeParams, own)
			}
		}
	}
	if decl.Body == nil && f.binding("op")+f.binding("go")+f.binding("builtin")+f.binding("stream")+f.binding("by_type")+f.binding("elementwise") == "" {
		c.fail(decl.Binding.Kind, "a function needs a body in braces", "write it like fn twice(x: int) -> int { return 2 * x }")
	}
	if len(f.params) > maxParams {
		c.fail(decl.Name, fmt.Sprintf("a function may have at most %d parameters", maxParams), "pass a list or a record")
	}
	if c.module != nil {
		c.functions = append(c.functions, f)
	}
	return f
}

// placeWith returns the place of f's declaration, with its type parameters standing for args.
func (c *checker) placeWith(f *function, args []*types.Type) env {
	place := f.home
	place.scope = &scope{parent: place.scope}
	c.within(place, func() {
		for i, name := range f.typeParams {
			c.declare(name, &entity{typ: args[i]})
		}
	})
	return place
}

func (c *checker) placeOf(inst *instance) env {
	place := c.placeWith(inst.of, inst.args)
	if inst.of.group == nil {
		place.clock = inst.clock
	}
	if len(inst.args) > 0 || inst.of.inLibrary() {
		place.instance = inst
	}
	return place
}

func (c *checker) signatureOf(f *function) *signature {
	if f.signature != nil {
		return f.signature
	}
	sig := &signature{}
	f.signature = sig
	for _, name := range f.typeParams {
		sig.placeholders = append(sig.placeholders, c.types.Declare(types.KindParam, name.Text))
	}
	c.within(c.placeWith(f, sig.placeholders), func() {
		seen := map[string]bool{}
		for i, p := range f.params {
			if seen[p.Name.Text] && p.Name.Text != "_" {
				c.fail(p.Name, fmt.Sprintf("`%s` has `%s` twice", f.name, p.Name.Text), "pick another name")
			}
			seen[p.Name.Text] = true
			sig.params = append(sig.params, c.paramType(f, i))
		}
		if f.makes != nil {
			sig.result = c.recordType(f.nameAt, f.makes, sig.placeholders)
		} else {
			sig.result = c.resolveType(f.decl.Result)
		}
	})
	return sig
}

func (c *checker) paramType(f *function, i int) *types.Type {
	switch p := f.params[i]; {
	case p.Type != nil:
		return c.resolveType(p.Type)
	case i == 0 && f.isMethod() && f.owner != nil:
		return c.recordType(p.Name, f.owner, f.signature.placeholders[:len(f.owner.decl.TypeParams)])
	case i == 0 && f.isMethod():
		return c.resolveType(&syntax.Type{Span: f.decl.Owner.Span, Name: f.decl.Owner})
	case p.Name.Text == "self":
		return typeOf(c.fail(p.Name, "only a method has a plain `self`", fmt.Sprintf("name its type before the function's name: fn Point.%s(self)", f.nameAt.Text)))
	default:
		return typeOf(c.fail(p.Name, fmt.Sprintf("parameter `%s` has no type", p.Name.Text), fmt.Sprintf("write it like `%s: int`", p.Name.Text)))
	}
}

// newInstance notes a first use of f with args. It gives nil if there are too many.
func (c *checker) newInstance(at syntax.Node, f *function, args []*types.Type) *instance {
	inst := &instance{of: f, args: args, parent: c.instance, clock: notYet}
	if !slices.Contains(args, types.Invalid) {
		inst.site = site{c.file, at.Where(), c.module == nil}
	}
	if len(args) == 0 {
		return inst
	}
	if c.generics++; c.instance != nil {
		inst.depth = c.instance.depth + 1
	}
	tooBig := slices.ContainsFunc(args, func(t *types.Type) bool { return t.Size > maxTypeSize/2 })
	if inst.depth <= maxGenericDepth && c.generics <= maxGenerics && !tooBig {
		return inst
	}
	if c.runaway {
		return nil
	}
	c.generics, c.runaway = maxGenerics, true // so that a generic which branches stops at once
	place := c.env
	if place.module != nil {
		place.instance = nil // its name would fill the screen
	}
	c.within(place, func() {
		c.fail(at, fmt.Sprintf("`%s` is used with too many different types", f.name),
			"a generic is compiled once for each type, so it cannot use itself with an ever larger one")
	})
	return nil
}

// instanceOf returns f with its type arguments, or nil after a mistake.
func (c *checker) instanceOf(at syntax.Node, f *function, args []*types.Type) *instance {
	key := types.Key(args)
	if inst, ok := f.instances[key]; ok {
		return inst
	}
	if f.instances == nil {
		f.instances = map[string]*instance{}
	}
	inst := c.newInstance(at, f, args)
	f.instances[key] = inst
	if inst == nil || f.decl == nil || f.decl.Body == nil {
		return inst
	}
	sig := c.signatureOf(f)
	bound := bind(sig.placeholders, args)
	name := f.name
	if f.isMethod() && f.inLibrary() {
		name = f.decl.Owner.Text + "." + name
	}
	c.giveCode(inst, types.Applied(name, args), c.substituteAll(at, sig.params, bound), c.substitute(at, sig.result, bound))
	return inst
}

// giveCode makes the function that an instance compiles to, without its body.
func (c *checker) giveCode(inst *instance, name string, params []*types.Type, result *types.Type) {
	f := inst.of
	inst.code = &tree.Func{Name: name, File: f.home.file, Span: f.nameAt.Span, Library: f.inLibrary(), Result: result}
	for _, t := range params {
		inst.code.Params = append(inst.code.Params, &tree.Var{Type: t})
	}
	switch {
	case f.group != nil:
		inst.variable = &tree.Var{Name: f.name, Type: c.types.Func(params, result), Func: inst.code}
		c.nested = append(c.nested, inst.variable)
		if !slices.Contains(inst.args, types.Invalid) {
			f.group.Vars = append(f.group.Vars, inst.variable)
		}
	case !f.inLibrary():
		inst.code.Name = f.home.module.prefix + name
	}
}

// need sees to it that an instance's body gets checked: later, when all top-level variables have their types.
func (c *checker) need(inst *instance) {
	if !inst.checked && (c.clock < inst.clock || c.clock == notYet) {
		inst.clock = c.clock
		c.pending = append(c.pending, inst)
	}
}

// invoke calls an instance that has code.
func (c *checker) invoke(at syntax.Node, inst *instance, args []tree.Node) tree.Node {
	if inst.variable != nil {
		return c.op(at, "call.closure", inst.code.Result, append([]tree.Node{c.functionValue(at, inst)}, args...)...)
	}
	c.need(inst)
	c.changes.noteCall(inst.of.inLibrary(), args)
	return &tree.Call{Head: c.head(at, inst.code.Result), Func: inst.code, Args: args}
}

func (c *checker) functionValue(at syntax.Node, inst *instance) tree.Node {
	c.need(inst)
	if inst.variable != nil {
		c.capture(inst.variable, inst.of.home.fn)
		return c.ref(at, inst.variable)
	}
	return &tree.Closure{Head: c.head(at, c.funcType(inst.code)), Func: inst.code}
}

func (c *checker) funcType(fn *tree.Func) *types.Type {
	params := make([]*types.Type, len(fn.Params))
	for i, p := range fn.Params {
		params[i] = p.Type
	}
	return c.types.Func(params, fn.Result)
}

// defaultValue evaluates the default of parameter i, which is of type t, for a call at at.
func (c *checker) defaultValue(at syntax.Node, inst *instance, i int, t *types.Type) tree.Node {
	p := inst.of.params[i]
	if isPlainLiteral(p.Default) {
		var value tree.Node
		c.within(c.placeOf(inst), func() { value = c.typed(p.Default, t) })
		relocate(value, c.line(at))
		return value
	}
	// Anything else may name variables, and even this very function, so it becomes a function too.
	thunk := inst.defaults[i]
	if thunk == nil {
		thunk = &instance{of: inst.of, args: inst.args, site: inst.site, parent: inst.parent, depth: inst.depth, clock: notYet, value: p.Default}
		c.giveCode(thunk, fmt.Sprintf("<default of %s>", p.Name.Text), nil, t)
		if thunk.variable != nil {
			thunk.variable.Name = ""
		}
		if inst.defaults == nil {
			inst.defaults = map[int]*instance{}
		}
		inst.defaults[i] = thunk
	}
	return c.invoke(at, thunk, nil)
}

func isPlainLiteral(x syntax.Expr) bool {
	switch x := x.(type) {
	case *syntax.Int, *syntax.Float, *syntax.Str, *syntax.Bool, *syntax.Nil:
		return true
	case *syntax.Unary:
		return x.Op == "-" && isPlainLiteral(x.X)
	case *syntax.List:
		return len(x.Items) == 0
	case *syntax.Map:
		return len(x.Keys) == 0
	}
	return false
}

func relocate(x tree.Node, line int) {
	x.Info().Line = line
	if op, ok := x.(*tree.Op); ok {
		for _, arg := range op.Args {
			relocate(arg, line)
		}
	}
}
