package worker

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// This file is the loop round the worker that a host keeps for another's job.
// The visit outlasts a broken connection: its tasks run on, and what they have
// to say is kept until the job's home is back.

// The counts are of ticks, so that this process's own suspension is not held against the home.
const (
	nudgeEvery = 4
	awayAfter  = 20
	// A worker waits longer before it acts alone. A deputy may be about to claim it, even from a mirror that
	// it has not heard of, and would repeat all that it had done if the claim failed.
	unclaimedAfter = 100
)

// VisitConfig is what the host gives a visit.
type VisitConfig struct {
	Program      *engine.Program
	Terms        traffic.Terms
	Surroundings engine.Surroundings
	Cores        *Pool
	Agent        *sched.Agent
	Memory       uint64 // The most for one task, or 0.
	Log          func(task, event string)
	// Link connects to the job's worker on another host, for its [Visit.Listen].
	Link func(context.Context, traffic.Address) (traffic.Conn, error)
	// The rest are called on a goroutine of their own, one call at a time, while the keeper is away.

	// Deserted is for a visit that has a mirror.
	Deserted func(*Visit)
	// Admitted is for one whose tasks would act on the world. It asks the job's witnesses whether they may.
	Admitted func(*Visit) bool
}

// A Visit is one job's stay on a host. Any goroutine may call its methods.
type Visit struct {
	program *engine.Program
	pool    *Pool
	life    context.Context // Done once the visit is over.
	end     context.CancelFunc

	mu     sync.Mutex
	terms  traffic.Terms
	worker *Worker
	line   traffic.Line
	conn   traffic.Conn // Nil while there is none.
	alarm  *time.Timer
	ticks  int
	silent int

	mirror   keeper.Mirror
	copied   bool // The keeper is owed word of how far the mirror has come.
	orphaned bool // The keeper's process has died.
	// promoted says that the keeper of the present terms is heard no more.
	promoted   bool
	onSettled  func()
	deserted   func(*Visit)
	admitted   func(*Visit) bool
	consulting bool // A call of one of those two is under way.
	trusted    func() bool
}

// NewVisit starts a visit, which has no tasks until Serve brings some.
func NewVisit(config VisitConfig) *Visit {
	began, terms := time.Now(), config.Terms
	v := &Visit{program: config.Program, terms: terms, pool: config.Cores, deserted: config.Deserted, admitted: config.Admitted}
	v.life, v.end = context.WithCancel(context.Background())
	v.mu.Lock()
	defer v.mu.Unlock()
	v.worker = New(Config{
		Program: config.Program, Mode: terms.Mode, Surroundings: config.Surroundings, Memory: config.Memory, Log: config.Log,
		Checkpoints: terms.Checkpoints, KeepsFailures: terms.KeepsFailures, Replicated: terms.Replicated, Every: terms.Every, Elapsed: terms.Elapsed,
		Client: config.Agent.Join(terms.Keeper), Lock: &v.mu, Cores: config.Cores, Now: func() time.Duration { return time.Since(began) },
		Alarm: func(after time.Duration) { v.alarm.Reset(after) }, Flush: v.flush, Scratch: wire.NewScratch(os.TempDir()),
		Peers: &peers{visit: v, dial: config.Link, links: map[linkKey]*link{}},
	})
	v.alarm = time.AfterFunc(0, func() { v.do(v.tick) })
	return v
}

func (v *Visit) do(act func()) {
	v.mu.Lock()
	act()
	v.flush()
	v.mu.Unlock()
	v.pool.Rouse()
}

func (v *Visit) flush() {
	v.worker.Weather(v.line.Backlog(), v.silent >= awayAfter)
	for m, ok := v.worker.Next(); ok; m, ok = v.worker.Next() {
		v.line.Put(m)
		if _, settled := m.Body.(traffic.Settled); settled && v.onSettled != nil {
			v.onSettled()
			v.onSettled = nil
		}
	}
	if v.copied {
		v.line.Put(v.mirror.Receipt())
	}
	v.copied = false
	v.worker.Stocking(v.line.Stocking())
	v.line.Transmit(&v.mu, &v.conn)
	v.consult()
	if v.worker.Closed() && v.worker.Quiet() {
		v.end()
	}
}

func (v *Visit) tick() {
	if v.worker.Tick() {
		v.silent++
		v.ticks++
		if v.ticks%nudgeEvery == 0 && v.silent < awayAfter {
			v.line.Nudge()
		}
	}
}

func (v *Visit) handle(m traffic.Message) {
	if elected, ok := m.Body.(traffic.Elected); ok {
		v.learn(elected.View)
	} else if !v.mirror.Take(m) {
		v.worker.Handle(m)
	} else if _, written := m.Body.(traffic.Written); !written {
		v.copied = true
	}
}

// Serve talks with the job's home over conn, in place of any earlier connection.
// It returns why conn broke, or nil if it was replaced or the visit is over.
// Trusted says, then and later, whether the other end is a member.
func (v *Visit) Serve(session string, conn traffic.Conn, trusted func() bool) (err error) {
	talking := false
	v.do(func() {
		talking = v.terms.Session == session && !v.promoted
		if !talking {
			return
		}
		v.hangUp()
		if v.terms.Deputy == "" {
			v.trusted = trusted
		}
		v.conn = conn
		v.line.Rewind()
	})
	for talking {
		var frame traffic.Frame
		frame, err = conn.Receive()
		v.do(func() {
			if err == nil && v.conn == conn {
				v.silent, err = 0, v.line.Accept(frame, v.handle)
			}
			if v.conn != conn || v.worker.Closed() {
				talking, err = false, nil
			} else if err != nil {
				talking, v.conn = false, nil
			}
		})
	}
	return err
}

// Terms returns those of the visit.
func (v *Visit) Terms() traffic.Terms {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.terms
}

// Program returns what the job runs.
func (v *Visit) Program() *engine.Program { return v.program }

// Tasks returns how many of the job's tasks are here.
func (v *Visit) Tasks() int {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.worker.Tasks()
}

// Statuses describes the job's tasks that are here.
func (v *Visit) Statuses() []traffic.TaskStatus {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.worker.Statuses()
}

// Away reports whether the job's home is out of reach.
func (v *Visit) Away() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.silent >= awayAfter
}

// Drain asks the job's keeper to take its tasks elsewhere, and then end the visit.
func (v *Visit) Drain() { v.do(v.worker.Drain) }

// Yield is Drain for a host whose owner is back.
func (v *Visit) Yield() { v.do(v.worker.Yield) }

// Close drops the visit's tasks, and returns how many there were.
func (v *Visit) Close() (dropped int) {
	v.do(func() {
		dropped = v.worker.Tasks()
		v.worker.Close()
		if v.conn != nil {
			v.conn.Close()
		}
	})
	return dropped
}

// Over is closed once the visit has ended, and none of its tasks runs.
func (v *Visit) Over() <-chan struct{} { return v.life.Done() }
