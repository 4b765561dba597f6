package rpc

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/custody"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// A JobEntry leads to a job's home: the process that runs it, or a host. It has
// the job's name and the time of its start.
type JobEntry struct {
	membership.Entry
	Ended bool
	// Status is what a host has said of it.
	Status custody.Status
}

// SameJob reports whether both are copies of one detached job.
func (e JobEntry) SameJob(other JobEntry) bool {
	return e.Detached() && other.Detached() && e.Name == other.Name && e.Started.Equal(other.Started)
}

// Between reports whether no host that was asked is running the job, though it has not ended.
func (e JobEntry) Between() bool { return e.Status.Role == custody.Follower && !e.Ended }

// Detached reports whether the job is detached.
func (e JobEntry) Detached() bool { return e.Kind == membership.Host }

// Jobs lists the runs of this folder and the jobs that hosts keep, oldest first.
// Unless it is to be thorough, it does not wait for the network.
func (d *Dialer) Jobs(ctx context.Context, thorough bool) []JobEntry {
	if thorough {
		return d.JobsWithin(ctx, d.Cluster.List, AnswerTime)
	}
	return d.JobsWithin(ctx, d.Cluster.ListHere, AnswerTime/4)
}

// JobsWithin gives each detached job once: on the host with the highest term among those that answer.
func (d *Dialer) JobsWithin(ctx context.Context, list func(membership.Kind) ([]membership.Entry, error), patience time.Duration) (jobs []JobEntry) {
	runs, _ := d.Cluster.ListHere(membership.Job) // With no folder to read there are none.
	for _, e := range runs {
		jobs = append(jobs, JobEntry{Entry: e})
	}
	hosts, _ := list(membership.Host)
	hosts = slices.DeleteFunc(hosts, func(e membership.Entry) bool { return e.Owner != "" })
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	jobs = append(jobs, waiting.Gather(hosts, func(e membership.Entry) (detached []JobEntry) {
		kept, _ := Ask(ctx, d, e, Jobs{}, patience) // A host that does not say has none to be found.
		for _, job := range kept {
			e.Name, e.Started = job.Name, job.Started
			detached = append(detached, JobEntry{e, job.Final, job})
		}
		return detached
	})...)
	slices.SortStableFunc(jobs, func(a, b JobEntry) int {
		// Within a term, the leader's role sorts before the follower's.
		return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.Name, b.Name), b.Status.View.CompareLeadership(a.Status.View), cmp.Compare(a.Status.Role, b.Status.Role))
	})
	return slices.CompactFunc(jobs, JobEntry.SameJob)
}
