package runner

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/ledger"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/host/update"
	"github.com/godwit-vm/godwit/wire"
)

// This file gives a job other code or params.
//
// No task ever runs the old code beside one that runs the new. The job is held and saved, and the updated
// state is loaded and written to the Store. That is the decision: the run ends, and its owner starts a Sequel.

var (
	errFixed    = hint.Errorf("this job cannot be updated while it runs").Suggest("take it out with `godwit pause JOB -o F.gws`, and go on with `godwit run FILE --checkpoint F.gws --update`")
	errUpdating = hint.Errorf("the job is being updated already").Suggest("try again once that is done")
)

// A Sequel is a job as an update has left it.
type Sequel struct {
	Source *engine.Job
	// Hosts has, by task, where those were that were away.
	Hosts map[string]string
}

// A FirstUpdate is one that a run makes as soon as its tasks have repeated their lost work.
type FirstUpdate struct {
	engine.Update
	Report func(string)
}

// Follow returns the job that goes on, in this one's surroundings, from where its run has ended.
func (j *Job) Follow(source *engine.Job) *Job {
	next := New(source, j.surroundings)
	next.pool, next.began = j.pool, j.began
	return next
}

// Become takes a job that has not run to another source.
func (j *Job) Become(source *engine.Job) {
	j.Close()
	j.reset(source, j.surroundings)
}

// Superseded reports whether an update has taken effect, so that only the Sequel can answer for the job.
func (j *Job) Superseded() bool { return j.superseded.Load() }

// An Updated snapshot has the new code.
type Updated struct {
	Snapshot []byte
	Report   string
	// Behind says that it must not be run, since some task had lost work to repeat first.
	Behind bool
}

// UpdateSnapshot applies an update to a snapshot, with the job's library. Failed tasks get another try.
func (j *Job) UpdateSnapshot(snapshot []byte, u engine.Update) (updated Updated, err error) {
	s, err := wire.DecodeSnapshot(snapshot, nil)
	if err != nil {
		return updated, err
	}
	var failed []string
	if s.Ledger != nil {
		failed = ledger.FailedIDs(s.Ledger)
		revived := ledger.Revive(s.Ledger)
		updated.Behind, revived.Stop = len(ledger.Repeating(revived)) > 0, nil
		ledger.DropRepeats(revived)
		s.SetTasks(revived)
	}
	updated.Snapshot, updated.Report, err = j.source.Update(s, u, failed)
	if errors.Is(err, update.ErrNoSource) {
		err = hint.Errorf("cannot update: %w, since an earlier release began the job", err).Suggest("give the program as it was then, with --old-source OLD.gw")
	}
	return updated, err
}

// BecomeUpdated takes a job that has not run to the snapshot former, updated. If that has lost work to repeat,
// also by the journal at path, it reports behind and the job gets the old code, for a run with a FirstUpdate.
func (j *Job) BecomeUpdated(former []byte, u engine.Update, path string) (report string, behind bool, err error) {
	fresh := j.source
	updated, err := j.UpdateSnapshot(former, u)
	if err != nil {
		return "", false, err
	}
	source, err := fresh.ResumeUpdated(updated.Snapshot, former)
	if err != nil {
		return "", false, err
	}
	j.Become(source)
	behind = updated.Behind
	if _, absent := os.Stat(path); !behind && absent == nil {
		behind, err = j.journalIsAhead(path)
	}
	if err != nil || !behind {
		return updated.Report, false, err
	}
	source, err = fresh.Resume(former)
	if err != nil {
		return "", false, err
	}
	j.Become(source)
	return updated.Report, true, nil
}

// journalIsAhead reports whether a job that has not run would have changes to files to repeat.
func (j *Job) journalIsAhead(path string) (bool, error) {
	server, start := j.surroundings.Files.Fresh().Home, j.source.FilesStart()
	if server == nil {
		return false, nil
	}
	start.Journal, start.Stamps = path, nil
	defer server.Close(true)
	_, err := server.Resume(start)
	return len(server.Ahead(start.Tasks)) > 0, err
}

// Update gives a running job other code or params, and returns a report. After an error the job runs on as it was.
func (j *Job) Update(ctx context.Context, u engine.Update, dryRun bool) (report string, err error) {
	r := j.run
	if !r.config.Updatable {
		return "", errFixed
	}
	if dryRun {
		err := j.Snapshot(ctx, false, func(parts [][]byte) error {
			updated, err := j.UpdateSnapshot(slices.Concat(parts...), u)
			report = updated.Report
			return err
		})
		return report, err
	}
	if err := r.wait(ctx, r.placed); err != nil {
		return "", err
	}
	j.do(func() { err = r.beginUpdate() })
	if err != nil {
		return "", err
	}
	report, err = r.update(ctx, u)
	j.do(r.endUpdate)
	return report, err
}

