package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/godwit-vm/godwit/host/internal/directory"
	"github.com/godwit-vm/godwit/host/internal/protocol"
)

// lastJob stands for the newest job.
const lastJob = "last"

// ErrNoJob says that a job is not running.
var ErrNoJob = errors.New("no such job")

// Hosts asks every host how it is, and lists them by name.
func (c *Cluster) Hosts(ctx context.Context) ([]HostStatus, error) {
	d := c.newDialer()
	defer d.close()
	entries, err := c.list(directory.Host)
	if err = cmp.Or(err, c.scout.refusal()); err != nil {
		return nil, err
	}
	hosts := d.describe(ctx, entries)
	slices.SortStableFunc(hosts, func(a, b HostStatus) int { return cmp.Compare(a.Name, b.Name) })
	return hosts, nil
}

func (d *dialer) describe(ctx context.Context, entries []directory.Entry) []HostStatus {
	return gather(entries, func(e directory.Entry) []HostStatus {
		status := HostStatus{Name: e.Name, State: unreachable}
		var answer protocol.Message
		if !e.Silent {
			answer, _ = d.ask(ctx, e, protocol.Message{Kind: protocol.Describe}, answerTime)
		}
		if answer.HostStatus != nil {
			status = *answer.HostStatus
		} else if d.cluster.directory.Gone(e) {
			return nil
		}
		status.Address, status.Offer = e.Address, protocol.Filled(status.Offer)
		return []HostStatus{status}
	})
}

// Tasks lists the tasks of a job, or of all jobs if job is empty.
func (c *Cluster) Tasks(ctx context.Context, job string) ([]TaskStatus, error) {
	d := c.newDialer()
	defer d.close()
	job, task, _ := strings.Cut(job, "/")
	var entries []jobEntry
	if job == "" {
		runs, err := c.listHere(directory.Job)
		if err != nil {
			return nil, err
		}
		// A laptop that is offline should not wait for the network to list its own jobs.
		entries = d.jobs(ctx, len(runs) == 0)
	} else if entry, err := d.findJob(ctx, job); err == nil {
		entries, job = append(entries, entry), entry.Name
	} else if tasks := d.withVisitors(ctx, nil, job, task); len(tasks) > 0 { // Its home may be on another machine.
		return tasks, nil
	} else {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e jobEntry) bool { return e.ended })
	return d.withVisitors(ctx, gather(entries, func(e jobEntry) []TaskStatus {
		answer, err := d.ask(ctx, e.Entry, protocol.Message{Kind: protocol.List, Job: e.Name, Task: task}, answerTime)
		if err != nil && !errors.Is(err, errStopped) {
			return []TaskStatus{{ID: e.Name, State: unreachable, WaitingFor: "its home to answer"}}
		}
		return answer.Tasks
	}), job, task), nil
}

// gather asks all processes at once, so that the silent ones cost one wait.
func gather[E, T any](entries []E, ask func(E) []T) []T {
	answers := make([][]T, len(entries))
	var group sync.WaitGroup
	for i, e := range entries {
		group.Go(func() { answers[i] = ask(e) })
	}
	group.Wait()
	return append([]T{}, slices.Concat(answers...)...)
}
