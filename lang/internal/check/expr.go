package check

import (
	"fmt"
	"slices"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

// expr checks x. want is what the context would like, or nil; it guides
// literals and lambdas, but the result may be of any type, even Void.
func (c *checker) expr(x syntax.Expr, want *types.Type) tree.Node {
	value := c.exprOfAnySize(x, c.contextFor(x, want))
	if c.bounded(x, typeOf(value)) == types.Invalid {
		return invalid()
	}
	return value
}

func (c *checker) exprOfAnySize(x syntax.Expr, want *types.Type) tree.Node {
	if e, named := c.resolve(x); named {
		return c.entityValue(x, e, want)
	}
	switch x := x.(type) {
	case *syntax.Int:
		return c.int(x, x.Value)
	case *syntax.Float:
		return c.float(x, x.Value)
	case *syntax.Imaginary:
		return c.newComplex(x, c.float(x, 0), c.float(x, x.Value))
	case *syntax.Bounds:
		return c.fail(x, "only an array takes several slices at once", "for a list of lists, write [row[a:b] for row in grid[c:d]]")
	case *syntax.Bool:
		return c.bool(x, x.Value)
	case *syntax.Str:
		return c.str(x, x.Value)
	case *syntax.Nil:
		return &tree.Const{Head: c.head(x, types.Nil)}
	case *syntax.FString:
		return c.fstring(x)
	case *syntax.Paren:
		return c.expr(x.X, want)
	case *syntax.Tuple:
		return c.tupleLiteral(x, want)
	case *syntax.List:
		return c.listLiteral(x, want)
	case *syntax.Map:
		return c.mapLiteral(x, want)
	case *syntax.Set:
		return c.applyLibrary(&call{at: x, args: []*argument{{at: x, expr: x.Of}}, want: want}, "set")
	case *syntax.Comprehension:
		if x.Lazy && (want == nil || want.Required().Kind != types.KindList) {
			return c.lazyComprehension(x, want)
		}
		return c.comprehension(x, want)
	case *syntax.Chain:
		return c.chain(x.Links, c.operand(x.Links[0].X, nil))
	case *syntax.Match:
		return c.matchValue(x, want)
	case *syntax.Range:
		return c.lazyList(x, c.rangeSequence(x))
	case *syntax.Unary:
		return c.unary(x)
	case *syntax.Binary:
		return c.binary(x, want)
	case *syntax.Cast:
		return c.cast(x)
	case *syntax.Field:
		return c.field(c.subject(x.X), x, false)
	case *syntax.Index:
		if e, _ := c.resolve(x.X); e != nil && callable(e) != nil && len(callable(e)[0].typeParams) > 0 && !callable(e)[0].inLibrary() {
			return c.namedFunction(x, callable(e), c.typeArguments(x.Items), want)
		}
		return c.index(c.indexed(x.X), x)
	case *syntax.Slice:
		return c.slice(x)
	case *syntax.Call:
		return c.callExpr(x, want)
	case *syntax.Spawn:
		return c.spawn(x)
	case *syntax.Lambda:
		return c.lambda(x, want)
	case *syntax.If:
		return c.ifValue(x, want)
	}
	return c.fail(x, "a `?` belongs after a type, not a value", "a T? is checked when it is used as a T, so write x.name; for a default write x ?? d")
}

// entityValue returns the value of a name that stands for e. A nil e has been reported.
func (c *checker) entityValue(x syntax.Expr, e *entity, want *types.Type) tree.Node {
	text := c.text(x, "this")
	switch {
	case e == nil:
		return invalid()
	case e.variable != nil:
		return c.read(e, x)
	case e.record != nil && e.record.decl.Members != nil:
		return c.fail(x, fmt.Sprintf("`%s` is a type, not a value", text), "make a value of a type that it stands for, and use that where it is due")
	case e.functions != nil || e.record != nil && wantedFunc(want) != nil:
		return c.namedFunction(x, callable(e), nil, want)
	case e.record != nil:
		return c.fail(x, fmt.Sprintf("`%s` is a type, not a value", text), "make one with "+c.usage(callable(e)))
	case e.typ != nil:
		return c.fail(x, fmt.Sprintf("`%s` is a type, not a value", text), fmt.Sprintf("test a value with `x is %s`, or convert it with `x as %[1]s`", text))
	}
	return c.fail(x, fmt.Sprintf("`%s` is a module, not a value", text), fmt.Sprintf("use something in it: %s.name", text))
}

// parts returns what the context wants of each of the n parts of a literal. due says
// that those which are not open must be taken; within an any, they are only hints.
func parts(want *types.Type, kind types.Kind, n int) (wanted []*types.Type, due bool) {
	if want != nil && want.Required().Kind == kind && len(want.Required().Elems) == n {
		return want.Required().Elems, true
	}
	wanted = make([]*types.Type, n)
	if want == types.Any || want == types.Invalid {
		for i := range wanted {
			wanted[i] = want
		}
	}
	return wanted, want == types.Invalid
}

func (c *checker) tupleLiteral(x *syntax.Tuple, want *types.Type) tree.Node {
	wanted, due := parts(want, types.KindTuple, len(x.Items))
	items := make([]tree.Node, len(x.Items))
	for i := range items {
		column, _ := c.column(x.Items[i:i+1], wanted[i], due, "items")
		items[i] = column[0]
	}
	return c.tuple(x, items...)
}

// column checks expressions that must have one type, such as a list's elements, and returns that type.
func (c *checker) column(xs []syntax.Expr, want *types.Type, due bool, what string) ([]tree.Node, *types.Type) {
	return c.columnOr(nil, xs, want, due, what)
}

// columnOr is column for values that take the type fallback if they have no other in common.
func (c *checker) columnOr(fallback *types.Type, xs []syntax.Expr, want *types.Type, due bool, what string) ([]tree.Node, *types.Type) {
	values := make([]tree.Node, len(xs))
	if due && !want.Open {
		for i, x := range xs {
			values[i] = c.typed(x, want)
		}
		return values, want
	}
	places := make([]syntax.Node, len(xs))
	hint := want
	for i, x := range xs {
		values[i], places[i] = c.operand(x, hint), x
		if t := typeOf(values[i]); i == 0 && want != types.Any && t.Kind == types.KindFunc {
			hint = t // later lambdas need not repeat the first one's types
		}
	}
	if want == types.Any {
		fallback = want
	}
	t := c.common(values, places, fallback, what)
	for i := range values {
		values[i] = c.convert(values[i], t, places[i])
	}
	return values, t
}

func (c *checker) listLiteral(x *syntax.List, want *types.Type) tree.Node {
	wanted, due := parts(want, types.KindList, 1)
	items, elem := c.column(x.Items, wanted[0], due, "elements")
	return c.op(x, "list.new", c.listOf(elem), items...)
}

func (c *checker) mapLiteral(x *syntax.Map, want *types.Type) tree.Node {
	wanted, due := parts(want, types.KindMap, 2)
	if wanted[0] == types.Any {
		wanted[0] = nil
	}
	keys, key := c.column(x.Keys, wanted[0], due, "keys")
	var mixed *types.Type
	if len(x.Keys) > 0 && !slices.ContainsFunc(keys, func(k tree.Node) bool { return !isConst(k) }) && key == types.Str {
		mixed = types.Any // It is written as a JSON object is.
	}
	values, value := c.columnOr(mixed, x.Values, wanted[1], due, "values")
	var entries []tree.Node
	var at syntax.Node = x
	for i := range keys {
		entries, at = append(entries, keys[i], values[i]), x.Keys[0]
	}
	return c.op(x, "map.new", c.mapOf(at, key, value), entries...)
}

func (c *checker) ifValue(x *syntax.If, want *types.Type) tree.Node {
	c.fn.inValue++
	defer func() { c.fn.inValue-- }()
	if x.Else == nil || want == types.Void {
		return c.ifStmt(x)
	}
	node := &tree.If{}
	var arms []tree.Node
	var places []syntax.Node
	defer c.assume(nil)()
	for i, block := range append(x.Blocks[:len(x.Blocks):len(x.Blocks)], x.Else) {
		var shown outcome
		if i < len(x.Conds) {
			node.Conds = append(node.Conds, c.condition(x.Conds[i]))
			shown = c.outcomes[node.Conds[i]]
		}
		forget := c.assume(shown.yes)
		arm, at := c.blockValue(block, want)
		forget()
		c.assume(shown.no)
		arms, places = append(arms, arm), append(places, at)
	}
	node.Head = c.head(x, c.joinBranches(arms, places, want))
	node.Arms, node.Else = arms[:len(x.Conds)], arms[len(x.Conds)]
	return node
}

// joinBranches converts the arms of an if or a match to one type, and returns that.
func (c *checker) joinBranches(arms []tree.Node, places []syntax.Node, want *types.Type) *types.Type {
	gives := !slices.ContainsFunc(arms, func(arm tree.Node) bool { return typeOf(arm) == types.Void })
	t := want
	switch {
	case !gives || len(arms) == 0:
		t = types.Void
	case want == nil || want.Open:
		t = c.common(arms, places, nil, "branches")
	case want == types.Any:
		// Branches that agree keep their type, which a list or tuple round them then takes.
		first := typeOf(arms[0])
		if first != types.Never && !first.Open && !slices.ContainsFunc(arms, func(arm tree.Node) bool { return typeOf(arm) != first }) {
			t = first
		}
	}
	if t == types.Unknown {
		t = types.Never
	}
	for i := range arms {
		if gives {
			arms[i] = c.convert(arms[i], t, places[i])
		}
	}
	return t
}

// blockValue checks a block whose last statement is its value, and returns where that stands.
func (c *checker) blockValue(block *syntax.Block, want *types.Type) (tree.Node, syntax.Node) {
	n := len(block.Stmts)
	if n == 0 {
		return c.scoped(block), block
	}
	last, ok := block.Stmts[n-1].(*syntax.ExprStmt)
	if !ok {
		return c.scoped(block), block
	}
	c.push()
	defer c.pop()
	before := steps(c.stmts(block.Stmts[:n-1]))
	value := c.expr(last.X, want)
	// What is known of a union's value ends with the block.
	if want == nil || want.Open {
		value = c.narrowUnion(value, last)
	} else if !want.IsBoxed() && isUnion(typeOf(value).Required()) {
		value = c.convert(value, want, last)
	}
	if typeOf(value) == types.Void {
		return c.block(block, append(before, value)...), last
	}
	return before.then(value), last
}

func (c *checker) cast(x *syntax.Cast) tree.Node {
	target := c.resolveType(x.Type)
	if x.Test {
		return c.typeTest(x, target)
	}
	value := c.operand(x.X, target)
	switch have := typeOf(value); {
	case have == target || target == types.Any || target == types.Invalid:
	case have == types.Any:
		return c.byStructure(x, value, target)
	case have.IsBoxed() && c.coerce(value, target, x) == nil:
		if isCollection(target) || target == types.Float || c.isOwnRecord(target) && slices.ContainsFunc(c.possible(have), isCollection) || c.mayHold(x.Type, have, target) {
			return c.byStructure(x, c.convert(value, types.Any, x), target)
		}
		return invalid()
	case have.Kind == target.Kind && isCollection(have) && !have.Open && have.Elems[len(have.Elems)-1] == types.Any && !isLiteral(value), have == c.objectType() && c.converterOf(target) != "":
		return c.byStructure(x, c.convert(value, types.Any, x), target)
	}
	if converted := c.coerce(value, target, x); converted != nil {
		return converted
	}
	return c.fail(x, fmt.Sprintf("`as` cannot turn %s into %s", a(typeOf(value)), a(target)), conversionHint(typeOf(value), target, c.text(x.X, "x")))
}
