package keeper

import (
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/internal/machine"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

// This file has a job that fails saved as it stood.
//
// The main task's error is sure to end the job, so all is saved before that task unwinds. Another task's may
// be caught by whoever awaits it. That task unwinds at once, and the ledger has its state until it is known.

// mostFailed bounds what the states of failed tasks take, if the job's own limit is higher.
const mostFailed = 1 << 30

// failing is a job's last save. Invariant: the job is held until that is done.
type failing struct {
	outcome engine.Outcome
	saved   bool
	then    []func()
}

// Failing reports whether the job has been saved, or is being saved, as it stood at its failure. No later state may replace that.
func (k *Keeper) Failing() bool { return k.failing != nil }

// Hurry has saves take a task whose command is under way as it stood before that, and not wait.
func (k *Keeper) Hurry() { k.hurried = true }

// CutFailureShort ends a job that is Failing once it is saved, with no more of its finally blocks.
func (k *Keeper) CutFailureShort() {
	k.failing.then = nil
	k.afterFailureSaved(func() { k.finish(k.failing.outcome) })
}

func (k *Keeper) afterFailureSaved(then func()) {
	if k.failing.saved {
		then()
	} else {
		k.failing.then = append(k.failing.then, then)
	}
}

func (k *Keeper) keepsFailure() bool { return !k.isDeputy() && !k.held && k.outside.KeepsFailure() }

// saveFailure holds the job and saves it. The error is that of a task, or came to it from there.
// Failed has the live tasks that stand before an error.
func (k *Keeper) saveFailure(task string, failure *engine.Failure, failed ...string) {
	for range k.ledger.AllFailed() { // Causes from a stranger's snapshot may form a ring.
		f := k.ledger.Failed(task)
		if f == nil || k.ledger.Failed(f.Cause) == nil {
			break
		}
		task = f.Cause
	}
	k.failing = &failing{outcome: engine.Outcome{Failure: failure}}
	k.Hold()
	k.Hurry()
	k.Save(func(saved *wire.Ledger) {
		if saved == nil {
			return
		}
		k.outside.KeepFailure(saved, wire.Stop{Task: task, Failed: failed, Failure: wire.Failure(*failure)}, func() {
			k.failing.saved = true
			for _, then := range k.failing.then {
				then()
			}
		})
	})
}

// hasRoomToSave is false for a job that has filled a limit near the machine's own. Saving
// many tasks or messages has been seen to take over five times their size.
func (k *Keeper) hasRoomToSave(failure *engine.Failure) bool {
	return failure.Kind != vm.KindMemory || k.holdings.limit <= uint64(machine.Memory()/8)
}

// failJob ends the job, with its tasks saved as they are if that is wanted.
func (k *Keeper) failJob(task string, failure *engine.Failure) {
	if k.failing == nil && failure != nil && k.keepsFailure() && k.hasRoomToSave(failure) {
		k.saveFailure(task, failure)
		k.CutFailureShort()
	} else if k.failing == nil || k.failing.saved {
		k.finish(engine.Outcome{Failure: failure})
	}
}

// mainFailing replies once the main task may unwind.
func (k *Keeper) mainFailing(r *record, m traffic.Failing) {
	answer := k.answerer(r)
	reply := func() { answer(traffic.Reply{}) }
	switch {
	case k.failing != nil:
		k.afterFailureSaved(reply)
	case k.held: // If the job is paused, its state has the task before its failure anyway.
		epoch := r.Epoch()
		k.onResume = func() {
			if r.worker != nil && r.Epoch() == epoch {
				k.mainFailing(r, m)
			}
		}
	case m.Failure == nil || !k.outside.KeepsFailure():
		reply()
	case !k.isDeputy(): // Or the task asks again when its home is back.
		task := traffic.Main
		if k.ledger.Failed(m.Cause) != nil {
			task = m.Cause
		}
		k.saveFailure(task, (*engine.Failure)(m.Failure), traffic.Main)
		k.afterFailureSaved(reply)
	}
}

// failFatally ends the job for a task's sake.
func (k *Keeper) failFatally(r *record, failure *wire.Failure) {
	if failure == nil || k.ledger.Failed(r.ID()) == nil || k.failing == nil && !k.keepsFailure() {
		k.finish(engine.Outcome{Failure: (*engine.Failure)(failure)})
		return
	}
	// Whoever awaits the task must not hear of it, and a save needs no state of one that has ended.
	apply(k, r.ID(), traffic.Ended{Failure: failure, Steps: r.progress.Steps, NativeSteps: r.progress.NativeSteps})
	k.unassign(r)
	k.failMoves(r, errEnded)
	k.failJob(r.ID(), (*engine.Failure)(failure))
}

// failUnheeded ends a job whose main task is at its end, if there is a failure to keep that nobody awaited.
func (k *Keeper) failUnheeded() (failed bool) {
	if k.ledger.FailedSize() == 0 || k.failing != nil || !k.keepsFailure() {
		return false
	}
	unheeded := k.ledger.Unheeded()
	if len(unheeded) == 0 {
		return false
	}
	k.failJob(unheeded[0].ID, k.withUnheeded(engine.Outcome{}).Failure)
	return true
}

// keepFailed notes how a task stood when it failed.
func (k *Keeper) keepFailed(r *record, m traffic.Failed) {
	if r.ID() != traffic.Main && k.hasRoomForFailed() {
		apply(k, r.ID(), m)
		k.routeTo(r.ID())
	}
}

func (k *Keeper) hasRoomForFailed() bool {
	return k.ledger.FailedSize() < min(k.holdings.limit, mostFailed)
}

// failWith notes that a task will not start, since one that it starts after has failed.
func (k *Keeper) failWith(r *record, cause string) {
	if k.ledger.Failed(cause) != nil && r.Saved() != nil {
		k.keepFailed(r, traffic.Failed{Saved: r.Saved(), Cause: cause})
	}
}

// discard lets go of the state of a failed task, if there is one.
func (k *Keeper) discard(id string) {
	if k.ledger.Failed(id) != nil {
		k.tellDiscarded(id)
		apply(k, id, traffic.Discarded{})
	}
}
