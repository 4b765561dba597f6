//go:build !race

package keeper_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/replay"
	"github.com/godwit-vm/godwit/host/internal/replica"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/host/internal/worker"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

// A world runs the real keeper, workers, lines and vm on one goroutine. Only the
// clock, the cores, the network and the disk are made up, all from one seed.
type world struct {
	*rand.Rand
	program *engine.Program
	flaw    flaw
	now     time.Duration
	// calm ends the faults, so that the job can finish.
	calm bool
	// mild makes them rarer, so that tasks get far enough to talk directly.
	mild int
	// every, unless it is 0, is the time between checkpoints.
	every time.Duration
	// memory, unless it is 0, is the job's limit.
	memory uint64

	keeper  *keeper.Keeper
	home    *place
	places  []*place // With those that the keeper has given up, which may run on.
	later   []func() // What the keeper has asked for, to be done in any order.
	outcome *engine.Outcome
	output  []byte
	writes  []func() // To the disk, in order.

	disk struct {
		snapshot []byte
		output   int
	}
	counts  map[string]int
	results uint64
	succession
}

// A flaw breaks the protocol on purpose, by changing what passes through a place.
type flaw struct {
	toWorker, toKeeper func(w *world, p *place, m traffic.Message)
	doubles            bool // A frame that comes twice is taken twice.
	needsNoVote        bool // A keeper gives up its mirror without the witnesses.
	takesAnyWorker     bool // Even one that knows more than the handover.
	// direct changes a letter between workers.
	direct func(*traffic.Direct)
	// posted is told of each message between workers, once that is on its link.
	posted func(from *place, to traffic.Address)
}

// A place is a worker, its cores, and the two ends of its line.
type place struct {
	world     *world
	worker    *worker.Worker
	end       *keeper.Worker
	agent     *sched.Agent
	client    *sched.Client
	runnable  []worker.Runnable
	near, far traffic.Line
	up, down  []traffic.Frame // In flight to the keeper, and from it.
	dead, cut bool
	mirror    keeper.Mirror
	base      replica.View
	peerLinks
}

func (p *place) Put(r worker.Runnable) { p.runnable = append(p.runnable, r) }
func (p *place) Exchanged()            {}
func (p *place) Yield()                {}
func (p *place) Spare() bool           { return false }
func (p *place) Rouse()                {}
func (p *place) Block(wait func())     { wait() }
func (p *place) Size() int             { return 1 }
func (p *place) Busy() int             { return len(p.runnable) }
func (p *place) Lock()                 {}
func (p *place) Unlock()               {}

var simulated = engine.Mode{Engine: vm.EngineInterp, MaxMemory: 1 << 30}

func (w *world) newPlace(name string, elapsed time.Duration) *place {
	p := &place{world: w, base: w.led}
	skew := time.Duration(w.Int64N(1e15))
	p.agent = w.newAgent(name, p)
	p.client = p.agent.Join("")
	mode := simulated
	mode.MaxMemory = cmp.Or(w.top().memory, mode.MaxMemory)
	p.worker = worker.New(worker.Config{
		Program: w.program, Mode: mode, KeepsFailures: true, Surroundings: engine.Surroundings{HostName: name}, Home: name == engine.Home,
		Checkpoints: true, Every: cmp.Or(w.every, time.Duration(1+w.IntN(1000))*time.Millisecond), LiveFrom: uint64(w.IntN(2)), Elapsed: elapsed,
		Peers: p.peers(name), Client: p.client, Lock: p, Cores: p, Now: func() time.Duration { return w.Now() + skew }, Alarm: func(time.Duration) {}, Flush: p.flush,
	})
	p.end = &keeper.Worker{Name: name, Session: w.newSession(), Send: p.send}
	w.places = append(w.places, p)
	return p
}

func (p *place) send(m traffic.Message) {
	if w := p.world; w.flaw.toWorker != nil {
		w.flaw.toWorker(w, p, m)
	}
	if mail, ok := m.Body.(traffic.Mail); ok && mail.Value == nil && mail.Kept == 0 {
		p.world.counts["values left out"]++
	}
	if p.end.Name == engine.Home {
		p.worker.Handle(m)
	} else {
		p.near.Put(m)
	}
}

