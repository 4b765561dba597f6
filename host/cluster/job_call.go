package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/internal/hint"
)

// This file puts requests to a job's home, and words their failures for the user.

// A jobCall is a request that is under way at a job's home, and will be answered by an A.
type jobCall[A rpc.Message] struct {
	*rpc.Channel
	entry rpc.JobEntry
}

// A silentHost says that the host of a detached job has not answered.
type silentHost struct {
	error
	entry rpc.JobEntry
}

func (e silentHost) Unwrap() error { return e.error }

// callJob sends a request to the home of a job, and calls then once that has begun to answer.
func callJob[A rpc.Message](ctx context.Context, c *Cluster, job, task string, request rpc.Request[A], then func(*jobCall[A]) error) error {
	d := c.newCaller()
	defer d.Close()
	entry, err := d.findJob(ctx, job)
	if err != nil {
		return d.explainAbsence(ctx, job, err)
	}
	channel, err := rpc.Reach(ctx, d.Dialer, entry.Entry, rpc.ForJob(entry.Name, task, request), 0)
	switch {
	case err == nil:
	case rpc.IsRefusal(err) && !errors.Is(err, keeper.ErrOver):
		return aboutJob(entry, err)
	case entry.Detached():
		return silentHost{aboutJob(entry, err), entry}
	default:
		return d.explainAbsence(ctx, entry.Name, aboutJob(entry, err))
	}
	defer channel.Close()
	defer context.AfterFunc(ctx, channel.Close)()
	return then(&jobCall[A]{channel, entry})
}

// askJob is callJob for when only the answer matters.
func askJob[A rpc.Message](ctx context.Context, c *Cluster, job, task string, request rpc.Request[A], interims ...rpc.Interim) (answer A, err error) {
	err = callJob(ctx, c, job, task, request, func(call *jobCall[A]) error {
		answer, err = call.answer(interims...)
		return err
	})
	return answer, err
}

func (call *jobCall[A]) answer(interims ...rpc.Interim) (A, error) {
	answer, err := rpc.Await[A](call.Channel, interims...)
	return answer, aboutJob(call.entry, err)
}

func aboutJob(entry rpc.JobEntry, err error) error {
	switch {
	case errors.Is(err, keeper.ErrNoTask): // It is the user's mistake, so it must not count as a HostError.
		return hint.Errorf("%v", err).Suggest("`godwit ps %s` lists the job's tasks", entry.Name)
	case errors.Is(err, keeper.ErrOver) || errors.Is(err, rpc.ErrStopped):
		return hint.Errorf("%w: %q has ended", ErrNoJob, entry.Name).Suggest("`godwit ps` lists the jobs that run")
	case err == nil || rpc.IsRefusal(err) || isOutputError(err):
		return err
	}
	return &HostError{Reason: fmt.Sprintf("cannot reach the home of %q: %v", entry.Name, err), Hint: fmt.Sprintf("its process, %d, may be suspended", entry.PID)}
}
