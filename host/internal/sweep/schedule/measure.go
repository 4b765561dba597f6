package schedule

import (
	"cmp"
	"math"
	"slices"
)

const (
	// leastPace stands for the time of a point until anything is known.
	leastPace = 1e-5
	// Hosts of one price whose paces are this close count as equally cheap.
	alike = 1.25
	// A host's pace is forgotten once the others have each finished this many rounds without it.
	staleRounds = 20
	// slow is how many times faster another host must be for a point to be moved there.
	slow = 1.5
	// leastStay, in slacks, keeps points from being moved for less than a move costs.
	leastStay = 20
	// longMemory is how many points an average over all hosts follows.
	longMemory = 20
)

// An average is the mean of the first few values, and then follows the latest.
type average struct {
	value float64
	count int
}

func (a *average) add(value float64, memory int) {
	a.count++
	a.value += (value - a.value) / float64(min(a.count, memory))
}

// A sight is what has been seen of a stay while it ran.
type sight struct {
	seenAt float64
	steps  uint64
	speed  average
	peak   float64
	told   float64 // The share that it says it has done, or 0.
}

// Seen tells of a running point: its steps so far, whether it wants its core, and
// the share of its work that it says it has done, if any.
func (s *Scheduler) Seen(number int64, steps uint64, busy bool, share float64) {
	st := s.stays[number]
	if st == nil || st.stopping {
		return
	}
	if busy && st.seenAt > 0 && s.now > st.seenAt && steps >= st.steps {
		speed := float64(steps-st.steps) / (s.now - st.seenAt)
		st.speed.add(speed, 3)
		st.host.speed.add(speed, 3*max(1, len(st.host.stays)))
		st.peak = max(st.peak, st.speed.value)
	}
	st.seenAt, st.steps = s.now, steps
	if !busy {
		st.seenAt, st.speed = 0, average{}
	}
	if share > 0 && share < 1 {
		st.told = share
	}
}

func (s *Scheduler) measure(st *stay) {
	if h := st.host; !st.begun {
		took := max(leastPace, s.now-st.since)
		if h.pace.count > 0 {
			s.surprise.add(math.Abs(took/h.pace.value-1), longMemory)
		}
		h.pace.add(took, h.Cores+3)
		h.measuredAt = s.ended
		s.childrenCost.add(st.ofChildren, longMemory)
	}
}

// Recall tells how long a point took on a host in an earlier run.
func (s *Scheduler) Recall(offer Offer, seconds float64) {
	s.host(offer).pace = average{max(leastPace, seconds), 1}
}

// blind reports whether no point has been timed yet.
func (s *Scheduler) blind() bool {
	return !slices.ContainsFunc(s.hosts, func(h *host) bool { return h.pace.count > 0 })
}

// shareLeft guesses how much of a running point's work is still to do.
func (s *Scheduler) shareLeft(st *stay) float64 {
	if st.told > 0 {
		return 1 - st.told
	}
	left := s.timeLeft(st)
	return max(0.05, (1-st.done)*left/max(leastPace, left+s.now-st.since))
}

// timeLeft takes a point that is overdue to need as long again as it is late.
func (s *Scheduler) timeLeft(st *stay) float64 {
	took, h := s.now-st.since, st.host
	switch {
	case st.told > st.done && (!st.begun || st.done > 0):
		return took * (1 - st.told) / (st.told - st.done)
	case h.pace.count > 0:
		return math.Abs(h.pace.value*(1-st.done) - took)
	}
	return max(h.expected*(1-st.done)-took, took/2)
}

