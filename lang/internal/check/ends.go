package check

import (
	"fmt"
	"math"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

// This file holds indexes and slices of sequences. A position counts from the end only if its minus sign
// is written out. One that merely turns out negative is nearly always a mistake, and throws.

func countsFromEnd(x syntax.Expr) bool {
	if longer, ok := x.(*syntax.Binary); ok && longer.Op != "+" { // as in xs[-k - 1], but not xs[-1 + i]
		return countsFromEnd(longer.X)
	}
	minus, ok := x.(*syntax.Unary)
	return ok && minus.Op == "-"
}

// element checks subject[i] for a list, bytes, a str or an any.
func (c *checker) element(at syntax.Node, op string, elem *types.Type, subject tree.Node, x *syntax.Index) tree.Node {
	item := x.Items[0]
	if _, ok := item.(*syntax.Range); ok {
		return c.fail(item, "a range is not an index", fmt.Sprintf("a slice is written %s[a:b]", c.text(x.X, "xs")))
	}
	due := types.Int
	if typeOf(subject) == types.Any {
		due = types.Any
	}
	if !countsFromEnd(item) {
		return c.op(at, op, elem, subject, c.typed(item, due))
	}
	var before steps
	subject = before.hold(subject)
	position := c.fromEnd(item, subject, before.hold(c.typed(item, types.Int)))
	return before.then(c.op(at, op, elem, subject, c.convert(position, due, item)))
}

// fromEnd returns the offset that a position stands for. One before the start stays as it is.
func (c *checker) fromEnd(at syntax.Node, subject, position tree.Node) tree.Node {
	if t := typeOf(subject); t == types.Str || t == types.Any {
		return c.callLibrary(at, "_from_end", subject, position)
	}
	return c.fromEndOf(at, c.op(at, "len", types.Int, subject), position)
}

func (c *checker) fromEndOf(at syntax.Node, length, position tree.Node) tree.Node {
	offset := c.op(at, "add.int", types.Int, length, position)
	within := c.op(at, "le.int", types.Bool, c.int(at, 0), offset)
	if n, known := intValue(position); !known || n >= 0 {
		within = c.and(at, c.op(at, "lt.int", types.Bool, position, c.int(at, 0)), within)
	}
	return c.choose(at, within, offset, position)
}

// tupleItem checks t[i], whose index must be known.
func (c *checker) tupleItem(at syntax.Node, subject tree.Node, x *syntax.Index) tree.Node {
	index, size := c.typed(x.Items[0], types.Int), int64(len(typeOf(subject).Elems))
	i, known := intValue(index)
	if i < 0 {
		i += size
	}
	switch {
	case anyInvalid(index):
		return index
	case !known:
		return c.fail(at, "a tuple's index must be written out", "its parts may differ in type; use a list to choose one at run time")
	case i < 0 || i >= size:
		return c.fail(at, fmt.Sprintf("%s has no such part", typeOf(subject)), fmt.Sprintf("they are numbered from 0 to %d", size-1))
	}
	return c.fieldGet(at, subject, int(i))
}

func (c *checker) slice(x *syntax.Slice) tree.Node {
	var before steps
	subject := c.subject(x.X)
	t := typeOf(subject)
	if t.IsArray() || c.isElement(subject) {
		return c.selectOf(x, subject, []syntax.Expr{x.Bounds()})
	}
	if t == types.Any {
		subject = c.callLibrary(x, "_sliceable", subject)
		t = typeOf(subject)
	}
	if !isSequence(t) && t != types.Invalid {
		subject = c.fail(x, fmt.Sprintf("%s cannot be sliced", a(t)), "lists, strs and bytes can")
	}
	if x.Step != nil {
		return c.steppedSlice(x, subject)
	}
	if countsFromEnd(x.From) || countsFromEnd(x.To) {
		subject = before.hold(subject)
	}
	bound := func(written syntax.Expr, absent int64) tree.Node {
		switch {
		case written == nil:
			return c.int(x, absent)
		case !countsFromEnd(written) || anyInvalid(subject):
			return c.typed(written, types.Int)
		}
		var own steps
		offset := c.fromEnd(written, subject, own.hold(c.typed(written, types.Int)))
		return own.then(c.op(written, "max.int", types.Int, offset, c.int(x, 0)))
	}
	return before.then(c.op(x, "slice", t, subject, bound(x.From, 0), bound(x.To, math.MaxInt64)))
}

func (c *checker) steppedSlice(x *syntax.Slice, subject tree.Node) tree.Node {
	return c.callLibrary(x, "_stepped", subject, c.sliceBound(x, x.From), c.sliceBound(x, x.To), c.typed(x.Step, types.Int))
}

// sliceBound returns an int? for the library, in which a negative bound counts from the end.
func (c *checker) sliceBound(at syntax.Node, written syntax.Expr) tree.Node {
	optional := c.types.Make(types.KindOptional, types.Int)
	if written == nil {
		return &tree.Const{Head: c.head(at, optional)}
	}
	value := c.typed(written, types.Int)
	if !countsFromEnd(written) {
		value = c.callLibrary(written, "_slice_bound", value)
	}
	return c.convert(value, optional, written)
}
