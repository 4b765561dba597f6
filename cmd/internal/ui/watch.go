package ui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/godwit-vm/godwit/host/cluster"
	"github.com/godwit-vm/godwit/internal/hint"
)

const (
	// mostEnded is how many jobs stay on the page after they have ended.
	mostEnded = 20
	// mostRows is how many of a sweep's rows are plotted.
	mostRows = 2000
	// giveUp ends a question that a process has taken and never answers.
	giveUp = 20 * time.Second
)

var errSilent = hint.Errorf("its home does not answer").Suggest("its process may be suspended, or very busy")

// A watch is what is known of the cluster.
type watch struct {
	ctx     context.Context
	cluster *cluster.Cluster
	hosts   reading[[]cluster.HostStatus]
	listed  reading[[]cluster.JobStatus]
	sweeps  reading[[]cluster.SweepStatus]

	mu   sync.Mutex
	jobs map[string]*watched // By name.
}

// A watched is one job. The watch's lock guards its status and sweep.
type watched struct {
	status  cluster.JobStatus
	sweep   *cluster.SweepStatus // As last seen, without rows.
	tasks   reading[census]
	history reading[cluster.History]
	rows    reading[*cluster.SweepStatus]
	// lastRows is set if the sweep was seen to end.
	lastRows atomic.Pointer[cluster.SweepStatus]
	output   tail
}

// A census is a job's tasks, and their sums.
type census struct {
	tasks []cluster.TaskStatus
	totals
}

type totals struct {
	Tasks     int            `json:"tasks"`
	States    map[string]int `json:"states"`
	Hosts     map[string]int `json:"hosts"`
	HeapBytes uint64         `json:"heap_bytes"`
	// Done and Total are the sums of what the tasks gave to task.progress.
	Done  float64 `json:"done"`
	Total float64 `json:"total"`
}

func count(tasks []cluster.TaskStatus) census {
	c := census{tasks, totals{Tasks: len(tasks), States: map[string]int{}, Hosts: map[string]int{}}}
	for _, t := range tasks {
		c.States[t.State]++
		if t.Host != "" {
			c.Hosts[t.Host]++
		}
		c.HeapBytes, c.Done, c.Total = c.HeapBytes+t.HeapBytes, c.Done+t.Done, c.Total+t.Total
	}
	return c
}

// limited returns a read that cannot last for ever.
func limited[T any](ctx context.Context, read func(context.Context) (T, error)) func() (T, error) {
	return func() (T, error) {
		ctx, cancel := context.WithTimeout(ctx, giveUp)
		defer cancel()
		return read(ctx)
	}
}

func newWatch(ctx context.Context, c *cluster.Cluster) *watch {
	w := &watch{ctx: ctx, cluster: c, jobs: map[string]*watched{}}
	w.hosts.read, w.listed.read = limited(ctx, c.Hosts), limited(ctx, c.Jobs)
	w.sweeps.read = limited(ctx, func(ctx context.Context) ([]cluster.SweepStatus, error) { return c.Sweeps(ctx, 0) })
	w.hosts.cheap, w.listed.cheap, w.sweeps.cheap = true, true, true
	return w
}

func (w *watch) newJob(name string) *watched {
	j := new(watched)
	j.tasks.read = limited(w.ctx, func(ctx context.Context) (census, error) {
		tasks, err := w.cluster.Tasks(ctx, name)
		if len(tasks) == 1 && tasks[0].State == "unreachable" && tasks[0].Host == "" {
			err = errSilent
		}
		return count(tasks), err
	})
	j.history.read = limited(w.ctx, func(ctx context.Context) (cluster.History, error) { return w.cluster.History(ctx, name) })
	j.rows.read = limited(w.ctx, func(ctx context.Context) (*cluster.SweepStatus, error) {
		sweeps, err := w.cluster.Sweeps(ctx, mostRows)
		if sweep := sweepNamed(sweeps, name); sweep != nil {
			return sweep, nil
		}
		return nil, cmp.Or(err, cluster.ErrNoJob)
	})
	return j
}

// seeOut gets a sweep's last figures, which would fall between two readings.
func (w *watch) seeOut(j *watched, name string) {
	last, err := w.cluster.SweepEnd(w.ctx, name, mostRows)
	if err != nil {
		return
	}
	figures := last
	figures.Rows = nil
	w.mu.Lock()
	defer w.mu.Unlock()
	j.sweep = &figures
	j.lastRows.Store(&last)
}

