package ui

import (
	"cmp"
	"errors"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/cluster"
	"github.com/godwit-vm/godwit/internal/hint"
)

// An overview is the lists of hosts and jobs.
type overview struct {
	Now time.Time `json:"now"`
	// Seen is when the older of the two lists was read. It is zero until both have been.
	Seen    time.Time            `json:"seen,omitzero"`
	Hosts   []cluster.HostStatus `json:"hosts"`
	Jobs    []jobLine            `json:"jobs"`
	Problem *hint.Error          `json:"problem"`
}

// A jobLine is a job as the list shows it.
type jobLine struct {
	cluster.JobStatus
	totals
	Sweep *cluster.SweepStatus `json:"sweep,omitzero"`
	// Ending is nil for a run that left no report, unless its output was being followed.
	Ending *cluster.Ending `json:"ending,omitzero"`
	// WayOn is given for as long as the saved job is there.
	WayOn *cluster.WayOn `json:"way_on,omitzero"`
	// Seen is when its tasks were last heard of.
	Seen    time.Time   `json:"seen,omitzero"`
	Problem *hint.Error `json:"problem"`

	job    *watched
	report *cluster.Report
}

var hostMissing = &hint.Error{
	Text: "the host that keeps it has stopped, or does not answer",
	Hint: "it goes on when that host is back, or another has taken it over",
}

// line needs the watch's lock, and waits for nothing.
func (j *watched) line() jobLine {
	line := jobLine{JobStatus: j.status, Sweep: j.sweep, job: j, report: j.report}
	if j.report != nil {
		line.Ending = &j.report.Ending
	} else {
		line.Ending = cmp.Or(j.output.ended(), j.ending.last().value)
	}
	// The list lags, and a job that is known to have ended must not be offered for steering meanwhile.
	line.Ended = line.Ended || line.Ending != nil || j.lastRows.Load() != nil
	return line
}

func (s *Server) overview(*http.Request) (overview, error) {
	w, deadline := s.watch, time.Now().Add(patience)
	w.hosts.begin()
	w.runs.begin()
	w.sweeps.begin()
	hosts, runs := w.hosts.await(deadline), w.runs.await(deadline)
	lines := w.update(runs.value, w.sweeps.await(deadline).value)
	for _, line := range lines {
		line.beginReadings()
	}
	deadline = time.Now().Add(patience)
	for i := range lines {
		lines[i].complete(runs.value, deadline)
	}
	return overview{
		Now: time.Now(), Seen: slices.MinFunc([]time.Time{hosts.at, runs.at}, time.Time.Compare),
		Hosts: hosts.value, Jobs: lines, Problem: hint.Of(cmp.Or(hosts.err, runs.err)),
	}, nil
}

func (line *jobLine) beginReadings() {
	if !line.Ended {
		line.job.tasks.begin()
	}
	switch {
	case !line.Detached:
	case !line.Ended:
		line.job.history.begin() // Its host may hand it on at any time, and the history stays behind.
	case line.Ending == nil:
		line.job.ending.begin()
	}
}

// complete adds what the readings have by a deadline.
func (line *jobLine) complete(runs roll, deadline time.Time) {
	tasks := line.job.tasks.await(deadline)
	line.totals, line.Seen = tasks.value.totals, tasks.at
	if line.Ending == nil {
		line.Ending = line.job.ending.await(deadline).value
	}
	if line.report != nil && line.report.WayOn != nil {
		if _, err := os.Stat(line.report.WayOn.Path); err == nil {
			line.WayOn = line.report.WayOn
		}
	}
	switch listed := runs[line.Name].status; {
	case line.Ended:
	case !listed.Started.Equal(line.Started):
		line.Problem = hostMissing
	case !errors.Is(tasks.err, cluster.ErrNoJob):
		line.Problem = hint.Of(tasks.err)
	}
}
