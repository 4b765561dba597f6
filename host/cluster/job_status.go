package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/host/internal/directory"
	"github.com/godwit-vm/godwit/host/internal/network"
	"github.com/godwit-vm/godwit/host/internal/protocol"
	"github.com/godwit-vm/godwit/host/internal/talk"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/host/internal/waiting"
)

// ErrNoJob says that a job is not running.
var ErrNoJob = errors.New("no such job")

// Tasks lists the tasks of a job, or of all jobs if job is empty.
func (c *Cluster) Tasks(ctx context.Context, job string) ([]TaskStatus, error) {
	d := c.newCaller()
	defer d.Close()
	job, task, _ := strings.Cut(job, "/")
	var entries []network.JobEntry
	if job == "" {
		runs, err := c.network.ListHere(directory.Job)
		if err != nil {
			return nil, err
		}
		// A laptop that is offline should not wait for the network to list its own jobs.
		if entries = d.Jobs(ctx, len(runs) == 0); len(entries) == 0 && c.network.Refusal() != nil {
			return nil, c.network.Refusal()
		}
	} else if entry, err := d.findJob(ctx, job); err == nil {
		entries, job = append(entries, entry), entry.Name
	} else if tasks := d.withVisitors(ctx, nil, job, task); len(tasks) > 0 { // Its home may be on another machine.
		return tasks, nil
	} else {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e network.JobEntry) bool { return e.Ended })
	return d.withVisitors(ctx, waiting.Gather(entries, func(e network.JobEntry) []TaskStatus {
		answer, err := d.Ask(ctx, e.Entry, protocol.Message{Kind: protocol.List, Job: e.Name, Task: task}, talk.AnswerTime)
		if err != nil && !errors.Is(err, talk.ErrStopped) {
			return []TaskStatus{{ID: e.Name, State: network.Unreachable, WaitingFor: "its home to answer"}}
		}
		return answer.Tasks
	}), job, task), nil
}

// withVisitors adds to what homes have said the tasks that only hosts know of. It
// keeps to one job and one task, unless those are empty.
func (d caller) withVisitors(ctx context.Context, known []TaskStatus, job, task string) []TaskStatus {
	query, list := protocol.VisitorsQuery{Job: job}, d.Cluster.ListHere
	silent := func(t TaskStatus) bool { return t.State == network.Unreachable && t.Host == "" }
	for _, t := range known {
		if !silent(t) && !slices.Contains(query.Except, network.JobOf(t)) {
			query.Except = append(query.Except, network.JobOf(t))
		}
	}
	// A laptop that is offline should not wait for the network to list its own jobs.
	if len(known) == 0 || slices.ContainsFunc(known, silent) {
		list = d.Cluster.List
	} else if job != "" {
		return known
	}
	hosts, _ := list(directory.Host) // Then the homes' word is all that there is.
	ctx, cancel := context.WithTimeout(ctx, talk.AnswerTime/2)
	defer cancel()
	found := waiting.Gather(hosts, func(e directory.Entry) []TaskStatus {
		if e.Silent {
			return nil
		}
		answer, _ := d.Ask(ctx, e, talk.Carrying(protocol.Visitors, query), talk.AnswerTime/2)
		return slices.DeleteFunc(answer.Tasks, func(t TaskStatus) bool { return task != "" && t.ID != network.TaskID(job, task) })
	})
	slices.SortFunc(found, func(a, b TaskStatus) int {
		return cmp.Or(cmp.Compare(network.JobOf(a), network.JobOf(b)), traffic.CompareIDs(a.ID, b.ID))
	})
	known = slices.DeleteFunc(known, func(t TaskStatus) bool {
		return silent(t) && slices.ContainsFunc(found, func(f TaskStatus) bool { return f.ID == t.ID })
	})
	return append(known, found...)
}
