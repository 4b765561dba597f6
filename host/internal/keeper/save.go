package keeper

import (
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// A round brings the workers to a point where the job can be saved, or looked at.
//
// A task that is away is covered by its checkpoint and log at any instant, so
// those workers are only asked for fresh states, and run on. The home keeps no
// log: it goes last, and stands still until the ledger has been drawn up.
type round struct {
	withStates bool
	// cutting says that it waits for the states of talkers to count, and covered that they have.
	cutting, covered bool
	atHome           bool
	census           bool // It is for the keeper itself, and waits for no call to return.
	waiting          int  // Invariant: how many workers are settling.
	then             []func(*wire.Ledger)
}

func (r *round) finish(ledger *wire.Ledger) {
	if r != nil {
		for _, then := range r.then {
			then(ledger)
		}
	}
}

// Hold stops the job until Go.
func (k *Keeper) Hold() {
	k.held = true
	for _, w := range k.workers {
		k.freeze(w)
	}
}

// Settle calls then once no task of a job that is held is running, or it has ended.
func (k *Keeper) Settle(then func()) { k.join(false, func(*wire.Ledger) { then() }) }

// Save calls then with all the job's tasks and the messages in flight, or with
// nil if it ends first. The output so far belongs to what is saved.
func (k *Keeper) Save(then func(*wire.Ledger)) { k.join(true, then) }

func (k *Keeper) join(withStates bool, then func(*wire.Ledger)) {
	if k.over {
		then(nil)
		return
	}
	if k.nextRound == nil {
		k.nextRound = new(round)
	}
	next := k.nextRound
	next.withStates, next.then = next.withStates || withStates, append(next.then, then)
	k.advanceRound()
}

func (k *Keeper) settled(w *Worker) {
	if w.settling && k.round != nil {
		w.settling = false
		k.round.waiting--
		k.advanceRound()
	}
}

func (k *Keeper) advanceRound() {
	ask := func(w *Worker) {
		w.settling = true
		k.round.waiting++
		w.order(traffic.Settle{WithStates: k.round.withStates, Haste: k.haste()})
	}
	if k.round == nil && k.nextRound != nil {
		k.round, k.nextRound = k.nextRound, nil
		for _, w := range k.workers[1:] {
			if w.tasks > 0 {
				ask(w)
			}
		}
	}
	switch r := k.round; {
	case r == nil || r.waiting > 0 || r.cutting:
	case r.withStates && !r.covered && !r.atHome && k.cut != nil:
		r.cutting = true
		k.beginCut(false, func() {
			r.cutting, r.covered = false, true
			k.advanceRound()
		})
	case !r.atHome && !k.isDeputy():
		r.atHome = true
		k.freeze(k.home)
		ask(k.home)
	default:
		var ledger *wire.Ledger
		if r.census {
			k.census()
			if k.over {
				return
			}
		} else if r.withStates {
			k.loseAllStateless()
			if k.over {
				return
			}
			ledger = k.ledger.Save((*record).Saved)
		}
		k.round = nil
		for task := range k.ledger.All() {
			if task.worker == k.home {
				k.forget(task)
			}
		}
		if k.isDeputy() { // Its ledger goes to no disk of the home's.
			r.finish(ledger)
		} else {
			k.delay(delayed{round: r, act: func() { r.finish(ledger) }})
		}
		k.thaw(k.home)
		k.advanceRound()
	}
}
