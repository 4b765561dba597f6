package keeper

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// ErrNoTask says that a task has ended, or never was.
var ErrNoTask = errors.New("no such task")

// A move is one attempt to take a task elsewhere. A task's moves go one at a time.
//
// The source stops the task and offers it; the target verifies it and says that
// it has started; the keeper decides, by giving the task the target's epoch.
// Until then only the source's effects count, and afterwards only the target's.
type move struct {
	wanted   string  // A name, AnyHost, or empty for wherever there is most room.
	asked    bool    // By the task itself.
	off      *Worker // If set, the move is needless once the task has left there.
	bar      uint64  // For the target: see traffic.Needs.
	options  MoveOptions
	done     func(wire.Move, error)
	target   *Worker // Set once the source has been told.
	epoch    uint64
	record   wire.Move
	pausedAt time.Duration
	offered  bool
	relayed  bool   // The heap has to pass through the keeper.
	mailSent uint64 // The mark up to which the target has the task's mail.
}

// MoveOptions say how to move a task.
type MoveOptions struct {
	// DryRun checks that the host would take the program, and estimates the cost.
	DryRun bool
	// First says that the job starts there, which does not count as a move.
	First bool
	// Why, if set, is the reason that the task gives for being at the target.
	Why string
	// Progress, if not nil, is told the bytes of a heap that have been sent ahead,
	// and the share of it that they cover.
	Progress func(sent uint64, share float64)
}

// Move takes a task to a host, and calls done once it runs there.
func (k *Keeper) Move(task, host string, options MoveOptions, done func(wire.Move, error)) {
	switch r := k.ledger.Task(task); {
	case k.over:
		done(wire.Move{}, ErrOver)
	case r == nil:
		done(wire.Move{}, fmt.Errorf("%w: %s has ended, or never was", ErrNoTask, traffic.Name(task)))
	case r.worker == nil:
		done(wire.Move{}, &HostError{Reason: fmt.Sprintf("cannot migrate %s: it waits for %s", traffic.Name(task), r.waitingFor()), Hint: "try again once it runs"})
	default:
		k.enqueue(r, &move{wanted: host, options: options, done: done})
	}
}

func (k *Keeper) enqueue(r *record, m *move) {
	k.pending, r.brief = k.pending+1, false
	r.moves = append(r.moves, m)
	if len(r.moves) == 1 {
		k.beginMove(r)
	}
}

// move returns the one that is under way, or nil.
func (r *record) move() *move {
	if len(r.moves) == 0 {
		return nil
	}
	return r.moves[0]
}

// awaitingOffer returns the move with that epoch, unless it has had its offer or has failed.
func (r *record) awaitingOffer(epoch uint64) *move {
	if m := r.move(); m != nil && m.target != nil && !m.offered && m.epoch == epoch {
		return m
	}
	return nil
}

// beginMove finds the target while the task runs on.
func (k *Keeper) beginMove(r *record) {
	m, from := r.moves[0], r.worker
	m.record = wire.Move{From: from.Name, To: from.Name}
	if m.wanted == from.Name || m.off != nil && m.off != from {
		k.finishMove(r, nil)
		return
	}
	k.find(m.wanted, from.Name, func(host string, target *Worker, err error) {
		if r.move() != m {
			return
		}
		m.record.To = host
		switch {
		case host == from.Name || target == from:
			m.record.To = from.Name
			k.finishMove(r, nil)
		case err != nil:
			k.failMove(r, err)
		case target.gone:
			k.failMove(r, errors.New("it has stopped"))
		case m.options.DryRun:
			k.beginDryRun(r, m, target)
		default:
			k.epochs++
			m.target, m.epoch, m.pausedAt = target, k.epochs, k.outside.Now()
			m.record.Bytes, target.setup = uint64(target.setup), 0
			k.orderLeave(r, m)
		}
	})
}

func (k *Keeper) orderLeave(r *record, m *move) {
	// A task that waits for its own move changes nothing meanwhile.
	leave := traffic.Leave{Move: m.epoch, Live: !m.asked && !k.held}
	if !m.relayed && m.target != k.home && k.canRestart(r) {
		leave.To = traffic.Address{Host: m.target.Name, Session: m.target.Session, Epoch: m.epoch}
		m.target.orderStay(r.ID(), m.epoch, traffic.Expect{Needs: r.needs(m.bar), Held: r.Saved().Heap})
	}
	r.order(leave)
}

// stranded begins a move again, with the keeper as the relay between two hosts that cannot reach each other.
func (k *Keeper) stranded(r *record, epoch uint64) {
	m := r.move()
	if m == nil || m.target == nil || m.epoch != epoch {
		return
	}
	m.abandon(r)
	r.order(traffic.Remain{})
	m.target, m.offered, m.relayed = nil, false, true
	k.beginMove(r)
}

func (k *Keeper) forwardChanges(r *record, changes traffic.Changes) {
	m := r.awaitingOffer(changes.Move)
	if m == nil {
		return
	}
	m.record.Bytes += uint64(len(changes.Part)) + changes.Direct
	if changes.Direct == 0 {
		m.target.orderStay(r.ID(), m.epoch, traffic.Preload{Needs: r.needs(m.bar), Part: changes.Part})
	}
	if m.options.Progress != nil {
		m.options.Progress(m.record.Bytes, float64(changes.Covered)/traffic.Whole)
	}
}

// stopped begins the pause of a move, or of a dry run.
func (k *Keeper) stopped(r *record, news traffic.Stopped) {
	if m := r.move(); m != nil && m.epoch == news.Move {
		m.record.Bytes, m.pausedAt = m.record.Bytes+news.Ahead, k.outside.Now()
	}
}

