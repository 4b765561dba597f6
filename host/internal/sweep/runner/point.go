package runner

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/internal/agent"
	"github.com/godwit-vm/godwit/host/internal/directory"
	"github.com/godwit-vm/godwit/host/internal/home"
	"github.com/godwit-vm/godwit/host/internal/homing"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/network"
	"github.com/godwit-vm/godwit/host/internal/placement"
	"github.com/godwit-vm/godwit/host/internal/protocol"
	"github.com/godwit-vm/godwit/host/internal/sweep"
	"github.com/godwit-vm/godwit/host/internal/sweep/sheet"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

// A running point is first looked at after firstLook, and then each lookEvery.
const (
	firstLook = 50 * time.Millisecond
	lookEvery = 500 * time.Millisecond
)

// A runningPoint is one stay of a point, and its job's home.Network.
type runningPoint struct {
	*programRunner
	stay  sweep.Stay
	job   *home.Job
	pause context.CancelFunc

	timedOut atomic.Bool
	eviction atomic.Pointer[string]
}

// journal gives a program that changes files a place to note that, so that it changes none twice.
func (p *runningPoint) journal() home.Journal {
	if !p.program.ChangesFiles() || os.MkdirAll(p.folder, 0o777) != nil {
		return home.Journal{}
	}
	return home.Journal{Path: p.path(p.stay.Point) + homing.JournalSuffix}
}

func (p *runningPoint) save(parts [][]byte) error {
	if err := os.MkdirAll(p.folder, 0o777); err != nil {
		return err
	}
	p.saved.Store(p.stay.Point, true)
	return wire.WriteFile(p.path(p.stay.Point), 0o600, parts...)
}

func (p *runningPoint) run(ctx context.Context, resumed bool) (home.Result, error) {
	p.mu.Lock()
	p.jobs[p.stay.Point] = p.job
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.jobs, p.stay.Point)
	}()
	if p.stay.Limit > 0 {
		defer time.AfterFunc(p.stay.Limit, func() { p.timedOut.Store(true); p.job.Kill() }).Stop()
	}
	defer time.AfterFunc(firstLook, func() { p.watch(ctx, resumed) }).Stop()
	return p.job.Run(ctx)
}

// watch tells the sweep where the point is, and how fast it goes.
func (p *runningPoint) watch(ctx context.Context, scattered bool) {
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	for {
		sight := sweep.Sight{Host: p.where()}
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
			if scattered && sight.Host != "" && task.Host == protocol.Home && sight.Host != protocol.Home {
				_, _ = p.job.Move(task.ID, sight.Host, keeper.MoveOptions{Why: "its point has gone on there"}) // Or it stays here.
			}
		}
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
	if len(main) == 0 || len(main) == 1 && history.Forgotten == 0 && p.stay.Host != protocol.Home {
		return ""
	}
	return main[len(main)-1].Host
}

func (p *runningPoint) ending(result home.Result, err error) (e sweep.Ending) {
	if moves := result.Stats.Moves; len(moves) > len(p.job.Source().Facts().Moves) {
		p.stay.Tell(sweep.Sight{Host: moves[len(moves)-1].To})
	}
	_, refused := errors.AsType[*keeper.HostError](err)
	switch eviction := p.eviction.Load(); {
	case errors.Is(err, home.ErrKilled) && p.timedOut.Load():
		return sweep.Ending{How: sweep.TimedOut}
	case errors.Is(err, home.ErrKilled):
		return sweep.Ending{Problem: "it was killed"}
	case refused:
		_, reason, _ := strings.Cut(err.Error(), ": ")
		return sweep.Ending{How: sweep.Refused, Problem: reason}
	case err != nil:
		return sweep.Ending{How: sweep.Broken, Problem: strings.Replace(err.Error(), "give --checkpoint a place with room", "make room beside --out, and run the same command to go on", 1)}
	case result.Taken:
		return sweep.Ending{Problem: "it was taken out into a file by `godwit pause`"}
	case result.Outcome == nil && eviction != nil:
		return sweep.Ending{How: sweep.Evicted, Problem: *eviction}
	case result.Outcome == nil:
		return sweep.Ending{How: sweep.Stopped}
	case result.Outcome.Failure != nil && result.Outcome.Failure.Kind == host.KindReplay:
		return sweep.Ending{How: sweep.Broken, Problem: result.Outcome.Failure.Message}
	case result.Outcome.Failure != nil:
		return sweep.Ending{Problem: describePointFailure(result.Outcome.Failure)}
	case result.Outcome.Code != 0:
		return sweep.Ending{Problem: result.Outcome.Err().Error()}
	}
	if message, program := p.job.Result(), p.job.Source().Program(); len(message) > 0 {
		var tooMuch error
		err := program.ReadResult(message, p.job.Source().Mode(), func(v vm.Value) { e.Result, tooMuch = sheet.Fields(v, program.Code().Types) })
		if err = cmp.Or(err, tooMuch); err != nil {
			return sweep.Ending{Problem: err.Error()}
		}
	}
	return e
}

func describePointFailure(f *host.Failure) string {
	text, hint, hinted := strings.Cut(cmp.Or(f.Message, "it threw an error"), "\nhint: ")
	if f.Kind != "error" {
		text = f.Kind + ": " + text
	}
	if place, _, _ := strings.Cut(strings.TrimSpace(f.Trace), "\n"); place != "" {
		text += ", " + place
	}
	if hinted {
		text += "; hint: " + hint
	}
	return text
}

// Peers implements home.Network.
func (p *runningPoint) Peers() []string { return p.cluster.Peers(p.entry.ID, protocol.Home) }

// Spreads implements home.Network. Hosts cost money, so a point's tasks do not spread.
func (p *runningPoint) Spreads() bool { return false }

// Host implements home.Network. All points share the sweep's own place.
func (p *runningPoint) Host() *agent.Agent { return p.dialer.Agent }

// Enlist implements home.Network.
func (p *runningPoint) Enlist(*agent.Agent) string { return p.entry.ID }

// Company implements home.Network.
func (p *runningPoint) Company() bool { return true }

// Roomiest implements home.Network.
func (p *runningPoint) Roomiest(ctx context.Context, current string, mayStay bool) string {
	if mayStay || current == "" {
		return cmp.Or(current, p.where())
	}
	return network.Roomiest(p.dialer.Describe(ctx, p.cluster.HostsFor(p.entry.ID)), current, false)
}

// Brief implements home.Network. Only the sweep's scheduler chooses hosts, so a
// point that has to leave one is paused, and does not get its answer.
func (p *runningPoint) Brief(ctx context.Context, briefing keeper.Briefing) ([]placement.Record, bool) {
	if briefing.Except == "" {
		return p.dialer.Brief(ctx, p.entry.ID, "", briefing)
	}
	left := slices.DeleteFunc(p.cluster.HostsFor(p.entry.ID), func(e directory.Entry) bool { return e.Name != briefing.Except })
	why := "was lost"
	if hosts := p.dialer.Describe(ctx, left); len(hosts) > 0 && hosts[0].State != network.Unreachable && hosts[0].State != network.HostReady {
		why = "is " + hosts[0].State
	}
	p.eviction.Store(&why)
	p.pause()
	<-ctx.Done()
	return nil, true
}

// Visit implements home.Network.
func (p *runningPoint) Visit(ctx context.Context, host string, terms protocol.Terms, program *wire.Program) (traffic.Conn, int, error) {
	entry, err := p.findHost(host)
	if err != nil {
		return nil, 0, err
	}
	terms.Keeper = p.entry.ID
	return homing.Visit(ctx, p.dialer, entry, terms, program)
}
