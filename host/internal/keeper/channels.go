package keeper

import (
	"errors"

	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// This file opens channels between tasks that are away, and tells their senders where to send.

// isAway reports whether a task is on a worker other than the home's.
func (k *Keeper) isAway(r *record) bool { return r != nil && r.worker != nil && r.worker != k.home }

// mayOpen reports whether two tasks can talk directly. A session's cannot: a letter of a
// new type might overtake the unit that declares it.
func (k *Keeper) mayOpen(from, to *record) bool {
	mayTalk := func(r *record) bool { return k.canRestart(r) && k.ledger.Failed(r.ID()) == nil }
	return !k.inSession && mayTalk(from) && mayTalk(to)
}

// canRestart reports whether a task is away, and the ledger has a state of it.
func (k *Keeper) canRestart(r *record) bool { return k.isAway(r) && r.Saved() != nil && !r.Stateless() }

// opened follows the letter that has opened a channel.
func (k *Keeper) opened(from, to *record) {
	for _, r := range []*record{from, to} {
		if r.stateWithheld { // The next keeper will start it again.
			k.copyCheckpoint(r)
		}
	}
	k.route(from, to.ID())
}

// route tells a sender that is away where one of its readers is.
func (k *Keeper) route(from *record, reader string) {
	if !k.isAway(from) {
		return
	}
	through, _ := from.Through(reader)
	m := traffic.Route{Channel: wire.Channel{Task: reader, Through: through}, Session: from.worker.Session}
	// A task that has failed is also kept as it stood, and that copy needs its letters too.
	// One that is cancelled must get none ahead of its Stop.
	if to := k.ledger.Task(reader); k.isAway(to) && k.ledger.Failed(reader) == nil && !to.Cancelled() {
		m.To = traffic.Address{Host: to.worker.Name, Session: to.worker.Session, Epoch: to.Epoch()}
	}
	from.order(m)
}

// instruct tells a new stay, and the tasks that write to it, what they must know. It must follow the order that begins the stay.
func (k *Keeper) instruct(r *record) {
	k.askCaughtUp(r)
	if r.Cancelled() {
		r.order(traffic.Stop{})
	}
	if !r.Talker() {
		return
	}
	for _, channel := range r.Channels() {
		k.route(r, channel.Task)
	}
	k.routeTo(r.ID())
}

func (k *Keeper) routeTo(reader string) {
	for _, id := range k.ledger.Senders(reader) {
		k.route(k.ledger.Task(id), reader)
	}
}

// tellCovered lets the senders to a task drop the letters that its checkpoint has, and the task forget senders that have ended.
func (k *Keeper) tellCovered(r *record) {
	for _, heard := range r.Saved().Heard {
		if sender := k.ledger.Task(heard.Task); k.isAway(sender) {
			sender.order(traffic.Covered{Task: r.ID(), Through: heard.Through})
		} else if sender == nil && r.worker != nil && k.ledger.Failed(heard.Task) == nil {
			r.order(traffic.Gone{Task: heard.Task})
		}
	}
}

// tellGone is for the senders to a task that is about to end.
func (k *Keeper) tellGone(r *record) {
	if r.Talker() && k.ledger.Failed(r.ID()) == nil {
		k.tellSenders(r.ID())
	}
}

// tellDiscarded is for a failed task that the ledger is about to drop, with those whose failures it has thrown on.
func (k *Keeper) tellDiscarded(id string) {
	for range k.ledger.AllFailed() { // Causes from a stranger's snapshot may form a ring.
		f := k.ledger.Failed(id)
		if f == nil {
			return
		}
		if k.ledger.Task(id) == nil {
			k.tellSenders(id)
		}
		id = f.Cause
	}
}

func (k *Keeper) tellSenders(gone string) {
	for _, id := range k.ledger.Senders(gone) {
		if sender := k.ledger.Task(id); sender.worker != nil {
			sender.order(traffic.Gone{Task: gone})
		}
	}
}

// tellStopping brings every worker's [traffic.Stopping] up to date.
//
// A cancelled talker runs until its Stop reaches it. Whatever the keeper says after the cancel comes
// behind this, and whatever goes directly waits for it to end, as the canceller does by its Confirm.
func (k *Keeper) tellStopping() {
	stopping := k.ledger.AnyCancelled()
	for _, w := range k.workers {
		if w.stopping != stopping {
			w.stopping = stopping
			w.order(traffic.Stopping{Any: stopping})
		}
	}
}

// cancels is a task's part in those that wait for the victim's worker.
type cancels struct {
	// A victim's letters count until it ends, so its lines do too. But none may follow what its canceller does next.
	mayPrint bool
	audible  []*record // Its own victims that may print.
}

func (k *Keeper) noteVictim(canceller, victim *record) {
	if k.ledger.Task(victim.ID()) == victim && victim.Cancelled() && victim.worker != nil {
		canceller.audible = append(canceller.audible, victim)
	}
}

// silenceVictims takes what a canceller has said, before that counts.
func (r *record) silenceVictims(said traffic.Body) {
	switch said.(type) {
	case traffic.Log, traffic.Watch, traffic.Cancel, traffic.Confirm, traffic.Has, traffic.Tentative, traffic.Checkpoint, traffic.Stock, traffic.Weighed,
		traffic.Changes, traffic.Stopped, traffic.Offer, traffic.Backup, traffic.Started:
		return // Nobody can see these.
	}
	for _, victim := range r.audible {
		victim.mayPrint = false
	}
	r.audible = nil
}

var errRolledBack = errors.New("a host was lost, and the task has gone back to its last checkpoint")

// rollBack starts every talker again where it is, for when some have been lost. Any of the others may have
// read a letter that came of a log which is lost too. What they have said since then has not counted.
func (k *Keeper) rollBack() {
	talkers := k.ledger.Sorted(func(r *record) bool { return r.Talker() && k.isAway(r) })
	places := make([]*Worker, len(talkers))
	// No new stay may be given the address of an old one.
	for i, r := range talkers {
		places[i] = r.worker
		places[i].tasks++ // Or a host that is draining would be given up halfway.
		r.order(traffic.Drop{})
		k.unassign(r)
		r.why, r.parks = r.cameFor, 0
		k.failMoves(r, HostErrorf("cannot migrate %s: %v", traffic.Name(r.ID()), errRolledBack))
		if r.Saved() != nil {
			r.progress.Steps = r.Saved().Steps
		}
	}
	for i, r := range talkers {
		k.start(r, places[i])
	}
	for _, w := range places {
		w.tasks--
		k.releaseDrained(w)
	}
}