func sweepNamed(sweeps []cluster.SweepStatus, name string) *cluster.SweepStatus {
	if i := slices.IndexFunc(sweeps, func(s cluster.SweepStatus) bool { return s.ID == name }); i >= 0 {
		return &sweeps[i]
	}
	return nil
}

// A jobLine is a job as the list shows it.
type jobLine struct {
	cluster.JobStatus
	totals
	Sweep *cluster.SweepStatus `json:"sweep,omitzero"`
	// Ending is known for a job whose output was being followed.
	Ending *cluster.Ending `json:"ending,omitzero"`
	// Seen is when its tasks were last heard of.
	Seen    time.Time   `json:"seen,omitzero"`
	Problem *hint.Error `json:"problem"`

	job *watched
}

// update takes in the list of jobs, and returns those to show: the running ones, and then the newest, first.
func (w *watch) update(listed []cluster.JobStatus, sweeps []cluster.SweepStatus) (lines []jobLine) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, j := range w.jobs {
		// A host lists a detached job even after its end, so one that is missing has only lost its host.
		j.status.Ended = j.status.Ended || !j.status.Detached
	}
	for _, status := range listed {
		j := w.jobs[status.Name]
		if j == nil || !j.status.Started.Equal(status.Started) { // A name may be used again.
			j = w.newJob(status.Name)
		}
		j.status, w.jobs[status.Name] = status, j
		if sweep := sweepNamed(sweeps, status.Name); sweep != nil && j.lastRows.Load() == nil {
			if j.sweep == nil {
				go w.seeOut(j, status.Name)
			}
			j.sweep = sweep
		}
	}
	rank := map[bool]int{true: 1}
	ended := 0
	for _, j := range slices.SortedFunc(maps.Values(w.jobs), func(a, b *watched) int {
		return cmp.Or(rank[a.status.Ended]-rank[b.status.Ended], b.status.Started.Compare(a.status.Started), cmp.Compare(a.status.Name, b.status.Name))
	}) {
		ended += rank[j.status.Ended]
		if ended > mostEnded {
			delete(w.jobs, j.status.Name)
		} else {
			lines = append(lines, jobLine{JobStatus: j.status, Sweep: j.sweep, job: j})
		}
	}
	return lines
}

func (w *watch) find(name string) (jobLine, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if j := w.jobs[name]; j != nil {
		return jobLine{JobStatus: j.status, Sweep: j.sweep, job: j}, nil
	}
	return jobLine{}, fmt.Errorf("%w: %q", cluster.ErrNoJob, name)
}

// expire follows an action, so that its effect shows at once.
func (w *watch) expire() {
	w.hosts.expire()
	w.listed.expire()
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, j := range w.jobs {
		j.tasks.expire()
		j.history.expire()
	}
}

type overview struct {
	Now time.Time `json:"now"`
	// Seen is when the older of the two lists was read. It is zero until both have been.
	Seen    time.Time            `json:"seen,omitzero"`
	Hosts   []cluster.HostStatus `json:"hosts"`
	Jobs    []jobLine            `json:"jobs"`
	Problem *hint.Error          `json:"problem"`
}

func (s *Server) overview(*http.Request) (overview, error) {
	w, deadline := s.watch, time.Now().Add(patience)
	w.hosts.begin()
	w.listed.begin()
	w.sweeps.begin()
	hosts, listed := w.hosts.await(deadline), w.listed.await(deadline)
	lines := w.update(listed.value, w.sweeps.await(deadline).value)
	for _, line := range lines {
		if !line.Ended {
			line.job.tasks.begin()
		}
	}
	deadline = time.Now().Add(patience)
	for i := range lines {
		line := &lines[i]
		tasks := line.job.tasks.await(deadline)
		line.totals, line.Seen, line.Ending = tasks.value.totals, tasks.at, line.job.output.ended()
		if missing := !slices.Contains(listed.value, line.JobStatus); !line.Ended && missing {
			line.Problem = &hint.Error{Text: "the host that keeps it has stopped, or does not answer", Hint: "it goes on when that host is back, or another has taken it over"}
		} else if !line.Ended && !errors.Is(tasks.err, cluster.ErrNoJob) {
			line.Problem = hint.Of(tasks.err)
		}
	}
	return overview{
		Now: time.Now(), Seen: slices.MinFunc([]time.Time{hosts.at, listed.at}, time.Time.Compare),
		Hosts: hosts.value, Jobs: lines, Problem: hint.Of(cmp.Or(hosts.err, listed.err)),
	}, nil
}
