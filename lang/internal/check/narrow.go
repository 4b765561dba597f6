package check

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

// This file remembers what `is` and `match` have shown of a variable, or of a field of one.
//
// The variable keeps its type. It is converted only where that type would not do, and with a check at run
// time. So a fact that a call or a later pass of a loop has made false costs an error, and never a wrong value.

// An access is a variable, and the numbers of the fields that lead on from it.
type access struct {
	root   *tree.Var
	fields string
}

// A fact says that what an access leads to has one of some types.
type fact struct {
	access
	types []*types.Type
	stale bool // It has been assigned since.
}

// outcome is what a condition shows if it is true, and if it is false.
type outcome struct{ yes, no []*fact }

func accessOf(x tree.Node) (p access, ok bool) {
	switch x := x.(type) {
	case *tree.Ref:
		return access{root: x.Var}, true
	case *tree.Op:
		if x.Name == "cast" || x.Name == "move" || x.Name == "field.get" {
			p, ok = accessOf(x.Args[0])
		}
		if x.Name == "field.get" {
			p.fields += strconv.Itoa(x.Field) + "."
		}
	}
	return p, ok
}

// known returns the types that x may have here.
func (c *checker) known(x tree.Node) []*types.Type {
	if p, ok := accessOf(x); ok && c.fn != nil {
		for _, f := range slices.Backward(c.fn.facts) {
			if f.access == p && !f.stale {
				return f.types
			}
		}
	}
	return c.possible(typeOf(x))
}

// narrow gives x the one type that it is known to have, if there is one.
func (c *checker) narrow(x tree.Node, at syntax.Node) tree.Node {
	if !typeOf(x).IsBoxed() || typeOf(x).Open {
		return x
	}
	if known := withoutNil(c.known(x)); len(known) == 1 && known[0] != types.Any {
		return c.op(at, "cast", known[0], x)
	}
	return x
}

// narrowUnion is narrow for a value that gives its type to a variable or a list. An any stays one there.
func (c *checker) narrowUnion(x tree.Node, at syntax.Node) tree.Node {
	if !isUnion(typeOf(x).Required()) || typeOf(x).Open || slices.Contains(c.known(x), types.Nil) {
		return x
	}
	return c.narrow(x, at)
}

// learn returns what a test of x for some types shows.
func (c *checker) learn(x tree.Node, tested []*types.Type) (o outcome) {
	p, ok := accessOf(x)
	if !ok || !typeOf(x).IsBoxed() {
		return o
	}
	if typeOf(x) == types.Any {
		return outcome{yes: []*fact{{access: p, types: tested}}}
	}
	yes, no := &fact{access: p}, &fact{access: p}
	for _, t := range c.known(x) {
		if slices.Contains(tested, t) {
			yes.types = append(yes.types, t)
		} else {
			no.types = append(no.types, t)
		}
	}
	return outcome{[]*fact{yes}, []*fact{no}}
}

// assume holds some facts until the scope ends, or forget is called.
func (c *checker) assume(facts []*fact) (forget func()) {
	fn, before := c.fn, len(c.fn.facts)
	for _, f := range facts {
		fn.facts = append(fn.facts, new(*f)) // An assignment in one branch must not spoil it for another.
	}
	return func() { fn.facts = fn.facts[:before] }
}

// outdate drops what is known of a place that is assigned, and of its fields.
func (c *checker) outdate(place tree.Node) {
	p, ok := accessOf(place)
	for _, f := range c.fn.facts {
		if ok && f.root == p.root && strings.HasPrefix(f.fields, p.fields) {
			f.stale = true
		}
	}
}

func (c *checker) showing(test tree.Node, o outcome) tree.Node {
	if o.yes != nil || o.no != nil {
		c.outcomes[test] = o
	}
	return test
}

func (c *checker) logic(x *syntax.Binary) tree.Node {
	node := &tree.Logic{Head: c.head(x.OpSpan, types.Bool), Or: x.Op == "or", X: c.condition(x.X)}
	first := c.outcomes[node.X].yes
	if node.Or {
		first = c.outcomes[node.X].no
	}
	forget := c.assume(first)
	node.Y = c.condition(x.Y)
	forget()
	if node.Or {
		return c.showing(node, outcome{no: slices.Concat(first, c.outcomes[node.Y].no)})
	}
	return c.showing(node, outcome{yes: slices.Concat(first, c.outcomes[node.Y].yes)})
}

// typeTest checks x is T.
func (c *checker) typeTest(x *syntax.Cast, target *types.Type) tree.Node {
	value := c.operand(x.X, nil)
	if isUnion(typeOf(value).Required()) && !c.mayHold(x.Type, typeOf(value), target) || !c.mayTest(x.Type, typeOf(value), target) {
		return invalid()
	}
	var before steps
	boxed := c.convert(value, types.Any, x.X)
	if isUnion(target.Required()) {
		boxed = before.hold(boxed)
	}
	return c.showing(before.then(c.holds(x, boxed, target)), c.learn(value, c.possible(target)))
}

// mayHold complains about a test that cannot succeed, which is a mistake everywhere but in a generic function.
func (c *checker) mayHold(at syntax.Node, have, tested *types.Type) bool {
	shared := slices.ContainsFunc(c.possible(tested), func(t *types.Type) bool { return slices.Contains(c.possible(have), t) })
	if shared || have == types.Any || tested == types.Any || have == types.Invalid || tested == types.Invalid || c.instance != nil {
		return true
	}
	hint := "test for a type that it can have"
	if isUnion(have.Required()) {
		hint = "it is one of " + types.List(c.possible(have))
	}
	c.fail(at, fmt.Sprintf("%s is never %s", a(have), a(tested)), hint)
	return false
}

// mayTest refuses to look in an any for a list of a union, which cannot be told from other lists.
func (c *checker) mayTest(at syntax.Node, have, tested *types.Type) bool {
	if have != types.Any || isUnion(tested.Required()) || c.erased(tested) == tested {
		return true
	}
	c.fail(at, fmt.Sprintf("an `any` does not know whether it holds %s", a(tested)), fmt.Sprintf("`as %s` checks each part, and throws `type` if one does not fit", tested))
	return false
}
