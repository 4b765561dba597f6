package keeper

import (
	"slices"

	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// This file lets the checkpoints, offers and ends of talkers count, once the letters that they have sent are covered.
//
// A task's checkpoint covers the letters that it has had, so two that write to each other can only count
// together. A cut gathers such points, asks for the few letters that none of them covers, and
// takes it all in one step. No task stops for it, and the keeper's work does not grow with their letters.

// A tentative is what a stay has said, and must wait for a cut.
type tentative struct {
	traffic.Tentative
	record *record
	worker *Worker
	epoch  uint64
}

// stands reports whether the stay lasts.
func (t *tentative) stands() bool {
	return t != nil && t.record.worker == t.worker && t.record.Epoch() == t.epoch
}

// A cut first waits for CutDone from the workers, and then for Supplied.
type cut struct {
	all       bool // That of traffic.Cut.
	supplying bool
	owing     map[*Worker]bool
	// members are the points that it takes in. Invariant: while it is supplying, no other point of a talker counts.
	members []*tentative
	letters []traffic.Retained
	then    []func()
}

// holdPoint keeps a talker's point for a cut, unless it can count at once.
func (k *Keeper) holdPoint(r *record, m traffic.Tentative) {
	switch point := m.Point.(type) {
	case traffic.Retains:
		if r.tentative.stands() {
			return
		}
	case traffic.Checkpoint:
		if !r.Covers(point.Saved) {
			k.Lose(r.worker, errMalformed)
			return
		}
		if r.isLeaving() {
			return
		}
	case traffic.End:
		if r.ID() == traffic.Main { // Nothing will be repeated after the job's end.
			k.handleEnd(r, point)
			return
		}
	}
	r.tentative = &tentative{m, r, r.worker, r.Epoch()}
	k.tendPoint(r.tentative)
}

// isLeaving reports whether the task has stopped for a move that may still succeed.
func (r *record) isLeaving() bool {
	if m := r.move(); m != nil && m.offered {
		return true
	}
	if !r.tentative.stands() {
		return false
	}
	offer, ok := r.tentative.Point.(traffic.Offer)
	return ok && (r.awaitingOffer(offer.Move) != nil || r.parks == offer.Move)
}

func (k *Keeper) tendPoint(t *tentative) {
	switch {
	case k.cut != nil && k.cut.supplying: // The cut looks again when it is over.
	case len(k.gaps(t, nil)) == 0:
		k.countPoint(t)
	case k.cut == nil:
		k.beginCut(false, nil)
	}
}

// gaps returns the letters that a point needs, and that neither the ledger nor its readers' points cover.
func (k *Keeper) gaps(t *tentative, pointOf func(reader string) traffic.Point) (gaps []traffic.Gap) {
	for _, retained := range t.Retained {
		covered, open := t.record.Through(retained.Task)
		if open && pointOf != nil {
			covered = max(covered, k.coveredBy(pointOf(retained.Task), retained, t.record.ID()))
		}
		if open && covered < retained.Through {
			gaps = append(gaps, traffic.Gap{From: t.record.ID(), Epoch: t.epoch, To: retained.Task, After: covered, Through: retained.Through})
		}
	}
	return gaps
}

// coveredBy returns the last letter on a channel that its reader's point makes needless.
func (k *Keeper) coveredBy(point traffic.Point, channel wire.Channel, sender string) uint64 {
	var heard []wire.Channel
	switch point := point.(type) {
	case traffic.End:
		if k.ledger.Failed(channel.Task) == nil {
			return channel.Through
		}
	case traffic.Checkpoint:
		heard = point.Saved.Heard
	case traffic.Offer:
		if !point.Partial {
			heard = point.Saved.Heard
		}
	}
	return lastFrom(heard, sender)
}

// lastFrom returns the number of the last letter that a reader has heard from a sender, or 0.
func lastFrom(heard []wire.Channel, sender string) uint64 {
	i, found := slices.BinarySearchFunc(heard, sender, func(c wire.Channel, id string) int { return traffic.CompareIDs(c.Task, id) })
	if !found {
		return 0
	}
	return heard[i].Through
}

func (k *Keeper) countPoint(t *tentative) {
	r := t.record
	if r.tentative == t {
		r.tentative = nil
	}
	if _, ends := t.Point.(traffic.End); ends {
		r.order(traffic.Drop{}) // Its worker has retained its letters until now.
	} else {
		for _, retained := range t.Retained {
			r.order(traffic.Covered(retained))
		}
	}
	k.handleTask(r, t.Point)
}

// beginCut calls then, unless that is nil, once all points that have come so far have counted.
func (k *Keeper) beginCut(all bool, then func()) {
	if k.nextCut == nil {
		k.nextCut = &cut{owing: map[*Worker]bool{}}
	}
	k.nextCut.all = k.nextCut.all || all
	if then != nil {
		k.nextCut.then = append(k.nextCut.then, then)
	}
	if k.cut != nil {
		return
	}
	c := k.nextCut
	k.cut, k.nextCut = c, nil
	for r := range k.ledger.All() {
		if r.Talker() && k.isAway(r) {
			c.owing[r.worker] = true
		}
	}
	for _, w := range k.workers {
		if c.owing[w] {
			w.order(traffic.Cut{All: c.all})
		}
	}
	k.advanceCut()
}

// answeredCut takes a worker's answer, or the news that there will be none.
func (k *Keeper) answeredCut(from *Worker, letters []traffic.Retained) {
	c := k.cut
	if c == nil || !c.owing[from] {
		return
	}
	delete(c.owing, from)
	c.letters = append(c.letters, letters...)
	k.advanceCut()
}

func (k *Keeper) advanceCut() {
	c := k.cut
	if len(c.owing) == 0 && !c.supplying {
		k.askForGaps(c)
	}
	if len(c.owing) > 0 {
		return
	}
	k.pending++
	// A point that has gone may have covered letters for the others. The cut is then made again.
	whole := !slices.ContainsFunc(c.members, func(t *tentative) bool { return !t.stands() })
	if whole {
		k.countCut(c)
	}
	k.cut = nil
	for _, then := range c.then {
		if whole {
			then()
		} else {
			k.beginCut(c.all, then)
		}
	}
	for _, t := range k.tentatives() {
		if t.stands() && t.record.tentative == t && !k.over {
			k.tendPoint(t)
		}
	}
	if k.cut == nil && k.nextCut != nil && !k.over {
		k.beginCut(false, nil)
	}
	k.done()
}

func (k *Keeper) tentatives() (list []*tentative) {
	for _, r := range k.ledger.Sorted(func(r *record) bool { return r.tentative.stands() }) {
		list = append(list, r.tentative)
	}
	return list
}

func (k *Keeper) askForGaps(c *cut) {
	c.supplying, c.members = true, k.tentatives()
	pointOf := func(reader string) traffic.Point {
		if r := k.ledger.Task(reader); r != nil && r.tentative.stands() {
			return r.tentative.Point
		}
		return nil
	}
	gaps := map[*Worker][]traffic.Gap{}
	for _, t := range c.members {
		gaps[t.worker] = append(gaps[t.worker], k.gaps(t, pointOf)...)
	}
	for _, w := range k.workers {
		if len(gaps[w]) > 0 {
			c.owing[w] = true
			w.order(traffic.Supply{Gaps: gaps[w]})
		}
	}
}

// countCut takes the checkpoints first, since the letters follow what those have heard. Ends
// and offers come last: they close channels, or hand a task's mail on.
func (k *Keeper) countCut(c *cut) {
	isCheckpoint := func(t *tentative) bool {
		_, is := t.Point.(traffic.Checkpoint)
		return is
	}
	for _, t := range c.members {
		if isCheckpoint(t) && t.stands() {
			k.countPoint(t)
		}
	}
	for _, letter := range c.letters {
		if r := k.ledger.Task(letter.From); r != nil && r.Epoch() == letter.Epoch {
			if _, open := r.Through(letter.To); open {
				k.mail(r, letter.Send)
			}
		}
	}
	for _, t := range c.members {
		if !isCheckpoint(t) && t.stands() && !k.over {
			k.countPoint(t)
		}
	}
}
