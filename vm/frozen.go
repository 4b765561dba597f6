package vm

import (
	"slices"

	"github.com/godwit-vm/godwit/vm/internal/heap"
	"github.com/godwit-vm/godwit/vm/internal/interp"
)

// A Frozen is a task at one moment, for a debugger to come back to. Unlike a
// state, it is neither portable nor verified, and so costs only a copy of memory.
type Frozen struct {
	prog           *Program
	heap           *heap.Frozen
	state          interp.State
	steps, paid    uint64
	status         Status
	note           []byte
	inside         bool // a long instruction
	hasConstants   bool
	result         heap.Value
	err, thrown    *Error
	failure        *failure
	stopsAtFailure bool
}

// Freeze copies a task that is not closed. The task can run on.
func (t *Task) Freeze() *Frozen {
	return &Frozen{
		prog: t.prog, heap: t.heap.Freeze(), state: cloneStack(t.state), steps: t.steps, paid: t.paid, status: t.status,
		note: t.note, inside: t.long != nil, hasConstants: t.hasConstants, result: t.result, err: t.err,
		thrown: t.thrown, failure: t.failure, stopsAtFailure: t.stopsAtFailure,
	}
}

func cloneStack(s interp.State) interp.State {
	s.Regs, s.Calls, s.Heap = slices.Clone(s.Regs), slices.Clone(s.Calls), nil
	return s
}

// Size returns about the bytes that the copy takes.
func (f *Frozen) Size() int { return f.heap.Size() + 8*len(f.state.Regs) + 4*len(f.state.Calls) }

// Thaw returns a new task that stands as the frozen one did, and has its limit of memory.
// It closes old, which may be nil, and takes over its memory. With an error, the new task is closed.
func (f *Frozen) Thaw(opts Options, old *Task) (t *Task, err error) {
	t = f.prog.emptyTask(opts)
	if old != nil {
		old.dropLong()
		t.heap, old.heap = old.heap, t.heap
		old.Close()
	}
	t.state = cloneStack(f.state)
	defer t.recoverMemory(&err)
	t.heap.Thaw(f.heap)
	t.steps, t.paid, t.status, t.note = f.steps, f.paid, f.status, f.note
	t.hasConstants, t.result, t.err = f.hasConstants, f.result, f.err
	t.thrown, t.failure, t.stopsAtFailure = f.thrown, f.failure, f.stopsAtFailure
	if f.inside {
		t.long = new(longInstr)
	}
	return t, nil
}
