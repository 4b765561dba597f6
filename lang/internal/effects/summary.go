package effects

import (
	"fmt"
	"slices"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
)

// A context is a function with what is known of its arguments. So a function that
// fills the list it is given changes a variable only for the callers that give it one.
type context struct {
	fn   *tree.Func
	args string
}

// A summary is what some code may do, with all that it calls.
type summary struct {
	fn     *tree.Func
	body   tree.Node
	round  int
	locals map[*tree.Var]value
	exits  map[*tree.Loop]set // What decides whether a pass is left early.

	result   value
	uses     set
	risks    set // What decides whether it throws.
	declares set
	changes  map[int]change
	tasks    []*summary
	outward  bool // It does something that shows outside the task, or throws.
	writes   bool // It changes an object that is no shared variable's.
}

// A change is the first that was found for a variable, with what any of them does.
type change struct {
	at      Place       // In the library it has no file, and the caller's place stands for it.
	inPlace bool        // An object is changed, not just the variable.
	record  *types.Type // The record that is changed, if one is.
}

func newSummary(fn *tree.Func, body tree.Node, locals map[*tree.Var]value) *summary {
	return &summary{fn: fn, body: body, locals: locals, exits: map[*tree.Loop]set{}, changes: map[int]change{}}
}

// summarize returns what is known so far of a call. A call of itself sees the last round's.
func (a *analysis) summarize(fn *tree.Func, args []value) *summary {
	if latest := a.latest[fn.Slot]; latest != nil {
		fn = latest
	}
	params := make([]value, len(fn.Params))
	var key []byte
	for i, arg := range args {
		params[i] = value{reads: arg.within, within: arg.within, callee: arg.callee, truth: arg.truth}
		if params[i] != (value{}) {
			key = fmt.Appendf(key, "%d %x %p %d,", i, arg.within, arg.callee.fn, arg.truth)
		}
	}
	s := a.summaries[context{fn, string(key)}]
	if s == nil {
		s = newSummary(fn, fn.Body, map[*tree.Var]value{})
		a.summaries[context{fn, string(key)}] = s
		w := walker{analysis: a, summary: s}
		for i, p := range fn.Params {
			w.declare(p, params[i])
		}
	}
	a.walk(s)
	return s
}

func (a *analysis) walk(s *summary) {
	if s.round != a.round && s.body != nil {
		s.round = a.round
		w := walker{analysis: a, summary: s}
		w.eval(s.body)
	}
}

// grow sets a fact, and notes whether that calls for another round.
func grow[T comparable](a *analysis, fact *T, now T) {
	a.grown = a.grown || *fact != now
	*fact = now
}

// call takes over what a callee does.
func (w *walker) call(at tree.Node, fn *tree.Func, nodes []tree.Node, args []value) value {
	called := w.summarize(fn, args)
	var given, changed set
	var ownObject bool
	for i, arg := range args {
		if fn.Library {
			given = given.or(arg.reads)
		} else { // The callee follows the rest itself.
			given = given.or(arg.reads.without(arg.within))
		}
		ownObject = ownObject || arg.within == "" && isMutable(nodes[i].Info().Type)
	}
	if !w.afford(len(called.changes)) {
		return value{}
	}
	for n, c := range called.changes {
		changed = changed.or(only(n))
		w.noteChange(at, n, c)
	}
	w.flow(given, changed)
	w.use(called.uses)
	w.link(changed, readsOfMutable(nodes, args).and(given))
	if called.outward {
		w.show(given)
	}
	if called.writes && ownObject {
		w.write(given)
	}
	if called.risks != "" {
		w.risk(called.risks.or(given))
	}
	grow(w.analysis, &w.declares, w.declares.or(called.declares))
	w.start(called.tasks...)
	return called.result.or(value{reads: given})
}

// callValue calls a function value. If it is not known which, any closure of its
// type may use what it is given, and none is sure to change anything.
func (w *walker) callValue(x *tree.Op, args []value) (result value) {
	target, candidates := args[0].callee.fn, w.closures[x.Args[0].Info().Type]
	if target == nil && len(candidates) == 1 {
		target = candidates[0]
	}
	if target != nil {
		outer := w.control
		w.control = outer.or(args[0].reads)
		result = w.call(x, target, x.Args[1:], args[1:])
		w.control = outer
	} else {
		w.show(readsOf(args))
		w.write("")
		for _, fn := range candidates {
			if !w.afford(1) {
				break
			}
			called := w.summarize(fn, nil)
			w.use(called.uses.or(called.result.reads).or(called.risks))
			grow(w.analysis, &w.declares, w.declares.or(called.declares))
		}
		result.callee.unknown = true
	}
	if w.fn.Library {
		w.use(result.reads)
	}
	return result.or(value{reads: args[0].reads})
}

// spawn counts what a task uses as used by its parent, from which it gets its copies.
func (w *walker) spawn(fn *tree.Func) {
	task := w.summarize(fn, nil)
	w.use(task.uses.or(task.result.reads))
	w.start(task)
	w.start(task.tasks...)
}

func (w *walker) start(tasks ...*summary) {
	for _, task := range tasks {
		if w.afford(1+len(w.tasks)/64) && !slices.Contains(w.tasks, task) {
			w.tasks, w.grown = append(w.tasks, task), true
		}
	}
}

func readsOf(values []value) (reads set) {
	for _, v := range values {
		reads = reads.or(v.reads)
	}
	return reads
}

func readsOfMutable(nodes []tree.Node, values []value) (reads set) {
	for i, v := range values {
		if isMutable(nodes[i].Info().Type) {
			reads = reads.or(v.reads)
		}
	}
	return reads
}
