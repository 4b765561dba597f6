package sched

import (
	"slices"
	"time"
)

const (
	// A judgement rests on the latest answers, which are kept apart so that one burst cannot fill them.
	answersKept = 12
	answersDue  = 6
	answerGap   = 50 * time.Millisecond
	answerLife  = time.Minute
	// pagingFrom is how late even the quicker answers of a host that pages are.
	pagingFrom = 750 * time.Microsecond
)

// A Timing holds how long a host has taken to answer. The zero value has no answers.
type Timing struct {
	late  [answersKept]time.Duration // Round trips, less what is excused.
	count int
	last  time.Duration // When the latest came.
	// floor is the least round trip. Usual and quick are how far above it the middling and the quicker answers are.
	floor, usual, quick time.Duration
}

// Add takes in one round trip, of which so much may be late for a known cause.
func (t *Timing) Add(now, took, excused time.Duration) {
	took = max(took, 1)
	if t.floor == 0 || took < t.floor {
		t.floor = took
	}
	switch since := now - t.last; {
	case t.count > 0 && since < answerGap:
		return
	case since >= answerLife:
		t.count = 0
	}
	// The floor creeps up, since a route may have changed for good.
	t.floor += (took - t.floor) / 4096
	t.late[t.count%answersKept], t.last = took-excused, now
	t.count++
	sorted, n := t.late, min(t.count, answersKept)
	slices.Sort(sorted[:n])
	t.usual, t.quick = max(sorted[n/2]-t.floor, 0), max(sorted[n/4]-t.floor, 0)
}

// Link returns the least round trip, and what a usual one takes beyond it.
func (t *Timing) Link(now time.Duration) (delay, congestion time.Duration) {
	if now-t.last >= answerLife {
		return t.floor, 0
	}
	return t.floor, t.usual
}

// Paging reports whether the host seems to wait for its disk whenever it wakes.
// One that is merely busy is late at times and prompt at others, so it is the
// quicker answers that tell. A long link is allowed a little more: not much, since
// the floor is itself too high if the host has paged from the start.
func (t *Timing) Paging(now time.Duration) bool {
	return t.count >= answersDue && now-t.last < answerLife && t.quick > pagingFrom+t.floor/8
}
