package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/host/internal/directory"
	"github.com/godwit-vm/godwit/host/internal/protocol"
)

// A jobEntry leads to a job's home: the process that runs it, or a host. It has
// the job's name and the time of its start.
type jobEntry struct {
	directory.Entry
	ended bool
}

func (e jobEntry) lodged() bool { return e.Kind == directory.Host }

// jobs lists the runs of this folder and the jobs that hosts keep, oldest first.
// Unless it is to be thorough, it does not wait for the network.
func (d *dialer) jobs(ctx context.Context, thorough bool) (jobs []jobEntry) {
	runs, _ := d.cluster.listHere(directory.Job) // With no folder to read there are none.
	for _, e := range runs {
		jobs = append(jobs, jobEntry{Entry: e})
	}
	list, patience := d.cluster.listHere, answerTime/4
	if thorough {
		list, patience = d.cluster.list, answerTime
	}
	hosts, _ := list(directory.Host)
	hosts = slices.DeleteFunc(hosts, func(e directory.Entry) bool { return e.Owner != "" })
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	jobs = append(jobs, gather(hosts, func(e directory.Entry) (lodged []jobEntry) {
		var kept []protocol.JobStatus
		answer, _ := d.ask(ctx, e, protocol.Message{Kind: protocol.Jobs}, patience)
		_ = json.Unmarshal(answer.Body, &kept) // A host that does not say has none to be found.
		for _, job := range kept {
			e.Name, e.Started = job.Name, job.Started
			lodged = append(lodged, jobEntry{e, job.Ended})
		}
		return lodged
	})...)
	slices.SortStableFunc(jobs, func(a, b jobEntry) int { return a.Started.Compare(b.Started) })
	return jobs
}

// findJob waits a moment for a job that has only just started, since a run with
// no name announces itself in the background, or that is passing between hosts.
func (d *dialer) findJob(ctx context.Context, job string) (jobEntry, error) {
	const tries, between = 10, 25 * time.Millisecond
	runs, err := d.cluster.listHere(directory.Job)
	if err != nil {
		return jobEntry{}, err
	}
	if i := slices.IndexFunc(runs, func(e directory.Entry) bool { return e.Name == job }); i >= 0 {
		return jobEntry{Entry: runs[i]}, nil
	}
	var jobs []jobEntry
	for try, began := 0, time.Now(); try < tries && (try < 2 || time.Since(began) < time.Second); try++ {
		jobs = d.jobs(ctx, try > 0 || job == lastJob && len(runs) == 0)
		for _, e := range slices.Backward(jobs) {
			if job == lastJob || job == e.Name {
				return e, nil
			}
		}
		time.Sleep(between)
	}
	var running []string
	for _, e := range jobs {
		if !e.ended {
			running = append(running, e.Name)
		}
	}
	if len(running) == 0 {
		return jobEntry{}, fmt.Errorf("%w: %q\nhint: no job is running with this %s", ErrNoJob, job, folderVariable)
	}
	return jobEntry{}, fmt.Errorf("%w: %q\nhint: the running jobs are %s", ErrNoJob, job, strings.Join(running, ", "))
}
