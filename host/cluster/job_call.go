package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/server"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// This file finds a job's home, puts requests to it, and words their failures for the user.

// ErrNoJob says that a job is not running.
var ErrNoJob = errors.New("no such job")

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

// newest returns the latest job of a name.
func newest(jobs []rpc.JobEntry, name string) (rpc.JobEntry, bool) {
	for _, e := range slices.Backward(jobs) {
		if name == rpc.LastJob || name == e.Name {
			return e, true
		}
	}
	return rpc.JobEntry{}, false
}

// confirm asks all hosts about a detached job, and gives one that is passing between two a moment to arrive.
func (d caller) confirm(ctx context.Context, e rpc.JobEntry, askedAll bool) rpc.JobEntry {
	for began := time.Now(); !askedAll || e.Between() && time.Since(began) < time.Second && waiting.Pause(ctx, rpc.PollEvery/4); askedAll = true {
		if again, ok := newest(d.JobsWithin(ctx, d.Cluster.List, rpc.AnswerTime/4), e.Name); ok {
			e = again
		}
	}
	return e
}

// findJob waits a moment for a job that has only just started, since a run with
// no name announces itself in the background, or that is passing between hosts.
func (d caller) findJob(ctx context.Context, job string) (rpc.JobEntry, error) {
	const tries, between = 10, 25 * time.Millisecond
	if whole, task, _ := strings.Cut(job, "/"); whole != "" && task != "" && strings.Trim(task, "0123456789./") == "" {
		return rpc.JobEntry{}, hint.Errorf("%w: %q is a task, and this command takes a whole job", ErrNoJob, job).Suggest("name the job, %s", whole)
	}
	runs, err := d.Cluster.ListHere(membership.Job)
	if err != nil {
		return rpc.JobEntry{}, err
	}
	if i := slices.IndexFunc(runs, func(e membership.Entry) bool { return e.Name == job }); i >= 0 {
		return rpc.JobEntry{Entry: runs[i]}, nil
	}
	var jobs []rpc.JobEntry
	for try, began := 0, time.Now(); try < tries && (try < 2 || time.Since(began) < time.Second); try++ {
		thorough := try > 0 || job == rpc.LastJob && len(runs) == 0
		jobs = d.Jobs(ctx, thorough)
		if e, ok := newest(jobs, job); ok && e.Detached() {
			return d.confirm(ctx, e, thorough || len(d.Cluster.Known()) == 0), nil
		} else if ok {
			return e, nil
		}
		time.Sleep(between)
	}
	if err := d.Cluster.Refusal(); err != nil {
		return rpc.JobEntry{}, err
	} else if host := server.StoreWith(d.Cluster, job); host != "" {
		return rpc.JobEntry{}, hint.Errorf("%w: %q is on no host that answers", ErrNoJob, job).
			Suggest("host %q has it on disk; start that with `godwit host --name %s`", host, host)
	}
	var running []string
	for _, e := range jobs {
		if !e.Ended {
			running = append(running, e.Name)
		}
	}
	if len(running) == 0 {
		return rpc.JobEntry{}, hint.Errorf("%w: %q", ErrNoJob, job).Suggest("no job is running with this %s", rpc.FolderVariable)
	}
	return rpc.JobEntry{}, hint.Errorf("%w: %q", ErrNoJob, job).Suggest("the running jobs are %s", strings.Join(running, ", "))
}
