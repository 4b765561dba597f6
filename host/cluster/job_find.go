package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/host/internal/custody"
	"github.com/godwit-vm/godwit/host/internal/directory"
	"github.com/godwit-vm/godwit/host/internal/protocol"
)

// A jobEntry leads to a job's home: the process that runs it, or a host. It has
// the job's name and the time of its start.
type jobEntry struct {
	directory.Entry
	ended bool
	// status is what a host has said of it.
	status protocol.JobStatus
}

func (e jobEntry) sameJob(other jobEntry) bool {
	return e.lodged() && other.lodged() && e.Name == other.Name && e.Started.Equal(other.Started)
}

// between reports whether no host that was asked is running the job, though it has not ended.
func (e jobEntry) between() bool { return e.status.Role == custody.Second && !e.ended }

func (e jobEntry) lodged() bool { return e.Kind == directory.Host }

// jobs lists the runs of this folder and the jobs that hosts keep, oldest first.
// Unless it is to be thorough, it does not wait for the network.
func (d *dialer) jobs(ctx context.Context, thorough bool) []jobEntry {
	if thorough {
		return d.jobsWithin(ctx, d.cluster.list, answerTime)
	}
	return d.jobsWithin(ctx, d.cluster.listHere, answerTime/4)
}

// jobsWithin gives each detached job once: on the host with the highest term among those that answer.
func (d *dialer) jobsWithin(ctx context.Context, list func(directory.Kind) ([]directory.Entry, error), patience time.Duration) (jobs []jobEntry) {
	runs, _ := d.cluster.listHere(directory.Job) // With no folder to read there are none.
	for _, e := range runs {
		jobs = append(jobs, jobEntry{Entry: e})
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
			lodged = append(lodged, jobEntry{e, job.Ended, job})
		}
		return lodged
	})...)
	slices.SortStableFunc(jobs, func(a, b jobEntry) int {
		// Within a term, "first" sorts before "second".
		return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.Name, b.Name), b.status.Term.Compare(a.status.Term), cmp.Compare(a.status.Role, b.status.Role))
	})
	return slices.CompactFunc(jobs, jobEntry.sameJob)
}

// newest returns the latest job of a name.
func newest(jobs []jobEntry, name string) (jobEntry, bool) {
	for _, e := range slices.Backward(jobs) {
		if name == lastJob || name == e.Name {
			return e, true
		}
	}
	return jobEntry{}, false
}

// confirm asks all hosts about a detached job, and gives one that is passing between two a moment to arrive.
func (d *dialer) confirm(ctx context.Context, e jobEntry, askedAll bool) jobEntry {
	for began := time.Now(); !askedAll || e.between() && time.Since(began) < time.Second && pause(ctx, pollEvery/4); askedAll = true {
		if again, ok := newest(d.jobsWithin(ctx, d.cluster.list, answerTime/4), e.Name); ok {
			e = again
		}
	}
	return e
}

// findJob waits a moment for a job that has only just started, since a run with
// no name announces itself in the background, or that is passing between hosts.
func (d *dialer) findJob(ctx context.Context, job string) (jobEntry, error) {
	const tries, between = 10, 25 * time.Millisecond
	if whole, task, _ := strings.Cut(job, "/"); whole != "" && task != "" && strings.Trim(task, "0123456789./") == "" {
		return jobEntry{}, fmt.Errorf("%w: %q is a task, and this command takes a whole job\nhint: name the job, %s", ErrNoJob, job, whole)
	}
	runs, err := d.cluster.listHere(directory.Job)
	if err != nil {
		return jobEntry{}, err
	}
	if i := slices.IndexFunc(runs, func(e directory.Entry) bool { return e.Name == job }); i >= 0 {
		return jobEntry{Entry: runs[i]}, nil
	}
	var jobs []jobEntry
	for try, began := 0, time.Now(); try < tries && (try < 2 || time.Since(began) < time.Second); try++ {
		thorough := try > 0 || job == lastJob && len(runs) == 0
		jobs = d.jobs(ctx, thorough)
		if e, ok := newest(jobs, job); ok && e.lodged() {
			return d.confirm(ctx, e, thorough || len(d.cluster.known()) == 0), nil
		} else if ok {
			return e, nil
		}
		time.Sleep(between)
	}
	if host := d.cluster.storeWith(job); host != "" {
		return jobEntry{}, fmt.Errorf("%w: %q is on no host that answers\nhint: host %q has it on disk; start that with `godwit host --name %[3]s`", ErrNoJob, job, host)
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