func (r *run) beginUpdate() error {
	switch {
	case r.stopping || r.ending || r.keeper.Failing():
		return keeper.ErrOver
	case r.updating:
		return errUpdating
	}
	r.updating = true
	r.take()
	return nil
}

func (r *run) endUpdate() {
	r.updating = false
	if r.Superseded() {
		r.end(nil)
	}
	r.giveBack()
}

// updateFirst is for a run that has just begun. If the update is refused the job is paused, since nobody asked for the old code.
func (r *run) updateFirst(first *FirstUpdate) {
	if r.beginUpdate() != nil {
		return
	}
	go func() {
		report, err := r.update(r.ctx, first.Update)
		r.do(func() {
			if err == nil {
				r.printer.Put(func() { first.Report(report) })
			} else if !r.stopping && !r.ending && !r.keeper.Failing() {
				r.err = err
				r.pause()
			}
			r.endUpdate()
		})
	}()
}

func (r *run) wait(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-r.ctx.Done():
		return keeper.ErrOver
	case <-ctx.Done():
		return ctx.Err()
	}
}

// update needs a job that has been taken, and leaves it so.
func (r *run) update(ctx context.Context, u engine.Update) (report string, err error) {
	saved, facts, err := r.saveCaughtUp(ctx)
	if err != nil {
		return "", err
	}
	parts, err := r.snapshotParts(facts, saved)
	if err != nil {
		return "", err
	}
	updated, err := r.UpdateSnapshot(slices.Concat(parts...), u)
	if err != nil {
		return "", err
	}
	next, err := r.source.Resume(updated.Snapshot)
	if err != nil {
		return "", err
	}
	if err := ctx.Err(); err != nil {
		next.Main().Close()
		return "", err
	}
	retried := ledger.FailedIDs(saved)
	err = await(r.Job, func(answer func(error)) {
		r.supersede(next, func() (snapshot, error) {
			if r.config.Store != nil {
				r.Files().Forget(func(task string) bool { return slices.Contains(retried, task) })
			}
			return snapshot{wire.FileOf(updated.Snapshot), next.FilesStart().Tasks}, nil
		}, answer)
	})
	if err != nil {
		next.Main().Close()
		return "", err
	}
	if r.config.Replicate != nil {
		_ = r.config.Replicate(ctx) // The next run of the job sends its copy, too.
	}
	return updated.Report, nil
}

// saveCaughtUp returns the job's ledger once no task has lost work to repeat, which only the old code would do alike.
func (r *run) saveCaughtUp(ctx context.Context) (*wire.Ledger, wire.Job, error) {
	for {
		var saved *wire.Ledger
		var facts wire.Job
		done := make(chan struct{})
		r.do(func() {
			r.keeper.Save(func(ledger *wire.Ledger) {
				saved, facts = ledger, r.facts()
				close(done)
			})
		})
		if err := r.wait(ctx, done); err != nil {
			return nil, wire.Job{}, err
		}
		if saved == nil {
			return nil, facts, keeper.ErrOver
		}
		behind := r.behind(saved)
		if len(behind) == 0 {
			return saved, facts, nil
		}
		if err := r.catchUp(ctx, behind); err != nil {
			return nil, facts, err
		}
	}
}

// catchUp lets the job run until some tasks have come as far as they had.
func (r *run) catchUp(ctx context.Context, behind map[string]uint64) error {
	done, taken := make(chan struct{}), false
	take := func() {
		if !taken {
			taken = true
			r.take()
			close(done)
		}
	}
	r.do(func() {
		r.giveBack()
		r.keeper.CatchUp(maps.Clone(behind), take)
	})
	err := r.wait(ctx, done)
	r.do(func() {
		take()
		if r.stopping || r.ending || r.keeper.Failing() {
			err = keeper.ErrOver
		}
	})
	return err
}

// supersede puts the updated job on disk. From then on this run may save nothing.
func (r *run) supersede(next *engine.Job, take func() (snapshot, error), then func(error)) {
	if r.stopping || r.ending || r.keeper.Failing() {
		then(keeper.ErrOver)
		return
	}
	hosts := r.keeper.Hosts()
	decide := func(err error) {
		r.saving.superseding = false
		switch {
		case err != nil && r.stopping:
			r.stopping = false
			r.pause()
		case err == nil && !r.ending:
			r.result.Sequel, r.stopping = &Sequel{next, hosts}, true
			r.superseded.Store(true)
		case err == nil:
			err = keeper.ErrOver
		}
		then(err)
	}
	r.saving.superseding = true
	to := r.config.Store
	if to == nil {
		to = func() func(*wire.File) error { return func(*wire.File) error { return nil } }
	}
	r.put(to, take, decide)
}
