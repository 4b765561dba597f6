//go:build !race

package keeper_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/replica"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// succession is the part of a world in which homes sleep, and mirrors become
// deputies, with good reason or none. Each deputy has a world of its own.
type succession struct {
	root     *world       // The home's, if this is a deputy's.
	deputies []*world     // Of the root.
	host     *place       // That a deputy dies with.
	led      replica.View // The one that its keeper has won.
	name     string       // In views.
	// view belongs to the root. Here the witnesses decide at once.
	view   replica.View
	asleep bool
	// orphans are the keeper's ends of workers that another keeper has taken.
	orphans  []*keeper.Worker
	sessions int
}

func (w *world) top() *world {
	if w.root != nil {
		return w.root
	}
	return w
}

func (w *world) newSession() string {
	w.top().sessions++
	return fmt.Sprint(w.top().sessions)
}

// step does one thing that could happen next, and then checks the invariants of every keeper.
func (w *world) step() error {
	err := errors.Join(w.stepAny(), w.check())
	for _, d := range w.deputies {
		err = errors.Join(err, d.check())
	}
	return err
}

func (w *world) check() error {
	for _, p := range w.places {
		if p.end == w.keeper.Mirror() {
			return errors.Join(w.keeper.Check(), w.keeper.CheckMirror(&p.mirror))
		}
	}
	return w.keeper.Check()
}

func (w *world) stepAny() error {
	w.deputies = slices.DeleteFunc(w.deputies, func(d *world) bool {
		d.calm, d.asleep = w.calm, d.asleep || d.host.dead
		return d.asleep && len(d.places) == 1 || w.calm && d.name != w.view.Leader
	})
	w.asleep = w.asleep && !w.calm && w.IntN(600) != 0 || w.chance(800)
	if len(w.deputies) == 0 || w.IntN(3) == 0 {
		return w.stepKeeper()
	}
	return w.deputies[w.IntN(len(w.deputies))].stepKeeper()
}

// fromKeeper is what a visit does with a message.
func (p *place) fromKeeper(m traffic.Message) {
	if p.worker.Closed() {
		return
	}
	if !p.mirror.Take(m) {
		p.worker.Handle(m)
	} else {
		p.far.Put(p.mirror.Receipt())
	}
}

// promote makes a deputy of a place's mirror.
func (w *world) promote(p *place) error {
	root := w.top()
	if !root.view.Admits(p.end.Session, p.base) {
		p.mirror.Clear()
		return nil
	}
	root.view = root.view.LedBy(p.end.Session, engine.Home)
	handover, err := traffic.DecodeHandover(p.mirror.HandOver().Encode())
	if err != nil {
		return err
	}
	d := &world{Rand: w.Rand, program: w.program, flaw: w.flaw, counts: w.counts, succession: succession{root: root, host: p, name: p.end.Session, led: root.view}}
	d.home = d.newPlace(engine.Home, 0)
	d.keeper = keeper.New(keeper.Config{Outside: d, Client: d.home.client, Company: true, Spread: true, Home: d.home.end, Ledger: &wire.Ledger{Live: []wire.Record{{}}}, Adopt: func(traffic.Message) {}})
	d.keeper.KeepMirror()
	root.deputies = append(root.deputies, d)
	d.keeper.Succeed(handover, d.claim(handover, p), p.end.Name)
	d.keeper.Go(engine.Never)
	if p.world == w { // It hears its old keeper no more, even if the new one could not take it.
		p.worker.Close()
		w.orphans = append(w.orphans, p.end)
	}
	w.counts["deputies"]++
	if w != root {
		w.counts["second copies"]++
	}
	return nil
}

