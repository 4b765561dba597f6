package check

import (
	"fmt"
	"slices"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

// This file holds what brackets select of an array: an element, a view, or the elements that arrays pick.

// A selection is an array with what stands in its brackets.
type selection struct {
	at    syntax.Node
	array tree.Node
	items []selector
}

// A selector is an int, a slice as the tuple (from, to, step), nil for a new axis, or an array of ints or bools.
type selector struct {
	value   tree.Node
	fromEnd bool
}

func (s selection) isElement() bool {
	return !slices.ContainsFunc(s.items, func(item selector) bool { return typeOf(item.value) != types.Int })
}

func (s selection) isView() bool {
	return !slices.ContainsFunc(s.items, func(item selector) bool { return typeOf(item.value).IsArray() })
}

// isElement reports whether x is an array with only ints in its brackets.
func (c *checker) isElement(x tree.Node) bool {
	s, ok := c.selections[x]
	return ok && s.isElement()
}

// asRow takes a[i] for the view a[i, :]. The type of an array does not tell its axes, so only its use can ask for that.
func (c *checker) asRow(x tree.Node) tree.Node {
	if c.isElement(x) {
		return c.view(c.selections[x])
	}
	return x
}

// selectOf checks the brackets after an array, or after an element of one, as in a[i][j].
func (c *checker) selectOf(at syntax.Node, array tree.Node, items []syntax.Expr) tree.Node {
	s := selection{at: at, array: array}
	if c.isElement(array) {
		s.array, s.items = c.selections[array].array, slices.Clone(c.selections[array].items)
	}
	for _, item := range items {
		s.items = append(s.items, selector{c.selector(item), countsFromEnd(item)})
	}
	var before steps
	var value tree.Node
	switch {
	case slices.ContainsFunc(s.items, func(item selector) bool { return anyInvalid(item.value) }):
		return invalid()
	case s.isElement():
		value = c.locate(s, &before).load()
		value = before.then(value)
	case s.isView():
		value = c.view(s)
	default:
		value = c.callLibrary(at, "_select", s.array, c.selectors(s))
	}
	c.selections[value] = s
	return value
}

func (c *checker) selector(item syntax.Expr) tree.Node {
	switch item := item.(type) {
	case *syntax.Bounds:
		step := c.int(item, 1)
		from, to := c.sliceBound(item, item.From), c.sliceBound(item, item.To)
		if item.Step != nil {
			step = c.typed(item.Step, types.Int)
		}
		return c.tuple(item, from, to, step)
	case *syntax.Nil:
		return c.typed(item, types.Any)
	}
	value := c.operand(item, nil)
	if typeOf(value).Open && typeOf(value).Kind == types.KindList {
		value = c.convert(value, c.listOf(types.Int), item)
	}
	if t := typeOf(value).Required(); isArrayLike(t) && innerRank(t) > intRank {
		return c.fail(item, fmt.Sprintf("%s cannot be an index", a(t)), "an array of ints picks elements, and one of bools masks them: convert it with astype(int)")
	} else if isArrayLike(t) {
		return c.asArray(value, noRank, item)
	}
	return c.convert(value, types.Int, item)
}

// selectors returns the list in which the library takes them. There a negative int counts from the end.
func (c *checker) selectors(s selection) tree.Node {
	items := make([]tree.Node, len(s.items))
	for i, item := range s.items {
		value := item.value
		if typeOf(value) == types.Int && !item.fromEnd {
			value = c.callLibrary(s.at, "_plain_index", value)
		}
		items[i] = c.convert(value, types.Any, s.at)
	}
	return c.op(s.at, "list.new", c.listOf(types.Any), items...)
}

func (c *checker) view(s selection) tree.Node {
	return c.callLibrary(s.at, "_view", s.array, c.selectors(s))
}

// A cell is where an element lies in its array's data. Its nodes can be used any number of times.
type cell struct {
	c              *checker
	at             syntax.Node
	data, position tree.Node
	elem           *types.Type
}

// locate adds the steps that find an element.
func (c *checker) locate(s selection, before *steps) cell {
	at, array := s.at, before.hold(s.array)
	args := []tree.Node{array}
	for axis, item := range s.items {
		index := before.hold(item.value)
		if item.fromEnd {
			index = c.fromEndOf(at, c.lengthAlong(at, array, axis, len(s.items)), index)
		}
		args = append(args, index)
	}
	position := before.hold(c.op(at, "array.at", types.Int, args...))
	return cell{c, at, before.hold(c.arrayField(at, array, "_data")), position, typeOf(array).Elems[0]}
}

func (c *checker) arrayField(at syntax.Node, array tree.Node, name string) tree.Node {
	return c.fieldGet(at, array, c.fieldIndex(typeOf(array), name))
}

// lengthAlong returns that of one of so many axes, or 0 if the array has another number of them.
func (c *checker) lengthAlong(at syntax.Node, array tree.Node, axis, axes int) tree.Node {
	switch axes {
	case 1:
		return c.arrayField(at, array, "_length")
	case 2:
		return c.arrayField(at, array, []string{"_rows", "_columns"}[axis])
	}
	return c.callLibrary(at, "_length_along", array, c.int(at, int64(axis)), c.int(at, int64(axes)))
}

func (p cell) next() tree.Node {
	return p.c.op(p.at, "add.int", types.Int, p.position, p.c.int(p.at, 1))
}

func (p cell) load() tree.Node {
	if !p.elem.IsComplex() {
		return p.c.op(p.at, "list.get", p.elem, p.data, p.position)
	}
	return p.c.newComplex(p.at, p.c.op(p.at, "list.get", types.Float, p.data, p.position), p.c.op(p.at, "list.get", types.Float, p.data, p.next()))
}

func (p cell) store(value tree.Node, at syntax.Node) tree.Node {
	c := p.c
	value = c.convert(value, p.elem, at)
	if !p.elem.IsComplex() || anyInvalid(value) {
		return c.op(at, "list.set", types.Void, p.data, p.position, value)
	}
	var before steps
	value = before.hold(value)
	re := c.op(at, "list.set", types.Void, p.data, p.position, c.fieldGet(at, value, 0))
	im := c.op(at, "list.set", types.Void, p.data, p.next(), c.fieldGet(at, value, 1))
	return c.block(at, append(before, re, im)...)
}

// assignSelection checks s = value or, with an operator, s op= value.
func (c *checker) assignSelection(s selection, op string, opAt syntax.Node, value tree.Node, at syntax.Node) tree.Node {
	combined := func(old func() tree.Node) tree.Node {
		if op == "" {
			return value
		}
		return c.arithmetic(operation{op, opAt, old(), value, s.at, at})
	}
	var before steps
	var store tree.Node
	switch {
	case s.isElement() && (!isArrayLike(typeOf(value).Required()) || c.products[value]):
		place := c.locate(s, &before)
		if c.products[value] {
			value = c.convert(value, place.elem, at)
		}
		store = place.store(combined(place.load), at)
	case s.isView():
		view := before.keep(c.view(s))
		store = c.assignElements(view, combined(func() tree.Node { return view }), at)
	default:
		array := before.keep(s.array)
		places := before.keep(c.callLibrary(s.at, "_places", array, c.selectors(s)))
		f, ok := c.assignable(combined(func() tree.Node { return c.callLibrary(s.at, "_gather", array, places) }), typeOf(array), at)
		if !ok {
			return invalid()
		}
		store = c.callLibrary(at, "_scatter", array, places, c.evaluate(at, f))
	}
	return c.block(at, append(before, store)...)
}

// keepForSelection evaluates what is to be assigned to a selection later, as in a swap. A view is copied, since an earlier store may change it.
func (c *checker) keepForSelection(value tree.Node, at syntax.Node, before *steps) tree.Node {
	if typeOf(value).IsArray() {
		value = c.callLibrary(at, "array#copy", value)
	}
	return before.keep(c.settle(value, at))
}
