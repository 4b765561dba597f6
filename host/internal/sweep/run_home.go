package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/godwit-vm/godwit/host/internal/custody"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/remote"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/host/internal/store"
	"github.com/godwit-vm/godwit/host/internal/sweep/points"
	"github.com/godwit-vm/godwit/host/internal/sweep/schedule"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/waiting"
)

const mostRowsSent = 10_000

// A home joins a sweep to the cluster. Others see it as one job, whose tasks are its points.
type home struct {
	cluster    *rpc.Cluster
	options    Options
	entry      membership.Entry
	dialer     *rpc.Dialer
	listener   *rpc.Listener // Nil if GODWIT_HOME cannot be used.
	sweep      *Sweep
	transcript *store.Transcript
	ending     atomic.Pointer[custody.Ending]
	waiters    waiters
	needs      []string // What a host must allow.

	mu    sync.Mutex
	hosts map[string]membership.Entry
	jobs  map[int64]*runner.Job // Of the points that run a program.
}

// A pointRunner runs a program or a command.
type pointRunner interface {
	Runner
	// takeUp finds what earlier runs have left, or removes it if the journal is fresh. It needs the journal's lock.
	takeUp(set *points.Set, fresh bool) error
	close(finished bool)
}

func newHome(c *rpc.Cluster, options Options) *home {
	h := &home{
		cluster: c, options: options, dialer: c.NewDialer(), transcript: store.NewTranscript(), jobs: map[int64]*runner.Job{},
		entry: membership.Entry{ID: membership.NewID(), Kind: membership.Job, Started: time.Now()},
	}
	h.entry.Name = cmp.Or(options.Name, rpc.JobID(stem(filepath.Base(options.Out)), h.entry.ID))
	return h
}

func (h *home) newRunner(config Config) (pointRunner, error) {
	if h.options.Program != nil {
		return h.newProgramRunner(Passed(config.Points, (*engine.Program)(h.options.Program))), nil
	}
	return h.newCommandRunner(config.Points)
}

func (h *home) open() error {
	endpoint, err := h.cluster.OpenPort(rpc.Loopback)
	if err == nil {
		h.listener, err = h.cluster.Listen(endpoint, h.entry, h.handle)
	}
	return err
}

// end tells those who wait for the sweep how it went.
func (h *home) end(status Status, err error) {
	e := &custody.Ending{At: time.Now()}
	switch {
	case errors.Is(err, remote.ErrPaused):
		e.Code, e.Problem = remote.CodePaused, "the sweep was paused"
	case errors.Is(err, runner.ErrKilled):
		e.Code, e.Problem = remote.CodeStopped, err.Error()
	case err != nil:
		e.Code, e.Problem = remote.CodeFailed, err.Error()
	case status.Failed > 0:
		e.Code = remote.CodeFailed
	}
	h.ending.Store(e)
	h.transcript.End()
}

func (h *home) close() {
	h.dialer.Close()
	if h.listener != nil {
		h.listener.Close(time.Second)
	}
}

