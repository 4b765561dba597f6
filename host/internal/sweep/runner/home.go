package runner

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
	"github.com/godwit-vm/godwit/host/internal/directory"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/home"
	"github.com/godwit-vm/godwit/host/internal/homing"
	"github.com/godwit-vm/godwit/host/internal/network"
	"github.com/godwit-vm/godwit/host/internal/protocol"
	"github.com/godwit-vm/godwit/host/internal/sweep"
	"github.com/godwit-vm/godwit/host/internal/sweep/points"
	"github.com/godwit-vm/godwit/host/internal/sweep/schedule"
	"github.com/godwit-vm/godwit/host/internal/talk"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/host/internal/transcript"
	"github.com/godwit-vm/godwit/host/internal/waiting"
	"github.com/godwit-vm/godwit/wire/link"
)

const mostSweepRows = 10_000

// A sweepHome joins a sweep to the cluster. Others see it as one job, whose tasks are its points.
type sweepHome struct {
	cluster    *network.Cluster
	options    Options
	entry      directory.Entry
	dialer     *network.Dialer
	listener   *network.Listener // Nil if GODWIT_HOME cannot be used.
	sweep      *sweep.Sweep
	transcript *transcript.Transcript
	ending     atomic.Pointer[custody.Ending]
	waiters    sweepWaiters
	needs      []string // What a host must allow.

	mu    sync.Mutex
	hosts map[string]directory.Entry
	jobs  map[int64]*home.Job // Of the points that run a program.
}

// A pointRunner runs a program or a command.
type pointRunner interface {
	sweep.Runner
	// takeUp finds what earlier runs have left, or removes it if the journal is fresh. It needs the journal's lock.
	takeUp(set *points.Set, fresh bool) error
	close(finished bool)
}

func newSweepHome(c *network.Cluster, options Options) *sweepHome {
	h := &sweepHome{
		cluster: c, options: options, dialer: c.NewDialer(), transcript: transcript.New(), jobs: map[int64]*home.Job{},
		entry: directory.Entry{ID: directory.NewID(), Kind: directory.Job, Started: time.Now()},
	}
	h.entry.Name = cmp.Or(options.Name, network.JobID(stem(filepath.Base(options.Out)), h.entry.ID))
	return h
}

func (h *sweepHome) newRunner(config sweep.Config) (pointRunner, error) {
	if h.options.Program != nil {
		return h.newProgramRunner(sweep.Passed(config.Points, (*engine.Program)(h.options.Program))), nil
	}
	return h.newCommandRunner(config.Points)
}

func (h *sweepHome) open() error {
	endpoint, err := h.cluster.OpenPort(network.Loopback)
	if err == nil {
		h.listener, err = h.cluster.Listen(endpoint, h.entry, h.handle)
	}
	return err
}

// end tells those who wait for the sweep how it went.
func (h *sweepHome) end(status sweep.Status, err error) {
	e := &custody.Ending{At: time.Now()}
	switch {
	case errors.Is(err, homing.ErrPaused):
		e.Code, e.Problem = homing.CodePaused, "the sweep was paused"
	case errors.Is(err, home.ErrKilled):
		e.Code, e.Problem = homing.CodeStopped, err.Error()
	case err != nil:
		e.Code, e.Problem = homing.CodeFailed, err.Error()
	case status.Failed > 0:
		e.Code = homing.CodeFailed
	}
	h.ending.Store(e)
	h.transcript.End()
}

func (h *sweepHome) close() {
	if h.dialer.Close(); h.listener != nil {
		h.listener.Close(time.Second)
	}
}

