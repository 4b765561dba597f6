package check

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

// This file makes a generator's body go on where it has stopped.
//
// At a pause it puts its variables and the pause's number in a record, and returns. The next call goes down to that
// pause by the same ifs and loops, and passes over all else. So a generator that waits is plain data, and its
// loops keep the shape that the engines expect.

// finished is the number in the record while the generator runs, and for good once it has returned or thrown.
const finished = -1

type resumer struct {
	*checker
	at     syntax.Node
	y      *yielding
	record *tree.Var
	// seeking is the number of the pause that is being sought or, once that is found, 0.
	seeking *tree.Var
	numbers map[tree.Node]int
	spans   map[tree.Node][2]int
	// outline spells the statements that lead to the pauses, and the variables on the way.
	outline strings.Builder
}

// A keptVar is one that lasts across a pause.
type keptVar struct {
	*tree.Var
	field int
}

// makeResumable rewrites a function's body, and adds to before what must precede its closure.
func (c *checker) makeResumable(at syntax.Node, fn *tree.Func, y *yielding, before *steps) {
	t := c.types.Declare(types.KindRecord, "")
	t.Fields = []types.Field{{Name: "pause", Type: types.Int}}
	r := &resumer{checker: c, at: at, y: y, record: &tree.Var{Name: "<frame>", Type: t, Captured: true}, numbers: map[tree.Node]int{}, spans: map[tree.Node][2]int{}}
	for i, pause := range y.pauses {
		r.numbers[pause] = i + 1
	}
	var start steps
	r.seeking = start.variable(r.load(0))
	// A saved state keeps what has a name, so an update can go on from a throw.
	r.seeking.Name, y.slot.Name = "<sought>", "<slot>"
	over := c.op(at, "eq.int", types.Bool, c.ref(at, r.seeking), c.int(at, finished))
	start = append(start, c.when(at, over, &tree.Return{Head: c.head(at, types.Never)}), r.store(0, c.int(at, finished)))
	r.rewrite(fn.Body, nil)
	fn.Body, fn.Captures = c.block(at, append(start, fn.Body)...), append(fn.Captures, r.record)

	// The numbers mean the same only in a body of the same outline, so an update must see another type in any other.
	t.Name = fmt.Sprintf("%s %08x>", strings.TrimSuffix(fn.Name, ">"), crc32.ChecksumIEEE([]byte(r.outline.String())))
	t.Home = c.module.home(t.Name)
	var zeros []tree.Node
	for _, field := range t.Fields {
		zeros = append(zeros, &tree.Const{Head: c.head(at, field.Type)})
	}
	*before = append(*before, &tree.Let{Head: c.head(at, types.Void), Var: r.record, Value: c.op(at, "new", t, zeros...)})
}

func (r *resumer) load(field int) tree.Node { return r.fieldGet(r.at, r.ref(r.at, r.record), field) }

func (r *resumer) store(field int, value tree.Node) tree.Node {
	return &tree.Op{Head: r.head(r.at, types.Void), Name: "field.set", Args: []tree.Node{r.ref(r.at, r.record), value}, Field: field}
}

// span returns the numbers of the first and the last pause in a statement, or zeros.
func (r *resumer) span(x tree.Node) (span [2]int) {
	if known, ok := r.spans[x]; ok || x == nil {
		return known
	}
	var parts []tree.Node
	switch x := x.(type) {
	case *tree.Block:
		span, parts = [2]int{r.numbers[x], r.numbers[x]}, x.Stmts
	case *tree.If:
		parts = append(slices.Clone(x.Arms), x.Else)
	case *tree.Loop:
		parts = []tree.Node{x.Body}
	case *tree.Catch:
		parts = []tree.Node{x.Body, x.Handler}
	case *tree.Finally:
		parts = []tree.Node{x.Body, x.Cleanup}
	}
	for _, part := range parts {
		inner := r.span(part)
		if span[0] == 0 {
			span[0] = inner[0]
		}
		span[1] = max(span[1], inner[1])
	}
	r.spans[x] = span
	return span
}

func (r *resumer) pausesIn(x tree.Node) bool { return r.span(x)[0] != 0 }

// compare tests the number that is sought, on the line of the node that this leads to.
func (r *resumer) compare(op string, n int, like tree.Node) tree.Node {
	test := r.op(r.at, op, types.Bool, r.ref(r.at, r.seeking), r.int(r.at, int64(n)))
	relocate(test, like.Info().Line)
	return test
}

func (r *resumer) running(like tree.Node) tree.Node { return r.compare("eq.int", 0, like) }

func (r *resumer) logic(or bool, x, y tree.Node) tree.Node {
	return &tree.Logic{Head: *y.Info(), Or: or, X: x, Y: y}
}

func (r *resumer) only(cond tree.Node, stmts ...tree.Node) tree.Node {
	head := tree.Head{Type: types.Void, Line: stmts[0].Info().Line}
	return &tree.If{Head: head, Conds: []tree.Node{cond}, Arms: []tree.Node{&tree.Block{Head: head, Stmts: stmts}}}
}

