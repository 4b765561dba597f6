package keeper

import (
	"github.com/godwit-vm/godwit/host/internal/replay"
	"github.com/godwit-vm/godwit/host/internal/traffic"
)

// This file takes what talkers say in causal order: a worker's seal waits for those that it
// needs, and all that its talkers say afterwards waits behind it.
//
// Invariant: the ledger has the logs of everything that has led to what it has.

// sealing is the keeper's view of one worker's seals.
type sealing struct {
	// deferred is what the worker has said, and the keeper has yet to take. Invariant: a seal is first.
	deferred []traffic.Message
	// The clocks of the latest seal that has counted, that has come, and that has been asked for.
	counted, come, asked uint64
	// waiters are the workers whose first seals cannot count before another of this one's does.
	waiters []*Worker
}

// defers reports whether a message must wait its turn. Nothing about another task does, so
// that a new keeper, which starts all talkers again, has all else that the old one had heard.
func (k *Keeper) defers(from *Worker, m traffic.Message) bool {
	if _, isSeal := m.Body.(traffic.Seal); isSeal || len(from.deferred) == 0 {
		return isSeal
	}
	switch m.Body.(type) {
	case traffic.Idle, traffic.Starved, traffic.Settled, traffic.CutDone, traffic.Supplied:
		return true
	}
	r := k.ledger.Task(m.Task)
	return m.Epoch != 0 && r != nil && r.Talker() && r.worker == from
}

func (k *Keeper) putOff(from *Worker, m traffic.Message) {
	from.deferred = append(from.deferred, m)
	if seal, ok := m.Body.(traffic.Seal); ok {
		from.come, from.idleAt = seal.Clock, 0
		k.askForSeals(seal.Needs)
		if len(from.deferred) == 1 {
			k.takeSeals(from)
		}
	}
}

// askForSeals asks all workers at once for a seal that one has yet to send, since that may well need theirs.
func (k *Keeper) askForSeals(needs []traffic.Dependency) {
	var clock uint64
	for _, need := range needs {
		if w := k.workerOf(need.Session); w != nil && max(w.come, w.asked) < need.Clock {
			clock = max(clock, need.Clock)
		}
	}
	if clock == 0 {
		return
	}
	for _, w := range k.workers[1:] {
		if max(w.come, w.asked) < clock {
			w.asked = clock
			w.order(traffic.Flush{Clock: clock})
		}
	}
}

// workerOf gives nil for a worker that has gone. Whatever needed a seal of that one has been rolled back.
func (k *Keeper) workerOf(session string) *Worker {
	if w := k.bySession[session]; w != nil && !w.gone {
		return w
	}
	k.bySession = map[string]*Worker{}
	for _, w := range k.workers[1:] {
		k.bySession[w.Session] = w
	}
	return k.bySession[session]
}

// takeSeals lets all count that can, now that something has changed for some workers.
func (k *Keeper) takeSeals(changed ...*Worker) {
	busy := len(k.unsealed) > 0
	k.unsealed = append(k.unsealed, changed...)
	if busy { // The caller is further up, in the loop below.
		return
	}
	for ; len(k.unsealed) > 0; k.unsealed = k.unsealed[1:] {
		group, awaited := k.sealsNeededBy(k.unsealed[0])
		if awaited != nil {
			awaited.waiters = append(awaited.waiters, k.unsealed[0])
		}
		k.countSeals(group)
		for _, w := range group {
			k.takeDeferred(w)
			k.unsealed = append(append(k.unsealed, w), w.waiters...)
			w.waiters = nil
		}
	}
}

func (w *Worker) firstSeal() (seal traffic.Seal, ok bool) {
	if len(w.deferred) > 0 && !w.gone {
		seal, ok = w.deferred[0].Body.(traffic.Seal)
	}
	return seal, ok
}

// sealsNeededBy returns the workers whose first seals must count with that of one. If some
// seal has yet to come, or to count first, it returns only the worker of that.
func (k *Keeper) sealsNeededBy(first *Worker) (group []*Worker, awaited *Worker) {
	if _, ok := first.firstSeal(); !ok {
		return nil, nil
	}
	group, seen := []*Worker{first}, map[*Worker]bool{first: true}
	for i := 0; i < len(group); i++ {
		seal, _ := group[i].firstSeal()
		for _, need := range seal.Needs {
			w := k.workerOf(need.Session)
			if w == nil || w.counted >= need.Clock {
				continue
			}
			if next, ok := w.firstSeal(); !ok || next.Clock < need.Clock {
				return nil, w
			}
			if !seen[w] {
				group, seen[w] = append(group, w), true
			}
		}
	}
	return group, nil
}

// countSeals adds the logs in one step, so that neither a mirror nor a journal has some without the rest.
func (k *Keeper) countSeals(group []*Worker) {
	var parts []replay.Part
	for _, w := range group {
		seal, _ := w.firstSeal()
		w.deferred, w.counted = w.deferred[1:], seal.Clock
		for _, sealed := range seal.Tasks {
			r := k.ledger.Task(sealed.Task)
			if r == nil || r.worker != w || r.Epoch() != sealed.Epoch {
				continue
			}
			if len(sealed.Log) > 0 {
				parts = append(parts, replay.Part{Task: r.ID(), At: r.Marks().Log, Data: sealed.Log})
				apply(k, r.ID(), traffic.Log{Answers: sealed.Log})
			}
			if sealed.Effects > r.Marks().Effects {
				apply(k, r.ID(), sealed.Reached)
			}
		}
	}
	if len(parts) > 0 {
		k.outside.Logged(parts...)
	}
}

// takeDeferred handles a worker's messages up to its next seal.
func (k *Keeper) takeDeferred(w *Worker) {
	for len(w.deferred) > 0 && !w.gone {
		if _, isSeal := w.firstSeal(); isSeal {
			return
		}
		m := w.deferred[0]
		w.deferred[0], w.deferred = traffic.Message{}, w.deferred[1:]
		k.handle(w, m)
	}
}
