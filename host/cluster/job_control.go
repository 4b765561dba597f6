package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/wire"
)

// This file holds the requests that steer a running job.

// MoveOptions say how to move a task.
type MoveOptions struct {
	// DryRun moves nothing, and estimates the cost.
	DryRun bool
	// Progress, if not nil, is told the bytes of a large heap that have been sent
	// while the task runs, and the share of the heap that they cover.
	Progress func(sent uint64, share float64)
	// Notice, if not nil, is told what holds the move up.
	Notice func(string)
}

// A Migration is a move that was made, or would be.
type Migration struct {
	wire.Move
	ID string
	// Why says why the task is where it is now.
	Why string
}

// Migrate moves a task to a host, "home" or "any", and returns once it runs
// there. The task is a job's main one, or one such as "sim/3", and the job may be
// "last". If the move fails the task runs on.
func (c *Cluster) Migrate(ctx context.Context, task, host string, options MoveOptions) (move Migration, err error) {
	if host == "" {
		return move, hint.Errorf("the host's name is empty").Suggest("`godwit hosts` lists the hosts")
	}
	job, task, _ := strings.Cut(task, "/")
	warnings := rpc.On(func(m rpc.Warning) error {
		notify(options.Notice, "%s", m.Text)
		return nil
	})
	progress := rpc.On(func(m rpc.Moving) error {
		if options.Progress != nil {
			options.Progress(m.Sent, m.Share)
		}
		return nil
	})
	err = callJob(ctx, c, job, task, rpc.Move{Host: host, DryRun: options.DryRun}, func(call *jobCall[rpc.Moved]) error {
		moved, err := call.answer(warnings, progress)
		if err == nil {
			move = Migration{moved.Move, rpc.TaskID(call.entry.Name, task), moved.Why}
		}
		return err
	})
	return move, err
}

// Pause takes a job out of the cluster into a file. If that cannot be written, or holds
// anything but an earlier snapshot of the job, the job runs on.
func (c *Cluster) Pause(ctx context.Context, job, file string) error {
	if err := disk.Prepare(file); err != nil {
		return err
	}
	return callJob(ctx, c, job, "", rpc.Pause{}, func(call *jobCall[rpc.Snapshot]) error {
		snapshot, err := call.answer()
		if err != nil {
			return err
		}
		if err := writeSnapshot(file, "the job runs on", snapshot.Bulk); err != nil {
			return err
		}
		call.Send(rpc.Done{})
		if err := aboutJob(call.entry, call.AwaitDone()); err != nil && !errors.Is(err, ErrNoJob) {
			return fmt.Errorf("the job is in %s, but may also be running still: %w", file, err)
		}
		return nil
	})
}

// Kill ends a job without saving it.
func (c *Cluster) Kill(ctx context.Context, job string) error {
	_, err := askJob(ctx, c, job, "", rpc.Kill{})
	if err == nil {
		return nil
	}
	return c.killAtDeputy(ctx, job, err)
}

// killAtDeputy follows a kill that the job's home did not carry out, and returns that one's error if no deputy has the job.
func (c *Cluster) killAtDeputy(ctx context.Context, job string, err error) error {
	if away := askDeputies(ctx, c, rpc.DropDeputy{Job: job}); !errors.Is(away, ErrNotDeserted) {
		return away
	}
	return err
}

// KillRun is Kill for the one run of a name that began at a time, as [Cluster.Jobs] gives it.
// It leaves a later run of that name alone.
func (c *Cluster) KillRun(ctx context.Context, job string, started time.Time) error {
	d := c.newCaller()
	defer d.Close()
	entry, err := d.findJob(ctx, job)
	if err != nil {
		return err
	}
	if !entry.Started.Equal(started) {
		return hint.Errorf("%w: that run of %q has ended, and another has its name", ErrNoJob, job).Suggest("the new run has been left alone")
	}
	// The entry leads to one process. A host checks the time again, since it may have been given a new job meanwhile.
	_, err = rpc.Ask(ctx, d.Dialer, entry.Entry, rpc.ForJob(entry.Name, "", rpc.Kill{Started: started}), 0)
	err = aboutJob(entry, err)
	if err == nil || errors.Is(err, ErrNoJob) {
		return err
	}
	return c.killAtDeputy(ctx, job, err)
}

// TakeOver has a job that waits for a majority of its witnesses go on without one, on the side
// that can be reached from here. If it still runs on the other side, both act until they meet.
func (c *Cluster) TakeOver(ctx context.Context, job string) error {
	_, err := askJob(ctx, c, job, "", rpc.TakeOver{})
	if err == nil || askDeputies(ctx, c, rpc.ForceDeputy{Job: job}) == nil {
		return nil
	}
	return err
}

// BalanceOptions say how to balance a job.
// Its fields are DryRun, KeepNamed and Window.
type BalanceOptions = rpc.BalanceOptions

// Balanced is what a balancing found and did.
// Its fields are After, Before, Expected, Job, Moves and Tasks.
type Balanced = rpc.Balanced

// Balance watches a running job, and moves its tasks to where the slowest host would
// be quickest, as far as that pays. The main task stays.
func (c *Cluster) Balance(ctx context.Context, job string, options BalanceOptions) (done Balanced, err error) {
	if whole, _, isTask := strings.Cut(job, "/"); isTask {
		return done, hint.Errorf("%q is one task, and balancing is for a whole job", job).Suggest("godwit balance %s", whole)
	}
	return askJob(ctx, c, job, "", rpc.Balance{Options: options})
}
