package placement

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
	pagingFrom = 1500 * time.Microsecond
)

// A Timing holds how long a host has taken to answer. The zero value has no answers.
type Timing struct {
	answers [answersKept]answer
	count   int
	floor   time.Duration
}

type answer struct{ at, took time.Duration }

// Add takes in one round trip.
func (t *Timing) Add(now, took time.Duration) {
	if took = max(took, 1); t.count == 0 || took < t.floor {
		t.floor = took
	}
	if t.count > 0 && now-t.answers[(t.count-1)%answersKept].at < answerGap {
		return
	}
	// The floor creeps up, since a route may have changed for good.
	t.floor += (took - t.floor) / 4096
	t.answers[t.count%answersKept] = answer{now, took}
	t.count++
}

// lateness returns, in order, how far above the floor the recent answers were.
func (t *Timing) lateness(now time.Duration, room *[answersKept]time.Duration) []time.Duration {
	late := room[:0]
	for _, a := range t.answers[:min(t.count, answersKept)] {
		if now-a.at < answerLife {
			late = append(late, max(a.took-t.floor, 0))
		}
	}
	slices.Sort(late)
	return late
}

// Link returns the least round trip, and what a usual one takes beyond it.
func (t *Timing) Link(now time.Duration) (delay, congestion time.Duration) {
	if late := t.lateness(now, new([answersKept]time.Duration)); len(late) > 0 {
		congestion = late[len(late)/2]
	}
	return t.floor, congestion
}

// Paging reports whether the host seems to wait for its disk whenever it wakes.
// One that is merely busy is late at times and prompt at others, so it is the
// quicker answers that tell. A long link is allowed more.
func (t *Timing) Paging(now time.Duration) bool {
	late := t.lateness(now, new([answersKept]time.Duration))
	return len(late) >= answersDue && late[len(late)/6] > pagingFrom+t.floor/2
}
