package schedule

import (
	"math"
	"slices"
)

const (
	// Until a point has finished, this share of the budget may go on dearer hosts
	// than the cheapest, and only if it pays for them for leastGamble slacks.
	stake       = 0.1
	leastGamble = 100
)

// eachCharged visits the stays that cost money, from the dearest host down.
func (s *Scheduler) eachCharged(visit func(*stay)) {
	for _, h := range slices.Backward(s.hosts) {
		for _, st := range slices.Backward(h.stays) {
			if !st.stopping && (s.priceSoon(h) > 0 || s.burnOfChildren(st) > 0) {
				visit(st)
			}
		}
	}
}

// committed returns what the points that run look like costing yet.
func (s *Scheduler) committed() (cost float64) {
	for _, h := range s.hosts {
		if !h.Free() {
			h.eachUse(func(st *stay, cores float64) { cost += cores * h.cost(s.now, s.timeLeft(st)) })
		}
	}
	return cost
}

func (s *Scheduler) uncommitted() float64 {
	if s.goal.Budget == 0 {
		return math.Inf(1)
	}
	return s.goal.Budget - s.spent - s.committed()
}

// canPay reports whether the budget has room for a share of a point on a host. The
// two slacks keep the point from being stopped as soon as it has started.
func (s *Scheduler) canPay(h *host, share float64) bool {
	if s.goal.Budget == 0 {
		return true
	}
	burn := s.priceSoon(h) + s.childrenBurn
	cost := h.cost(s.now, h.expected*share) + s.childrenCost.value*share
	if burn == 0 && cost == 0 {
		return true
	}
	return s.goal.Budget-s.spent > 2*s.goal.Slack*(s.Burn()+burn) && (share == 0 || s.uncommitted() >= cost)
}

func (s *Scheduler) canStart(h *host, share float64) bool {
	return s.canPay(h, share) && !s.overStake(h.Price)
}

// canSpare reports whether a sum would leave enough for the points that wait.
func (s *Scheduler) canSpare(sum float64) bool {
	return s.uncommitted()-sum >= s.costWithin(s.leisurely())
}

// overStake reports whether one more point at a price would risk too much, while
// no one knows whether the budget has any room for dear hosts.
func (s *Scheduler) overStake(price float64) bool {
	// A plan for the least cost takes a dear host only when the deadline needs it.
	if s.goal.Budget == 0 || s.goal.Cheap || !s.blind() {
		return false
	}
	cheapest := math.Inf(1)
	for _, h := range s.hosts {
		if h.open {
			cheapest = min(cheapest, h.Price)
		}
	}
	premium, longest := price-cheapest, max(s.longest, leastGamble*s.goal.Slack)
	for _, st := range s.stays {
		longest = max(longest, s.now-st.since)
	}
	s.eachCharged(func(st *stay) { premium += max(0, st.host.Price-cheapest) })
	return price > cheapest && premium*longest > stake*s.goal.Budget
}

// keepToBudget stops as many points as it must, the dearest first.
func (s *Scheduler) keepToBudget() {
	if s.goal.Budget == 0 {
		return
	}
	burn, gambling := s.Burn(), s.blind()
	s.eachCharged(func(st *stay) {
		// It is judged as if it were about to start.
		st.stopping = true
		gambling = gambling && s.overStake(st.host.Price)
		st.stopping = false
		if gambling || s.spent+burn*s.goal.Slack >= s.goal.Budget*(1-rounding) {
			s.stop(st)
			burn = s.Burn()
			s.planned.stale = true
		}
	})
}

// Due returns the time by which Orders must be called, to keep to the budget or to end a pause. It may be infinite.
func (s *Scheduler) Due() float64 {
	due := math.Inf(1)
	if pause, paused := s.Paused(); paused {
		due = pause.Until
	}
	if s.goal.Budget == 0 {
		return due
	}
	if burn := s.Burn(); burn > 0 {
		due = s.now + max(0, (s.goal.Budget-s.spent)/burn-s.goal.Slack)
	}
	return min(due, s.nextRise()-s.goal.Slack)
}

// Broke reports, after Orders, whether points wait only because there is no money for them.
func (s *Scheduler) Broke() bool {
	_, paused := s.Paused()
	return s.goal.Budget > 0 && len(s.stays) == 0 && s.Waiting() > 0 && !paused && slices.ContainsFunc(s.hosts, func(h *host) bool { return h.open })
}
