package check

import (
	"cmp"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

// loop is a loop whose body is being checked.
type loop struct {
	node   *tree.Loop
	broken bool
}

func (c *checker) newLoop(at syntax.Node) *loop {
	return &loop{node: &tree.Loop{Head: c.head(at, types.Void)}}
}

func (c *checker) loopBody(l *loop, body *syntax.Block) tree.Node {
	outer := c.fn.loop
	c.fn.loop = l
	defer func() { c.fn.loop = outer }()
	return c.scoped(body)
}

func (c *checker) whileLoop(s *syntax.While) tree.Node {
	l := c.newLoop(s)
	cond := c.condition(s.Cond)
	forget := c.assume(c.outcomes[cond].yes)
	l.node.Body = c.loopBody(l, s.Body)
	forget()
	if always, ok := cond.(*tree.Const); !ok || always.Int == 0 {
		l.node.Cond = cond
	} else if !l.broken {
		l.node.Type = types.Never
	}
	return l.node
}

// forLoop checks a for loop, or a comprehension's clause. If the number of passes
// is known beforehand and expect is not nil, it gets that, and gives a statement to run then.
func (c *checker) forLoop(p *syntax.Pattern, over syntax.Expr, body func(*loop) tree.Node, expect func(tree.Node) tree.Node) tree.Node {
	seq := c.walk(c.subject(over), over)
	l := c.newLoop(p)
	since, pauses := c.changes.now, c.pauses()
	c.push()
	declared := c.declarePattern(p, seq.elem, c.declareVar)
	checked := body(l)
	c.pop()
	// The body comes first, because what it may change decides how the sequence is walked.
	pass := seq.open(walker{at: p, loop: l.node, since: since, pauses: c.pauses() > pauses})
	c.bindPattern(declared, pass.item, true, &pass.enter)
	for _, step := range pass.setup {
		if let, ok := step.(*tree.Let); ok {
			let.Var.OfLoop = true
		}
	}
	return c.assemble(p, l.node, pass, checked, expect)
}

func (c *checker) assemble(at syntax.Node, loop *tree.Loop, pass pass, body tree.Node, expect func(tree.Node) tree.Node) tree.Node {
	if expect != nil && pass.count != nil {
		pass.setup = append(pass.setup, expect(pass.count))
	}
	loop.Cond, loop.Body, loop.Step = pass.more, c.block(at, append(pass.enter, body)...), c.block(at, pass.advance...)
	return c.block(at, append(pass.setup, loop)...)
}

// fill returns an instruction that fills a list or map which nothing else can see yet.
func (c *checker) fill(at syntax.Node, name string, into *tree.Var, args ...tree.Node) tree.Node {
	return &tree.Op{Head: c.head(at, types.Void), Name: name, Args: append([]tree.Node{c.ref(at, into)}, args...)}
}

// collect makes the list of a sequence's items.
func (c *checker) collect(at syntax.Node, seq *sequence) tree.Node {
	var before steps
	list := before.variable(c.op(at, "list.new", c.listOf(seq.elem)))
	loop := c.newLoop(at).node
	pass := seq.open(walker{at: at, loop: loop, since: c.changes.now})
	reserve := func(n tree.Node) tree.Node { return c.fill(at, "list.reserve", list, n) }
	return append(before, c.assemble(at, loop, pass, c.fill(at, "list.push", list, pass.item), reserve)).then(c.ref(at, list))
}

// lazyList is collect, but a loop over the result walks the sequence in its place.
func (c *checker) lazyList(at syntax.Node, seq *sequence) tree.Node {
	list := c.collect(at, seq)
	c.sequences[list] = seq
	return list
}

func (c *checker) comprehension(x *syntax.Comprehension, want *types.Type) tree.Node {
	result := &tree.Var{}
	part := func(x syntax.Expr, want *types.Type, due bool) tree.Node {
		values, _ := c.column([]syntax.Expr{x}, want, due, "elements")
		if !due {
			values[0] = c.narrowUnion(values[0], x)
		}
		return c.settle(values[0], x)
	}
	var reserve func(tree.Node) tree.Node
	if len(x.Clauses) == 1 && x.Key == nil {
		reserve = func(n tree.Node) tree.Node { return c.fill(x, "list.reserve", result, n) }
	}
	maker := "list.new"
	loops := c.clauses(x.Clauses, reserve, func(*loop) tree.Node {
		if x.Key == nil {
			wanted, due := parts(want, types.KindList, 1)
			value := part(x.Value, wanted[0], due)
			result.Type = c.listOf(typeOf(value))
			return c.fill(x.Value, "list.push", result, value)
		}
		wanted, due := parts(want, types.KindMap, 2)
		key, value := part(x.Key, wanted[0], due), part(x.Value, wanted[1], due)
		maker, result.Type = "map.new", c.mapOf(x.Key, typeOf(key), typeOf(value))
		return c.fill(x.Key, "map.set", result, key, value)
	})
	start := &tree.Let{Head: c.head(x, types.Void), Var: result, Value: c.op(x, maker, result.Type)}
	return steps{start, loops}.then(c.ref(x, result))
}

// clauses checks those of a comprehension, with innermost for what each pass does. Expect is that of forLoop.
func (c *checker) clauses(all []syntax.Clause, expect func(tree.Node) tree.Node, innermost func(outermost *loop) tree.Node) tree.Node {
	var from func(rest []syntax.Clause, outermost *loop) tree.Node
	from = func(rest []syntax.Clause, outermost *loop) tree.Node {
		switch {
		case len(rest) == 0:
			return innermost(outermost)
		case rest[0].Pattern == nil:
			cond := c.condition(rest[0].X)
			defer c.assume(c.outcomes[cond].yes)()
			return c.when(rest[0].X, cond, from(rest[1:], outermost))
		}
		return c.forLoop(rest[0].Pattern, rest[0].X, func(l *loop) tree.Node { return from(rest[1:], cmp.Or(outermost, l)) }, expect)
	}
	return from(all, nil)
}

// changes records when code that may change a list or map was last checked. The
// result of enumerate(xs) is a list of its own, so a loop may walk xs itself in
// its place only if the body cannot tell the difference.
type changes struct {
	now      int
	anything int
	byType   map[*types.Type]int
}

func (ch *changes) noteOp(name string, args []tree.Node) {
	switch name {
	case "call.closure", "any.set":
		ch.noteAnything()
	case "list.set", "list.push", "list.pop", "list.insert", "list.remove", "list.extend", "list.clear", "map.set", "map.remove", "map.clear":
		if ch.byType == nil {
			ch.byType = map[*types.Type]int{}
		}
		ch.now++
		ch.byType[typeOf(args[0])] = ch.now
	}
}

// noteCall relies on a library function reaching only what it is given.
func (ch *changes) noteCall(inLibrary bool, args []tree.Node) {
	harmless := inLibrary
	for _, arg := range args {
		harmless = harmless && (typeOf(arg).IsScalar() || typeOf(arg) == types.Str)
	}
	if !harmless {
		ch.noteAnything()
	}
}

func (ch *changes) noteAnything() {
	ch.now++
	ch.anything = ch.now
}

func (ch *changes) mayChange(t *types.Type, since int) bool {
	return ch.anything > since || ch.byType[t] > since
}
