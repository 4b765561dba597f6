package check

import (
	"fmt"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

const patternHint = "a pattern is a name, `_`, a literal, a range, a type, Circle(r), int(n), x is [int], (a, b), [a, b], or several with `|`"

// A matcher turns one arm's pattern into tests and bindings. Their nodes lead from the subject to a part,
// and have no effect. A later one relies on the earlier tests having passed.
type matcher struct {
	*checker
	tests []tree.Node
	names []*syntax.Name
	parts []tree.Node // What each name stands for.
}

func (m *matcher) test(at syntax.Node) tree.Node {
	all := m.bool(at, true)
	for i, test := range m.tests {
		if i > 0 {
			test = m.and(at, all, test)
		}
		all = test
	}
	return all
}

func (m *matcher) declare() (vars []*tree.Var) {
	for i, name := range m.names {
		vars = append(vars, m.declareVar(name, typeOf(m.parts[i])).Var)
	}
	return vars
}

func (m *matcher) bind(vars []*tree.Var) (lets steps) {
	for i, v := range vars {
		lets = append(lets, &tree.Let{Head: m.head(m.names[i], types.Void), Var: v, Value: m.parts[i]})
	}
	return lets
}

// pattern adds what it takes to match x, and returns which values that takes.
func (m *matcher) pattern(written syntax.Expr, x tree.Node) *pattern {
	switch p := syntax.Unparen(written).(type) {
	case *syntax.Name, *syntax.Field, *syntax.Index:
		return m.named(p, x)
	case *syntax.Nil:
		return m.typed(p, types.Nil, x, nil)
	case *syntax.Int, *syntax.Float, *syntax.Str, *syntax.Bool, *syntax.Unary:
		return m.literal(p, x)
	case *syntax.Range:
		return m.within(p, x)
	case *syntax.Cast:
		if p.Test {
			return m.typed(p.Type, m.resolveType(p.Type), x, func(held tree.Node) *pattern { return m.pattern(p.X, held) })
		}
	case *syntax.Call:
		return m.call(p, x)
	case *syntax.Tuple:
		return m.sequence(p, types.KindTuple, p.Items, x)
	case *syntax.List:
		return m.sequence(p, types.KindList, p.Items, x)
	case *syntax.Binary:
		if p.Op == "|" {
			return m.either(p, x)
		}
	}
	return m.refuse(written, "this is not a pattern", patternHint)
}

func (m *matcher) refuse(at syntax.Node, message, hint string) *pattern {
	m.fail(at, message, hint)
	return anything
}

// named takes a name for a type or a constant if it is one, and else binds it.
func (m *matcher) named(p syntax.Expr, x tree.Node) *pattern {
	if t := m.patternType(p, typeOf(x)); t != nil {
		return m.typed(p, t, x, nil)
	}
	name, plain := p.(*syntax.Name)
	if !plain {
		return m.literal(p, x)
	}
	if m.indexes(name) && m.atCursor(name) {
		m.offerVisible(func(e *entity) bool { return isType(e) || e.module != nil || e.variable != nil && e.variable.constant })
	}
	initial, _ := utf8.DecodeRuneInString(name.Text)
	switch e := m.lookup(name); {
	case e != nil && e.variable != nil && e.variable.constant && unicode.IsUpper(initial):
		return m.literal(p, x)
	case unicode.IsUpper(initial) && foreignNames[name.Text] != "":
		m.unknownName(name)
	case unicode.IsUpper(initial): // A type that is misspelt would take every value.
		m.unknownType(name)
	case name.Text != "_":
		m.names, m.parts = append(m.names, name), append(m.parts, x)
	}
	return anything
}

// patternType returns the type that a pattern names, or nil. A generic record gets its arguments from the subject.
func (m *matcher) patternType(p syntax.Expr, subject *types.Type) *types.Type {
	written := asType(p)
	if written == nil || written.Kind != syntax.NamedType {
		return nil
	}
	e := m.lookup(written.Name)
	if written.Module != nil {
		owner := m.lookup(written.Module)
		if owner == nil || owner.module == nil {
			return nil
		}
		e = owner.module.scope.names[written.Name.Text]
	}
	switch {
	case e == nil || e.variable != nil || !isType(e) && (basicTypes[written.Name.Text] == nil || e.functions != nil && !e.functions[0].inLibrary()):
		return nil
	case e.record != nil && len(e.record.decl.TypeParams) > 0 && written.Args == nil:
		if subject == types.Invalid {
			return subject
		}
		if member := m.memberThat(subject, func(t *types.Type) bool { return t.Origin == e.record.origin }); member != nil {
			m.noteType(written)
			return member
		}
	}
	return m.resolveType(written)
}

// typed tests that x is a t, and then matches what it holds with inner, unless that is nil.
func (m *matcher) typed(at syntax.Node, t *types.Type, x tree.Node, inner func(tree.Node) *pattern) *pattern {
	have := typeOf(x)
	if inner == nil {
		inner = func(tree.Node) *pattern { return anything }
	}
	switch {
	case have == t:
		return inner(x)
	case have == types.Invalid || t == types.Invalid || !m.mayHold(at, have, t) || !m.mayTest(at, have, t):
		return inner(invalid())
	case t == types.Any:
		return inner(m.convert(x, t, at))
	}
	if !have.IsBoxed() {
		x = m.convert(x, types.Any, at)
	}
	m.tests = append(m.tests, m.holds(at, x, t))
	if t == types.Nil {
		return &pattern{label: "nil", of: t}
	}
	if cases := m.possible(t); len(cases) > 1 {
		return m.oneOfSeveral(at, cases, inner(m.checked(at, x, t)))
	}
	return memberPattern(t, inner(m.op(at, "cast", t, x)))
}

func (m *matcher) oneOfSeveral(at syntax.Node, cases []*types.Type, inner *pattern) *pattern {
	if inner != anything {
		return m.refuse(at, "only a name can stand for one of several types", "give each member an arm of its own")
	}
	all := new(pattern)
	for _, member := range cases {
		all.either = append(all.either, memberPattern(member, anything))
	}
	return all
}

// as is typed for a pattern that implies its type. An int will do for a float.
func (m *matcher) as(at syntax.Node, t *types.Type, x tree.Node, inner func(tree.Node) *pattern) *pattern {
	if possible := m.possible(typeOf(x)); t == types.Int && !slices.Contains(possible, t) && slices.Contains(possible, types.Float) {
		t = types.Float
	}
	return m.typed(at, t, x, inner)
}

func (m *matcher) literal(p syntax.Expr, x tree.Node) *pattern {
	value := m.value(p)
	if _, isUnary := p.(*syntax.Unary); isUnary && !isConst(value) && !anyInvalid(value) {
		return m.refuse(p, "this is not a pattern", patternHint)
	}
	label := m.file.Slice(p.Where())
	if known, ok := value.(*tree.Const); ok && known.Type == types.Bool {
		label = strconv.FormatBool(known.Int != 0)
	}
	return m.as(p, typeOf(value), x, func(held tree.Node) *pattern {
		m.tests = append(m.tests, m.comparison(operation{"==", p, held, value, p, p}))
		return &pattern{label: label}
	})
}

func (m *matcher) within(p *syntax.Range, x tree.Node) *pattern {
	if p.Step != nil {
		return m.refuse(p.Step, "a range in a pattern has no step", "add a test to the arm, as in n if n % 2 == 0")
	}
	from, to := m.value(p.From), m.value(p.To)
	below := map[bool]string{false: "<", true: "<="}[p.Inclusive]
	return m.as(p, typeOf(from), x, func(held tree.Node) *pattern {
		m.tests = append(m.tests, m.comparison(operation{"<=", p, from, held, p.From, p}), m.comparison(operation{below, p, held, to, p, p.To}))
		return &pattern{label: m.file.Slice(p.Span)}
	})
}

// call matches Circle(r), Rect(h=0) or int(n).
func (m *matcher) call(p *syntax.Call, x tree.Node) *pattern {
	t := m.patternType(p.Fn, typeOf(x))
	if name, ok := p.Fn.(*syntax.Name); t == nil && ok {
		m.unknownType(name)
		t = types.Invalid
	} else if t == nil {
		return m.refuse(p.Fn, "this is not a type", patternHint)
	}
	return m.typed(p.Fn, t, x, func(held tree.Node) *pattern {
		switch {
		case anyInvalid(held):
			for _, arg := range p.Args {
				m.pattern(arg.Value, held)
			}
		case len(p.Args) == 0:
		case t.Kind == types.KindRecord && !t.Wraps && !t.IsArray():
			return m.record(p, held)
		case len(p.Args) == 1 && p.Args[0].Name == nil:
			return m.pattern(p.Args[0].Value, held)
		default:
			m.fail(p, fmt.Sprintf("%s has no fields", a(t)), fmt.Sprintf("give one name for the whole: %s(x)", m.text(p.Fn, "T")))
		}
		return anything
	})
}

func (m *matcher) record(p *syntax.Call, x tree.Node) *pattern {
	t := typeOf(x)
	whole := m.wholePattern(t)
	if p.Args[len(p.Args)-1].Name == nil && len(p.Args) != len(whole.parts) || len(p.Args) > len(whole.parts) {
		m.fail(p, fmt.Sprintf("`%s` has %s, not %d", t, count(len(whole.parts), "field"), len(p.Args)), "give `_` for one that you do not need, or name those that you do, as in Rect(w=w)")
		x = invalid()
	}
	given := map[int]bool{}
	for i, arg := range p.Args {
		part := x
		switch {
		case anyInvalid(x):
		case arg.Name != nil:
			i, part = m.fieldIndex(t, arg.Name.Text), m.field(x, &syntax.Field{X: p.Fn, Name: arg.Name}, false)
		case m.records[t.Origin] == nil || m.mayUse(syntax.NewName(arg.Value.Where(), m.fields(t)[i].Name), m.records[t.Origin].home.module):
			part = m.fieldGet(arg.Value, x, i)
		}
		if given[i] && !anyInvalid(part) {
			m.fail(arg.Name, fmt.Sprintf("`%s` is given twice", arg.Name.Text), "remove one of them")
		}
		given[i] = true
		if inner := m.pattern(arg.Value, part); !anyInvalid(part) {
			whole.parts[i] = inner
		}
	}
	return whole
}

// sequence matches a tuple, or a list of that length. In an any, either pattern takes both.
func (m *matcher) sequence(p syntax.Expr, kind types.Kind, items []syntax.Expr, x tree.Node) *pattern {
	if typeOf(x) == types.Any {
		m.tests = append(m.tests, m.op(p, "eq.int", types.Bool, m.callLibrary(p, "_count", x), m.int(p, int64(len(items)))))
		return m.items(p, items, m.callLibrary(p, "_items", x))
	}
	t := m.memberThat(typeOf(x), func(t *types.Type) bool {
		return t == types.Invalid || t.Kind == kind && (kind == types.KindList || len(t.Elems) == len(items))
	})
	if t == nil {
		t = typeOf(m.fail(p, fmt.Sprintf("this pattern does not fit %s", a(typeOf(x))), "a tuple's pattern needs as many parts as it has; name a type as in `xs is [int]`"))
	}
	return m.typed(p, t, x, func(held tree.Node) *pattern {
		if kind == types.KindList {
			m.tests = append(m.tests, m.op(p, "eq.int", types.Bool, m.op(p, "len", types.Int, held), m.int(p, int64(len(items)))))
		}
		return m.items(p, items, held)
	})
}

func (m *matcher) items(at syntax.Node, items []syntax.Expr, x tree.Node) *pattern {
	whole := &pattern{label: fmt.Sprint("list of ", len(items))}
	if typeOf(x).Kind == types.KindTuple {
		whole.label = ""
	}
	for i, item := range items {
		part := m.part(at, x, i)
		whole.parts, whole.partTypes = append(whole.parts, m.pattern(item, part)), append(whole.partTypes, typeOf(part))
	}
	return whole
}

func (m *matcher) either(p *syntax.Binary, x tree.Node) *pattern {
	sides := []*matcher{{checker: m.checker}, {checker: m.checker}}
	both := &pattern{either: []*pattern{sides[0].pattern(p.X, x), sides[1].pattern(p.Y, x)}}
	for _, name := range slices.Concat(sides[0].names, sides[1].names) {
		m.fail(name, "a pattern with `|` cannot bind a name", "write `_`, or give each side an arm of its own")
		m.names, m.parts = append(m.names, name), append(m.parts, invalid())
		break
	}
	m.tests = append(m.tests, m.or(p, sides[0].test(p), sides[1].test(p)))
	return both
}
