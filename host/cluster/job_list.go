package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/internal/waiting"
)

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
	hosts = slices.DeleteFunc(hosts, func(e membership.Entry) bool { return e.Silent })
	jobs := []JobStatus{}
	var query rpc.Visitors
	for _, e := range d.Jobs(ctx, slices.ContainsFunc(hosts, func(e membership.Entry) bool { return e.Foreign })) {
		jobs = append(jobs, JobStatus{Name: e.Name, Started: e.Started, Detached: e.Detached(), Ended: e.Ended})
		query.Except = append(query.Except, e.Name)
	}
	visitors := waiting.Gather(hosts, func(e membership.Entry) (names []string) {
		tasks, _ := rpc.Ask(ctx, d.Dialer, e, query, rpc.AnswerTime/4) // A host that does not say has none.
		for _, task := range tasks {
			names = append(names, rpc.JobOf(task))
		}
		return slices.Compact(names)
	})
	slices.Sort(visitors)
	for _, name := range slices.Compact(visitors) {
		jobs = append(jobs, JobStatus{Name: name, Visiting: true})
	}
	return jobs, nil
}
