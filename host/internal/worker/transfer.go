package worker

import (
	"cmp"
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// This file takes the heap of a task that moves straight to its target. The keeper is told only
// the sizes, and still decides the move. Its ledger goes on from the task's earlier checkpoint.

// directFrom is the size of heap from which a state goes round the keeper. A smaller one is worth having there as a checkpoint.
const directFrom = 256 << 10

// A transfer is the source's end of such a move.
type transfer struct {
	to      traffic.Address
	savedAt time.Duration // Of the task's last checkpoint before the move.
	begun   bool
}

// beginTransfer is for a task that is told to Leave.
func (w *Worker) beginTransfer(t *task, order traffic.Leave) {
	t.transfer = nil
	if order.To.Epoch != 0 {
		t.transfer = &transfer{to: order.To, savedAt: t.savedAt}
	}
}

// divert posts the bulk of a message about a move, and returns what is left for the keeper.
func (w *Worker) divert(t *task, body traffic.Body) traffic.Body {
	switch m := body.(type) {
	case traffic.Changes:
		if t.transfers(m.Move) {
			w.postBulk(t, traffic.Preload{Part: m.Part})
			m.Part, m.Direct = nil, uint64(len(m.Part))
			return m
		}
	case traffic.Offer:
		m.SavedAt = t.savedAt
		if t.transfers(m.Move) && (t.transfer.begun || m.HeapBytes >= cmp.Or(w.config.LiveFrom, directFrom)) {
			saved := m.Saved
			w.postBulk(t, traffic.State{Saved: saved})
			m.Saved = &wire.Checkpoint{Steps: saved.Steps, NativeSteps: saved.NativeSteps, Marks: saved.Marks}
			m.Partial, m.Direct, m.SavedAt = true, saved.Size(), t.transfer.savedAt
			t.savedSteps, t.savedAt = engine.Never, m.SavedAt // The move may yet fail.
		}
		return m
	}
	return body
}

func (t *task) transfers(move uint64) bool { return t.transfer != nil && t.transfer.to.Epoch == move }

func (w *Worker) postBulk(t *task, body traffic.Body) {
	t.transfer.begun = true
	w.config.Peers.PostBulk(t.transfer.to, traffic.Message{Task: t.id, Epoch: t.transfer.to.Epoch, Body: body})
}

// strand has the keeper try again, through itself, the moves to a worker that could not be reached.
func (w *Worker) strand(session string) {
	for _, t := range w.sorted(func(t *task) bool { return t.transfer != nil && t.transfer.begun && t.transfer.to.Session == session }) {
		w.push(t.id, t.epoch, traffic.Stranded{Move: t.transfer.to.Epoch})
	}
}

// takeState ends a move at its target, once both the keeper's word and the source's state have come.
func (w *Worker) takeState(t *task) {
	if t.extra == nil || t.arriving == nil || t.state == nil {
		return
	}
	order := *t.arriving
	order.Saved, t.arriving, t.state = t.state, nil, nil
	w.assign(t, order)
}
