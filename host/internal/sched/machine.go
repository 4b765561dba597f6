package sched

import "time"

// Memory is how a place's memory is used.
type Memory struct {
	Offered uint64
	// Claimed is the sum of its tasks' memory=, and Unused is what they have yet to take of it.
	Claimed, Unused uint64
	// Loose is what the tasks without a memory= hold.
	Loose uint64
	// Total and Available are the machine's, or 0 if it does not say.
	Total, Available uint64
}

// Gauge returns what a new task could use, and what must be shed. Shedding begins
// while a tenth is left, since a move needs memory too, and is slow once paging has begun.
func (m Memory) Gauge() (free, short uint64) {
	unclaimed := less(m.Offered, m.Claimed)
	free, short = less(unclaimed, m.Loose), less(m.Loose, unclaimed-unclaimed/10)
	if m.Total > 0 {
		reserve := min(m.Total/10, 1<<30)
		free, short = min(free, less(m.Available, m.Unused+reserve)), max(short, less(reserve, m.Available))
	}
	return free, short
}

const (
	// The owner is back once others have used backFrom cores for backAfter, and
	// away once they have used less than awayBelow for awayAfter.
	backFrom, awayBelow  = 0.5, 0.25
	backAfter, awayAfter = 2 * time.Second, 10 * time.Second
)

// An Owner tells whether a machine's own users are at work.
type Owner struct {
	Back  bool
	since time.Duration // When the load last agreed with Back.
}

// NewOwner goes by a first measure of how many cores other processes use.
func NewOwner(now time.Duration, cores float64) Owner { return Owner{cores >= backFrom, now} }

// Observe takes in how many cores other processes have been using. It reports whether Back has changed.
func (o *Owner) Observe(now time.Duration, cores float64) (changed bool) {
	agrees, patience := cores < backFrom, backAfter
	if o.Back {
		agrees, patience = cores >= awayBelow, awayAfter
	}
	changed = !agrees && now-o.since >= patience
	if changed {
		o.Back = !o.Back
	}
	if agrees || changed {
		o.since = now
	}
	return changed
}
