package ui

import (
	"context"

	"github.com/godwit-vm/godwit/host/cluster"
)

// A roll has the one run of each name that the page shows.
type roll map[string]run

// A run has a report only if it has ended, and was not detached.
type run struct {
	status cluster.JobStatus
	report *cluster.Report
}

// offer prefers a run that goes on, and then the later one. A run's report replaces its listing.
func (r roll) offer(next run) {
	held, taken := r[next.status.Name]
	switch {
	case !taken, next.status.Started.Equal(held.status.Started):
	case held.status.Ended != next.status.Ended:
		if next.status.Ended {
			return
		}
	case next.status.Started.Before(held.status.Started):
		return
	}
	r[next.status.Name] = next
}

// rollReader returns a read that opens each report only once.
func rollReader(c *cluster.Cluster) func(context.Context) (roll, error) {
	var known map[string]*cluster.Report
	return func(ctx context.Context) (roll, error) {
		// A run writes its report before it leaves the list, so in this order it is in one or both.
		listed, err := c.Jobs(ctx)
		if err != nil {
			return nil, err
		}
		ids, err := c.Reports()
		if err != nil {
			return nil, err
		}
		runs := roll{}
		for _, status := range listed {
			runs.offer(run{status: status})
		}
		reports := map[string]*cluster.Report{}
		for _, id := range ids {
			report := known[id]
			if report == nil {
				read, found := c.Report(id)
				if !found {
					continue
				}
				report = &read
			}
			reports[id] = report
			runs.offer(run{cluster.JobStatus{Name: report.Name, Started: report.Started, Ended: true}, report})
		}
		known = reports
		return runs, nil
	}
}
