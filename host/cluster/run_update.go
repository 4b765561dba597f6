package cluster

import (
	"context"
	"errors"
	"os"
	"sync"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/remote"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/wire"
)

// This file gives other code or params to the job in a checkpoint, and to one that runs.

// UpdateOptions say how to update a job.
type UpdateOptions struct {
	// OldSource is the job's program compiled anew. It is needed only if a release that wrote format 1 began the job.
	OldSource *host.Program
	// DryRun changes and runs nothing.
	DryRun bool
	// Report, if not nil, is told in lines what has changed, and where each call goes on.
	Report func(string)
	// Notice, if not nil, is told what holds up the update of a running job.
	Notice func(string)
}

func (o *UpdateOptions) oldSource() *wire.Program {
	if o.OldSource == nil {
		return nil
	}
	return (*engine.Program)(o.OldSource).File()
}

func (o *UpdateOptions) report(text string) {
	if o.Report != nil {
		o.Report(text)
	}
}

// Update gives a running job a program, and new values for some params. After an error the job runs on as it was.
func (c *Cluster) Update(ctx context.Context, job string, program *host.Program, params map[string]string, options UpdateOptions) error {
	request := rpc.NewUpdate((*engine.Program)(program).File(), options.oldSource())
	request.Params, request.DryRun = params, options.DryRun
	answer, err := askJob(ctx, c, job, "", request, rpc.On(func(m rpc.Warning) error {
		if options.Notice != nil {
			options.Notice(m.Text)
		}
		return nil
	}))
	if err != nil {
		return err
	}
	if answer.Refusal != "" {
		return &hint.Error{Text: answer.Refusal + "; the job runs on as it was", Hint: answer.Hint}
	}
	options.report(answer.Report)
	_, _ = askJob(ctx, c, job, "", rpc.List{}) // It answers once its tasks are back in their places, unless it has ended.
	return nil
}

// updateCheckpoint makes the run's job the one in its checkpoint, updated. If that has
// lost work to repeat, the job gets the old code, and the update waits for it.
func (a *attached) updateCheckpoint() error {
	path, options, fresh := a.options.Checkpoint, a.options.Update, a.job.Source()
	former, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	update := fresh.AsUpdate()
	update.OldSource = options.oldSource()
	journal := path + remote.JournalSuffix
	if options.DryRun {
		journal = "" // To take it up could change it.
	}
	report, behind, err := a.job.BecomeUpdated(former, update, journal)
	switch {
	case errors.Is(err, host.ErrOtherJob):
		return hint.Errorf("%s: %v", path, err).Suggest("an update cannot change the seed; leave --seed out")
	case err != nil:
		return err
	case options.DryRun:
		options.report(report)
		return nil
	case !behind:
		a.onBegun = func() { options.report(report) }
		return nil
	}
	a.first = &runner.FirstUpdate{Update: update, Report: options.report}
	a.onBegun = func() {
		a.options.Notice("the job first repeats, with its old code, the work that was lost since its last save")
	}
	return nil
}

// follow runs what an update has made of the job.
func (a *attached) follow(ctx context.Context, sequel *runner.Sequel) (runner.Result, error) {
	a.links.close()
	a.job.StopServing()
	a.job.Files().Close(true)
	a.left.Updated, a.first, a.followed = a.first == nil, nil, true
	a.job = a.job.Follow(sequel.Source)
	a.journal.job = a.job
	where := runner.Journal{OwnFiles: true} // They were looked at only now.
	if a.options.Checkpoint != "" {
		where.Path = a.options.Checkpoint + remote.JournalSuffix
	}
	_, err := a.job.TakeUp(where)
	if err == nil {
		err = remote.Expose(a.cluster.network, a.job, a.options.Expose)
	}
	if err != nil {
		return runner.Result{}, err
	}
	a.prepare(sequel)
	return a.once(ctx)
}

// A series is the jobs that one run keeps in turn: the first, and what each update makes of it.
type series struct {
	changed *sync.Cond
	job     *runner.Job // It has been prepared.
	over    bool
}

func newSeries() *series { return &series{changed: sync.NewCond(new(sync.Mutex))} }

func (s *series) change(act func()) {
	s.changed.L.Lock()
	defer s.changed.L.Unlock()
	act()
	s.changed.Broadcast()
}

// current waits while there is none to answer for the run.
func (s *series) current() *runner.Job {
	s.changed.L.Lock()
	defer s.changed.L.Unlock()
	for !s.over && s.job.Superseded() {
		s.changed.Wait()
	}
	return s.job
}
