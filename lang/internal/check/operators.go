package check

import (
	"fmt"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

var (
	intOps = map[string]string{
		"+": "add.checked", "-": "sub.checked", "*": "mul.checked", "//": "div.checked", "%": "mod.int", "**": "pow.checked",
		"+%": "add.int", "-%": "sub.int", "*%": "mul.int",
		"&": "and", "|": "or", "^": "xor", "<<": "shl", ">>": "shr", ">>>": "ushr",
	}
	floatOps = map[string]string{
		"+": "add.float", "-": "sub.float", "*": "mul.float", "/": "div.float", "//": "floordiv.float", "%": "mod.float",
	}
)

// The library functions behind the operators of sets, and behind the op= forms that change a set or a map.
var (
	setOps = map[string]string{
		"|": "set#union", "&": "set#intersection", "-": "set#difference", "^": "set#symmetric_difference",
		"<=": "set#issubset", ">=": "set#issuperset", "<": "_is_proper_subset", ">": "_is_proper_superset",
	}
	inPlaceOps = map[string]string{
		"set |": "set#update", "set &": "_keep_common", "set -": "_discard_all", "set ^": "_toggle_all", "map |": "map#update",
	}
)

func (c *checker) isSet(t *types.Type) bool { return c.methodOwner(t) == "set" }

// operation is a binary operator whose operands have been checked.
type operation struct {
	op       string
	at       syntax.Node // the operator
	x, y     tree.Node
	xAt, yAt syntax.Node
}

func (c *checker) unary(x *syntax.Unary) tree.Node {
	switch x.Op {
	case "not":
		cond := c.condition(x.X)
		return c.showing(c.not(x, cond), outcome{yes: c.outcomes[cond].no, no: c.outcomes[cond].yes})
	case "await":
		return c.await(x)
	}
	value := c.subject(x.X)
	switch t := typeOf(value); {
	case t == types.Invalid || x.Op == "+" && (t.IsNumber() || t.IsComplex()):
		return value
	case x.Op == "-" && t.IsComplex():
		return c.callLibrary(x, "_opposite", value)
	case t.IsArray() && (x.Op == "-" || x.Op == "~" && innerRank(t) <= intRank):
		return c.elementwise(x, c.formsOf(arrayPrefixOps[x.Op]), value)
	case x.Op == "-" && t == types.Int:
		return c.op(x, "neg.checked", t, value)
	case x.Op == "-" && t == types.Float:
		return c.op(x, "neg.float", t, value)
	case x.Op == "~" && t == types.Int:
		return c.op(x, "invert", t, value)
	case t == types.Any && x.Op == "-":
		return c.callLibrary(x, "_negate", value)
	case t == types.Any:
		return c.anyNeedsAs(x.X, x.Op)
	default:
		return c.fail(x, fmt.Sprintf("cannot apply `%s` to %s", x.Op, a(t)), "`-` takes a number, `~` an int, and `not` a bool")
	}
}

func (c *checker) anyNeedsAs(at syntax.Node, op string) tree.Node {
	return c.fail(at, fmt.Sprintf("cannot apply `%s` to an `any`", op), fmt.Sprintf("say what it holds, as in `%s as int`", c.text(at, "x")))
}

func (c *checker) binary(x *syntax.Binary, want *types.Type) tree.Node {
	o := operation{op: x.Op, at: x.OpSpan, xAt: x.X, yAt: x.Y}
	switch x.Op {
	case "and", "or":
		return c.logic(x)
	case "??":
		return c.orElse(x, want)
	case "in":
		return c.contains(x)
	case "not in":
		return c.not(o.at, c.contains(x))
	case "==", "!=", "<", "<=", ">", ">=":
		return c.comparison(c.comparands(x))
	}
	// Only a list takes its context through an operator: two ints stay ints.
	if want != nil && want.Required().Kind != types.KindList && want != types.Invalid {
		want = nil
	}
	if o.x = c.operand(x.X, want); x.Op == "+" && typeOf(o.x).Kind == types.KindList && !isLiteral(o.x) {
		want = typeOf(o.x)
	}
	o.y = c.operand(x.Y, want)
	return c.arithmetic(o)
}

// chain checks comparisons such as a < b <= c, of which the first operand has been checked. Each is evaluated once at most.
func (c *checker) chain(links []*syntax.Binary, first tree.Node) tree.Node {
	if len(links) == 1 {
		return c.comparison(c.comparandsAfter(links[0], first))
	}
	var before steps
	once := func(x tree.Node) tree.Node {
		if typeOf(x).Open {
			return x
		}
		return before.keep(x)
	}
	o := c.comparandsAfter(links[0], once(first))
	o.y = once(o.y)
	link, rest := c.comparison(o), c.chain(links[1:], o.y)
	if typeOf(link).IsArray() || typeOf(rest).IsArray() {
		return before.then(c.arithmetic(operation{"&", o.at, link, rest, o.xAt, o.yAt}))
	}
	return before.then(c.and(o.at, link, rest))
}

func (c *checker) comparands(x *syntax.Binary) operation {
	return c.comparandsAfter(x, c.operand(x.X, nil))
}

func (c *checker) comparandsAfter(x *syntax.Binary, first tree.Node) operation {
	o := operation{op: x.Op, at: x.OpSpan, x: first, xAt: x.X, yAt: x.Y}
	var hint *types.Type
	if t := typeOf(o.x).Required(); t.Kind == types.KindRecord || isUnion(t) || t.Kind == types.KindFunc || t == types.Any || t == types.Invalid || isCollection(t) && !isLiteral(o.x) {
		hint = t
	}
	if _, ok := syntax.Unparen(x.Y).(*syntax.If); ok || hint != nil && hint.IsArray() {
		hint = nil // it would turn a nil into an error
	}
	o.y = c.operand(x.Y, hint)
	return o
}

func (c *checker) comparison(o operation) tree.Node {
	switch {
	case anyInvalid(o.x, o.y):
		return invalid()
	case hasArray(o) && typeOf(o.x) != types.Nil && typeOf(o.y) != types.Nil:
		return c.arrayOperator(o)
	case o.op == "==" || o.op == "!=":
		return c.equality(o)
	}
	return c.ordering(o)
}

func hasArray(o operation) bool {
	return typeOf(o.x).Required().IsArray() || typeOf(o.y).Required().IsArray()
}

func isCollection(t *types.Type) bool { return t.Kind == types.KindList || t.Kind == types.KindMap }

func isSequence(t *types.Type) bool {
	return t == types.Str || t == types.Bytes || t.Kind == types.KindList
}

func (c *checker) arithmetic(o operation) tree.Node {
	x, y := c.required(o.x, o.xAt), c.required(o.y, o.yAt)
	switch s, t := typeOf(x), typeOf(y); {
	case anyInvalid(x, y):
		return invalid()
	case o.op == "@":
		o.x, o.y = x, y
		return c.matrixProduct(o)
	case s.IsArray() || t.IsArray():
		o.x, o.y = x, y
		return c.arrayOperator(o)
	case s.IsComplex() || t.IsComplex():
		o.x, o.y = x, y
		return c.complexArithmetic(o)
	case s == types.Any || t == types.Any:
		o.x, o.y = x, y
		return c.looseArithmetic(o)
	case s == types.Int && t == types.Int && intOps[o.op] != "":
		if n, _ := intValue(y); o.op == "**" && n == 2 {
			return c.square(o.at, "mul.checked", x)
		}
		return c.op(o.at, intOps[o.op], s, x, y)
	case s.IsNumber() && t.IsNumber() && (floatOps[o.op] != "" || o.op == "**"):
		x, y = c.convert(x, types.Float, o.xAt), c.convert(y, types.Float, o.yAt)
		if o.op != "**" {
			return c.op(o.at, floatOps[o.op], types.Float, x, y)
		}
		if k, ok := y.(*tree.Const); ok && k.Float == 2 {
			return c.square(o.at, "mul.float", x)
		}
		return c.callLibrary(o.at, "math.pow", x, y)
	case c.isSet(s) && s == t && setOps[o.op] != "":
		return c.callLibrary(o.at, setOps[o.op], x, y)
	case o.op == "|" && s.Kind == types.KindMap && t.Kind == types.KindMap:
		return c.callLibrary(o.at, "_merged", x, y)
	case o.op == "+" && s == types.Str && t == types.Str:
		return c.concat(o.at, x, y)
	case o.op == "+" && isSequence(s):
		if x, y, ok := c.alike(o.at, x, y); ok {
			return c.op(o.at, "concat", typeOf(x), c.settle(x, o.xAt), y)
		}
	case o.op == "*" && isSequence(s) && t == types.Int:
		return c.op(o.at, "repeat", s, c.settle(x, o.xAt), y)
	case o.op == "*" && s == types.Int && isSequence(t):
		return swapped(c.op(o.at, "repeat", t, x, c.settle(y, o.yAt)))
	}
	return c.cannotApply(o)
}

func (c *checker) square(at syntax.Node, multiply string, x tree.Node) tree.Node {
	var before steps
	x = before.hold(x)
	return before.then(c.op(at, multiply, typeOf(x), x, x))
}

func swapped(x tree.Node) tree.Node {
	if op, ok := x.(*tree.Op); ok {
		op.Swapped = true
	}
	return x
}

func (c *checker) cannotApply(o operation) tree.Node {
	s, t := typeOf(o.x), typeOf(o.y)
	hint := operatorHint(o.op, s.Required(), t.Required())
	if isUnion(s) {
		hint = c.unionHint(s, c.text(o.xAt, "x"))
	} else if isUnion(t) {
		hint = c.unionHint(t, c.text(o.yAt, "x"))
	}
	return c.fail(o.at, fmt.Sprintf("cannot apply `%s` to %s and %s", o.op, a(s), a(t)), hint)
}

// alike converts x and y to one type, if they can have one.
func (c *checker) alike(at syntax.Node, x, y tree.Node) (_, _ tree.Node, ok bool) {
	t := c.join(typeOf(x), typeOf(y))
	if t == nil {
		return nil, nil, false
	}
	x, y = c.coerce(x, t, at), c.coerce(y, t, at)
	return x, y, x != nil && y != nil
}

func (c *checker) ordering(o operation) tree.Node {
	x, y := c.required(o.x, o.xAt), c.required(o.y, o.yAt)
	if s, t := typeOf(x), typeOf(y); isLooselyOrdered(s) && (t.IsOrdered() || isLooselyOrdered(t)) || s.IsOrdered() && isLooselyOrdered(t) {
		return c.looseOrdering(o)
	}
	x, y, ok := c.alike(o.at, x, y)
	if !ok {
		return c.cannotApply(o)
	}
	t := typeOf(x)
	if c.isSet(t) {
		return c.callLibrary(o.at, setOps[o.op], x, y)
	}
	if !t.IsOrdered() {
		return c.fail(o.at, fmt.Sprintf("values of type %s have no order", t),
			"only numbers, strs, and tuples or lists of them do: compare by such a part, as with key=fn(p) => p.x")
	}
	name := "lt"
	if len(o.op) == 2 {
		name = "le"
	}
	compared := c.op(o.at, name+scalarSuffix(t), types.Bool, x, y)
	if o.op[0] == '>' {
		return swapped(compared)
	}
	return compared
}

func scalarSuffix(t *types.Type) string {
	switch t {
	case types.Int, types.Bool:
		return ".int"
	case types.Float:
		return ".float"
	}
	return ""
}

func (c *checker) equality(o operation) tree.Node {
	if typeOf(o.x).IsScalar() && typeOf(o.y).IsScalar() {
		x, y, ok := c.alike(o.at, o.x, o.y)
		if !ok {
			return c.cannotApply(o)
		}
		name := "eq"
		if o.op == "!=" {
			name = "ne"
		}
		return c.op(o.at, name+scalarSuffix(typeOf(x)), types.Bool, x, y)
	}
	if o.op == "!=" {
		equal := c.equal(o)
		return c.showing(c.not(o.at, equal), outcome{yes: c.outcomes[equal].no, no: c.outcomes[equal].yes})
	}
	return c.equal(o)
}

// equal is == where at least one side is a reference.
func (c *checker) equal(o operation) tree.Node {
	s, t := typeOf(o.x), typeOf(o.y)
	switch {
	case t == types.Nil && isConst(o.y):
		return c.isNil(o.x, o.xAt)
	case s == types.Nil && isConst(o.x):
		return c.isNil(o.y, o.yAt)
	case isUnion(s.Required()) && asOp(o.y, "new") != nil && c.isOwnRecord(t):
		return c.fail(o.at, "a new record equals no other, since records are compared by identity", fmt.Sprintf("write `%s is %s`", c.text(o.xAt, "x"), t))
	case s.Required().IsScalar() && t.Required().IsScalar() && s.Nullable() != t.Nullable():
		// Opening the one box is cheaper than making another.
		var before steps
		x, y := before.hold(o.x), before.hold(o.y)
		optional := x
		if t.Nullable() {
			optional = y
		}
		values := operation{"==", o.at, c.required(x, o.xAt), c.required(y, o.yAt), o.xAt, o.yAt}
		return before.then(c.and(o.at, c.not(o.at, c.isNil(optional, o.at)), c.equality(values)))
	}
	x, y, ok := c.alike(o.at, o.x, o.y)
	if !ok {
		return c.cannotApply(o)
	}
	both := c.filled(typeOf(x))
	return c.op(o.at, "eq", types.Bool, c.convert(x, both, o.xAt), c.convert(y, both, o.yAt))
}

func (c *checker) isNil(x tree.Node, at syntax.Node) tree.Node {
	if !c.mayBeNil(x, at) {
		return invalid()
	}
	if t := typeOf(x); t.Open || !t.Nullable() {
		x = c.convert(x, types.Any, at)
	}
	test := c.op(at, "is.nil", types.Bool, x)
	if isUnion(typeOf(x).Required()) {
		return c.showing(test, c.learn(x, []*types.Type{types.Nil}))
	}
	return test
}

// mayBeNil complains about a test for nil that cannot succeed, which is
// a mistake everywhere but in a generic function.
func (c *checker) mayBeNil(x tree.Node, at syntax.Node) bool {
	if t := typeOf(x); t.Nullable() || t == types.Invalid || c.instance != nil {
		return true
	}
	hint := fmt.Sprintf("only a type such as %s can hold nil: declare it so, or drop the test", example(c.types.Make(types.KindOptional, typeOf(x))))
	if asOp(x, "map.get") != nil {
		hint = "a missing key throws; m.get(k) gives nil for one"
	}
	c.fail(at, fmt.Sprintf("this is %s, so it is never nil", a(typeOf(x))), hint)
	return false
}

// orElse checks x ?? y.
func (c *checker) orElse(b *syntax.Binary, want *types.Type) tree.Node {
	x := c.operand(b.X, nil)
	if typeOf(x) == types.Nil && isConst(x) {
		return c.operand(b.Y, want)
	}
	x = c.settle(x, b.X)
	s, hint := typeOf(x), typeOf(x).Required()
	if _, isIf := syntax.Unparen(b.Y).(*syntax.If); isIf && want != types.Invalid {
		hint = nil
	}
	y := c.operand(b.Y, hint)
	if !c.mayBeNil(x, b.X) || anyInvalid(x, y) {
		return invalid()
	}
	if !s.Nullable() {
		return x
	}
	t := c.join(s.Required(), typeOf(y))
	if t == nil && want == types.Any {
		t = want
	} else if t == nil {
		t = s.Required()
	}
	y = c.convert(y, t, b.Y)
	if find := asOp(x, "map.find"); find != nil && isConst(y) && typeOf(find.Args[0]).Elems[1] == t && !t.Nullable() {
		return c.op(b.OpSpan, "map.get_or", t, find.Args[0], find.Args[1], y)
	}
	var before steps
	x = before.hold(x)
	return before.then(c.choose(b.OpSpan, c.isNil(x, b.X), y, c.convert(x, t, b.X)))
}

// contains checks x in y.
func (c *checker) contains(b *syntax.Binary) tree.Node {
	at := b.OpSpan
	var before steps
	x := c.operand(b.X, nil)
	if r, ok := syntax.Unparen(b.Y).(*syntax.Range); ok && r.Step == nil {
		x = before.hold(c.convert(x, types.Int, b.X))
		from, to := before.hold(c.typed(r.From, types.Int)), before.hold(c.typed(r.To, types.Int))
		below := map[bool]string{false: "lt.int", true: "le.int"}[r.Inclusive]
		return before.then(c.and(at, c.op(at, "le.int", types.Bool, from, x), c.op(at, below, types.Bool, x, to)))
	}
	var y tree.Node
	switch written := syntax.Unparen(b.Y).(type) {
	case *syntax.Tuple:
		y = c.candidates(x, written.Items, b.Y)
	case *syntax.List:
		y = c.candidates(x, written.Items, b.Y)
	default:
		y = c.unwrap(c.subject(b.Y), b.Y)
	}
	switch t := typeOf(y); {
	case anyInvalid(x, y):
		return invalid()
	case t.Kind == types.KindMap && typeOf(x).Kind == types.KindOptional:
		x, y = before.hold(x), before.hold(y)
		return before.then(c.and(at, c.not(at, c.isNil(x, at)), c.op(at, "map.has", types.Bool, y, c.convert(x, t.Elems[0], b.X))))
	case t.Kind == types.KindMap:
		return swapped(c.op(at, "map.has", types.Bool, c.convert(x, t.Elems[0], b.X), y))
	case t.Kind == types.KindList:
		// Whatever == could compare with an element may be looked for.
		if _, _, ok := c.alike(at, x, &tree.Block{Head: c.head(at, t.Elems[0])}); !ok || typeOf(x).Open || isLiteral(x) {
			x = c.convert(x, t.Elems[0], b.X)
		}
		return c.callLibrary(at, "_in_list", x, y)
	case t == types.Bytes:
		return c.callLibrary(at, "_in_bytes", c.convert(x, types.Int, b.X), y)
	case t == types.Str:
		x = before.hold(c.convert(x, types.Str, b.X))
		return before.then(c.callLibrary(at, "str#contains", y, x))
	case t == types.Any:
		return c.callLibrary(at, "_in_any", c.convert(x, types.Any, b.X), y)
	default:
		return c.fail(b.Y, fmt.Sprintf("cannot look inside %s", a(t)), "`in` takes a list, a map, a set, a str or a range")
	}
}

// candidates checks the a, b of x in [a, b], which take a type that x can have too.
func (c *checker) candidates(x tree.Node, items []syntax.Expr, at syntax.Node) tree.Node {
	values, elem := c.column(items, nil, false, "elements")
	list := c.op(at, "list.new", c.listOf(elem), values...)
	if joined := c.join(elem, typeOf(x)); joined != nil {
		list = c.convert(list, c.listOf(c.filled(joined)), at)
	}
	return c.settle(list, at)
}

// unwrap returns the list or map inside a set or heap, the list of an array's elements, and any other value as it is.
func (c *checker) unwrap(x tree.Node, at syntax.Node) tree.Node {
	if typeOf(x).Wraps {
		return c.fieldGet(at, x, 0)
	}
	x = c.asRow(x)
	if typeOf(x).IsArray() {
		return c.callLibrary(at, "array#tolist", x)
	}
	return x
}
