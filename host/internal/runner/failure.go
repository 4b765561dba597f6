package runner

import (
	"fmt"
	"time"

	"github.com/godwit-vm/godwit/host/internal/ledger"
	"github.com/godwit-vm/godwit/wire"
)

// This file saves a job that fails, and one with no checkpoint that is interrupted.

// A Rescue is where a job that has no Store is saved if it fails or is interrupted, once its run has lasted a while.
type Rescue struct {
	After time.Duration
	Write func(parts [][]byte) error
}

func (r *Rescue) write(file *wire.File) error {
	parts, err := file.Parts()
	if err != nil {
		return err
	}
	return r.Write(parts)
}

// WorthKeeping is the usual [Rescue.After].
const WorthKeeping = 10 * time.Second

func (r *run) keepsFailures() bool {
	return r.config.KeepsFailures || r.isDeputy() && r.config.inherited().KeepsFailures
}

// lastStore returns where the job is saved if it stops now, or nil.
func (r *run) lastStore() store {
	if rescue := r.config.Rescue; r.config.Store == nil && rescue != nil && (r.begun || r.config.Candidate == nil) && r.now() >= rescue.After {
		return func() func(*wire.File) error { return rescue.write }
	}
	return r.config.Store
}

func (o outside) KeepsFailure() bool {
	switch r := o.run; {
	case r == nil || !r.keepsFailures():
		return false
	case r.isDeputy():
		return r.checkpoints() || r.worker.Elapsed() >= WorthKeeping
	default:
		return r.lastStore() != nil
	}
}

func (o outside) KeepFailure(saved *wire.Ledger, stop wire.Stop, then func()) {
	r, revived := o.run, ledger.Revive(saved)
	stop.Failed = append(stop.Failed, ledger.FailedIDs(saved)...)
	revived.Stop = &stop
	r.writeTo(r.lastStore(), revived, func(err error) {
		if err != nil {
			r.notice(fmt.Sprintf("the job could not be saved as it stood at its failure: %v", err))
			then()
			return
		}
		r.later(func() func() {
			behind := r.behind(revived)
			return func() {
				r.result.Kept, r.saving.repeating = true, behind
				then()
			}
		})
	})
}

// forgetFinally keeps a job that goes on from its failure from being held to what its finally blocks did. No task may be running.
func (r *run) forgetFinally() {
	r.StopServing()
	r.Files().Forget(func(task string) bool {
		_, repeats := r.saving.repeating[task]
		return !repeats
	})
}

// behind returns the tasks that have lost work to repeat, each with the count of changes to files that it must come to.
// It waits for the files, so it must not hold the lock.
func (j *Job) behind(saved *wire.Ledger) map[string]uint64 {
	revived := ledger.Revive(saved)
	tasks := j.Files().Ahead(j.source.Program().SavedFiles(revived))
	for _, id := range ledger.FailedIDs(saved) { // What these have done since is the work of their finally blocks.
		delete(tasks, id)
	}
	for _, id := range ledger.Repeating(revived) {
		if _, known := tasks[id]; !known {
			tasks[id] = 0
		}
	}
	return tasks
}
