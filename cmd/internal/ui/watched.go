package ui

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/godwit-vm/godwit/host/cluster"
	"github.com/godwit-vm/godwit/internal/hint"
)

// mostRows is how many of a sweep's rows are plotted, beside those that failed.
const mostRows = 2000

var errSilent = hint.Errorf("its home does not answer").Suggest("its process may be suspended, or very busy")

// A watched is one run of a job. The watch's lock guards its status, sweep, report and isSeenOut.
type watched struct {
	status cluster.JobStatus
	sweep  *cluster.SweepStatus // As last seen, without rows.
	report *cluster.Report
	// isSeenOut says that seeOut is waiting for the sweep, or has had its answer.
	isSeenOut bool

	tasks reading[census]
	// history fills past.
	history reading[struct{}]
	past    past
	// ending is read only for a detached job, whose host keeps it.
	ending reading[*cluster.Ending]
	rows   reading[*cluster.SweepStatus]
	// lastRows is set if the sweep was seen to end.
	lastRows atomic.Pointer[cluster.SweepStatus]
	output   tail
}

// A census is a job's live tasks, and their sums.
type census struct {
	tasks []taskLine
	totals
}

type totals struct {
	Tasks     int            `json:"tasks"`
	States    map[string]int `json:"states"`
	HeapBytes uint64         `json:"heap_bytes"`
	Progress  progress       `json:"progress"`
}

func count(tasks []cluster.TaskStatus) census {
	c := census{make([]taskLine, len(tasks)), totals{Tasks: len(tasks), States: map[string]int{}}}
	for i, t := range tasks {
		c.tasks[i].TaskStatus = t
		c.States[t.State]++
		c.HeapBytes += t.HeapBytes
	}
	return c
}

func (w *watch) newJob(status cluster.JobStatus) *watched {
	j, name := new(watched), status.Name
	var meter meter // Only one read is ever under way.
	j.tasks.read = limited(w.ctx, func(ctx context.Context) (census, error) {
		tasks, err := w.cluster.Tasks(ctx, name)
		if len(tasks) == 1 && tasks[0].State == "unreachable" && tasks[0].Host == "" {
			err = errSilent
		}
		c := count(tasks)
		if !status.Visiting { // Hosts cannot tell a task that has ended from one that has gone home.
			c.Progress = meter.take(tasks)
		}
		return c, err
	})
	j.history.read = limited(w.ctx, func(ctx context.Context) (struct{}, error) {
		history, err := w.cluster.History(ctx, name)
		if err == nil {
			w.addHistory(j, history)
		}
		return struct{}{}, err
	})
	j.ending.read = limited(w.ctx, func(ctx context.Context) (*cluster.Ending, error) {
		return w.cluster.Follow(ctx, name, cluster.FollowOptions{ToTheEnd: true})
	})
	j.rows.read = limited(w.ctx, func(ctx context.Context) (*cluster.SweepStatus, error) {
		sweeps, err := w.cluster.Sweeps(ctx, mostRows)
		if sweep := sweepNamed(sweeps, name); sweep != nil {
			return sweep, nil
		}
		return nil, cmp.Or(err, cluster.ErrNoJob)
	})
	return j
}

// addHistory leaves the last word to the report, though a read that began before it may end after.
func (w *watch) addHistory(j *watched, history cluster.History) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if j.report == nil {
		j.past.add(history)
	}
}

// seeOut gets a sweep's last figures, which would fall between two readings.
func (w *watch) seeOut(j *watched, name string) {
	last, err := w.cluster.SweepEnd(w.ctx, name, mostRows)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		j.isSeenOut = false // It may only have been too busy to answer.
		return
	}
	figures := last
	figures.Rows = nil
	j.sweep = &figures
	j.lastRows.Store(&last)
}

func sweepNamed(sweeps []cluster.SweepStatus, name string) *cluster.SweepStatus {
	if i := slices.IndexFunc(sweeps, func(s cluster.SweepStatus) bool { return s.ID == name }); i >= 0 {
		return &sweeps[i]
	}
	return nil
}
