package sweep

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/remote"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

// A running point is first looked at after firstLook, and then each lookEvery.
const (
	firstLook = 50 * time.Millisecond
	lookEvery = 500 * time.Millisecond
)

// A runningPoint is one stay of a point, and its job's runner.Network: the sweep's Home, but for the methods below.
type runningPoint struct {
	*programRunner
	stay    Stay
	job     *runner.Job
	pause   context.CancelFunc
	resumed bool
	// updateReport says what an update has changed in its state. There is a firstUpdate if that must wait for lost work to be repeated.
	updateReport string
	firstUpdate  *runner.FirstUpdate

	mu       sync.Mutex
	now      Begun
	noted    bool // The journal has it as it is now.
	reported bool // It waits in the report at which it is to be paused.

	timedOut atomic.Bool
	eviction atomic.Pointer[string]
}

// journal gives a program that changes files a place to note that, so that it changes none twice.
func (p *runningPoint) journal() runner.Journal {
	if !p.program.ChangesFiles() || p.makeRoom() != nil {
		return runner.Journal{}
	}
	return runner.Journal{Path: p.path(p.stay.Number) + remote.JournalSuffix}
}

// makeRoom comes before each file of the point. The sweep's journal then has at least the reports that the file has.
func (p *runningPoint) makeRoom() error {
	p.mu.Lock()
	now, noted := p.now, p.noted
	p.noted = true
	p.mu.Unlock()
	if noted {
		return nil
	}
	return cmp.Or(os.MkdirAll(p.folder, 0o777), p.stay.Keep(now))
}

func (p *runningPoint) save(file *wire.File) error {
	if err := p.makeRoom(); err != nil {
		return err
	}
	p.onDisk.Store(p.stay.Number, true)
	return wire.NewArchive(p.path(p.stay.Number)).Write(file)
}

func (p *runningPoint) standing() Begun {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.now
}

// hear takes a report, and pauses the point if that is the one at which to.
func (p *runningPoint) hear(task string, report traffic.Report) (goOn bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	reports, until := p.now.Reports, p.now.Until
	if until <= 0 || reports.Count < until {
		reports = reports.with(task, report)
		p.now.Reports, p.noted = reports, false
	}
	// A task that repeats lost work must first come back to where it was.
	if until <= 0 || reports.Count < until || report.Steps < reports.Steps[task] {
		return true
	}
	if !p.reported {
		p.reported, p.now.Reports.Waiting = true, &task
	}
	p.pause()
	return false
}

func (p *runningPoint) hasReported() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.reported
}

func (p *runningPoint) runJob(ctx context.Context) (runner.Result, error) {
	p.jobs.Store(p.stay.Number, p.job)
	defer p.jobs.Delete(p.stay.Number)
	if p.stay.Limit > 0 {
		defer time.AfterFunc(p.stay.Limit, func() { p.timedOut.Store(true); p.job.Kill() }).Stop()
	}
	if p.plan.Budget > 0 { // A point that is told to stop is no longer charged, so its commands must not run on.
		p.job.Hurry()
	}
	defer time.AfterFunc(firstLook, func() { p.watch(ctx, p.resumed) }).Stop()
	return p.job.Run(ctx)
}

