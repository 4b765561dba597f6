package worker

import (
	"maps"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/traffic"
)

// This file gathers the logs of tasks that talk directly, and sends them only when something that they have led to must count.

// quietTicks is how long a worker must have seen no direct letter before it calls itself idle. Or it would say so after each.
const quietTicks = 2

// A seal is the one that the worker will send next.
//
// Invariant: no letter that it has read needs a later clock than its own. So seals
// that need each other have one clock, and nothing stands between them.
type seal struct {
	session string // The worker's, once it has had a route.
	clock   uint64
	needs   map[string]uint64 // Clocks, by session.
	tasks   []*unsealed
	// peers has, by session, the workers that routes have named.
	peers map[string]traffic.Address
	// noisy counts down the ticks since the last direct letter.
	noisy int
	// wakes says that the keeper takes the worker for idle, and must be sent the seal soon.
	wakes bool
}

func newSeal(clock uint64) seal {
	return seal{clock: clock, needs: map[string]uint64{}, peers: map[string]traffic.Address{}}
}

// unsealed is a stay's part of a seal. It outlasts a stay that is cancelled.
type unsealed traffic.Sealed

// markUnsealed is for a task that has sent or been sent a direct letter.
func (w *Worker) markUnsealed(t *task) {
	s := &w.seal
	s.noisy = quietTicks
	s.wakes = s.wakes || w.toldIdle != 0
	w.toldIdle = 0
	if t.unsealed == nil {
		t.unsealed = &unsealed{Task: t.id, Epoch: t.epoch}
		s.tasks = append(s.tasks, t.unsealed)
	}
	t.unsealed.Reached = traffic.Reached{Effects: t.marks.Effects, Sum: t.marks.Sums.Effects}
}

// stashLog moves a task's new answers to the seal, which can then be sent while the task runs. It is for whoever has the task on a core.
func (w *Worker) stashLog(t *task) {
	w.markUnsealed(t)
	before := len(t.unsealed.Log)
	t.unsealed.Log = t.engine.Log().AppendFresh(t.unsealed.Log)
	size := uint64(len(t.unsealed.Log) - before)
	t.marks.Log, t.unsaved = t.marks.Log+size, t.unsaved+size
}

// need notes what a letter from another worker depends on, before any task can read it.
func (w *Worker) need(d traffic.Dependency) {
	s := &w.seal
	if d.Clock > s.clock {
		w.sendSeal()
		s.clock = d.Clock
	}
	s.needs[d.Session] = max(s.needs[d.Session], d.Clock)
}

// sendSeal does nothing if no direct letter has come or gone since the last.
func (w *Worker) sendSeal() {
	s := &w.seal
	if len(s.tasks) == 0 {
		return
	}
	m := traffic.Seal{Clock: s.clock}
	for _, session := range slices.Sorted(maps.Keys(s.needs)) {
		m.Needs = append(m.Needs, traffic.Dependency{Session: session, Clock: s.needs[session]})
		// The keeper would ask it too, but may be much further away.
		if address, known := s.peers[session]; known && w.config.Peers.Linked(address) {
			w.config.Peers.Post(address, traffic.Message{Body: traffic.Flush{Clock: s.needs[session]}})
		}
	}
	for _, part := range s.tasks {
		m.Tasks = append(m.Tasks, traffic.Sealed(*part))
		if t := w.tasks[part.Task]; t != nil && t.unsealed == part {
			t.unsealed = nil
		}
	}
	clear(s.needs)
	s.clock, s.tasks, s.wakes = s.clock+1, nil, false
	w.push("", 0, m)
}

// flushSeal moves the clock on even if there is no seal, since the keeper asks only once for each.
func (w *Worker) flushSeal(m traffic.Flush) {
	if w.seal.clock <= m.Clock {
		w.sendSeal()
		w.seal.clock = m.Clock + 1
	}
}

// sealFor sends the seal ahead of a message that may depend on it.
func (w *Worker) sealFor(id string, epoch uint64, body traffic.Body) {
	switch body.(type) {
	case traffic.Idle, traffic.Starved, traffic.Settled, traffic.CutDone, traffic.Supplied:
		w.sendSeal()
	default:
		if t := w.tasks[id]; t != nil && t.epoch == epoch && t.talker {
			w.sendSeal()
		}
	}
}

// tendSeal is called at each whole tick.
func (w *Worker) tendSeal() {
	s := &w.seal
	if s.noisy == 0 {
		return
	}
	s.noisy--
	if s.wakes {
		w.sendSeal()
	}
	if w.timing {
		w.tellFlows()
	}
}
