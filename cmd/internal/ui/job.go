package ui

import (
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/godwit-vm/godwit/host/cluster"
	"github.com/godwit-vm/godwit/internal/hint"
)

// A jobView is what the page shows of the chosen job, beside its line and its output.
type jobView struct {
	taskPage
	Timeline timeline             `json:"timeline"`
	Sweep    *cluster.SweepStatus `json:"sweep,omitzero"`
}

func number(r *http.Request, name string) int {
	n, _ := strconv.Atoi(r.FormValue(name)) // What is missing counts as 0.
	return max(n, 0)
}

// jobOf finds the run that a request names. A name may be used again, so the time of its start is a part of that.
func (s *Server) jobOf(r *http.Request) (jobLine, error) {
	name := r.FormValue("job")
	started, _ := time.Parse(time.RFC3339Nano, r.FormValue("started")) // A visiting job has none.
	line, found := s.watch.find(name)
	if !found || !line.Started.Equal(started) {
		return jobLine{}, fmt.Errorf("%w: that run of %q has ended", cluster.ErrNoJob, name)
	}
	return line, nil
}

func (s *Server) job(r *http.Request) (view jobView, err error) {
	line, err := s.jobOf(r)
	if err != nil {
		return view, err
	}
	j, chosen, deadline := line.job, r.FormValue("task"), time.Now().Add(patience)
	if !line.Ended && !line.Visiting {
		j.history.begin()
		if line.Sweep != nil {
			j.rows.begin()
		}
	}
	live := j.tasks.await(deadline).value.tasks
	latest := j.history.await(deadline)
	history := j.past.whole()
	if line.Ended {
		live = nil
	}
	view.taskPage = pageOf(r.FormValue("filter"), number(r, "offset"), chosen, live, endedTasks(line, live, history))

	view.Timeline = timelineOf(history, chosen, min(number(r, "lanes"), mostLanes))
	view.Timeline.Seen, view.Timeline.Problem = latest.at, hint.Of(latest.err)
	if line.report != nil {
		view.Timeline.Seen = line.report.Ending.At
	}

	view.Sweep = j.lastRows.Load()
	if view.Sweep == nil {
		view.Sweep = j.rows.await(deadline).value
	}
	return view, nil
}
