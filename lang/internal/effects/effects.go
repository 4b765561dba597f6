// Package effects finds the changes that are lost when a task ends. A task has its
// own copies of top-level and captured variables, so changing one achieves nothing
// unless the task also uses it.
//
// A variable is used if its value can reach anything but the variable itself:
// a result, an effect, or another variable that outlives a call. So n += 1 and
// if x > best { best = x } use neither n nor best. Wherever the analysis is unsure
// it takes a variable to be used, so that it refuses no program for a guess.
package effects

import (
	"maps"
	"slices"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/source"
)

// TaskName is the name of the function that a spawn hands to the host.
const TaskName = "<task>"

// mostWork keeps the time in bounds for a huge program, of which nothing is then reported.
const mostWork = 20_000_000

// A Place is a line of a program.
type Place struct {
	File *source.File
	Line int
}

// A Loss is a change to a task's copy of a variable that the task does not use.
type Loss struct {
	Var   *tree.Var
	At    Place
	Spawn *tree.Func
}

type analysis struct {
	// Shared variables are those that outlive a call: the top-level and captured ones.
	numbers map[*tree.Var]int
	shared  []*tree.Var
	latest  map[*tree.Var]*tree.Func // by slot, in a session

	// Summaries depend on these two, and are made afresh if either grows.
	closures map[*types.Type][]*tree.Func
	isValue  map[*tree.Func]bool // Those in closures.
	holds    map[*tree.Var]callee
	learnt   bool

	links     map[int]set // The variables whose objects each has been given, or has given its own to.
	summaries map[context]*summary
	round     int
	grown     bool
	work      int
}

func newAnalysis() *analysis {
	return &analysis{
		numbers: map[*tree.Var]int{}, latest: map[*tree.Var]*tree.Func{},
		closures: map[*types.Type][]*tree.Func{}, isValue: map[*tree.Func]bool{},
		holds: map[*tree.Var]callee{}, links: map[int]set{},
	}
}

// InProgram returns the losses of a program.
func InProgram(p *tree.Program) []Loss {
	a := newAnalysis()
	steps := a.solve([]*tree.Func{p.Main}, p.Declared)
	main, declared := steps[:len(steps)-len(p.Declared)], steps[len(steps)-len(p.Declared):]
	reported := map[*summary]bool{}
	losses := a.losses(main, false, reported)
	for _, call := range declared {
		losses = append(losses, a.losses([]*summary{call}, false, reported)...)
	}
	return a.unlessCutShort(losses)
}

// InLastEntry returns the losses of the tasks that a session's last entry starts.
func InLastEntry(entries []*tree.Entry) []Loss {
	a := newAnalysis()
	var mains []*tree.Func
	for _, entry := range entries {
		mains = append(mains, entry.Main)
		for _, f := range entry.Defined {
			a.latest[f.Slot] = f
		}
		for _, v := range entry.Vars {
			if v.Replaces != nil {
				a.numbers[v.Var] = a.number(v.Replaces)
			}
		}
	}
	steps := a.solve(mains, nil)
	last := steps[len(steps)-len(statements(mains[len(mains)-1])):]
	return a.unlessCutShort(a.losses(last, true, map[*summary]bool{}))
}

func (a *analysis) unlessCutShort(losses []Loss) []Loss {
	if a.work > mostWork {
		return nil
	}
	return losses
}

// afford counts some operations on sets, and reports whether there was time for them.
func (a *analysis) afford(operations int) bool {
	a.work = min(a.work+operations*(1+len(a.shared)/256), mostWork+1)
	return a.work <= mostWork
}

func statements(topLevel *tree.Func) []tree.Node { return topLevel.Body.(*tree.Block).Stmts }

// solve returns a summary for each statement of the top levels, and then one for each function.
// Summaries only grow within a pass, and what is learnt only grows between passes, so it ends.
func (a *analysis) solve(topLevels, functions []*tree.Func) (steps []*summary) {
	for a.learnt = true; a.learnt; {
		a.learnt, a.summaries, steps = false, map[context]*summary{}, nil
		locals := map[*tree.Var]value{}
		for _, f := range topLevels {
			for _, stmt := range statements(f) {
				steps = append(steps, newSummary(f, stmt, locals))
			}
		}
		for _, f := range functions {
			steps = append(steps, newSummary(f, f.Body, map[*tree.Var]value{}))
		}
		for a.grown = true; a.grown && !a.learnt && a.work <= mostWork; {
			a.grown = false
			a.round++
			for _, step := range steps {
				a.walk(step)
			}
		}
	}
	return steps
}

// losses looks at the tasks that some steps start. With open, more steps may follow.
func (a *analysis) losses(steps []*summary, open bool, reported map[*summary]bool) (losses []Loss) {
	usedFrom := make([]set, len(steps)+1)
	for i, step := range slices.Backward(steps) {
		usedFrom[i] = usedFrom[i+1].or(step.uses).or(step.result.reads)
	}
	bySpawner := map[Place]bool{}
	for _, step := range steps {
		for _, c := range step.changes {
			bySpawner[c.at] = true
		}
	}
	for i, step := range steps {
		for _, task := range step.tasks {
			if reported[task] || !a.afford(len(task.changes)) {
				continue
			}
			reported[task] = true
			for _, n := range slices.Sorted(maps.Keys(task.changes)) {
				v, c := a.shared[n], task.changes[n]
				// Code that is not there for this task alone may well keep a tally that nobody wants.
				incidental := !v.Global || bySpawner[c.at] || c.at.File != task.fn.File
				missed := usedFrom[i].has(n) || v.Global && open
				if v.Name != "" && !a.needs(task, n) && (missed || !incidental) {
					losses = append(losses, Loss{v, c.at, task.fn})
				}
			}
		}
	}
	return losses
}

// needs reports whether a task has a use for its change to a variable, or made the variable itself.
func (a *analysis) needs(task *summary, n int) bool {
	used := task.uses.or(task.result.reads)
	if used.has(n) || task.declares.has(n) {
		return true
	}
	// A changed object may be seen through another variable. Records are often in two
	// collections at once, so for them the types decide.
	c := task.changes[n]
	if c.inPlace && a.linkedTo(n).meets(used) {
		return true
	}
	for other := range used.all() {
		if c.record != nil && canReach(a.shared[other].Type, c.record, map[*types.Type]bool{}) {
			return true
		}
	}
	return false
}

func (a *analysis) linkedTo(n int) set {
	linked := only(n)
	for pending := []int{n}; len(pending) > 0; pending = pending[1:] {
		more := a.links[pending[0]].without(linked)
		linked, pending = linked.or(more), slices.AppendSeq(pending, more.all())
	}
	return linked
}

func canReach(from, to *types.Type, seen map[*types.Type]bool) bool {
	if from == to || from.IsBoxed() {
		return true
	}
	if seen[from] {
		return false
	}
	seen[from] = true
	return slices.ContainsFunc(from.Elems, func(t *types.Type) bool { return canReach(t, to, seen) }) ||
		slices.ContainsFunc(from.Fields, func(f types.Field) bool { return canReach(f.Type, to, seen) })
}

func (a *analysis) number(v *tree.Var) int {
	n, known := a.numbers[v]
	if !known {
		n = len(a.shared)
		a.numbers[v], a.shared = n, append(a.shared, v)
	}
	return n
}
