package keeper

import (
	"errors"
	"fmt"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/traffic"
)

// Check returns an invariant that does not hold, if there is one. Each is written beside its
// data, and holds between any two calls of a keeper that still leads. It is for simulations.
func (k *Keeper) Check() error {
	if k.over || k.retired {
		return nil
	}
	if err := k.ledger.Check(); err != nil {
		return err
	}
	tasks, moves, settling := make([]int, len(k.workers)), 0, 0
	for r := range k.ledger.All() {
		if err := k.checkTask(r); err != nil {
			return fmt.Errorf("%s: %w", traffic.Name(r.ID()), err)
		}
		if r.worker != nil {
			tasks[slices.Index(k.workers, r.worker)]++
		}
		moves += len(r.moves)
	}
	for i, w := range k.workers {
		if w.gone || w.tasks != tasks[i] {
			return fmt.Errorf("the worker on %q has %d tasks, and counts %d; gone: %v", w.Name, tasks[i], w.tasks, w.gone)
		}
		if _, ok := w.firstSeal(); ok && k.sealCouldCount(w) {
			return fmt.Errorf("a seal from %q waits for nothing", w.Name)
		}
		if w.settling {
			settling++
		}
	}
	switch m := &k.mirror; {
	case k.pending < moves:
		return fmt.Errorf("%d moves are under way, but only %d things are pending", moves, k.pending)
	case k.round == nil && settling > 0 || k.round != nil && k.round.waiting != settling:
		return fmt.Errorf("%d workers owe Settled, and the round is %+v", settling, k.round)
	case m.worker != nil && (!m.logging || m.worker == k.home || !slices.Contains(k.workers, m.worker)):
		return errors.New("the mirror could not go on without the home")
	case m.outgoing != nil && (m.worker == nil || m.outgoing == m.worker || !slices.Contains(k.workers, m.outgoing)):
		return errors.New("a mirror is kept up for no successor")
	case len(m.waiting) > 0 && k.isCopied(m.waiting[0].position):
		return errors.New("something waits for a mirror that has it")
	}
	return nil
}

func (k *Keeper) sealCouldCount(w *Worker) bool {
	_, awaited := k.sealsNeededBy(w)
	return awaited == nil
}

func (k *Keeper) checkTask(r *record) error {
	unmet := 0
	for _, id := range r.After() {
		if k.ledger.Task(id) != nil {
			unmet++
		}
	}
	switch m := r.move(); {
	case r.unmet != unmet:
		return fmt.Errorf("it starts after %d live tasks, and counts %d", unmet, r.unmet)
	case r.Saved() == nil && r.worker != k.home && r.backup == 0:
		return errors.New("it could not be started again")
	case r.worker == nil && m != nil:
		return errors.New("it moves from nowhere")
	case r.worker == nil:
	case !slices.Contains(k.workers, r.worker):
		return errors.New("its worker has been given up")
	case r.Epoch() == 0 || r.Epoch() > k.epochs || r.Session() != r.worker.Session:
		return errors.New("the ledger has another stay")
	case m != nil && m.target != nil && (m.target == r.worker || m.epoch <= r.Epoch()):
		return errors.New("its move would not begin a later stay elsewhere")
	}
	return nil
}
