package keeper

import (
	"slices"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/replay"
	"github.com/godwit-vm/godwit/host/internal/traffic"
)

// call has the home serve a task's request. The home's files and input themselves
// know what must not be done twice.
func (k *Keeper) call(r *record, request []byte) {
	if k.isDeputy() { // The task asks again when its home is back.
		return
	}
	answer := k.answerer(r)
	k.whenCopied(func() {
		k.outside.Serve(request, func(reply []byte) { answer(traffic.Answer{Reply: reply}) })
	})
}

// commitLog lets a task act on the world, once whoever could lead the job next has its log.
func (k *Keeper) commitLog(r *record, number uint64) {
	answer := k.answerer(r)
	k.whenLeading(r, func() {
		k.outside.Commit(func(err error) {
			m := traffic.Committed{Number: number}
			if err != nil {
				m.Problem = err.Error()
			}
			answer(m)
		})
	})
}

// whenLeading calls act, which a task has asked for, once no mirror can have taken the job over before that.
func (k *Keeper) whenLeading(r *record, act func()) {
	if r.worker == k.mirror.worker && !k.mirror.changingHands() {
		act() // Any answer reaches the mirror's host behind all the changes.
		return
	}
	if k.mirror.worker != nil { // Even with nothing new it must answer, to show that it has not taken over.
		k.advanceMirror()
	}
	k.whenCopied(act)
}

// endJob finishes the job for a task's sake. A reported end is final, so a keeper that has been replaced must not come to one.
func (k *Keeper) endJob(r *record, outcome engine.Outcome) {
	k.mirror.ending = true
	endedAt := k.mirror.position
	k.whenLeading(r, func() {
		// What other tasks have done meanwhile comes after the end.
		k.mirror.waiting = slices.DeleteFunc(k.mirror.waiting, func(d delayed) bool { return d.round == nil && d.position > endedAt })
		k.finish(k.withUnheeded(outcome))
	})
}

// answerer returns a function that sends a message to the stay that is asking now, if it lasts.
func (k *Keeper) answerer(r *record) func(traffic.Body) {
	id, epoch, turn := r.ID(), r.Epoch(), k.mirror.turn
	return func(m traffic.Body) {
		if r := k.ledger.Task(id); r != nil && r.worker != nil && r.Epoch() == epoch && turn == k.mirror.turn {
			r.order(m)
		}
	}
}

// takeLog adds to a task's log.
func (k *Keeper) takeLog(r *record, log traffic.Log) {
	k.outside.Logged(replay.Part{Task: r.ID(), At: r.Marks().Log, Data: log.Answers})
	apply(k, r.ID(), log)
	if k.needsNoPast(r) {
		apply(k, r.ID(), traffic.Forgotten{Log: true})
	}
}

// needsNoPast reports whether a task can only be restarted from a state that it has yet to send.
// That is so at home, unless one has been asked for already.
func (k *Keeper) needsNoPast(r *record) bool {
	return k.unlogged(r.worker) && len(r.moves) == 0 && k.round == nil
}

// recall gives a task that is about to start the answers that a killed run of the job gave it.
func (k *Keeper) recall(r *record) {
	log := k.recalled[r.ID()]
	if len(log) == 0 {
		return
	}
	delete(k.recalled, r.ID())
	apply(k, r.ID(), traffic.Log{Answers: log})
}
