package check

import (
	"slices"
	"strconv"
	"strings"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

func (c *checker) assert(call *call) tree.Node {
	at, arg := call.at, call.args[0]
	var before steps
	var holds tree.Node
	var sides []tree.Node
	switch {
	case arg.value != nil:
		holds = c.convert(arg.value, types.Bool, arg.at)
	case strings.HasSuffix(c.file.Name, "_test.gw"):
		holds, sides = c.explainedCondition(arg.expr, &before)
	default:
		holds = c.condition(arg.expr)
	}
	message := c.str(at, "assertion failed")
	if span := arg.at.Where(); span.End-span.Start <= 200 {
		message = c.str(at, "assertion failed: "+c.file.Slice(span))
	}
	if len(call.args) > 1 {
		arg = call.args[1]
		message = c.toStr(c.printable(c.argument(arg, nil), arg.at), at)
	}
	if sides != nil {
		message = c.concat(at, message,
			c.str(at, "\n  left:  "), c.callLibrary(at, "_literal", c.printable(sides[0], at)),
			c.str(at, "\n  right: "), c.callLibrary(at, "_literal", c.printable(sides[1], at)))
	}
	// As in Python, the message is worked out only if it is needed.
	check := c.when(at, c.not(at, holds), c.throw(at, "assert", message))
	if before == nil {
		return check
	}
	return c.block(at, append(before, check)...)
}

// explainedCondition checks a condition in a test. Of a comparison it also
// returns the two sides, which are evaluated once, in before.
func (c *checker) explainedCondition(x syntax.Expr, before *steps) (holds tree.Node, sides []tree.Node) {
	b, ok := syntax.Unparen(x).(*syntax.Binary)
	if ok && (b.Op == "in" || b.Op == "not in") {
		return c.explainedMembership(*b, before)
	}
	if !ok || !slices.Contains([]string{"==", "!=", "<", "<=", ">", ">="}, b.Op) {
		return c.condition(x), nil
	}
	o := c.comparands(b)
	if anyInvalid(o.x, o.y) {
		return invalid(), nil
	}
	// A literal can take the other side's type only until it is in a variable.
	if !typeOf(o.x).Required().IsScalar() && !typeOf(o.y).Required().IsScalar() && typeOf(o.x) != types.Nil && typeOf(o.y) != types.Nil {
		if x, y, ok := c.alike(o.at, o.x, o.y); ok {
			o.x, o.y = x, y
		}
	}
	for _, side := range []*tree.Node{&o.x, &o.y} {
		if !isConst(*side) {
			*side = before.hold(c.printable(*side, b))
		}
	}
	return c.comparison(o), []tree.Node{o.x, o.y}
}

// explainedMembership puts both sides of `in` into hidden variables. It shows none
// if one is written out, since that is on view already and has rules of its own.
func (c *checker) explainedMembership(b syntax.Binary, before *steps) (holds tree.Node, sides []tree.Node) {
	for _, side := range []syntax.Expr{b.X, b.Y} {
		switch syntax.Unparen(side).(type) {
		case *syntax.Range, *syntax.Tuple, *syntax.List, *syntax.Map, *syntax.Nil:
			return c.condition(&b), nil
		}
	}
	c.push()
	defer c.pop()
	for i, side := range []*syntax.Expr{&b.X, &b.Y} {
		value := c.value(*side)
		name := syntax.NewName((*side).Where(), "#"+strconv.Itoa(i)) // no source can spell it
		v := c.declareVar(name, typeOf(value)).Var
		v.Name = ""
		*before = append(*before, &tree.Let{Head: c.head(name, types.Void), Var: v, Value: value})
		*side, sides = name, append(sides, c.ref(name, v))
	}
	return c.condition(&b), sides
}