// boot starts a keeper from the disk, as after a crash. All earlier workers are deserted.
func (w *world) boot() error {
	s, err := wire.DecodeSnapshot(w.disk.snapshot, w.program.File())
	if err != nil {
		return err
	}
	if s.Ledger == nil {
		s.Ledger = &wire.Ledger{Live: []wire.Record{{Saved: *s.State(0)}}}
	}
	w.places, w.later, w.writes, w.output = nil, nil, nil, w.output[:w.disk.output]
	w.succession = succession{name: engine.Home, view: replica.First("job", engine.Home, nil)}
	w.led = w.view
	w.home = w.newPlace(engine.Home, 0)
	w.keeper = keeper.New(keeper.Config{Outside: w, Home: w.home.end, Ledger: s.Ledger, Client: w.home.client, Company: true, Spread: true})
	w.keeper.KeepMirror()
	w.keeper.Go(engine.Never)
	return nil
}

func (p *place) flush() {
	p.near.Stamp(p.world.keeper.Position())
	for m, ok := p.worker.Next(); ok; m, ok = p.worker.Next() {
		if p == p.world.home {
			p.observe(m)
			p.world.keeper.Handle(p.end, m)
		} else {
			p.far.Put(m)
		}
	}
	for frame, ok := p.far.Next(); ok; frame, ok = p.far.Next() {
		p.up = append(p.up, frame)
	}
	for frame, ok := p.near.Next(); ok; frame, ok = p.near.Next() {
		p.down = append(p.down, frame)
	}
}

// toKeeper takes a frame at the keeper's end.
func (p *place) toKeeper(frame traffic.Frame) error {
	if err := p.world.keeper.Hear(p.end, &p.near, frame); err != nil {
		return err
	}
	return traffic.Unpack(frame.Data, p.observe)
}

func (p *place) toWorker(frame traffic.Frame) error { return p.far.Accept(frame, p.fromKeeper) }

func (p *place) observe(m traffic.Message) {
	w := p.world
	if w.flaw.toKeeper != nil {
		w.flaw.toKeeper(w, p, m)
	}
	switch body := m.Body.(type) {
	case traffic.Offer:
		if body.Partial {
			w.counts["live moves"]++
		}
	case traffic.Stranded:
		w.counts["stranded moves"]++
	case traffic.Supplied:
		w.counts["supplies"]++
	}
}

func (w *world) Choose(current string, _ bool, then func(string)) {
	host := []string{"a", "b", ""}[w.IntN(3)]
	if host == current {
		host = ""
	}
	w.later = append(w.later, func() { then(host) })
}

func (w *world) Connect(host string, then func(*keeper.Worker, int, error)) {
	w.later = append(w.later, func() {
		if w.chance(10) {
			then(nil, 0, errors.New("it does not answer"))
		} else {
			then(w.newPlace(host, w.home.worker.Elapsed()).end, 0, nil)
		}
	})
}

func (w *world) Keep(then func(error)) {
	w.keeper.Save(func(ledger *wire.Ledger) {
		if ledger == nil {
			return
		}
		output := len(w.output)
		w.writes = append(w.writes, func() {
			s := wire.Snapshot{Program: w.program.File()}
			s.SetTasks(ledger)
			w.disk.snapshot, w.disk.output = slices.Concat(s.Parts()...), output
			then(nil)
		})
	})
}

func (w *world) Print(_ *keeper.Worker, _ bool, text []byte) {
	w.output = append(w.output, text...)
	w.later = append(w.later, func() { w.keeper.Written(len(text)) })
}
func (w *world) Serve(request []byte, then func([]byte)) {
	w.later = append(w.later, func() { then(request) })
}
func (w *world) Commit(then func(error))              { w.later = append(w.later, func() { then(nil) }) }
func (w *world) Now() time.Duration                   { return w.top().now }
func (w *world) Stop(outcome *engine.Outcome, _ bool) { w.outcome = outcome }

func (*world) KeepsFailure() bool                          { return false }
func (*world) KeepFailure(*wire.Ledger, wire.Stop, func()) {}
func (*world) Report(string, traffic.Report) bool          { return true }
func (*world) Rested(traffic.Rested)                       {}
func (*world) Logged(...replay.Part)                       {}

func (w *world) Notice(text string) {
	if strings.HasPrefix(text, "lost") {
		w.counts["recoveries"]++
	}
}

// chance is true about one time in n, while there are faults.
func (w *world) chance(n int) bool { return !w.calm && w.IntN(n*(1+w.top().mild)) == 0 }

func take[T any](list *[]T, i int) T {
	item := (*list)[i]
	*list = slices.Delete(*list, i, i+1)
	return item
}

