package worker

import (
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/internal/machine"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

// This file gives the keeper the state of a task that is about to fail, and then lets the task unwind.

func (w *Worker) watchForFailure(t *task) {
	if w.config.KeepsFailures && !w.isSession {
		t.engine.VM().StopAtFailure()
	}
}

func (t *task) failing() bool { return t.engine.VM().Status() == vm.Failing }

// tooLargeToKeep reports whether a task that has run out of memory has left none for its state, both bare and packed.
func (t *task) tooLargeToKeep() bool {
	task := t.engine.VM()
	return task.Failure().Kind == vm.KindMemory && 3*task.HeapBytes() > uint64(machine.Memory())
}

// unwind lets a task that is failing go on, once its state is safe. It reports whether it did.
func (w *Worker) unwind(t *task) bool {
	switch {
	case !t.failing():
		return false
	case t.engine.Ended() || t.Behind() || t.engine.Log().Unasked(): // This is not where the task has come to.
	case t.tooLargeToKeep():
	case w.willBeCaught(t.id):
		if t.cause() != "" {
			w.report(t, traffic.Caught{Task: t.cause()})
		}
	case t.id != traffic.Main:
		w.reportFailed(t)
	case t.asked && t.hasReply():
		t.reply, t.unwinding = reply{}, true
	default:
		return false
	}
	w.sized(t.progress.HeapBytes, t.engine.VM().Unwind)
	return true
}

// willBeCaught reports whether a task's failure is sure to be, as far as its elders on this worker show. Its state is then not needed.
func (w *Worker) willBeCaught(id string) bool {
	for ; id != traffic.Main; id = traffic.Parent(id) {
		parent := w.tasks[traffic.Parent(id)]
		if parent == nil || parent.wait != forResult || parent.subject != id { // Only one that waits may be looked at.
			return false
		}
		if parent.engine.VM().Catches() {
			return true
		}
	}
	return false
}

func (t *task) cause() string {
	if t.extra == nil {
		return ""
	}
	return t.failedWith
}

func (w *Worker) reportFailed(t *task) {
	var state []byte
	var err error
	raw := t.engine.VM().HeapBytes() < smallHeap && !t.engine.KnowsFiles() // Packing would cost more than many a task.
	if raw {
		state, err = t.engine.VM().AppendState(nil)
	} else {
		w.config.Flush()
		w.unlocked(func() { state, err = t.engine.Pack() })
	}
	if err != nil {
		return
	}
	w.config.Flush() // A keeper at home forgets a letter that it has passed on, so the inbox must have them all.
	t.failed = true
	w.stopPosting(t)
	saved := t.mark()
	saved.State, saved.Raw = state, raw
	w.report(t, traffic.Failed{Saved: saved, Cause: t.cause()})
}

// awaitLastSave has the main task wait until the job has been saved as it stands.
func (w *Worker) awaitLastSave(t *task) wait {
	if !t.asked {
		t.savedSteps = engine.Never // It may have changed, though it has taken no step.
		w.pose(t, traffic.Failing{Failure: (*wire.Failure)(t.engine.VM().Failure()), Cause: t.cause()})
	}
	return forLastSave
}

// rethrow throws another task's error in the one that awaits it.
func (w *Worker) rethrow(t *task, other string, ending reply) {
	t.engine.VM().Answer(func(c *vm.Call) { c.Rethrow((*vm.Error)(ending.failure)) })
	switch {
	case !ending.hasState:
	case t.failing():
		t.rare().failedWith = other
	default:
		w.report(t, traffic.Caught{Task: other})
	}
}

// holds reports whether a task may not run. The main task's finally blocks run while the others stand
// as they were saved, since whatever those did now they would do again when the job goes on.
func (w *Worker) holds(t *task) bool { return w.held && (!t.unwinding || w.settling) }

// needOthers ends that, once the main task can go no further alone.
func (w *Worker) needOthers(t *task, why wait) {
	if t.unwinding && (why == forWorker || why == forOutput || why == forMailOrTime || why >= forMail) {
		t.unwinding = false
		w.report(t, traffic.Stuck{})
	}
}
