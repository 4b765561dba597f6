package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

// matchStmt checks a match whose arms give no value.
func (c *checker) matchStmt(x *syntax.Match) tree.Node {
	before, chain := c.matchArms(x, c.scoped)
	if !slices.ContainsFunc(chain.Arms, func(arm tree.Node) bool { return typeOf(arm) != types.Never }) {
		chain.Type = types.Never
	}
	return c.block(x, append(before, chain)...)
}

func (c *checker) matchValue(x *syntax.Match, want *types.Type) tree.Node {
	c.fn.inValue++
	defer func() { c.fn.inValue-- }()
	if want == types.Void {
		return c.matchStmt(x)
	}
	var places []syntax.Node
	before, chain := c.matchArms(x, func(body *syntax.Block) tree.Node {
		value, at := c.blockValue(body, want)
		places = append(places, at)
		return value
	})
	chain.Type = c.joinBranches(chain.Arms, places, want)
	if chain.Type == types.Void {
		return c.block(x, append(before, chain)...)
	}
	return before.then(chain)
}

// matchArms makes a chain of ifs, and the steps that must come before it.
func (c *checker) matchArms(x *syntax.Match, body func(*syntax.Block) tree.Node) (before steps, chain *tree.If) {
	written := c.value(x.X)
	subject := c.keepSubject(x, written, &before)
	chain = &tree.If{Head: c.head(x, types.Void)}
	covered := coverage{checker: c, of: typeOf(subject)}
	failures := c.failures
	c.push()
	for _, arm := range x.Arms {
		m := matcher{checker: c}
		shape := m.pattern(arm.Pattern, subject)
		if c.failures == failures && c.instance == nil && !covered.needs(shape) {
			c.fail(arm.Pattern, "this arm is never taken", "the arms above it take all that it would: remove it, or move it up")
		}
		shown := c.learn(written, shape.types())
		c.push()
		if shape.types() != nil {
			c.assume(shown.yes)
		}
		bindings, cond := m.declare(), m.test(arm.Pattern)
		if arm.Guard != nil {
			// The pattern's variables end with the condition, and are given their values again for the arm.
			guard := c.condition(arm.Guard)
			c.assume(c.outcomes[guard].yes)
			cond = c.and(arm.Guard, cond, m.bind(bindings).then(guard))
		}
		taken := body(arm.Body)
		c.pop()
		chain.Conds, chain.Arms = append(chain.Conds, cond), append(chain.Arms, c.after(arm.Body, m.bind(bindings), taken))
		if arm.Guard == nil {
			covered.rows = append(covered.rows, []*pattern{shape})
		}
		if arm.Guard == nil && shape.takesWholeTypes() {
			c.assume(shown.no)
		}
	}
	c.pop()
	if c.failures == failures && !anyInvalid(subject) {
		c.requireAllCases(x, covered)
	}
	// Only a list that was taken from an any unchecked can bring a value that no arm takes.
	chain.Else = c.throw(x, "type", c.str(x, fmt.Sprintf("no arm of this `match` takes the value, which is not %s", a(typeOf(subject)))))
	return before, chain
}

// keepSubject returns a node that may be evaluated many times. A tuple that is written out is not made for that.
func (c *checker) keepSubject(at syntax.Node, x tree.Node, before *steps) tree.Node {
	items := slices.Clone(tupleItems(x))
	if items == nil {
		return before.keep(x)
	}
	for i := range items {
		items[i] = before.keep(items[i])
	}
	return c.tuple(at, items...)
}

// after returns some steps, followed by a statement or a value.
func (c *checker) after(at syntax.Node, before steps, x tree.Node) tree.Node {
	if t := typeOf(x); t == types.Void || t == types.Never {
		return c.block(at, append(before, x)...)
	}
	return before.then(x)
}

func (c *checker) requireAllCases(x *syntax.Match, covered coverage) {
	const most = 6
	var missing []string
	for len(missing) < most {
		example := covered.missing()
		if example == nil {
			break
		}
		missing, covered.rows = append(missing, example.String()), append(covered.rows, []*pattern{example})
	}
	keyword := syntax.Span{Start: x.Start, End: x.X.Where().End}
	switch {
	case missing == nil:
	case missing[0] == "_":
		c.fail(keyword, fmt.Sprintf("this `match` does not take every %s", covered.of), "end it with an arm for the rest: `_ => …`")
	default:
		c.fail(keyword, fmt.Sprintf("this `match` has no arm for `%s`", strings.Join(missing, "`, `")), "add what is missing, or `_ => …` for the rest; an arm with an `if` does not count")
	}
}
