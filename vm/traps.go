package vm

import (
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/interp"
)

// This file lets a debugger stop a task before any instruction.

// WithTraps returns the same program for tasks that are to stop at traps. A task changes
// over with [Task.Grow], at no cost. The result has native code of its own, and is for one goroutine.
func (p *Program) WithTraps(traps bytecode.Traps) *Program {
	image, _ := interp.Lower(p.layout, traps) // It has not failed before.
	with := &Program{code: p.code, layout: p.layout, image: image, sites: p.sites, bound: p.bound, fates: p.fates, traps: traps, trapped: make([]bool, len(p.sites))}
	for at := range traps {
		with.trapped[int(image.Funcs[at.Func].Start)+at.PC] = true
	}
	return with
}

// A watch says how a debugger is running a task.
type watch struct {
	floor   int  // The run ends once there are no more calls than this.
	single  bool // It ends after one instruction.
	stepped bool
	lowest  int // The fewest calls that there have been.
}

// RunAbove is [Task.Run] for a debugger. It also stops before a trap of [Program.WithTraps],
// even one at which the task already stands, and as soon as its [Task.Depth] is down to floor. It returns the least depth on the way.
func (t *Task) RunAbove(steps uint64, floor int) (lowest int) {
	return t.runWatched(steps, watch{floor: floor})
}

// Step is [Task.RunAbove] for one instruction, at which there may be a trap.
func (t *Task) Step(steps uint64) (lowest int) { return t.runWatched(steps, watch{single: true}) }

func (t *Task) runWatched(steps uint64, w watch) int {
	w.stepped, w.lowest = t.long != nil, t.Depth()
	t.watch, t.watched = w, true
	t.Run(steps)
	t.watched = false
	return min(t.watch.lowest, t.Depth())
}

// AtTrap reports whether the task has yet to begin an instruction that has a trap.
func (t *Task) AtTrap() bool {
	return t.status == Paused && !t.Inside() && t.prog.hasTrap(t.state.PC)
}

func (p *Program) hasTrap(at uint32) bool { return p.trapped != nil && p.trapped[at] }

// Inside reports whether the task has begun the instruction at which it stands, which is a long one.
func (t *Task) Inside() bool { return t.long != nil }

// Poised reports whether the task can do something without taking a step.
func (t *Task) Poised() bool { return t.long == nil && !t.site().safePoint }

// interpretWatched takes the place of the interpreter's turn in drive. It reports
// whether the task goes on with the instruction at which it then stands.
func (t *Task) interpretWatched(allowance uint64) bool {
	w, st := &t.watch, &t.state
	if w.single {
		return t.stepOnce()
	}
	w.lowest = min(w.lowest, t.Depth())
	if t.Depth() <= w.floor {
		return false
	}
	fuel := min(allowance, t.fuel())
	st.Heap, st.Fuel = t.heap.Base(), int(fuel)
	// Native code never goes on in the caller of the call that it was entered in, so drive sees each new low.
	interp.RunAbove(st, w.lowest-1)
	t.steps += fuel - uint64(st.Fuel)
	return !t.prog.hasTrap(st.PC)
}

func (t *Task) stepOnce() bool {
	if t.watch.stepped {
		return false
	}
	t.watch.stepped = true
	if t.prog.stepper == nil {
		t.prog.stepper = interp.NewStepper(t.prog.layout)
	}
	t.state.Heap = t.heap.Base()
	return !t.prog.stepper.Step(&t.state)
}

// SetMemory changes the task's [Options.Memory].
func (t *Task) SetMemory(limit uint64) { t.heap.SetLimit(limit) }
