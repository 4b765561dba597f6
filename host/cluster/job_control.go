package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/wire"
)

// This file holds the requests that steer a running job.

// A jobTalk is a request that is under way at a job's home.
type jobTalk struct {
	*rpc.Channel
	entry  rpc.JobEntry
	answer rpc.Message // The latest.
}

// A silentLodging says that the host of a detached job has not answered.
type silentLodging struct {
	error
	entry rpc.JobEntry
}

func (e silentLodging) Unwrap() error { return e.error }

// tell sends a request to the home of a job, and calls then with its first answer.
func (c *Cluster) tell(ctx context.Context, job string, request rpc.Message, then func(*jobTalk) error) error {
	d := c.newCaller()
	defer d.Close()
	entry, err := d.findJob(ctx, job)
	if err != nil {
		return d.explainAbsence(ctx, job, err)
	}
	t := &jobTalk{entry: entry}
	request.Job = entry.Name
	t.Channel, t.answer, err = d.Open(ctx, entry.Entry, request, 0)
	switch err := t.check(err); {
	case err == nil:
	case t.answer.Kind != "":
		return err
	case entry.Lodged():
		return silentLodging{err, entry}
	default:
		return d.explainAbsence(ctx, entry.Name, err)
	}
	defer t.Close()
	defer context.AfterFunc(ctx, t.Close)()
	return then(t)
}

// next reads another answer.
func (t *jobTalk) next() (err error) {
	t.answer, err = t.HearPaced()
	return t.check(err)
}

func (t *jobTalk) check(err error) error {
	switch {
	case t.answer.Kind == rpc.Over && t.answer.Problem != "":
		return hint.Errorf("%s", t.answer.Problem).Suggest("`godwit ps %s` lists the job's tasks", t.entry.Name)
	case t.answer.Kind == rpc.Over || errors.Is(err, rpc.ErrStopped):
		return hint.Errorf("%w: %q has ended", ErrNoJob, t.entry.Name).Suggest("`godwit ps` lists the jobs that run")
	case err == nil || t.answer.Kind == rpc.Refusal:
		return err
	}
	return &HostError{Reason: fmt.Sprintf("cannot reach the home of %q: %v", t.entry.Name, err), Hint: fmt.Sprintf("its process, %d, may be suspended", t.entry.PID)}
}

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
	err = c.tell(ctx, job, rpc.Message{Kind: rpc.Move, Task: task, Host: host, DryRun: options.DryRun}, func(t *jobTalk) error {
		for t.answer.Move == nil {
			if t.answer.Kind == rpc.Warning && options.Notice != nil {
				options.Notice(t.answer.Problem)
			} else if t.answer.Kind == rpc.Moving && options.Progress != nil {
				options.Progress(t.answer.Offset, t.answer.Share)
			}
			if err := t.next(); err != nil {
				return err
			}
		}
		move = Migration{*t.answer.Move, rpc.TaskID(t.entry.Name, task), t.answer.Why}
		return nil
	})
	return move, err
}

// Pause takes a job out of the cluster into a file. If that cannot be written, or holds
// anything but an earlier snapshot of the job, the job runs on.
func (c *Cluster) Pause(ctx context.Context, job, file string) error {
	if err := disk.Prepare(file); err != nil {
		return err
	}
	return c.tell(ctx, job, rpc.Message{Kind: rpc.Pause}, func(t *jobTalk) error {
		if err := writeSnapshot(file, "the job runs on", t.answer.Body); err != nil {
			return err
		}
		t.Send(rpc.Message{Kind: rpc.Done})
		if err := t.next(); err != nil && !errors.Is(err, ErrNoJob) {
			return fmt.Errorf("the job is in %s, but may also be running still: %w", file, err)
		}
		return nil
	})
}

// Kill ends a job without saving it.
func (c *Cluster) Kill(ctx context.Context, job string) error {
	err := c.tell(ctx, job, rpc.Message{Kind: rpc.Kill}, func(*jobTalk) error { return nil })
	if err != nil {
		if _, unclaimed := c.claim(ctx, job, true); unclaimed == nil {
			return nil
		}
	}
	return err
}