// Hosts implements sweep.Runner.
func (h *sweepHome) Hosts(ctx context.Context) (offers []schedule.Offer, whyNone string) {
	if h.listener == nil {
		return nil, ""
	}
	entries, byName := h.cluster.HostsFor(h.entry.ID), map[string]directory.Entry{}
	for _, e := range entries {
		byName[e.Name] = e
	}
	for _, status := range h.dialer.Describe(ctx, entries) {
		switch lacks := func(what string) bool { return !slices.Contains(status.Allow, what) }; {
		case status.State != network.HostReady:
			whyNone = cmp.Or(whyNone, fmt.Sprintf("no host is ready (%q is %s)", status.Name, status.State))
		case slices.ContainsFunc(h.needs, lacks):
			whyNone = "no host that is ready was started with --allow " + strings.Join(h.needs, ",")
		case status.Cores > 0:
			offers = append(offers, schedule.Offer{Name: status.Name, Cores: status.Cores, Price: status.Price})
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.hosts = byName; len(offers) > 0 {
		whyNone = ""
	}
	return offers, whyNone
}

// findHost spares each point a search of the folder.
func (h *sweepHome) findHost(name string) (directory.Entry, error) {
	h.mu.Lock()
	entry, ok := h.hosts[name]
	h.mu.Unlock()
	if ok {
		return entry, nil
	}
	return h.cluster.FindHost(h.entry.ID, name)
}

// pointID counts from 1, as the rows of results do.
func (h *sweepHome) pointID(point int64) string {
	return network.TaskID(h.entry.Name, strconv.FormatInt(point+1, 10))
}

func (h *sweepHome) job(point int64) *home.Job {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.jobs[point]
}

func (h *sweepHome) handle(conn *link.Conn, c *talk.Channel, request protocol.Message) {
	number, task, _ := strings.Cut(request.Task, "/")
	point, _ := strconv.ParseInt(number, 10, 64) // No point has the number 0.
	answer := protocol.Message{Kind: protocol.Done}
	switch job := h.job(point - 1); {
	case homing.IsAboutOutput(request.Kind):
		homing.ServeOutput(h.transcript, h.ending.Load, c, request, conn.Done())
		return
	case job != nil:
		request.Task = task
		homing.ServeJob(job, h.pointID(point-1), c, request)
		return
	case request.Kind == protocol.Sweep:
		answer = talk.Carrying(protocol.Done, h.sweep.Status(int(min(request.Offset, mostSweepRows))))
	case request.Kind == protocol.SweepEnd:
		h.serveEnd(c, int(min(request.Offset, mostSweepRows)), conn.Done())
		return
	case request.Kind == protocol.List:
		answer.Tasks = slices.DeleteFunc(h.tasks(), func(t protocol.TaskStatus) bool {
			return request.Task != "" && t.ID != network.TaskID(h.entry.Name, request.Task)
		})
	case request.Kind == protocol.History:
		answer = talk.Carrying(protocol.Done, h.history())
	case request.Kind == protocol.Kill:
		h.sweep.Stop(fmt.Errorf("%w; the same command goes on with the sweep", home.ErrKilled))
	case h.options.Program == nil:
		answer = talk.Refusal(fmt.Errorf("%q is a sweep of a command, which cannot be moved or saved\nhint: `godwit kill` stops the sweep, and the same command goes on with it", h.entry.Name))
	case request.Task != "":
		answer = protocol.Message{Kind: protocol.Over, Problem: fmt.Sprintf("no such task: point %s of the sweep is not running", number)}
	case request.Kind == protocol.Move || request.Kind == protocol.Snapshot:
		answer = talk.Refusal(fmt.Errorf("%q is a sweep, and that needs one of its running points, such as %s\nhint: `godwit ps %[1]s` lists them", h.entry.Name, h.pointID(0)))
	default:
		answer = talk.Refusal(fmt.Errorf("%q is a sweep, which places and saves its points by itself\nhint: `godwit kill %[1]s` stops it, and the same command goes on with it", h.entry.Name))
	}
	c.Send(answer)
}

func (h *sweepHome) running() []sweep.Running {
	return slices.SortedFunc(slices.Values(h.sweep.Running()), func(a, b sweep.Running) int { return cmp.Compare(a.Point, b.Point) })
}

const whyPoint = "the sweep's plan has a core for it there"

func (h *sweepHome) tasks() []protocol.TaskStatus {
	status := h.sweep.Status(0)
	whole := protocol.TaskStatus{ID: h.entry.Name, Host: protocol.Home, State: "waiting", WaitingFor: "its points", Why: "it was started there", Done: float64(status.OK + status.Failed), Total: float64(status.Points)}
	if status.Running == 0 {
		whole.WaitingFor = "a host"
	}
	return append([]protocol.TaskStatus{whole}, waiting.Gather(h.running(), func(r sweep.Running) []protocol.TaskStatus {
		job := h.job(r.Point)
		if job == nil {
			return []protocol.TaskStatus{{ID: h.pointID(r.Point), Host: r.Host, State: "running", Why: whyPoint}}
		}
		tasks, _ := job.Status() // If it has just ended, it has none.
		for i := range tasks {
			tasks[i].ID = network.TaskID(h.pointID(r.Point), tasks[i].ID)
		}
		return tasks
	})...)
}

func (h *sweepHome) history() traffic.History {
	history := traffic.History{Stays: []traffic.Span{}}
	for _, r := range h.running() {
		history.Stays = append(history.Stays, traffic.Span{Task: h.pointID(r.Point), Host: r.Host, From: r.Since, Why: whyPoint})
	}
	slices.SortStableFunc(history.Stays, func(a, b traffic.Span) int { return a.From.Compare(b.From) })
	return history
}
