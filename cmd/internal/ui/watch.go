package ui

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/cluster"
)

const (
	// mostEnded is how many jobs stay on the page after they have ended.
	mostEnded = 50
	// giveUp ends a question that a process has taken and never answers.
	giveUp = 20 * time.Second
	// pastPatience is how long a drain waits for the histories that it would end.
	pastPatience = 3 * time.Second
)

// A watch is what is known of the cluster.
type watch struct {
	ctx     context.Context
	cluster *cluster.Cluster
	hosts   reading[[]cluster.HostStatus]
	runs    reading[roll]
	sweeps  reading[[]cluster.SweepStatus]

	mu   sync.Mutex
	jobs map[string]*watched // By name.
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
	w.hosts.read = limited(ctx, c.Hosts)
	w.runs.read = limited(ctx, rollReader(c))
	w.sweeps.read = limited(ctx, func(ctx context.Context) ([]cluster.SweepStatus, error) { return c.Sweeps(ctx, 0) })
	w.hosts.cheap, w.runs.cheap, w.sweeps.cheap = true, true, true
	return w
}

// update takes in the runs, and returns those to show: the running ones, and then the newest, first.
func (w *watch) update(runs roll, sweeps []cluster.SweepStatus) (lines []jobLine) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, j := range w.jobs {
		// A host lists a detached job even after its end, so one that is missing has only lost its host.
		j.status.Ended = j.status.Ended || !j.status.Detached
	}
	for _, r := range runs {
		w.take(r, sweepNamed(sweeps, r.status.Name))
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
			lines = append(lines, j.line())
		}
	}
	return lines
}

// take notes one run. The sweep is the one that has its name, or nil.
func (w *watch) take(r run, sweep *cluster.SweepStatus) {
	name := r.status.Name
	j := w.jobs[name]
	if j != nil && r.status.Ended && r.status.Started.Before(j.status.Started) {
		return // A later run of the name has been seen, which left no report.
	}
	if j == nil || !j.status.Started.Equal(r.status.Started) {
		j = w.newJob(r.status)
		w.jobs[name] = j
	}
	j.status = r.status
	if r.report != nil && j.report == nil {
		j.report = r.report
		j.past.add(r.report.History)
	}
	if sweep != nil && !r.status.Ended && j.lastRows.Load() == nil {
		if !j.isSeenOut {
			j.isSeenOut = true
			go w.seeOut(j, name)
		}
		j.sweep = sweep
	}
}

func (w *watch) find(name string) (line jobLine, found bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if j := w.jobs[name]; j != nil {
		return j.line(), true
	}
	return jobLine{}, false
}

// recordPasts reads the histories of the detached jobs, which a change of their host would end.
func (w *watch) recordPasts() {
	var detached []*watched
	w.mu.Lock()
	for _, j := range w.jobs {
		if j.status.Detached && !j.status.Ended {
			detached = append(detached, j)
		}
	}
	w.mu.Unlock()
	for _, j := range detached {
		j.history.expire()
		j.history.begin()
	}
	deadline := time.Now().Add(pastPatience)
	for _, j := range detached {
		j.history.await(deadline)
	}
}

// expire follows an action, so that its effect shows at once.
func (w *watch) expire() {
	w.hosts.expire()
	w.runs.expire()
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, j := range w.jobs {
		j.tasks.expire()
		j.history.expire()
	}
}