// Hosts implements sweep.Runner.
func (h *home) Hosts(ctx context.Context) (offers []schedule.Offer, whyNone string) {
	if h.listener == nil {
		return nil, ""
	}
	entries, byName := h.cluster.HostsFor(h.entry.ID), map[string]membership.Entry{}
	for _, e := range entries {
		byName[e.Name] = e
	}
	for _, status := range h.dialer.Describe(ctx, entries) {
		switch lacks := func(what string) bool { return !slices.Contains(status.Allow, what) }; {
		case status.State != rpc.HostReady:
			whyNone = cmp.Or(whyNone, fmt.Sprintf("no host is ready (%q is %s)", status.Name, status.State))
		case slices.ContainsFunc(h.needs, lacks):
			whyNone = "no host that is ready was started with --allow " + strings.Join(h.needs, ",")
		case status.Cores > 0:
			offers = append(offers, schedule.Offer{Name: status.Name, Cores: status.Cores, Price: status.Price})
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.hosts = byName
	if len(offers) > 0 {
		whyNone = ""
	}
	return offers, whyNone
}

// findHost spares each point a search of the folder.
func (h *home) findHost(name string) (membership.Entry, error) {
	h.mu.Lock()
	entry, ok := h.hosts[name]
	h.mu.Unlock()
	if ok {
		return entry, nil
	}
	return h.cluster.FindHost(h.entry.ID, name)
}

// pointID counts from 1, as the rows of results do.
func (h *home) pointID(point int64) string {
	return rpc.TaskID(h.entry.Name, strconv.FormatInt(point+1, 10))
}

func (h *home) job(point int64) *runner.Job {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.jobs[point]
}

func (h *home) handle(call *rpc.Call) error {
	number, task, _ := strings.Cut(call.Task, "/")
	point, _ := strconv.ParseInt(number, 10, 64) // No point has the number 0.
	routes := rpc.Routes{
		remote.OutputRoute(h.transcript, h.ending.Load), rpc.Handle(h.answerStatus), rpc.HandleStream(h.answerEnd),
		rpc.Handle(h.answerList), rpc.Handle(h.answerHistory), rpc.Handle(h.answerKill),
	}
	switch job := h.job(point - 1); {
	case job != nil:
		call.Task = task
		return remote.ServeJob(job, h.pointID(point-1), call)
	case routes.Has(call):
		return routes.Serve(call)
	case h.options.Program == nil:
		return hint.Errorf("%q is a sweep of a command, which cannot be moved or saved", h.entry.Name).
			Suggest("`godwit kill` stops the sweep, and the same command goes on with it")
	case call.Task != "":
		return fmt.Errorf("%w: point %s of the sweep is not running", keeper.ErrNoTask, number)
	case rpc.Is[rpc.Move](call) || rpc.Is[rpc.Save](call):
		return hint.Errorf("%q is a sweep, and that needs one of its running points, such as %s", h.entry.Name, h.pointID(0)).
			Suggest("`godwit ps %s` lists them", h.entry.Name)
	}
	return hint.Errorf("%q is a sweep, which places and saves its points by itself", h.entry.Name).
		Suggest("`godwit kill %s` stops it, and the same command goes on with it", h.entry.Name)
}

func (h *home) status(mostRows int) Status {
	return h.sweep.Status(min(max(mostRows, 0), mostRowsSent))
}

func (h *home) answerStatus(_ *rpc.Call, request GetStatus) (Status, error) {
	return h.status(request.MostRows), nil
}

func (h *home) answerList(call *rpc.Call, _ rpc.List) (rpc.Tasks, error) {
	return slices.DeleteFunc(h.tasks(), func(t rpc.TaskStatus) bool {
		return call.Task != "" && t.ID != rpc.TaskID(h.entry.Name, call.Task)
	}), nil
}

func (h *home) answerKill(*rpc.Call, rpc.Kill) (rpc.Done, error) {
	h.sweep.Stop(fmt.Errorf("%w; the same command goes on with the sweep", runner.ErrKilled))
	return rpc.Done{}, nil
}

func (h *home) running() []Running {
	return slices.SortedFunc(slices.Values(h.sweep.Running()), func(a, b Running) int { return cmp.Compare(a.Point, b.Point) })
}

const whyPoint = "the sweep's plan has a core for it there"

func (h *home) tasks() []rpc.TaskStatus {
	status := h.sweep.Status(0)
	whole := rpc.TaskStatus{ID: h.entry.Name, Host: rpc.Home, State: "waiting", WaitingFor: "its points", Why: "it was started there", Done: float64(status.OK + status.Failed), Total: float64(status.Points)}
	if status.Running == 0 {
		whole.WaitingFor = "a host"
	}
	return append([]rpc.TaskStatus{whole}, waiting.Gather(h.running(), func(r Running) []rpc.TaskStatus {
		job := h.job(r.Point)
		if job == nil {
			return []rpc.TaskStatus{{ID: h.pointID(r.Point), Host: r.Host, State: "running", Why: whyPoint}}
		}
		tasks, _ := job.Status() // If it has just ended, it has none.
		for i := range tasks {
			tasks[i].ID = rpc.TaskID(h.pointID(r.Point), tasks[i].ID)
		}
		return tasks
	})...)
}

func (h *home) answerHistory(*rpc.Call, rpc.History) (traffic.History, error) {
	history := traffic.History{Stays: []traffic.Span{}}
	for _, r := range h.running() {
		history.Stays = append(history.Stays, traffic.Span{Task: h.pointID(r.Point), Host: r.Host, From: r.Since, Why: whyPoint})
	}
	slices.SortStableFunc(history.Stays, func(a, b traffic.Span) int { return a.From.Compare(b.From) })
	return history, nil
}
