package schedule

import (
	"math"
	"slices"
)

// This file charges the points, and their children, for the cores that they use.

// Spent returns what the sweep has cost so far.
func (s *Scheduler) Spent() float64 { return s.spent }

// Advance tells the time, and charges the points that run.
func (s *Scheduler) Advance(now float64) {
	now = max(now, s.now)
	for _, h := range s.hosts {
		if each := h.cost(s.now, min(now, h.leased)-s.now); each > 0 {
			h.eachUse(func(st *stay, cores float64) { s.charge(st, h, cores*each) })
			h.eachBrood(func(st *stay, cores float64) { st.ofChildren += cores * each })
		}
	}
	s.now = now
	for _, h := range s.hosts {
		if h.nextChange() <= now {
			h.Offer = h.At(now)
			s.planned.stale = true
		}
		if h.leased <= now {
			s.lapse(h)
		}
	}
}

func (s *Scheduler) charge(st *stay, h *host, cost float64) {
	st.cost += cost
	h.spent += cost
	s.spent += cost
}

// A brood is the cores that a point's tasks want on one host, beyond the one that the point has.
type brood struct {
	parent *stay
	cores  int
}

// A Use is how many of a point's tasks have or want a core of a host.
type Use struct {
	Offer
	Tasks int
}

// Uses tells of all the hosts on which a running point has such tasks.
func (s *Scheduler) Uses(number int64, uses []Use) {
	st := s.stays[number]
	if st == nil {
		return
	}
	s.disown(st)
	for _, use := range uses {
		h := s.host(use.Offer)
		if h == st.host {
			use.Tasks--
		}
		if use.Tasks > 0 {
			h.broods = append(h.broods, brood{st, use.Tasks})
			st.spread = append(st.spread, h)
		}
	}
	s.childrenBurn = max(s.childrenBurn, s.burnOfChildren(st))
}

func (s *Scheduler) disown(st *stay) {
	for _, h := range st.spread {
		h.broods = slices.DeleteFunc(h.broods, func(b brood) bool { return b.parent == st })
	}
	st.spread = nil
}

// eachUse visits the points that are charged for a host. One may be visited twice: for itself and for its children.
func (h *host) eachUse(visit func(st *stay, cores float64)) {
	for _, st := range h.stays {
		if !st.stopping {
			visit(st, 1)
		}
	}
	h.eachBrood(visit)
}

// eachBrood shares out the cores that the points leave, since children cannot use more than there are.
func (h *host) eachBrood(visit func(st *stay, cores float64)) {
	wanted := 0
	for _, b := range h.broods {
		if !b.parent.stopping {
			wanted += b.cores
		}
	}
	for _, b := range h.broods {
		if !b.parent.stopping {
			got := min(wanted, max(0, h.size-len(h.stays)))
			visit(b.parent, float64(b.cores*got)/float64(wanted))
		}
	}
}

func (h *host) coresUsed() (sum float64) {
	h.eachUse(func(_ *stay, cores float64) { sum += cores })
	return sum
}

// CoresUsed returns how many cores of a host the sweep is charged for.
func (s *Scheduler) CoresUsed(name string) float64 {
	if h := s.byName[name]; h != nil {
		return h.coresUsed()
	}
	return 0
}

// Burn returns what the points that run cost in a second. A price that is about to rise counts as risen.
func (s *Scheduler) Burn() (burn float64) {
	for _, h := range s.hosts {
		if price := s.priceSoon(h); price > 0 {
			burn += price * h.coresUsed()
		}
	}
	return burn
}

func (s *Scheduler) priceSoon(h *host) float64 { return h.dearest(s.now + 2*s.goal.Slack) }

func (s *Scheduler) burnOfChildren(parent *stay) (burn float64) {
	for _, h := range parent.spread {
		h.eachBrood(func(st *stay, cores float64) {
			if st == parent {
				burn += cores * s.priceSoon(h)
			}
		})
	}
	return burn
}

// LeaseEnd returns until when the hosts may run the points without word from the sweep. That is at most some seconds
// from now, and no later than the money would be gone. It is infinite if there is no budget.
func (s *Scheduler) LeaseEnd(longest float64) float64 {
	if s.goal.Budget == 0 {
		return math.Inf(1)
	}
	burn := 0.0
	for _, h := range s.hosts {
		burn += h.dearest(s.now+longest) * h.coresUsed()
	}
	if burn == 0 {
		return s.now + longest
	}
	// The dearest price of a long lease may be far off. A short lease need only allow for the present one.
	left := max(0, s.goal.Budget-s.spent)
	sure := min(longest, left/burn)
	if now := s.Burn(); now < burn {
		sure = max(sure, min(longest, left/max(now, math.SmallestNonzeroFloat64), s.nextRise()-s.now))
	}
	return s.now + sure
}

// nextRise returns when a host that is in use next gets dearer than Burn has it.
func (s *Scheduler) nextRise() float64 {
	at := math.Inf(1)
	for _, h := range s.hosts {
		price := s.priceSoon(h)
		i := slices.IndexFunc(h.Changes, func(c Change) bool { return c.Price > price })
		if i >= 0 && h.coresUsed() > 0 {
			at = min(at, h.Changes[i].At)
		}
	}
	return at
}

// Leased says until when a host may run the points, and whether it still answers.
func (s *Scheduler) Leased(name string, until float64, answers bool) {
	if h := s.byName[name]; h != nil {
		h.leased, h.silent = until, !answers
	}
}

// lapse stops the points of which a host has dropped all or part.
func (s *Scheduler) lapse(h *host) {
	h.leased, h.silent = math.Inf(1), false
	var dropped []*stay
	h.eachUse(func(st *stay, _ float64) { dropped = append(dropped, st) })
	for _, st := range dropped {
		if !st.stopping {
			s.stop(st)
		}
	}
}

// forfeit charges a point that is given up for as long as hosts which do not answer may go on running it.
func (s *Scheduler) forfeit(lost *stay) {
	for _, h := range s.hosts {
		if !h.silent || math.IsInf(h.leased, 1) {
			continue
		}
		h.eachUse(func(st *stay, cores float64) {
			if st == lost {
				s.charge(st, h, cores*h.cost(s.now, h.leased-s.now))
			}
		})
	}
}
