package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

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
		status.Address, status.Offer = e.Address, status.Filled()
		return []HostStatus{status}
	})
}

// Tasks lists the tasks of a job, or of all jobs if job is empty.
func (c *Cluster) Tasks(ctx context.Context, job string) ([]TaskStatus, error) {
	entries, err := c.list(directory.Job)
	job, task, _ := strings.Cut(job, "/")
	if job != "" {
		entries = make([]directory.Entry, 1)
		entries[0], err = c.findJob(job)
		job = cmp.Or(entries[0].Name, job)
	}
	d := c.newDialer()
	defer d.close()
	if errors.Is(err, ErrNoJob) { // Its home may be on another machine.
		if tasks := d.withVisitors(ctx, nil, job, task); len(tasks) > 0 {
			return tasks, nil
		}
	}
	if err != nil {
		return nil, err
	}
	return d.withVisitors(ctx, gather(entries, func(e directory.Entry) []TaskStatus {
		answer, err := d.ask(ctx, e, protocol.Message{Kind: protocol.List, Task: task}, answerTime)
		if err != nil && !errors.Is(err, errStopped) {
			return []TaskStatus{{ID: e.Name, State: unreachable}}
		}
		return answer.Tasks
	}), job, task), nil
}

// gather asks all processes at once, so that the silent ones cost one wait.
func gather[T any](entries []directory.Entry, ask func(directory.Entry) []T) []T {
	answers := make([][]T, len(entries))
	var group sync.WaitGroup
	for i, e := range entries {
		group.Go(func() { answers[i] = ask(e) })
	}
	group.Wait()
	return append([]T{}, slices.Concat(answers...)...)
}

// findJob waits a moment for a job that has only just started, since a run
// with no name announces itself in the background.
func (c *Cluster) findJob(job string) (directory.Entry, error) {
	const tries, between = 10, 25 * time.Millisecond
	for try := 1; ; try++ {
		entries, err := c.list(directory.Job)
		if err != nil {
			return directory.Entry{}, err
		}
		for _, e := range slices.Backward(entries) {
			if job == lastJob || job == e.Name {
				return e, nil
			}
		}
		switch {
		case try < tries:
			time.Sleep(between)
		case len(entries) == 0:
			return directory.Entry{}, fmt.Errorf("%w: %q\nhint: no job is running with this %s", ErrNoJob, job, folderVariable)
		default:
			return directory.Entry{}, fmt.Errorf("%w: %q\nhint: the running jobs are %s", ErrNoJob, job, strings.Join(names(entries), ", "))
		}
	}
}