// watch tells the sweep where the point is, and how fast it goes.
func (p *runningPoint) watch(ctx context.Context, scattered bool) {
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	for {
		sight := Sight{Host: p.where()}
		p.stay.Tell(sight)
		tasks, err := p.job.Status()
		if err != nil {
			return
		}
		for _, task := range tasks {
			sight.Steps, sight.Busy = sight.Steps+task.Steps, sight.Busy || task.State != "waiting"
			if task.ID == traffic.Main && task.Total > 0 {
				sight.Share = task.Done / task.Total
			}
			// A job that goes on from a file starts all but its main task at home.
			if scattered && sight.Host != "" && task.Host == rpc.Home && sight.Host != rpc.Home {
				_, _ = p.job.Move(task.ID, sight.Host, keeper.MoveOptions{Why: "its point has gone on there"}) // Or it stays here.
			}
		}
		sight.Tasks = busyTasks(tasks)
		scattered, sight.Counted = scattered && sight.Host == "", true
		p.stay.Tell(sight)
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// where returns the host of the main task, or "" until it has reached its first.
func (p *runningPoint) where() (host string) {
	history := p.job.History()
	main := slices.DeleteFunc(history.Stays, func(s traffic.Span) bool { return s.Task != traffic.Main })
	if len(main) == 0 || len(main) == 1 && history.Forgotten == 0 && p.stay.Host != rpc.Home {
		return ""
	}
	return main[len(main)-1].Host
}

func (p *runningPoint) ending(result runner.Result, err error) Ending {
	if moves := result.Stats.Moves; len(moves) > len(p.job.Source().Facts().Moves) {
		p.stay.Tell(Sight{Host: moves[len(moves)-1].To})
	}
	unstarted, _ := errors.AsType[*keeper.StartError](err)
	unsaved, _ := errors.AsType[*runner.LastSaveError](err)
	_, refused := errors.AsType[*keeper.HostError](err)
	switch eviction := p.eviction.Load(); {
	case errors.Is(err, runner.ErrKilled) && p.timedOut.Load():
		return Ending{How: TimedOut}
	case errors.Is(err, runner.ErrKilled):
		return Ending{Problem: "it was killed"}
	case unstarted != nil:
		return Ending{How: Refused, Problem: unstarted.Cause.Error()}
	case refused:
		return Ending{How: Refused, Problem: err.Error()}
	case unsaved != nil:
		return Ending{How: Broken, Err: unsaved.Advise("make room beside --out, and run the same command to go on")}
	case err != nil && p.firstUpdate != nil:
		return Ending{How: Broken, Err: p.cannotUpdate(err)}
	case err != nil:
		return Ending{How: Broken, Err: err}
	case result.Taken:
		return Ending{Problem: "it was taken out into a file by `godwit pause`"}
	case result.Outcome == nil && result.Paused && p.hasReported():
		return Ending{How: Reported}
	case result.Outcome == nil && eviction != nil:
		return Ending{How: Evicted, Problem: *eviction}
	case result.Outcome == nil:
		return Ending{How: Stopped}
	case result.Outcome.Failure != nil && result.Outcome.Failure.Kind == host.KindReplay:
		return Ending{How: Broken, Err: errors.New(result.Outcome.Failure.Message)}
	case result.Outcome.Failure != nil:
		return Ending{Problem: describePointFailure(result.Outcome.Failure), Lacks: p.lackBehind(result.Outcome.Failure)}
	case result.Outcome.Code != 0:
		return Ending{Problem: result.Outcome.Err().Error()}
	}
	fields, err := resultOf(p.job)
	if err != nil {
		return Ending{Problem: err.Error()}
	}
	return Ending{Result: fields}
}

func resultOf(job *runner.Job) (fields []Field, _ error) {
	message, program := job.Result(), job.Source().Program()
	if len(message) == 0 {
		return nil, nil
	}
	var tooMuch error
	err := program.ReadResult(message, job.Source().Mode(), func(v vm.Value) { fields, tooMuch = Fields(v, program.Code().Types) })
	return fields, cmp.Or(err, tooMuch)
}

// lackBehind tells a host's own limit of memory from the one that the sweep was given.
func (p *runningPoint) lackBehind(f *host.Failure) Lack {
	if f.Kind == vm.KindMemory && (p.plan.Job.MaxMemory == 0 || strings.Contains(f.Message, "--memory of host")) {
		return LacksMemory
	}
	return NoLack
}

// describePointFailure makes one line, for a cell. The place follows the message's first line, which says what went wrong.
func describePointFailure(f *host.Failure) string {
	lines := strings.Split(cmp.Or(strings.TrimRight(f.Message, "\n"), "it threw an error"), "\n")
	if f.Kind != "error" {
		lines[0] = f.Kind + ": " + lines[0]
	}
	if place, _, _ := strings.Cut(strings.TrimSpace(f.Trace), "\n"); place != "" {
		lines[0] += ", " + place
	}
	return strings.Join(lines, "; ")
}

// Spreads implements runner.Network. Hosts cost money, so a point's tasks do not spread.
func (p *runningPoint) Spreads() bool { return false }

// Company implements runner.Network.
func (p *runningPoint) Company() bool { return true }

// Roomiest implements runner.Network. A point that may stay does, since the sweep has put it there.
func (p *runningPoint) Roomiest(ctx context.Context, filter sched.Filter) string {
	if filter.Wanted == nil && (filter.MayStay || filter.Current == "") {
		return cmp.Or(filter.Current, p.where())
	}
	return p.Home.Roomiest(ctx, filter)
}

// AskLoads implements runner.Network. Only the sweep's scheduler chooses hosts, so a
// point that has to leave one is paused, and does not get its answer.
func (p *runningPoint) AskLoads(ctx context.Context, query keeper.LoadQuery) ([]sched.Record, bool) {
	if query.Except == "" {
		return p.Home.AskLoads(ctx, query)
	}
	left := slices.DeleteFunc(p.Dialer().Cluster.HostsFor(p.Entry.ID), func(e membership.Entry) bool { return e.Name != query.Except })
	why := "was lost"
	if hosts := p.Dialer().Describe(ctx, left); len(hosts) > 0 && hosts[0].State != rpc.Unreachable && hosts[0].State != rpc.HostReady {
		why = "is " + hosts[0].State
	}
	p.eviction.Store(&why)
	p.pause()
	<-ctx.Done()
	return nil, true
}
