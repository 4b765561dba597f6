package check

import (
	"fmt"
	"slices"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

// setters gives the instruction that writes what another reads.
var setters = map[string]string{"list.get": "list.set", "map.get": "map.set", "any.get": "any.set", "field.get": "field.set"}

// target is what can stand before `=`: a place, a tuple of targets, or `_`, which has neither.
type target struct {
	at    syntax.Node
	place tree.Node // the node that would read it: a Ref, or an Op among setters
	items []target
}

func (c *checker) target(x syntax.Expr) target {
	switch x := syntax.Unparen(x).(type) {
	case *syntax.Tuple:
		t := target{at: x}
		for _, item := range x.Items {
			t.items = append(t.items, c.target(item))
		}
		return t
	case *syntax.Name:
		if x.Text == "_" {
			return target{at: x}
		}
		if c.find(x.Text, func(*entity) bool { return true }) == nil {
			c.noteName(x, nil)
			hint := c.nearName(x.Text, fmt.Sprintf("declare it first: let %s = …", x.Text))
			return target{at: x, place: c.fail(x, fmt.Sprintf("`%s` is not declared", x.Text), hint)}
		}
	}
	return target{at: x, place: c.place(syntax.Unparen(x))}
}

func (c *checker) place(x syntax.Expr) tree.Node {
	text := c.text(x, "this")
	switch e, named := c.resolve(x); {
	case !named:
	case e == nil:
		return invalid()
	case e.variable == nil:
		return c.fail(x, fmt.Sprintf("`%s` is not a variable", text), "only variables, fields and elements can be assigned")
	case e.variable.constant:
		return c.fail(x, fmt.Sprintf("`%s` is a constant, and cannot be assigned", text), "declare a variable with `let` if it must change")
	case !c.reach(e, x):
		return invalid()
	default:
		v := e.variable
		c.capture(v.Var, v.owner)
		v.Volatile = v.Volatile || c.fn.inValue > v.inValue
		return c.ref(x, v.Var)
	}
	switch x.(type) {
	case *syntax.Field, *syntax.Index, *syntax.Slice:
	default:
		return c.fail(x, "this cannot be assigned", "only variables, fields and elements can; to compare, write `==`")
	}
	value := c.expr(x, nil)
	_, inner := unwrapPlace(value)
	_, isSelection := c.selections[value]
	_, isSlice := x.(*syntax.Slice)
	switch op, _ := inner.(*tree.Op); {
	case anyInvalid(value) || isSelection:
	case isSlice:
		return c.fail(x, "a slice is a copy, and cannot be assigned", "assign the elements in a loop, or join slices with `+`")
	case op != nil && op.Name == "str.char":
		return c.fail(x, "a str cannot be changed", "make a new one from slices, or work on s.bytes() or s.chars()")
	case op == nil || setters[op.Name] == "":
		return c.fail(x, "this cannot be assigned", "only variables, fields and elements can")
	case typeOf(op.Args[0]).Kind == types.KindTuple:
		return c.fail(x, "a tuple cannot be changed", "assign a whole new tuple, or use a record")
	case typeOf(op.Args[0]).IsComplex():
		return c.fail(x, "a complex number cannot be changed", "assign a new one, as in z = complex(x, z.imag)")
	}
	return value
}

// unwrapPlace parts a place such as xs[-1] from the steps that find it.
func unwrapPlace(place tree.Node) (before steps, inner tree.Node) {
	if block, ok := place.(*tree.Block); ok && block.Value != nil {
		return slices.Clone(block.Stmts), block.Value
	}
	return nil, place
}

// wanted returns the context that a target gives, with Unknown for each `_`.
func (c *checker) wanted(t target) *types.Type {
	switch {
	case t.place != nil:
		return typeOf(t.place)
	case t.items == nil:
		return types.Unknown
	}
	parts := make([]*types.Type, len(t.items))
	for i, item := range t.items {
		parts[i] = c.wanted(item)
	}
	return c.types.Make(types.KindTuple, parts...)
}

func (c *checker) store(place, value tree.Node, at syntax.Node) tree.Node {
	if s, ok := c.selections[place]; ok {
		return c.assignSelection(s, "", nil, value, at)
	}
	c.outdate(place)
	if before, inner := unwrapPlace(place); before != nil {
		return c.block(at, append(before, c.store(inner, value, at))...)
	}
	switch place := place.(type) {
	case *tree.Ref:
		return c.assign(at, place.Var, value)
	case *tree.Op:
		set := c.op(at, setters[place.Name], types.Void, append(place.Args[:len(place.Args):len(place.Args)], value)...)
		if op, ok := set.(*tree.Op); ok {
			op.Field = place.Field
		}
		return set
	}
	return invalid()
}

func (c *checker) assignment(s *syntax.Assign) tree.Node {
	t := c.target(s.Target)
	selected, isSelection := c.selections[t.place]
	switch {
	case s.Also != nil:
		return c.chainedAssignment(s, t)
	case isSelection:
		return c.assignSelection(selected, s.Op, s.OpSpan, c.operand(s.Value, nil), s.Value)
	case s.Op != "" && t.place == nil:
		return c.fail(s.OpSpan, fmt.Sprintf("`%s=` changes one variable, field or element", s.Op), "write a statement for each")
	case s.Op != "":
		return c.update(s, t.place)
	case t.place != nil:
		return c.store(t.place, c.typed(s.Value, typeOf(t.place)), s)
	}
	var before, stores steps
	c.spread(t, c.operand(s.Value, c.wanted(t)), s.Value, &before, &stores)
	return c.block(s, append(before, stores...)...)
}

// chainedAssignment checks a = b = value, which evaluates the value once, and then assigns from left to right.
func (c *checker) chainedAssignment(s *syntax.Assign, first target) tree.Node {
	var all steps
	value := c.operand(s.Value, c.wanted(first))
	if typeOf(value).Open && first.place != nil {
		value = c.convert(value, typeOf(first.place), s.Value)
	}
	value = all.keep(c.settle(value, s.Value))
	c.spread(first, value, s.Value, &all, &all)
	for _, other := range s.Also {
		c.spread(c.target(other), value, s.Value, &all, &all)
	}
	return c.block(s, all...)
}

// spread evaluates all of value in before, and assigns its parts to t in stores.
func (c *checker) spread(t target, value tree.Node, at syntax.Node, before, stores *steps) {
	_, isSelection := c.selections[t.place]
	switch items := tupleItems(value); {
	case isSelection:
		kept := c.keepForSelection(value, at, before)
		*stores = append(*stores, c.store(t.place, kept, t.at))
	case t.place != nil:
		kept := before.keep(c.convert(value, typeOf(t.place), at))
		*stores = append(*stores, c.store(t.place, kept, t.at))
	case t.items == nil:
		before.keep(c.settle(value, at))
	case len(items) == len(t.items):
		for i, item := range items {
			c.spread(t.items[i], item, at, before, stores)
		}
	default:
		whole := c.required(c.settle(value, at), at)
		if c.unpacks(t.at, typeOf(whole), len(t.items)) {
			whole = before.keep(c.unpacked(at, whole, len(t.items)))
			for i, item := range t.items {
				c.spread(item, c.part(at, whole, i), at, before, stores)
			}
		}
	}
}

// update checks place op= value, which evaluates the place's own operands once.
func (c *checker) update(s *syntax.Assign, place tree.Node) tree.Node {
	before, place := unwrapPlace(place)
	if op, ok := place.(*tree.Op); ok {
		for i, arg := range op.Args {
			op.Args[i] = before.hold(arg)
		}
	}
	t := typeOf(place)
	// A list changes in place, as Python's does, so xs += [x] in a loop is not quadratic.
	if list := t.Required(); list.Kind == types.KindList && s.Op == "+" {
		return c.block(s, append(before, c.op(s, "list.extend", types.Void, c.required(place, s), c.typed(s.Value, list)))...)
	} else if list.Kind == types.KindList && s.Op == "*" {
		held := before.hold(c.required(place, s))
		repeated := before.hold(c.op(s, "repeat", list, held, c.typed(s.Value, types.Int)))
		return c.block(s, append(before, c.op(s, "list.clear", types.Void, held), c.op(s, "list.extend", types.Void, held, repeated))...)
	}
	if t.Required().IsArray() {
		array := before.keep(c.required(place, s))
		result := c.arithmetic(operation{s.Op, s.OpSpan, array, c.operand(s.Value, nil), s.Target, s.Value})
		return c.block(s, append(before, c.assignElements(array, result, s.Value))...)
	}
	if change := inPlaceOps[c.methodOwner(t.Required())+" "+s.Op]; change != "" {
		return c.block(s, append(before, c.callLibrary(s, change, c.required(place, s), c.typed(s.Value, t.Required())))...)
	}
	value := c.operand(s.Value, nil)
	if c.products[value] {
		value = c.convert(value, typeOf(value).Elems[0], s.Value)
	}
	result := c.arithmetic(operation{s.Op, s.OpSpan, place, value, s.Target, s.Value})
	if typeOf(result) == types.Float && t.Required() == types.Int {
		hint := "declare it as a float, as in `let x = 0.0`"
		if s.Op == "/" {
			hint = "`/` always gives a float: write `//=` to round down, or " + hint
		}
		return c.fail(s, fmt.Sprintf("`%s` is an int, but this would make it a float", c.text(s.Target, "this")), hint)
	}
	return c.block(s, append(before, c.store(place, c.convert(result, t, s.Value), s))...)
}
