package check

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

// field checks subject.name. called says that parentheses follow.
func (c *checker) field(subject tree.Node, x *syntax.Field, called bool) tree.Node {
	subject = c.ownerOf(subject, x.Name.Text)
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
	case t.IsArray() && slices.Contains(arrayAttributes, name):
		return c.callLibrary(x.Name, "array#"+name, subject)
	case t == types.Any:
		return c.fail(x.Name, fmt.Sprintf("an `any` has no `%s`", name), fmt.Sprintf("say what it holds first: (%s as T).%s", c.text(x.X, "x"), name))
	case isUnion(t) && c.methods(t, name) == nil:
		return c.fail(x.Name, fmt.Sprintf("%s has no `%s` of its own", t, name), c.unionHint(t, c.text(x.X, "x")))
	case !called && c.methods(t, name) != nil:
		text, params := c.text(x, "x."+name), "x"
		if len(c.signatureOf(c.methods(t, name)[0]).params) == 1 {
			params = ""
		}
		return c.fail(x.Name, fmt.Sprintf("`%s` is a method, and must be called", name), fmt.Sprintf("write %s(…), or wrap it in a lambda: fn(%s) => %[1]s(%[2]s)", text, params))
	}
	noun := "field"
	if called {
		noun = "method"
	}
	return c.fail(x.Name, fmt.Sprintf("%s has no %s `%s`", t, noun, name), c.memberHint(t, name))
}

// ownerOf returns what the name after x. belongs to: x itself or, if only an array has it, the row that x may be.
func (c *checker) ownerOf(x tree.Node, name string) tree.Node {
	if c.isElement(x) && c.fieldIndex(typeOf(x), name) < 0 && c.methods(typeOf(x), name) == nil {
		return c.asRow(x)
	}
	return x
}

// index checks subject[i].
func (c *checker) index(subject tree.Node, x *syntax.Index) tree.Node {
	t, at := typeOf(subject), syntax.Span{Start: x.X.Where().End, End: x.End}
	if t == types.Invalid {
		return subject
	}
	if t.IsArray() || c.isElement(subject) {
		return c.selectOf(at, subject, x.Items)
	}
	if len(x.Items) > 1 && t.Kind != types.KindMap {
		return c.fail(x.Items[1], "an index is one value", "for a list of lists, write grid[i][j]; array(grid) makes an array, which takes several")
	}
	item := x.Items[0]
	switch {
	case t.Kind == types.KindList:
		return c.element(at, "list.get", t.Elems[0], subject, x)
	case t == types.Bytes:
		return c.element(at, "list.get", types.Int, subject, x)
	case t == types.Str:
		return c.element(at, "str.char", t, subject, x)
	case t.Kind == types.KindMap:
		if len(x.Items) > 1 {
			item = syntax.NewTuple(x.Items)
		}
		return c.op(at, "map.get", t.Elems[1], subject, c.typed(item, t.Elems[0]))
	case t == types.Any:
		return c.element(at, "any.get", t, subject, x)
	case t.Kind == types.KindTuple:
		return c.tupleItem(at, subject, x)
	case isUnion(t):
		return c.fail(at, fmt.Sprintf("%s cannot be indexed", a(t)), c.unionHint(t, c.text(x.X, "x")))
	}
	return c.fail(at, fmt.Sprintf("%s cannot be indexed", a(t)), "lists, maps, strs and bytes can")
}