// claim takes the workers of a handover, from whatever keeper has them. Any but own may be out of reach.
func (w *world) claim(handover *traffic.Handover, own *place) (workers []keeper.Adopted) {
	for _, assignment := range handover.Workers {
		for _, other := range append([]*world{w.top()}, w.top().deputies...) {
			i := slices.IndexFunc(other.places, func(p *place) bool { return p.end.Session == assignment.Session && !p.dead })
			if i < 0 || other.places[i] != own && w.chance(8) {
				continue
			}
			p, claim := other.places[i], traffic.Claim{Assignment: assignment, Position: handover.Position}
			if w.flaw.takesAnyWorker {
				claim.Position = engine.Never
			}
			standing, ok := p.worker.Rehome(&p.far, claim)
			if !ok {
				continue
			}
			take(&other.places, i)
			other.orphans = append(other.orphans, p.end)
			p.end.Send = func(traffic.Message) {}
			p.world, p.near, p.up, p.down = w, traffic.Line{}, nil, nil
			p.end = &keeper.Worker{Name: assignment.Host, Session: w.newSession(), Send: p.send}
			p.mirror.Clear()
			p.base = w.led
			w.places, workers = append(w.places, p), append(workers, keeper.Adopted{Worker: p.end, Assignment: assignment, Standing: standing})
		}
	}
	return workers
}

// lose gives a worker up, if the witnesses agree or need not.
func (w *world) lose(end *keeper.Worker, why string) bool {
	root := w.top()
	if w.keeper.MayLead(end) && !w.flaw.needsNoVote {
		if root.view.Leader != w.name {
			return false
		}
		root.view = root.view.Without(end.Session)
	}
	w.keeper.Lose(end, errors.New(why))
	return true
}

// miss deals with a worker that has died or been taken. A home that has been replaced looks for its deputy.
func (w *world) miss(end *keeper.Worker) error {
	switch {
	case end.Gone():
		return nil
	case w.top().view.Leader == w.name || w.flaw.needsNoVote && w.chance(2):
		w.lose(end, "it has stopped")
		return nil
	case w.root != nil:
		w.asleep = true
		return nil
	}
	i := slices.IndexFunc(w.deputies, func(d *world) bool { return d.name == w.view.Leader && !d.asleep })
	w.view = w.view.LedBy(w.name, "")
	w.led = w.view
	if i < 0 || w.chance(5) {
		w.orphans = append(w.orphans, end)
		for _, p := range w.places {
			w.orphans = append(w.orphans, p.end)
		}
		for _, end := range w.orphans {
			w.keeper.Lose(end, errors.New("it has stopped"))
		}
		return nil
	}
	handover, err := traffic.DecodeHandover(w.deputies[i].keeper.HandOver().Encode())
	if err != nil {
		return err
	}
	w.deputies[i].asleep = true
	w.keeper.Retire()
	w.later = append(w.later, func() { w.keeper.Succeed(handover, w.claim(handover, nil), "") })
	w.counts["hand-backs"]++
	return nil
}

func TestAHomeReportsNoEndWhileAHostMayHaveTakenOver(t *testing.T) {
	for _, end := range []string{"", "exit(0)"} {
		s := compileSimulation(t, "back.gw", func(string) ([]byte, error) {
			return []byte("migrate(\"a\")\nsleep(2)\nmigrate(\"home\")\nprint(\"back\")\n" + end), nil
		})
		w := &world{Rand: rand.New(rand.NewPCG(1, 0)), program: s.program, counts: s.counts, calm: true}
		var held []traffic.Frame
		silent := false
		w.flaw.toWorker = func(_ *world, p *place, m traffic.Message) {
			_, arrives := m.Body.(traffic.Arrive)
			silent = silent || arrives && p == w.home
		}
		w.disk.snapshot = s.start
		err := w.boot()
		for err == nil && w.outcome == nil && w.now < time.Minute {
			err = w.step()
			if silent {
				held, w.places[1].down = append(held, w.places[1].down...), nil
			}
		}
		if err != nil || w.outcome != nil || len(w.output) > 0 {
			t.Fatalf("error %v; with its mirror silent, it printed %q and ended with %v", err, w.output, w.outcome)
		}
		w.places[1].down = held
		for err == nil && w.outcome == nil && w.now < time.Hour {
			err = w.step()
		}
		if err != nil || w.outcome == nil || string(w.output) != "back\n" {
			t.Errorf("error %v; it printed %q and ended with %v", err, w.output, w.outcome)
		}
	}
}