// offered passes the state of a task that stands still on to the target.
func (k *Keeper) offered(r *record, offer traffic.Offer) {
	if !r.Covers(offer.Saved) {
		k.Lose(r.worker, errMalformed)
		return
	}
	if !offer.Partial {
		k.keep(r, offer.Saved) // Even if the move has failed: the source has dropped the log that this replaces.
		if r.parks != 0 && offer.Move == r.parks {
			k.parked(r)
			return
		}
	}
	m := r.awaitingOffer(offer.Move)
	if m == nil {
		return
	}
	if offer.Partial && k.unlogged(r.worker) {
		k.keep(r, offer.Saved)
		apply(k, r.ID(), traffic.Forgotten{}) // Its marks were wanted, but nothing can start from a part of a state.
		r.backup = r.Epoch()
	}
	r.progress.HeapBytes, m.offered, m.mailSent = offer.HeapBytes, true, r.Marks().Mail
	m.record.PausedBytes = offer.Saved.Size() + offer.Direct
	m.record.Bytes += m.record.PausedBytes
	start := k.startFrom(r, offer.Saved, m.bar)
	start.Movable = start.Movable && m.off != nil // A task that is moved by name stays there.
	start.Unsaved, start.SavedAt = offer.Partial && !k.unlogged(r.worker), offer.SavedAt
	k.allow(m.target, false)
	m.target.orderStay(r.ID(), m.epoch, traffic.Arrive{Start: start, Asked: m.asked, Direct: offer.Direct > 0, Stopping: m.target.stopping})
}

// backedUp takes the whole state of a task that has left the home, or was about to.
func (k *Keeper) backedUp(r *record, from *Worker, epoch uint64, saved *wire.Checkpoint) {
	if from != k.home || epoch != r.backup || !r.Covers(saved) {
		return
	}
	k.keep(r, saved)
	if r.awaitsState {
		k.start(r, k.home)
	}
}

// handleOtherEnd takes a message about a task from where it is not, or not yet.
func (k *Keeper) handleOtherEnd(r *record, from *Worker, said traffic.Message) {
	if backup, ok := said.Body.(traffic.Backup); ok {
		k.backedUp(r, from, said.Epoch, backup.Saved)
		return
	}
	m := r.move()
	if m == nil || m.target != from || m.epoch != said.Epoch {
		return
	}
	switch body := said.Body.(type) {
	case traffic.Applied:
		r.order(traffic.Applied{Move: m.epoch, Bytes: body.Bytes})
	case traffic.Refused:
		k.scheduler.client.Settle(from.Name, r.ID())
		k.failMove(r, errors.New(body.Reason))
	case traffic.Started:
		if m.offered {
			k.scheduler.client.Settle(from.Name, r.ID())
			k.commit(r, m)
		}
	}
}

// commit is the instant at which a task moves: from here on only the target is heard.
func (k *Keeper) commit(r *record, m *move) {
	target := m.target
	r.order(traffic.Drop{})
	m.target, m.record.Pause = nil, k.outside.Now()-m.pausedAt
	r.why, r.namedAt = m.reason(), ""
	if m.off == nil && m.wanted != "" && m.wanted != AnyHost {
		r.namedAt = target.Name
	}
	on := r.On()
	if r.ID() != traffic.Main && m.off == nil {
		on = target.Name
	}
	k.assign(r, target, m.epoch, on)
	r.sendMailFrom(m.mailSent)
	k.instruct(r)
	if r.ID() == traffic.Main && !m.options.First {
		k.moves = append(k.moves, m.record)
	}
	// A task that was moved while it waited in migrate() asks again from its new host.
	for i := len(r.moves) - 1; i > 0; i-- {
		if stale := r.moves[i]; stale.asked {
			r.moves = slices.Delete(r.moves, i, i+1)
			stale.done(wire.Move{}, nil)
			k.pending--
		}
	}
	if target.draining {
		k.moveOff(r, target, k.home.Name)
	}
	k.finishMove(r, nil)
}

// sendMailFrom brings a stay up to date that has had the task's letters up to a mark.
func (r *record) sendMailFrom(mark uint64) {
	for _, letter := range r.MailFrom(mark) {
		r.order(traffic.Mail{Letter: letter})
	}
}

// failMove lets the task go on where it was.
func (k *Keeper) failMove(r *record, cause error) {
	m := r.moves[0]
	if m.target != nil {
		m.abandon(r)
		r.order(traffic.Remain{})
	}
	if m.options.First {
		k.finishMove(r, &StartError{m.record.To, cause})
	} else {
		k.finishMove(r, HostErrorf("cannot migrate to %q: %v; the task goes on at %q", m.record.To, cause, r.worker.Name))
	}
}

func (m *move) abandon(r *record) {
	if m.target != nil {
		m.target.orderStay(r.ID(), m.epoch, traffic.Drop{})
	}
}

// failMoves ends the moves of a task whose stay has ended.
func (k *Keeper) failMoves(r *record, err error) {
	moves := r.moves
	r.moves = nil
	for _, m := range moves {
		m.abandon(r)
		m.done(m.record, err)
		k.pending--
	}
}

func (k *Keeper) finishMove(r *record, err error) {
	m := r.moves[0]
	r.moves = r.moves[1:]
	if len(r.moves) > 0 {
		k.beginMove(r)
	} else if r.worker == k.home {
		k.forget(r)
	}
	if r.ID() == traffic.Main {
		k.tendMirror()
	}
	m.done(m.record, err)
	k.done()
}
