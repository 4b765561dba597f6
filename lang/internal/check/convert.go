package check

import (
	"fmt"
	"slices"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

// typed checks x, and converts it to the type that is due.
func (c *checker) typed(x syntax.Expr, want *types.Type) tree.Node {
	return c.convert(c.operand(x, want), want, x)
}

// operand checks x, which must give a value. Its type may still be open.
func (c *checker) operand(x syntax.Expr, want *types.Type) tree.Node {
	value := c.expr(x, want)
	if typeOf(value) != types.Void {
		return value
	}
	if isIf(syntax.Unparen(x)) {
		return c.fail(x, "this `if` gives no value", "it needs an `else`, and each block must end with a value")
	}
	if _, ok := syntax.Unparen(x).(*syntax.Match); ok {
		return c.fail(x, "this `match` gives no value", "each arm must end with a value")
	}
	hint := "call it on a line of its own; a function that has a result declares it with `-> type`"
	if call, ok := x.(*syntax.Call); ok {
		if method, ok := call.Fn.(*syntax.Field); ok && inPlace[method.Name.Text] != "" {
			hint = inPlace[method.Name.Text]
		}
	}
	return c.fail(x, fmt.Sprintf("`%s` gives no value", c.text(x, "this call")), hint)
}

// value checks x where there is no context, so that x must tell its whole type.
func (c *checker) value(x syntax.Expr) tree.Node { return c.settle(c.operand(x, nil), x) }

func (c *checker) settle(x tree.Node, at syntax.Node) tree.Node {
	if c.closed(at, typeOf(x)) == types.Invalid {
		return invalid()
	}
	return x
}

// closed returns t if it is the whole type of a value, and otherwise complains.
func (c *checker) closed(at syntax.Node, t *types.Type) *types.Type {
	switch {
	case t == types.Never:
		c.fail(at, "this never gives a value", "make it a statement of its own")
	case t == types.Nil:
		c.fail(at, "nothing here tells what this `nil` stands in for", "write the type, as in `let x: int? = nil`")
	case t.Open:
		c.fail(at, fmt.Sprintf("nothing here tells the whole type of `%s`", c.text(at, "this")),
			fmt.Sprintf("write the type, as in `let x: %s = %s`", example(t), c.text(at, "…")))
	default:
		return t
	}
	return types.Invalid
}

// required gives x the type that an operation on it goes by: what it is known to hold, and never nil.
func (c *checker) required(x tree.Node, at syntax.Node) tree.Node {
	return c.present(c.narrow(x, at), at)
}

// present turns a T? into a T, checked at run time, and leaves other values alone.
func (c *checker) present(x tree.Node, at syntax.Node) tree.Node {
	if t := typeOf(x); t.Kind == types.KindOptional && !t.Open {
		return c.checked(at, x, t.Elems[0])
	}
	return x
}

// indexed checks the x of x[i]. An any can be indexed as it is, and its parts then keep that type.
func (c *checker) indexed(x syntax.Expr) tree.Node {
	value := c.value(x)
	if typeOf(value) == types.Any {
		return value
	}
	return c.required(value, x)
}

// subject checks the x of x.name, x[i] and the like.
func (c *checker) subject(x syntax.Expr) tree.Node { return c.required(c.value(x), x) }

func (c *checker) condition(x syntax.Expr) tree.Node {
	value := c.operand(x, types.Bool)
	if converted := c.coerce(value, types.Bool, x); converted != nil {
		return converted
	}
	t, text := typeOf(value), c.text(x, "x")
	hint := "compare it with something"
	switch {
	case t.Nullable():
		hint = fmt.Sprintf("write `%s != nil`", text)
	case t.IsArray():
		hint = arrayHint(t, types.Bool, text)
	case t.IsNumber() && isConst(value):
		hint = "write `true` or `false`"
	case t.IsNumber():
		hint = fmt.Sprintf("write `%s != 0`", text)
	case hasLength(t):
		hint = fmt.Sprintf("write `len(%s) > 0`", text)
	case t.Kind == types.KindFunc:
		hint = fmt.Sprintf("call it: `%s(…)`", text)
	}
	return c.fail(x, fmt.Sprintf("a condition must be a bool, but this is %s", a(t)), hint)
}

// convert applies the implicit conversions, or complains.
func (c *checker) convert(x tree.Node, want *types.Type, at syntax.Node) tree.Node {
	if converted := c.coerce(x, want, at); converted != nil {
		return converted
	}
	hint := conversionHint(typeOf(x), want, c.text(at, "x"))
	switch have := typeOf(x).Required(); {
	case isUnion(have):
		hint = c.unionHint(have, c.text(at, "x"))
	case isUnion(want.Required()) && have != types.Nil:
		hint = fmt.Sprintf("`%s` is one of %s", want.Required(), types.List(c.members(want.Required())))
	case c.isGenerator(have) && want.Kind == types.KindList:
		hint = fmt.Sprintf("make a list of its items: [x for x in %s]", c.text(at, "xs"))
	case c.isGenerator(want) && c.elementOf(have) != nil:
		hint = fmt.Sprintf("make a generator of it: (x for x in %s)", c.text(at, "xs"))
	}
	return c.fail(at, fmt.Sprintf("expected %s, but this is %s", a(want), a(typeOf(x))), hint)
}

// coerce returns x as a value of type want, or nil if it cannot be one. It does not change x.
func (c *checker) coerce(x tree.Node, want *types.Type, at syntax.Node) tree.Node {
	switch have := typeOf(x); {
	case have == want:
		return x
	case have == types.Invalid || want == types.Invalid:
		return invalid()
	case have == types.Never:
		return &tree.Block{Head: c.head(at, want), Stmts: []tree.Node{x}}
	case have == types.Void || want == types.Void || want == types.Never:
		return nil
	case have == types.Nil && isConst(x):
		if !want.Nullable() {
			return nil
		}
		return &tree.Const{Head: c.head(at, want)}
	case have.Open && !isLiteral(x):
		return c.coerceBranches(x, want, at)
	case want == types.Any:
		if x = c.coerce(x, c.filled(have), at); x == nil {
			return nil
		}
		return c.widen(x, want, at)
	case have == types.Any:
		return c.checked(at, x, want)
	case isUnion(have.Required()):
		return c.outOfUnion(x, want, at)
	case have.Kind == types.KindOptional && want.Nullable():
		var before steps
		held := before.hold(x)
		if present := c.coerce(c.required(held, at), want, at); present != nil {
			return before.then(c.choose(at, c.op(at, "is.nil", types.Bool, held), &tree.Const{Head: c.head(at, want)}, present))
		}
	case have.Kind == types.KindOptional:
		return c.coerce(c.required(x, at), want, at)
	case want.Kind == types.KindOptional:
		if x = c.coerce(x, want.Elems[0], at); x != nil {
			return c.widen(x, want, at)
		}
	case isUnion(want):
		return c.intoUnion(x, want, at)
	case have == types.Int && want == types.Float:
		return c.op(at, "to.float", want, x)
	case have.IsNumber() && want.IsComplex():
		return c.newComplex(at, c.convert(x, types.Float, at), c.float(at, 0))
	case want.IsArray() && c.isElement(x):
		return c.coerce(c.asRow(x), want, at)
	case c.products[x] && rankOf(want) > boolRank:
		return c.coerce(c.callLibrary(at, "array#item", x), want, at)
	case have.Kind == types.KindTask && want.Kind == types.KindTask && len(want.Elems) == 0:
		return c.op(at, "cast", want, x)
	case isLiteral(x) && have.Kind == want.Kind && len(have.Elems) == len(want.Elems):
		return c.coerceLiteral(x.(*tree.Op), want, at)
	}
	return nil
}

// widen turns a T into a T? or an any.
func (c *checker) widen(x tree.Node, want *types.Type, at syntax.Node) tree.Node {
	if typeOf(x).IsScalar() {
		return c.op(at, "box", want, x)
	}
	return c.op(at, "move", want, x)
}

// isLiteral reports whether x is a list, map or tuple that is written out, and so can still take another type.
func isLiteral(x tree.Node) bool {
	return asOp(x, "list.new") != nil || asOp(x, "map.new") != nil || tupleItems(x) != nil
}

func (c *checker) coerceLiteral(literal *tree.Op, want *types.Type, at syntax.Node) tree.Node {
	retyped := &tree.Op{Head: tree.Head{Type: want, Line: literal.Line}, Name: literal.Name, Args: make([]tree.Node, len(literal.Args))}
	for i, arg := range literal.Args {
		if retyped.Args[i] = c.coerce(arg, want.Elems[i%len(want.Elems)], at); retyped.Args[i] == nil {
			return nil
		}
	}
	return retyped
}

// coerceBranches converts an if, or one of its blocks, whose values are all literals of open type.
func (c *checker) coerceBranches(x tree.Node, want *types.Type, at syntax.Node) tree.Node {
	head := tree.Head{Type: want, Line: x.Info().Line}
	switch x := x.(type) {
	case *tree.Block:
		if x.Value == nil {
			return &tree.Block{Head: head, Stmts: x.Stmts}
		}
		if value := c.coerce(x.Value, want, at); value != nil {
			return &tree.Block{Head: head, Stmts: x.Stmts, Value: value}
		}
	case *tree.If:
		arms := append(slices.Clone(x.Arms), x.Else)
		for i, arm := range arms {
			if arms[i] = c.coerce(arm, want, at); arms[i] == nil {
				return nil
			}
		}
		return &tree.If{Head: head, Conds: x.Conds, Arms: arms[:len(x.Arms)], Else: arms[len(x.Arms)]}
	}
	return nil
}

// filled returns the type that a literal takes as an any: what it leaves open is any, or str for a key.
func (c *checker) filled(t *types.Type) *types.Type {
	if !t.Open {
		return t
	}
	if len(t.Elems) == 0 {
		return types.Any
	}
	elems := make([]*types.Type, len(t.Elems))
	for i, elem := range t.Elems {
		elems[i] = c.filled(elem)
	}
	if t.Kind == types.KindMap && t.Elems[0].Open {
		elems[0] = types.Str
	}
	return c.types.With(t, elems)
}

// join returns the narrowest type for values of both s and t, or nil. It gives any only if one of them is.
func (c *checker) join(s, t *types.Type) *types.Type {
	switch {
	case s == t || t == types.Unknown || t == types.Never:
		return s
	case s == types.Unknown || s == types.Never:
		return t
	case s == types.Invalid || t == types.Invalid:
		return types.Invalid
	case s == types.Void || t == types.Void:
		return nil
	case s == types.Any || t == types.Any:
		return types.Any
	case s == types.Nil:
		return c.types.Make(types.KindOptional, t)
	case t == types.Nil:
		return c.types.Make(types.KindOptional, s)
	case s.Kind == types.KindOptional || t.Kind == types.KindOptional:
		if joined := c.join(s.Required(), t.Required()); joined != nil {
			return c.types.Make(types.KindOptional, joined)
		}
	case s.IsComplex() && t.IsNumber():
		return s
	case s.IsNumber() && t.IsComplex():
		return t
	case s.Origin != nil && t.Origin != nil || isUnion(s) || isUnion(t):
		return c.joinInUnion(s, t)
	case s.IsNumber() && t.IsNumber():
		return types.Float
	case s.Kind == types.KindTask && t.Kind == types.KindTask:
		return c.types.Make(types.KindTask)
	case s.Kind == t.Kind && len(s.Elems) == len(t.Elems) && (s.Kind == types.KindList || s.Kind == types.KindMap || s.Kind == types.KindTuple):
		elems := make([]*types.Type, len(s.Elems))
		for i := range elems {
			if elems[i] = c.join(s.Elems[i], t.Elems[i]); elems[i] == nil {
				return nil
			}
		}
		if s.Kind != types.KindMap || elems[0].IsKey() {
			return c.types.With(s, elems)
		}
	}
	return nil
}

// common returns the one type that values take. If they have none, it gives
// fallback, or complains when that is nil. what names them for the message.
func (c *checker) common(values []tree.Node, places []syntax.Node, fallback *types.Type, what string) *types.Type {
	t := types.Unknown
	for i, value := range values {
		joined := c.join(t, typeOf(value))
		if joined == nil && fallback != nil {
			return fallback
		}
		if joined == nil {
			c.fail(places[i], fmt.Sprintf("this is %s, but the %s before it give %s", a(typeOf(value)), what, a(t)),
				fmt.Sprintf("%s must have one type; to mix them, write a type with `any` in it", what))
			return types.Invalid
		}
		t = joined
	}
	return t
}
