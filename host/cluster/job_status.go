package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// ErrNoJob says that a job is not running.
var ErrNoJob = errors.New("no such job")

// Tasks lists the tasks of a job, or of all jobs if job is empty.
func (c *Cluster) Tasks(ctx context.Context, job string) ([]TaskStatus, error) {
	d := c.newCaller()
	defer d.Close()
	job, task, _ := strings.Cut(job, "/")
	var entries []rpc.JobEntry
	if job == "" {
		runs, err := c.network.ListHere(membership.Job)
		if err != nil {
			return nil, err
		}
		// A laptop that is offline should not wait for the network to list its own jobs.
		entries = d.Jobs(ctx, len(runs) == 0)
		if len(entries) == 0 && c.network.Refusal() != nil {
			return nil, c.network.Refusal()
		}
	} else if entry, err := d.findJob(ctx, job); err == nil {
		entries, job = append(entries, entry), entry.Name
	} else if tasks := d.withVisitors(ctx, nil, job, task); len(tasks) > 0 { // Its home may be on another machine.
		return tasks, nil
	} else {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e rpc.JobEntry) bool { return e.Ended })
	return d.withVisitors(ctx, waiting.Gather(entries, func(e rpc.JobEntry) []TaskStatus {
		tasks, err := rpc.Ask(ctx, d.Dialer, e.Entry, rpc.ForJob(e.Name, task, rpc.List{}), rpc.AnswerTime)
		if err != nil && !errors.Is(err, rpc.ErrStopped) && !errors.Is(err, keeper.ErrOver) && !errors.Is(err, keeper.ErrNoTask) {
			return []TaskStatus{{ID: e.Name, State: rpc.Unreachable, WaitingFor: "its home to answer"}}
		}
		return tasks
	}), job, task), nil
}

// withVisitors adds to what homes have said the tasks that only hosts know of. It
// keeps to one job and one task, unless those are empty.
func (d caller) withVisitors(ctx context.Context, known []TaskStatus, job, task string) []TaskStatus {
	query, list := rpc.Visitors{Job: job}, d.Cluster.ListHere
	silent := func(t TaskStatus) bool { return t.State == rpc.Unreachable && t.Host == "" }
	for _, t := range known {
		if !silent(t) && !slices.Contains(query.Except, rpc.JobOf(t)) {
			query.Except = append(query.Except, rpc.JobOf(t))
		}
	}
	// A laptop that is offline should not wait for the network to list its own jobs.
	if len(known) == 0 || slices.ContainsFunc(known, silent) {
		list = d.Cluster.List
	} else if job != "" {
		return known
	}
	hosts, _ := list(membership.Host) // Then the homes' word is all that there is.
	ctx, cancel := context.WithTimeout(ctx, rpc.AnswerTime/2)
	defer cancel()
	found := waiting.Gather(hosts, func(e membership.Entry) []TaskStatus {
		if e.Silent {
			return nil
		}
		tasks, _ := rpc.Ask(ctx, d.Dialer, e, query, rpc.AnswerTime/2)
		return slices.DeleteFunc(tasks, func(t TaskStatus) bool { return task != "" && t.ID != rpc.TaskID(job, task) })
	})
	slices.SortFunc(found, func(a, b TaskStatus) int {
		return cmp.Or(cmp.Compare(rpc.JobOf(a), rpc.JobOf(b)), traffic.CompareIDs(a.ID, b.ID))
	})
	known = slices.DeleteFunc(known, func(t TaskStatus) bool {
		return silent(t) && slices.ContainsFunc(found, func(f TaskStatus) bool { return f.ID == t.ID })
	})
	return append(known, found...)
}
