package sched

import (
	"math"
	"time"
)

// A view keeps the freshest records, and those of the hosts that it sends tasks to are always fresh. In a cluster
// larger than a view, a sender would so keep to the same few for ever. This file has those make way for others.

const (
	// wearOfTask is how much older a record counts as for each task that a core of its host has been sent.
	wearOfTask = 4 * time.Second
	wearLife   = 5 * time.Minute // It falls to 1/e in this time.
)

// wear is how much older a host's record counts as. It outlasts the record.
type wear struct {
	amount float64 // In seconds.
	at     time.Duration
}

func (w wear) left(now time.Duration) float64 {
	return w.amount * math.Exp(-float64(now-w.at)/float64(wearLife))
}

// wearOut notes a task that any host could have run.
// A terminal's run keeps to its few, since each host that it uses costs traffic on what may be a slow link.
func (v *View) wearOut(now time.Duration, e *entry) {
	if len(v.list) < MostKnown || v.self.Owner != "" {
		return
	}
	if len(v.wear) == mostTimed {
		clear(v.wear)
	}
	v.wear[e.Key] = wear{v.wear[e.Key].left(now) + wearOfTask.Seconds()/float64(max(e.Cores, 1)), now}
}

// standing is when a record counts as made, for keeping it in a full view. A host that is nearer than usual is worth keeping.
func (v *View) standing(now time.Duration, e *entry) time.Duration {
	w, worn := v.wear[e.Key]
	if !worn || e.timing != nil && e.timing.floor < v.usualLink*3/4 {
		return e.madeAt
	}
	return e.madeAt - time.Duration(w.left(now)*float64(time.Second))
}