// rewrite changes a statement in place. It is entered only while running, or to seek one of its own pauses.
func (r *resumer) rewrite(x tree.Node, kept []keptVar) {
	if !r.pausesIn(x) {
		return
	}
	fmt.Fprintf(&r.outline, "%T(", x)
	defer r.outline.WriteByte(')')
	switch x := x.(type) {
	case *tree.Block:
		if r.numbers[x] != 0 {
			r.stopAt(x, kept)
		} else {
			r.rewriteBlock(x, kept)
		}
	case *tree.If:
		for i, arm := range x.Arms {
			x.Conds[i] = r.logic(false, r.running(x.Conds[i]), x.Conds[i])
			if r.pausesIn(arm) { // Those of the arms above are lower, and have been ruled out.
				seeks := r.logic(false, r.compare("ne.int", 0, x), r.compare("le.int", r.span(arm)[1], x))
				x.Conds[i] = r.logic(true, seeks, x.Conds[i])
			}
			r.rewrite(arm, kept)
		}
		r.rewrite(x.Else, kept)
	case *tree.Loop:
		if x.Cond != nil {
			x.Cond = r.logic(true, r.compare("ne.int", 0, x), x.Cond)
		}
		r.rewrite(x.Body, kept)
	case *tree.Catch:
		r.refusePauses(x.Handler, "catch")
		r.rewrite(x.Body, kept)
	case *tree.Finally:
		r.refusePauses(x.Cleanup, "finally")
		r.rewrite(x.Body, kept)
		x.Cleanup = r.only(r.running(x.Cleanup), x.Cleanup)
	}
}

func (r *resumer) refusePauses(x tree.Node, keyword string) {
	if r.pausesIn(x) {
		r.fail(r.y.places[r.span(x)[0]-1], fmt.Sprintf("`yield` cannot stand in a `%s` block", keyword), "keep the value in a variable, and yield that after the `try`")
	}
}

func (r *resumer) rewriteBlock(block *tree.Block, kept []keptVar) {
	last := r.span(block)[1]
	var stmts, plain []tree.Node
	endPlain := func() {
		if plain != nil {
			stmts, plain = append(stmts, r.only(r.running(plain[0]), plain...)), nil
		}
	}
	for i, stmt := range block.Stmts {
		let, declares := stmt.(*tree.Let)
		_, declaresFunctions := stmt.(*tree.LetFuncs)
		if !declares && !declaresFunctions && !r.pausesIn(stmt) {
			plain = append(plain, stmt)
			continue
		}
		endPlain()
		reaches := r.span(stmt)[1]
		r.rewrite(stmt, kept)
		switch {
		case declares:
			kept = append(slices.Clip(kept), r.keep(let))
		case reaches == last:
			block.Stmts = append(stmts, block.Stmts[i:]...)
			return
		case reaches != 0:
			stmt = r.only(r.compare("le.int", reaches, stmt), stmt)
		}
		stmts = append(stmts, stmt)
	}
}

// keep gives a variable a field, from which it gets its value while a pause is sought.
func (r *resumer) keep(let *tree.Let) keptVar {
	v, t := let.Var, r.record.Type
	field := types.Field{Name: fmt.Sprintf("%s#%d", v.Name, len(t.Fields)), Type: v.Type}
	if !v.Type.IsScalar() {
		field.Type = r.types.Make(types.KindOptional, v.Type)
	}
	t.Fields = append(t.Fields, field)
	fmt.Fprintf(&r.outline, "%s: %s,", v.Name, v.Type)
	if v.Name == "" {
		v.Name = "<" + field.Name + ">"
	}
	restored := r.convert(r.load(len(t.Fields)-1), v.Type, r.at)
	let.Value, let.Brief = &tree.If{Head: *let.Value.Info(), Conds: []tree.Node{r.running(let)}, Arms: []tree.Node{let.Value}, Else: restored}, false
	r.lasting = append(r.lasting, lastingVar{v, r.env, r.at})
	return keptVar{v, len(t.Fields) - 1}
}

func (r *resumer) stopAt(pause *tree.Block, kept []keptVar) {
	number, at := r.numbers[pause], r.y.places[r.numbers[pause]-1]
	stop := pause.Stmts
	for _, v := range kept {
		stop = append(stop, r.store(v.field, r.convert(r.ref(at, v.Var), r.record.Type.Fields[v.field].Type, at)))
	}
	stop = append(stop, r.store(0, r.int(at, int64(number))))
	stop = append(stop, r.assign(at, r.seeking, r.int(at, int64(number)))) // So that no finally block runs.
	stop = append(stop, &tree.Return{Head: r.head(at, types.Never)})
	pause.Stmts = []tree.Node{r.only(r.running(pause), stop...), r.assign(at, r.seeking, r.int(at, 0))}
}

// A lastingVar is a variable that lasts across a pause of the generator at some place.
type lastingVar struct {
	*tree.Var
	place env
	at    syntax.Node
}

// refuseSharedLastingVars waits until all closures have been checked. A pause would part such a variable from the closure's.
func (c *checker) refuseSharedLastingVars() {
	for _, v := range c.lasting {
		if v.Captured && v.Assigned {
			c.within(v.place, func() {
				c.fail(v.at, fmt.Sprintf("`%s` changes, a closure uses it, and it lasts across a `yield`", v.Name), "give the closure a copy, made with `let`, or keep the value in a record")
			})
		}
	}
	c.lasting = nil
}
