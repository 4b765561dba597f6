package check

import (
	"fmt"
	"math"
	"slices"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

// sequence is something that a loop can walk.
type sequence struct {
	elem *types.Type
	open func(walker) pass
	list tree.Node // set if the sequence is simply a list or bytes
}

// walker is the loop that walks a sequence.
type walker struct {
	at    syntax.Node
	loop  *tree.Loop
	since int // changes.now before its body
	// frozen asks for the items as they are at the start, whatever the body does.
	frozen bool
	// pauses says that its body yields. A map's cursor cannot be kept meanwhile.
	pauses bool
}

// pass is the code that walks a sequence.
type pass struct {
	setup   steps
	count   tree.Node // the number of items, if setup can tell
	more    tree.Node
	enter   steps
	item    tree.Node // has no effect, so it need not be evaluated
	advance steps
}

// elementOf returns the type of the items that a loop over t gives, or nil.
func (c *checker) elementOf(t *types.Type) *types.Type {
	switch {
	case t == types.Str:
		return types.Str
	case t == types.Bytes:
		return types.Int
	case isCollection(t) || t.Wraps || t.IsArray() || c.isGenerator(t) || isUniformTuple(t):
		return t.Elems[0]
	}
	return nil
}

func isUniformTuple(t *types.Type) bool {
	return t.Kind == types.KindTuple && !t.Open && len(slices.Compact(slices.Clone(t.Elems))) == 1
}

func hasLength(t *types.Type) bool { return isSequence(t) || t.Kind == types.KindMap || t.Wraps }

// walk returns the sequence of x's items.
func (c *checker) walk(x tree.Node, at syntax.Node) *sequence {
	if seq := c.sequences[x]; seq != nil {
		return seq
	}
	x = c.unwrap(x, at)
	hint := "a loop takes a range, a list, a map, a set, a str, bytes or a generator"
	switch t := typeOf(x); {
	case t.Kind == types.KindMap:
		return c.mapSequence(x, "")
	case t == types.Str:
		return c.strSequence(x)
	case isSequence(t):
		return c.listSequence(x, false)
	case t == types.Invalid:
		return invalidSequence()
	case c.isGenerator(t):
		return c.generatorSequence(x)
	case t == types.Int:
		hint = fmt.Sprintf("count with a range: 0..%s", c.text(at, "n"))
	case t == types.Any:
		return c.listSequence(c.callLibrary(at, "_items", x), false)
	case isUnion(t):
		hint = c.unionHint(t, c.text(at, "x"))
	case isUniformTuple(t):
		return c.listSequence(c.partsAsList(x, at), false)
	case t.Kind == types.KindTuple:
		hint = "its parts differ in type: write a list, as in [a, b]"
	}
	c.fail(at, fmt.Sprintf("cannot loop over %s", a(typeOf(x))), hint)
	return invalidSequence()
}

func (c *checker) partsAsList(tuple tree.Node, at syntax.Node) tree.Node {
	var before steps
	t, parts := typeOf(tuple), tupleItems(tuple)
	if parts == nil {
		tuple = before.keep(tuple)
		for i := range t.Elems {
			parts = append(parts, c.fieldGet(at, tuple, i))
		}
	}
	return before.then(c.op(at, "list.new", c.listOf(t.Elems[0]), parts...))
}

func invalidSequence() *sequence {
	return &sequence{elem: types.Invalid, open: func(walker) pass { return pass{more: invalid(), item: invalid()} }}
}

// increment is not checked for overflow: every loop ends before its counter can.
func (c *checker) increment(at syntax.Node, counter *tree.Var, by tree.Node) tree.Node {
	return c.assign(at, counter, c.op(at, "add.int", types.Int, c.ref(at, counter), by))
}

func (c *checker) listSequence(x tree.Node, backward bool) *sequence {
	t := typeOf(x)
	seq := &sequence{elem: c.elementOf(t)}
	if !backward {
		seq.list = x
	}
	seq.open = func(w walker) (p pass) {
		at, list := w.at, x
		if (w.frozen || backward) && c.changes.mayChange(t, w.since) {
			list = c.op(at, "slice", t, x, c.int(at, 0), c.int(at, math.MaxInt64))
		}
		list = p.setup.keep(list)
		p.count = c.op(at, "len", types.Int, list)
		var i *tree.Var
		if backward {
			i = p.setup.variable(c.op(at, "sub.int", types.Int, p.count, c.int(at, 1)))
			p.more = c.op(at, "le.int", types.Bool, c.int(at, 0), c.ref(at, i))
			p.advance = steps{c.increment(at, i, c.int(at, -1))}
		} else {
			i = p.setup.variable(c.int(at, 0))
			p.more = c.op(at, "lt.int", types.Bool, c.ref(at, i), p.count)
			p.advance = steps{c.increment(at, i, c.int(at, 1))}
		}
		p.item = c.op(at, "list.get", seq.elem, list, c.ref(at, i))
		return p
	}
	return seq
}

func (c *checker) strSequence(x tree.Node) *sequence {
	return &sequence{elem: types.Str, open: func(w walker) (p pass) {
		at := w.at
		text := p.setup.keep(x)
		i := p.setup.variable(c.int(at, 0))
		p.more = c.op(at, "lt.int", types.Bool, c.ref(at, i), c.op(at, "len", types.Int, text))
		p.item = p.enter.keep(c.op(at, "str.char", types.Str, text, c.ref(at, i)))
		p.enter = append(p.enter, c.increment(at, i, c.op(at, "len", types.Int, p.item)))
		return p
	}}
}

// mapSequence walks a map itself, or its "keys", "values" or "items". A loop over the map
// or its items throws if a key comes or goes; keys and values behave as the lists that they are.
func (c *checker) mapSequence(x tree.Node, view string) *sequence {
	t := typeOf(x)
	seq := &sequence{elem: t.Elems[0]}
	switch view {
	case "values":
		seq.elem = t.Elems[1]
	case "items":
		seq.elem = c.types.Make(types.KindTuple, t.Elems...)
	}
	seq.open = func(w walker) (p pass) {
		at := w.at
		if w.pauses || (w.frozen || view == "keys" || view == "values") && c.changes.mayChange(t, w.since) {
			w.frozen = false
			return c.listSequence(c.collect(at, seq), false).open(w)
		}
		m := p.setup.keep(x)
		cursor := p.setup.keep(c.op(at, "cursor.new", c.types.Make(types.KindCursor, t), m))
		p.count, p.more = c.op(at, "len", types.Int, m), c.op(at, "cursor.next", types.Bool, cursor)
		key, value := c.op(at, "cursor.key", t.Elems[0], cursor), c.op(at, "cursor.value", t.Elems[1], cursor)
		switch p.item = key; view {
		case "values":
			p.item = value
		case "items":
			p.item = c.tuple(at, key, value)
		}
		return p
	}
	return seq
}

// zipped walks sequences side by side, as far as the shortest.
func (c *checker) zipped(seqs ...*sequence) *sequence {
	elems := make([]*types.Type, len(seqs))
	for i, seq := range seqs {
		elems[i] = seq.elem
	}
	return &sequence{elem: c.types.Make(types.KindTuple, elems...), open: func(w walker) (p pass) {
		w.frozen = true
		var items []tree.Node
		bounded := 0
		for _, seq := range seqs {
			part := seq.open(w)
			p.setup, p.enter, p.advance = append(p.setup, part.setup...), append(p.enter, part.enter...), append(p.advance, part.advance...)
			items = append(items, part.item)
			switch {
			case part.more == nil:
			case bounded == 0:
				p.more, p.count, bounded = part.more, part.count, 1
			default:
				p.more, p.count = c.and(w.at, p.more, part.more), nil
			}
		}
		p.item = c.tuple(w.at, items...)
		return p
	}}
}

// counting goes up from start without end.
func (c *checker) counting(start tree.Node) *sequence {
	return &sequence{elem: types.Int, open: func(w walker) (p pass) {
		first := p.setup.keep(start)
		i := p.setup.variable(c.int(w.at, 0))
		p.item, p.advance = c.ref(w.at, i), steps{c.increment(w.at, i, c.int(w.at, 1))}
		// The sum is made as a pass begins, since only a number that is given out may overflow.
		if n, known := intValue(first); !known || n != 0 {
			p.item = p.enter.keep(c.op(w.at, "add.checked", types.Int, first, p.item))
		}
		return p
	}}
}

func (c *checker) rangeSequence(x *syntax.Range) *sequence {
	from, to, step := c.typed(x.From, types.Int), c.typed(x.To, types.Int), c.int(x, 1)
	if x.Step != nil {
		step = c.typed(x.Step, types.Int)
	}
	if anyInvalid(from, to, step) {
		return &sequence{elem: types.Int, open: invalidSequence().open}
	}
	within := "lt.int"
	if x.Inclusive {
		within = "le.int"
	}
	return &sequence{elem: types.Int, open: func(w walker) (p pass) {
		at := w.at
		counter := p.setup.variable(from)
		i, to, step := c.ref(at, counter), p.setup.keep(to), p.setup.keep(step)
		up, down := c.op(at, within, types.Bool, i, to), c.op(at, within, types.Bool, to, i)
		less := func(x, y tree.Node) tree.Node { return c.op(at, "lt.int", types.Bool, x, y) }
		// wraps tells that the next increment would pass the end of the ints. It is nil where that cannot happen.
		var wraps tree.Node
		by, _ := intValue(step)
		bound, literal := intValue(to)
		switch {
		case by > 0:
			if p.more = up; (by > 1 || x.Inclusive) && (!literal || bound > math.MaxInt64-by) {
				wraps = less(c.int(at, math.MaxInt64-by), i)
			}
		case by < 0:
			if p.more = down; (by < -1 || x.Inclusive) && (!literal || bound < math.MinInt64-by) {
				wraps = less(i, c.int(at, math.MinInt64-by))
			}
		default:
			zero := c.op(at, "eq.int", types.Bool, step, c.int(at, 0))
			p.setup = append(p.setup, c.when(at, zero, c.throw(x.Step, "value", c.str(at, "a range cannot go by 0"))))
			rising := p.setup.keep(less(c.int(at, 0), step))
			p.more = c.choose(at, rising, up, down)
			wraps = c.op(at, "eq.int", types.Bool, less(c.op(at, "add.int", types.Int, i, step), i), rising)
		}
		if wraps != nil {
			p.advance = steps{c.when(at, wraps, &tree.Break{Head: c.head(at, types.Never), Loop: w.loop})}
		}
		if start, ok := intValue(from); ok && start == 0 && by == 1 && !x.Inclusive {
			p.count = c.op(at, "max.int", types.Int, to, c.int(at, 0))
		}
		p.item, p.advance = i, append(p.advance, c.increment(at, counter, step))
		return p
	}}
}
