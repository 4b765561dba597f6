package engine

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/godwit-vm/godwit/internal/machine"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

// Never is a step that no task reaches.
const Never uint64 = math.MaxUint64

// A Task is a vm's task with what a host keeps beside it. Only Interrupt may
// be called from a second goroutine.
type Task struct {
	// OwesResult says that its embedder has yet to be given the result of a call, so a state must keep that.
	OwesResult bool

	world
	program *Program
	mode    Mode
	facts   wire.Task // As they were when it was restored.
	sampler sampler
}

var spareTasks = sync.Pool{New: func() any { return new(Task) }}

func (p *Program) newTask(mode Mode) *Task {
	t := spareTasks.Get().(*Task)
	t.program, t.mode = p, mode
	return t
}

// Recycle is Close for a task that has ended, with its files flushed, and that
// nothing will refer to again.
func (t *Task) Recycle() {
	t.vm.Recycle()
	*t = Task{}
	spareTasks.Put(t)
}

func (t *Task) options() vm.Options {
	return vm.Options{Engine: t.mode.Engine, Memory: t.mode.Memory(), Env: stdlib.World(&t.world)}
}

// Restore verifies and loads what Pack returned.
func (p *Program) Restore(packed wire.PackedTask, mode Mode) (*Task, error) {
	return p.newTask(mode).unpack(packed, p.loaded.Restore)
}

type loader func(state []byte, options vm.Options) (*vm.Task, error)

// mostState bounds what a state may unpack to. One that is larger could not fit the task's limit.
func (t *Task) mostState() int {
	const slack = 64 << 20
	most := uint64(machine.Memory())
	return int(min(most, 2*min(most, t.options().Memory)+slack))
}

func (t *Task) unpack(packed wire.PackedTask, load loader) (*Task, error) {
	facts, state, err := packed.Unpack(t.mostState())
	if err != nil {
		return nil, err
	}
	t.facts, t.elapsedBefore, t.fileNotes = facts, facts.Elapsed, []byte(facts.Files)
	return t.load(state, load)
}

func (t *Task) load(state []byte, load loader) (_ *Task, err error) {
	t.vm, err = load(state, t.options())
	if failure, ok := errors.AsType[*vm.Error](err); ok {
		return nil, (*Failure)(failure)
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrCannotLoad, err)
	}
	return t, nil
}

// Pack returns the state of a task that has not ended. The task can run on.
func (t *Task) Pack() (wire.PackedTask, error) {
	// What a heap holds beyond its limit is mostly garbage, or the unfinished result of a long instruction.
	return t.pack(int(min(t.vm.HeapBytes(), t.mode.Memory(), math.MaxInt32/2)), t.appendState)
}

func (t *Task) pack(guess int, appendState func([]byte) ([]byte, error)) (wire.PackedTask, error) {
	if t.aborted || !t.flushFiles(true) {
		return nil, t.broken
	}
	facts := t.facts
	facts.NativeSteps += t.vm.NativeSteps()
	facts.Elapsed, facts.Files = t.Clock(), string(t.notesOnFiles())
	return wire.PackTask(facts, guess, appendState)
}

// Settle says where the task now is.
func (t *Task) Settle(s Surroundings) {
	t.settleFiles(s.Files)
	t.surroundings = s
}

// Interrupt makes the Run that is under way, or else the next, return soon.
func (t *Task) Interrupt() { t.vm.Interrupt() }

// Run lets the task take at most that many steps.
func (t *Task) Run(steps uint64) vm.Status {
	if !t.mode.Profile || steps == 0 {
		return t.vm.Run(steps)
	}
	for until := t.vm.Steps() + steps; ; {
		t.sampler.run(t.vm, until-t.vm.Steps())
		// A slice that is not used up was interrupted.
		if t.vm.Status() != vm.Paused || t.vm.Steps() == until || t.sampler.left > 0 {
			return t.vm.Status()
		}
	}
}

// Ended reports whether the task has run to its end or failed.
func (t *Task) Ended() bool {
	return t.vm.Status() == vm.Done || t.vm.Err() != nil || t.broken != nil
}

// Failure returns what has ended the task, or nil.
func (t *Task) Failure() *Failure {
	if t.aborted {
		return t.broken
	}
	return cmp.Or((*Failure)(t.vm.Err()), t.broken)
}

// Progress says how far the task has come.
func (t *Task) Progress() Progress {
	return Progress{Steps: t.vm.Steps(), NativeSteps: t.facts.NativeSteps + t.vm.NativeSteps(), HeapBytes: t.vm.HeapBytes()}
}

// TakeSamples returns the task's profile since the last call.
func (t *Task) TakeSamples() []Sample {
	samples := t.sampler.Samples()
	t.sampler.Profile = Profile{}
	return samples
}

// Place says at which line of the program the task stands, as a trace would.
func (t *Task) Place() string {
	at := programsLine(t.vm)
	return fmt.Sprintf("%s (%s:%d)", at.Function, at.File, at.Line)
}

// VM returns the vm's task, to look at.
func (t *Task) VM() *vm.Task { return t.vm }

// Close frees the task's memory.
func (t *Task) Close() {
	t.Abandon()
	t.vm.Close()
}
