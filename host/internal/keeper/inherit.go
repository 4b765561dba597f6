package keeper

import (
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// Inherit makes a new keeper that of a job whose only task runs on a site that
// an earlier keeper set up. The main task that it began with is dropped.
func (k *Keeper) Inherit(s *Site, standing traffic.Standing) {
	r := k.live[traffic.Main]
	r.order(traffic.Message{Kind: traffic.Drop})
	s.allowed, s.spent, s.held = engine.Never, standing.Spent, true
	k.sites, k.known[s.Name], k.epochs = append(k.sites, s), true, max(k.epochs, standing.Epoch)
	r.why = whyInherit
	k.seat(r, s, standing.Epoch)
	r.saved, r.steps, k.steps, r.inherited = nil, standing.Steps, standing.Steps, true
}

// anchor begins the record of an inherited task at its first checkpoint.
func (r *record) anchor(saved *wire.Checkpoint) {
	r.log, r.logMark, r.mailMark, r.inherited = nil, saved.Marks.Log, saved.Marks.Mail, false
}
