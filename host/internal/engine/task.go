package engine

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/godwit-vm/godwit/host/internal/machine"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

// Never is a step that no task reaches.
const Never uint64 = math.MaxUint64

// An EventKind says why Advance returned.
type EventKind int

// The events. After one that wants something, the task stands still until Reply.
const (
	Interrupted EventKind = iota
	Reached
	Ended
	WantsCheckpoint
	WantsToMove
)

// An Event is why Advance returned.
type Event struct {
	Kind    EventKind
	Host    string  // For WantsToMove; empty for wherever there is most room.
	Outcome Outcome // For Ended.
}

// A Task is a vm's task with what a host keeps beside it. Only Interrupt may
// be called from a second goroutine.
type Task struct {
	world
	vm      *vm.Task
	mode    Mode
	facts   wire.Task // As they were when it was restored.
	sampler sampler
	wake    chan struct{}

	lostWrite *Failure
}

func newTask(mode Mode) *Task { return &Task{mode: mode, wake: make(chan struct{}, 1)} }

func (t *Task) options() vm.Options {
	return vm.Options{Engine: t.mode.Engine, Memory: t.mode.memory(), Env: stdlib.World(&t.world)}
}

// Restore verifies and loads what Pack returned.
func (p *Program) Restore(packed wire.PackedTask, mode Mode) (*Task, error) {
	facts, state, err := packed.Unpack(machine.Memory())
	if err != nil {
		return nil, err
	}
	t := newTask(mode)
	t.facts, t.elapsedBefore = facts, facts.Elapsed
	if t.vm, err = p.loaded.Restore(state, t.options()); err != nil {
		if failure, ok := errors.AsType[*vm.Error](err); ok {
			return nil, failed(failure).Err()
		}
		return nil, fmt.Errorf("%w: %w", ErrCannotLoad, err)
	}
	return t, nil
}

// Pack returns the state of a task that has not ended. The task can run on.
func (t *Task) Pack() (wire.PackedTask, error) {
	if !t.flushFiles(true) {
		return nil, t.lostWrite
	}
	facts := t.facts
	facts.NativeSteps += t.vm.NativeSteps()
	facts.Elapsed = t.Elapsed()
	return wire.PackTask(facts, int(min(t.vm.HeapBytes(), math.MaxInt32/2)), t.vm.AppendState)
}

// Settle says where the task now is.
func (t *Task) Settle(s Surroundings) { t.surroundings = s }

// After returns the step that the task reaches in that many more, or Never.
func (t *Task) After(steps uint64) uint64 { return t.vm.Steps() + min(steps, Never-t.vm.Steps()) }

// Interrupt makes the Advance that is under way, or else the next, return soon.
func (t *Task) Interrupt() {
	select {
	case t.wake <- struct{}{}:
	default:
	}
	t.vm.Interrupt()
}

// Advance runs the task until it has taken step until, or something happens.
//
// If that step is a call that waits, the task stops inside the call. So the
// state at a step does not depend on whether or when the call was answered.
func (t *Task) Advance(until uint64) Event {
	t.startClock()
	limit := t.mode.MaxSteps
	if limit == 0 {
		limit = Never
	}
	for ran := false; ; ran = true {
		steps, request := t.vm.Steps(), stdlib.RequestOf(t.vm)
		if outcome, over := t.outcome(request); over {
			if !t.flushFiles(false) && outcome.Failure == nil {
				outcome = Outcome{Failure: t.lostWrite}
			}
			return Event{Kind: Ended, Outcome: outcome}
		}
		// A task that is Paused but has not run may be between two safe points.
		if steps >= until && (ran || request != nil) {
			return Event{Kind: Reached}
		}
		switch request := request.(type) {
		case stdlib.Checkpoint:
			if !t.flushFiles(false) {
				continue
			}
			return Event{Kind: WantsCheckpoint}
		case stdlib.Migrate:
			if !t.flushFiles(false) {
				continue
			}
			return Event{Kind: WantsToMove, Host: request.Host}
		case stdlib.Sleep:
			if !t.sleep(request.Until) {
				return Event{Kind: Interrupted}
			}
		default:
			if ran && steps >= limit {
				t.flushFiles(false)
				return Event{Kind: Ended, Outcome: t.outOfSteps()}
			}
		}
		select {
		case <-t.wake:
			return Event{Kind: Interrupted}
		default:
		}
		if fuel := max(min(until, limit), steps) - steps; t.mode.Profile {
			t.sampler.run(t.vm, fuel)
		} else {
			t.vm.Run(fuel)
		}
	}
}

// sleep reports whether the deadline came before an interrupt.
func (t *Task) sleep(until time.Duration) bool {
	left := until - t.Elapsed()
	if left <= 0 {
		return true
	}
	timer := time.NewTimer(left)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-t.wake:
		return false
	}
}

// Reply ends the task's migrate() or checkpoint(), which throws if there is a problem.
func (t *Task) Reply(problem string) {
	var kind string
	switch stdlib.RequestOf(t.vm).(type) {
	case stdlib.Migrate:
		kind = "migrate"
	case stdlib.Checkpoint:
		kind = "io"
	default:
		return
	}
	if problem == "" {
		stdlib.Grant(t.vm)
	} else {
		stdlib.Refuse(t.vm, kind, problem)
	}
}

// Ended reports whether the task has run to its end or failed.
func (t *Task) Ended() bool { return t.vm.Status() == vm.Done || t.vm.Status() == vm.Failed }

// Progress says how far the task has come.
func (t *Task) Progress() Progress {
	p := Progress{Steps: t.vm.Steps(), NativeSteps: t.facts.NativeSteps + t.vm.NativeSteps(), HeapBytes: t.vm.HeapBytes()}
	if call := t.vm.Request(); call != nil {
		p.WaitingFor = call.Name()
	}
	return p
}

// Samples returns the task's profile since it was started or restored.
func (t *Task) Samples() []Sample { return t.sampler.Samples() }

// TakeSamples is like Samples, but returns each step only once.
func (t *Task) TakeSamples() []Sample {
	samples := t.Samples()
	t.sampler.Profile = Profile{}
	return samples
}

// VM returns the vm's task, to look at.
func (t *Task) VM() *vm.Task { return t.vm }

// Close frees the task's memory.
func (t *Task) Close() {
	t.Abandon()
	t.vm.Close()
}