// estimate says for each host how long a point would take, what it would cost, and when its cores come free.
func (s *Scheduler) estimate() {
	cores, best := 0, math.Inf(1)
	for _, h := range s.hosts {
		if h.open {
			cores += h.Cores
		}
	}
	unknown := func(h *host) bool {
		return h.pace.count == 0 || len(h.stays) == 0 && s.ended-h.measuredAt > int64(staleRounds*max(cores, 1))
	}
	bound := max(leastPace, s.longest)
	for _, h := range s.hosts {
		h.expected = s.paceOfRunning(h)
		bound = max(bound, h.expected)
		if !unknown(h) {
			h.expected = max(h.expected, h.pace.value)
			best = min(best, h.expected)
		}
	}
	// A host of which nothing is known is taken to be as fast as any, so it is tried if that would help.
	if math.IsInf(best, 1) {
		best = bound
	}
	for _, h := range s.hosts {
		if unknown(h) {
			h.expected, h.pace = max(h.expected, best), average{value: h.pace.value}
		}
		h.remaining = h.remaining[:0]
		for _, st := range h.stays {
			h.remaining = append(h.remaining, s.timeLeft(st))
		}
		for range h.reserved {
			h.remaining = append(h.remaining, h.expected/2)
		}
	}
	s.rank()
	s.drawTimetables()
}

// paceOfRunning is what the points that run on a host show, before any of them has finished.
func (s *Scheduler) paceOfRunning(h *host) (pace float64) {
	for _, st := range h.stays {
		took := s.now - st.since
		if !st.begun && st.told > 0 {
			took /= st.told
		}
		pace += took / float64(len(h.stays))
	}
	return pace
}

// rank puts the hosts in the order of what a point costs on each.
func (s *Scheduler) rank() {
	slices.SortStableFunc(s.hosts, func(a, b *host) int {
		return cmp.Or(cmp.Compare(a.Price, b.Price), cmp.Compare(b.expected, a.expected))
	})
	var slowest *host
	for _, h := range s.hosts {
		if slowest == nil || slowest.Price != h.Price || slowest.expected > alike*h.expected {
			slowest = h
		}
		h.billed = slowest.expected
		h.unitCost = h.Price*h.billed + s.childrenCost.value
	}
	slices.SortStableFunc(s.hosts, func(a, b *host) int {
		return cmp.Or(cmp.Compare(a.unitCost, b.unitCost), cmp.Compare(a.expected, b.expected))
	})
}

// rescue moves points from slow hosts to cores for which there is no other work.
func (s *Scheduler) rescue() {
	if !s.goal.Movable {
		return
	}
	for _, to := range s.hosts {
		for to.free() > 0 {
			st, gain := s.neediest(to)
			if st == nil {
				break
			}
			// Or the host that it leaves would look as good as before.
			from := st.host
			from.pace, from.measuredAt = average{max(from.expected, gain*to.expected), from.pace.count}, s.ended
			st.bound = to
			to.reserved++
			s.stop(st)
		}
	}
}

// neediest returns the point that would gain most time on a host, and how many times faster it would run.
func (s *Scheduler) neediest(to *host) (neediest *stay, itsGain float64) {
	var most float64
	for _, from := range s.hosts {
		for _, st := range from.stays {
			// Each stay is at least as long as all before it, so a point that is only long moves seldom.
			if from == to || st.stopping || s.now-st.since < max(leastStay*s.goal.Slack, st.ran) {
				continue
			}
			gain, left := s.gain(st, to), s.timeLeft(st)
			if st.speed.count > 0 && st.told == 0 && from.pace.count > 0 {
				left = max(left, gain*to.expected*(1-st.done)-(s.now-st.since))
			}
			saved := left - left/gain
			cheaper := to.Price <= from.Price*gain
			wanted := cheaper || !s.goal.Cheap || s.goal.Deadline > 0 && s.now+left > s.horizon()
			if gain >= slow && saved > max(most, leastStay*s.goal.Slack/4) && wanted && (cheaper || s.canSpare(to.Price*left/gain)) && s.canPay(to, 0) {
				neediest, itsGain, most = st, gain, saved
			}
		}
	}
	return neediest, itsGain
}

// gain goes by steps where it can, since they tell a slow host from a long point.
func (s *Scheduler) gain(st *stay, to *host) float64 {
	const most = 100
	if st.speed.count >= 2 {
		speed := st.peak
		if to.speed.count > 0 {
			speed = to.speed.value
		}
		return min(most, speed/max(st.speed.value, 1))
	}
	if st.steps > 0 || s.blind() { // It waits, and would wait as long anywhere.
		return 1
	}
	return min(most, st.host.expected/to.expected)
}
