package cluster

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/server"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/waiting"
)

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
