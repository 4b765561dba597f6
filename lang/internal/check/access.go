package check

import (
	"fmt"
	"math"
	"strconv"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

// field checks subject.name. called says that parentheses follow.
func (c *checker) field(subject tree.Node, x *syntax.Field, called bool) tree.Node {
	t, name := typeOf(subject), x.Name.Text
	c.noteMember(t, x.Name)
	switch {
	case t == types.Invalid:
		return subject
	case t.Kind == types.KindTuple:
		if i, err := strconv.Atoi(name); err == nil && i < len(t.Elems) {
			return c.fieldGet(x.Name, subject, i)
		}
		return c.fail(x.Name, fmt.Sprintf("%s has no `%s`", t, name), fmt.Sprintf("a tuple's fields are numbered, here from .0 to .%d", len(t.Elems)-1))
	case t.Kind == types.KindRecord && c.fieldIndex(t, name) >= 0:
		if r := c.records[t.Origin]; r != nil && !c.mayUse(x.Name, r.home.module) {
			return invalid()
		}
		return c.fieldGet(x.Name, subject, c.fieldIndex(t, name))
	case t == types.Any:
		return c.fail(x.Name, fmt.Sprintf("an `any` has no `%s`", name), fmt.Sprintf("say what it holds first: (%s as T).%s", c.text(x.X, "x"), name))
	case !called && c.methods(t, name) != nil:
		text := c.text(x, "x."+name)
		return c.fail(x.Name, fmt.Sprintf("`%s` is a method, and must be called", name), fmt.Sprintf("write %s(…), or wrap it in a lambda: fn() => %[1]s(…)", text))
	}
	noun := "field"
	if called {
		noun = "method"
	}
	return c.fail(x.Name, fmt.Sprintf("%s has no %s `%s`", t, noun, name), c.memberHint(t, name))
}

// index checks subject[i].
func (c *checker) index(subject tree.Node, x *syntax.Index) tree.Node {
	t, at := typeOf(subject), syntax.Span{Start: x.X.Where().End, End: x.End}
	if t == types.Invalid {
		return subject
	}
	if len(x.Items) > 1 && t.Kind != types.KindMap {
		return c.fail(x.Items[1], "an index is one value", "for a list of lists, write grid[i][j]")
	}
	item := x.Items[0]
	switch {
	case t.Kind == types.KindList:
		return c.op(at, "list.get", t.Elems[0], subject, c.position(item, x.X))
	case t == types.Bytes:
		return c.op(at, "list.get", types.Int, subject, c.position(item, x.X))
	case t == types.Str:
		return c.op(at, "str.char", t, subject, c.position(item, x.X))
	case t.Kind == types.KindMap:
		if len(x.Items) > 1 {
			item = syntax.NewTuple(x.Items)
		}
		return c.op(at, "map.get", t.Elems[1], subject, c.typed(item, t.Elems[0]))
	case t == types.Any:
		return c.op(at, "any.get", t, subject, c.typed(item, t))
	case t.Kind == types.KindTuple:
		return c.fail(at, "a tuple cannot be indexed", fmt.Sprintf("its fields are %s.0, %[1]s.1 and so on", c.text(x.X, "t")))
	}
	return c.fail(at, fmt.Sprintf("%s cannot be indexed", a(t)), "lists, maps, strs and bytes can")
}

// position checks an index. A negative literal can only be Python's habit, so it is refused now.
func (c *checker) position(x, of syntax.Expr) tree.Node {
	if _, ok := x.(*syntax.Range); ok {
		return c.fail(x, "a range is not an index", fmt.Sprintf("a slice is written %s[a:b]", c.text(of, "xs")))
	}
	value := c.typed(x, types.Int)
	if minus, ok := x.(*syntax.Unary); ok && minus.Op == "-" {
		if n, ok := minus.X.(*syntax.Int); ok && n.Value > 0 {
			hint := fmt.Sprintf("count from the end with len(%s) - %d", c.text(of, "xs"), n.Value)
			if n.Value == 1 {
				hint += "; a list also has last()"
			}
			return c.fail(x, "there are no negative indexes", hint)
		}
	}
	return value
}

func (c *checker) slice(x *syntax.Slice) tree.Node {
	subject := c.subject(x.X)
	from, to := c.int(x, 0), c.int(x, math.MaxInt64)
	if x.From != nil {
		from = c.typed(x.From, types.Int)
	}
	if x.To != nil {
		to = c.typed(x.To, types.Int)
	}
	if t := typeOf(subject); !isSequence(t) && t != types.Invalid {
		return c.fail(x, fmt.Sprintf("%s cannot be sliced", a(t)), "lists, strs and bytes can; an `any` needs `as` first")
	}
	return c.op(x, "slice", typeOf(subject), subject, from, to)
}
