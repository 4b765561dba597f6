package worker

import (
	"context"
	"encoding/json"

	"github.com/godwit-vm/godwit/host/internal/replica"
	"github.com/godwit-vm/godwit/host/internal/traffic"
)

// This file holds what a visit does when its keeper has gone.

// consult turns to the job's witnesses, if the keeper is away and there is something to ask them.
func (v *Visit) consult() {
	if v.silent < awayAfter || v.consulting || v.promoted || v.terms.View.Term == 0 || v.worker.Closed() {
		return
	}
	through, session := v.worker.AwaitedCommit(), v.terms.Session
	switch {
	case v.mirror.Holds():
		v.consulting = true
		go func() {
			v.deserted(v)
			v.do(func() { v.consulting = false })
		}()
	case through > 0 && v.silent >= unclaimedAfter:
		v.consulting = true
		go func() {
			admitted := v.admitted(v)
			v.do(func() {
				v.consulting = false
				if admitted && v.terms.Session == session {
					v.worker.CommitAlone(through)
				}
			})
		}()
	}
}

// learn takes a view from the keeper, who sends none to a worker that it has given up.
func (v *Visit) learn(encoded []byte) {
	var view replica.View
	if json.Unmarshal(encoded, &view) == nil {
		v.terms.View = view
	}
}

// Overrule puts a view that a person has forced in place of the visit's own.
func (v *Visit) Overrule(view replica.View) { v.do(func() { v.terms.View = view }) }

// Desert says that the keeper has hung up or died. It reports whether the job could
// go on with this worker: under a deputy, or because the keeper may call again.
func (v *Visit) Desert(died bool) (hope bool) {
	v.do(func() {
		v.silent, v.orphaned = max(v.silent, awayAfter), died
		hope = v.line.Stamped() > 0
	})
	return hope
}

// Abandoned reports whether the keeper is known to be dead, and only a deputy from elsewhere could take its place.
func (v *Visit) Abandoned() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.orphaned && !v.promoted && !v.mirror.Holds()
}

// Trusted reports whether the job's home, if it has ever called here, is still a member.
func (v *Visit) Trusted() bool {
	v.mu.Lock()
	trusted := v.trusted
	v.mu.Unlock()
	return trusted == nil || trusted()
}

// Promoted reports whether the visit waits for a deputy, in place of the keeper of its terms.
func (v *Visit) Promoted() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.promoted
}

// Closed reports whether the visit has dropped its tasks for good.
func (v *Visit) Closed() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.worker.Closed()
}

// Mirrors reports whether the visit holds a mirror of its keeper.
func (v *Visit) Mirrors() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.mirror.Holds()
}

// Promote cuts a visit off from a keeper that is away, and returns what its mirror
// held, with terms whose clock is the worker's. It gives nil if it has no mirror.
func (v *Visit) Promote() (handover *traffic.Handover, terms traffic.Terms) {
	v.do(func() {
		if v.silent < awayAfter || !v.mirror.Holds() || v.worker.Closed() {
			return
		}
		v.hangUp()
		handover, terms, v.promoted = v.mirror.HandOver(), v.terms, true
		terms.Elapsed = v.worker.Elapsed()
	})
	return handover, terms
}

func (v *Visit) hangUp() {
	if v.conn != nil {
		v.conn.Close()
	}
	v.conn = nil
}

// Rehome readies the visit for a keeper that will call on new terms, if it can be.
func (v *Visit) Rehome(terms traffic.Terms, claim traffic.Claim) (standing traffic.Standing, ok bool) {
	v.do(func() {
		if v.terms.Session != claim.Session {
			return
		}
		standing, ok = v.worker.Rehome(&v.line, claim)
		if ok {
			v.hangUp()
			v.mirror.Clear()
			v.copied = false
			v.terms, v.promoted, v.orphaned, v.silent = terms, false, false, 0
		}
	})
	return standing, ok
}

// Spool ends the visit, and returns all that its keeper has yet to hear, for
// traffic.Replay. That ends with a checkpoint of each task that gave one before ctx was done.
func (v *Visit) Spool(ctx context.Context) (said []byte) {
	settled := make(chan struct{})
	v.do(func() {
		v.hangUp()
		v.promoted, v.onSettled = true, func() { close(settled) }
		v.worker.StopPosting()
		v.worker.Handle(traffic.Message{Body: traffic.Hold{}})
		v.worker.Handle(traffic.Message{Body: traffic.Settle{WithStates: true, Haste: traffic.Hasty}})
	})
	select {
	case <-settled:
	case <-ctx.Done():
	}
	v.do(func() {
		said = v.line.Unheard()
		v.worker.Close()
	})
	return said
}
