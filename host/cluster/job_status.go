package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/sweep"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// This file holds the requests that only look at jobs.

// JobStatus describes a job.
type JobStatus struct {
	Name    string    `json:"name"`
	Started time.Time `json:"started,omitzero"`
	// Detached says that its home is a host. Only such a job is listed once it has Ended.
	Detached bool `json:"detached"`
	Ended    bool `json:"ended"`
	// Visiting says that its home is on another machine, or has gone. All that is
	// known of it is what [Cluster.Tasks] hears from the hosts.
	Visiting bool `json:"visiting"`
}

// Jobs lists the cluster's jobs, oldest first, without asking any about its tasks.
func (c *Cluster) Jobs(ctx context.Context) ([]JobStatus, error) {
	d := c.newCaller()
	defer d.Close()
	hosts, err := c.network.List(membership.Host)
	if err != nil {
		return nil, err
	}
	jobs := []JobStatus{}
	var query rpc.Visitors
	for _, e := range d.Jobs(ctx, slices.ContainsFunc(hosts, func(e membership.Entry) bool { return e.Foreign && !e.Silent })) {
		jobs = append(jobs, JobStatus{Name: e.Name, Started: e.Started, Detached: e.Detached(), Ended: e.Ended})
		query.Except = append(query.Except, e.Name)
	}
	var visitors []string
	for _, task := range d.visitors(ctx, hosts, query, rpc.AnswerTime/4) {
		visitors = append(visitors, rpc.JobOf(task))
	}
	for _, name := range slices.Compact(visitors) {
		jobs = append(jobs, JobStatus{Name: name, Visiting: true})
	}
	return jobs, nil
}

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
	found := d.visitors(ctx, hosts, query, rpc.AnswerTime/2)
	found = slices.DeleteFunc(found, func(t TaskStatus) bool { return task != "" && t.ID != rpc.TaskID(job, task) })
	known = slices.DeleteFunc(known, func(t TaskStatus) bool {
		return silent(t) && slices.ContainsFunc(found, func(f TaskStatus) bool { return f.ID == t.ID })
	})
	return append(known, found...)
}

// visitors asks hosts for the tasks that they have, and sorts them by job and id.
func (d caller) visitors(ctx context.Context, hosts []membership.Entry, query rpc.Visitors, limit time.Duration) []TaskStatus {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	found := waiting.Gather(hosts, func(e membership.Entry) (tasks []TaskStatus) {
		if !e.Silent {
			tasks, _ = rpc.Ask(ctx, d.Dialer, e, query, limit) // A host that does not say has none.
		}
		return tasks
	})
	slices.SortFunc(found, func(a, b TaskStatus) int {
		return cmp.Or(cmp.Compare(rpc.JobOf(a), rpc.JobOf(b)), traffic.CompareIDs(a.ID, b.ID))
	})
	return found
}

// A History is the latest stays of a job's tasks, with those that have ended.
// Its fields are Ended, Forgotten, Since and Stays.
type History = traffic.History

// An EndedTask is how a task ended: "done", "failed" or "cancelled".
// Its fields are Error, State, Task and Trace.
type EndedTask = traffic.EndedTask

// A Stay is a time that a task has spent on one host, and why it came.
// Its fields are From, Host, Task, Until and Why.
type Stay = traffic.Span

// History says where the tasks of a running job have been since it was last started or resumed.
func (c *Cluster) History(ctx context.Context, job string) (History, error) {
	return askJob(ctx, c, job, "", rpc.History{})
}

// Inspect says where a running task stands and what it holds. The task is a job's
// main one, one such as "sim/3", or a sweep's point. It takes a copy of the whole job or point.
func (c *Cluster) Inspect(ctx context.Context, task string) (host.Inspection, error) {
	snapshot, id, err := c.Snapshot(ctx, task)
	if err != nil {
		return host.Inspection{}, err
	}
	return host.InspectSnapshot(snapshot, id)
}

// Snapshot returns a copy of the running job or point that a task is in, and the task's id in that.
func (c *Cluster) Snapshot(ctx context.Context, task string) (snapshot []byte, id string, err error) {
	job, task, _ := strings.Cut(task, "/")
	var point string
	if task != "" {
		if _, err := askJob(ctx, c, job, "", sweep.GetStatus{}); err == nil {
			point, task, _ = strings.Cut(task, "/") // Each point of a sweep is a job of its own.
		}
	}
	saved, err := askJob(ctx, c, job, point, rpc.Save{})
	return saved.Bulk, task, err
}