// carry delivers a frame. It may be any of those in flight, and be lost or stay to come again.
func (p *place) carry(flight *[]traffic.Frame, accept func(traffic.Frame) error, handle func(traffic.Message)) error {
	w, i := p.world, 0
	if len(*flight) == 0 {
		return nil
	}
	if w.chance(20) {
		i = w.IntN(len(*flight))
	}
	frame := (*flight)[i]
	if !w.chance(20) {
		take(flight, i)
	} else if w.flaw.doubles {
		_ = traffic.Unpack(frame.Data, handle)
	}
	if p.cut || w.chance(30) {
		return nil
	}
	return accept(frame)
}

// stepKeeper does one thing that could happen next to this keeper or its workers.
func (w *world) stepKeeper() (err error) {
	p := w.places[w.IntN(len(w.places))]
	switch n := w.IntN(40); {
	case n == 0:
		err = w.pass()
	case p.mirror.Holds() && !p.dead && !p.worker.Closed() && (w.chance(150) || w.asleep && w.chance(10)):
		err = w.promote(p)
	case w.asleep && (n < 18 || p == w.home):
	case n == 1 && w.chance(1):
		w.disturb(p)
	case n == 2 && len(w.writes) > 0:
		if !w.chance(8) {
			take(&w.writes, 0)()
			if !w.chance(8) {
				break
			}
		}
		w.counts["crashes at a write"]++
		return w.boot()
	case n < 7 && len(w.later) > 0:
		take(&w.later, w.IntN(len(w.later)))()
	case n < 18:
		err = p.carry(&p.up, p.toKeeper, func(m traffic.Message) { w.keeper.Handle(p.end, m) })
	case p.dead:
	case n < 23 && len(p.posted) > 0:
		p.carryLetter()
	case n < 29:
		err = p.carry(&p.down, p.toWorker, p.fromKeeper)
	case len(p.runnable) > 0:
		// A worker wakes tasks in the order of a Go map.
		slices.SortFunc(p.runnable, func(a, b worker.Runnable) int {
			return strings.Compare(a.(fmt.Stringer).String(), b.(fmt.Stringer).String())
		})
		take(&p.runnable, w.IntN(len(p.runnable))).Turn()
	}
	for _, p := range w.places {
		if !p.dead {
			p.flush()
		}
	}
	return err
}

// pass lets time go by, in which lost frames are sent again and dead hosts are noticed.
func (w *world) pass() (err error) {
	if !w.asleep && w.chance(12) {
		w.keeper.Census()
	}
	w.top().now += time.Duration(w.IntN(60)) * time.Millisecond
	if results := w.keeper.Results(); results < w.results {
		w.counts["results let go"]++
	}
	w.results = w.keeper.Results()
	if !w.asleep {
		w.keeper.Tick()
		if len(w.orphans) > 0 && w.IntN(3) == 0 {
			err = w.miss(take(&w.orphans, 0))
		}
	}
	for _, p := range w.places {
		p.tendLinks()
		p.cut = p.cut && !w.calm && w.IntN(4) != 0
		if p.dead && !w.asleep && w.IntN(3) == 0 {
			err = errors.Join(err, w.miss(p.end))
		} else if !p.dead && (p != w.home || !w.asleep) {
			p.worker.Tick()
		}
		if p != w.home && len(p.up)+len(p.down) == 0 {
			p.near.Rewind()
			p.far.Rewind()
		}
	}
	w.places = slices.DeleteFunc(w.places, func(p *place) bool {
		return p != w.home && p.end.Gone() && (p.dead || p.worker.Closed() || w.calm && w.root == nil)
	})
	return err
}

func (w *world) disturb(p *place) {
	switch n := w.IntN(16); {
	case n < 7:
		task, host := []string{"", "1", "1", "2", "3", "4", "5"}[w.IntN(7)], []string{"a", "b", "c", "home", "any"}[w.IntN(5)]
		w.keeper.Move(task, host, keeper.MoveOptions{DryRun: n == 0}, func(_ wire.Move, err error) {
			if err == nil {
				w.counts["moves"]++
			}
		})
	case n == 7 && w.root == nil:
		w.Keep(func(error) {})
	case n == 8:
		w.keeper.Inquire(func([]traffic.TaskStatus) {})
	case p == w.home || p.dead:
	case n < 11:
		p.dead = true
		if other := w.places[w.IntN(len(w.places))]; other != w.home && !other.dead && w.IntN(2) == 0 {
			other.dead = true
			w.counts["two hosts lost"]++
		}
	case n == 11:
		// It only seems dead, and never hears that it was given up.
		p.end.Send = func(traffic.Message) {}
		if w.lose(p.end, "it does not answer") {
			w.counts["false deaths"]++
		} else {
			p.end.Send = p.send
		}
	case n == 12:
		p.worker.Drain()
	default:
		p.cut = true
	}
}
