// Package visit is the loop round the site that a host keeps for another's job.
// The visit outlasts a broken connection: its tasks run on, and what they have
// to say is kept until the job's home is back.
package visit

import (
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/cores"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/site"
	"github.com/godwit-vm/godwit/host/internal/traffic"
)

// The counts are of ticks, so that this process's own suspension is not held against the home.
const (
	nudgeEvery = 4
	awayAfter  = 20
)

// Config is what the host gives a visit.
type Config struct {
	Program      *engine.Program
	Terms        traffic.Terms
	Surroundings engine.Surroundings
	Cores        *cores.Pool
	Memory       uint64 // The most for one task, or 0.
	Log          func(task, event string)
}

// A Visit is one job's stay on a host. Any goroutine may call its methods.
type Visit struct {
	program *engine.Program
	pool    *cores.Pool
	over    chan struct{}

	mu     sync.Mutex
	terms  traffic.Terms
	site   *site.Site
	line   traffic.Line
	conn   traffic.Conn // Nil while there is none.
	alarm  *time.Timer
	ticks  int
	silent int
	closed bool
}

// New starts a visit, which has no tasks until Serve brings some.
func New(config Config) *Visit {
	v, began, terms := &Visit{program: config.Program, terms: config.Terms, pool: config.Cores, over: make(chan struct{})}, time.Now(), config.Terms
	v.mu.Lock()
	defer v.mu.Unlock()
	v.site = site.New(site.Config{
		Program: config.Program, Mode: terms.Mode, Surroundings: config.Surroundings, Memory: config.Memory, Log: config.Log,
		Checkpoints: terms.Checkpoints, Every: terms.Every, Elapsed: terms.Elapsed,
		Lock: &v.mu, Cores: config.Cores, Now: func() time.Duration { return time.Since(began) },
		Alarm: func(after time.Duration) { v.alarm.Reset(after) }, Flush: v.flush,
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
	v.site.Weather(v.line.Backlog(), v.silent >= awayAfter)
	for m := v.site.Next(); m != nil; m = v.site.Next() {
		v.line.Put(m)
	}
	v.line.Transmit(&v.mu, &v.conn)
	if v.site.Closed() && v.site.Quiet() && !v.closed {
		v.closed = true
		close(v.over)
	}
}

func (v *Visit) tick() {
	if v.site.Tick() {
		v.silent++
		if v.ticks++; v.ticks%nudgeEvery == 0 && v.silent < awayAfter {
			v.line.Nudge()
		}
	}
}

// Serve talks with the job's home over conn, in place of any earlier connection.
// It returns why conn broke, or nil if it was replaced or the visit is over.
func (v *Visit) Serve(conn traffic.Conn) (err error) {
	v.do(func() {
		if v.conn != nil {
			v.conn.Close()
		}
		v.conn = conn
		v.line.Rewind()
	})
	for talking := true; talking; {
		var frame traffic.Frame
		frame, err = conn.Receive()
		v.do(func() {
			if err == nil && v.conn == conn {
				v.silent, err = 0, v.line.Accept(frame, v.site.Handle)
			}
			if v.conn != conn || v.site.Closed() {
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

// Desert says that the job's home has died. It reports whether another could take its place.
func (v *Visit) Desert() (alone bool) {
	v.do(func() { v.silent, alone = awayAfter, v.site.Alone() })
	return alone
}

// Rehome cuts the visit off from its home, and readies it for one that will call
// on new terms. It reports false unless the whole job is here.
func (v *Visit) Rehome(terms traffic.Terms) (standing traffic.Standing, ok bool) {
	v.do(func() {
		if ok = v.site.Alone(); !ok {
			return
		}
		if v.conn != nil {
			v.conn.Close()
		}
		v.terms, v.conn = terms, nil
		v.line.Restart(func(m *traffic.Message) bool {
			return m.Kind == traffic.Output || m.Kind == traffic.End || m.Kind == traffic.Exit
		})
		standing = v.site.Rehome()
	})
	return standing, ok
}

// Tasks returns how many of the job's tasks are here.
func (v *Visit) Tasks() int {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.site.Tasks()
}

// Statuses describes the job's tasks that are here.
func (v *Visit) Statuses() []traffic.TaskStatus {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.site.Statuses()
}

// Away reports whether the job's home is out of reach.
func (v *Visit) Away() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.silent >= awayAfter
}

// Drain asks the job's keeper to take its tasks elsewhere, and then end the visit.
func (v *Visit) Drain() { v.do(v.site.Drain) }

// Close drops the visit's tasks, and returns how many there were.
func (v *Visit) Close() (dropped int) {
	v.do(func() {
		dropped = v.site.Tasks()
		if v.site.Close(); v.conn != nil {
			v.conn.Close()
		}
	})
	return dropped
}

// Over is closed once the visit has ended, and none of its tasks runs.
func (v *Visit) Over() <-chan struct{} { return v.over }
