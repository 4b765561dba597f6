package schedule

import "math"

const (
	// A plan keeps these shares of the time and the money that are left, for what it cannot foresee.
	spareTime  = 0.1
	spareMoney = 0.05
	// rounding keeps sums that are equal on paper from comparing as unequal.
	rounding = 1e-9
)

// capacity returns how many more points a host can finish within some seconds.
func (h *host) capacity(within float64) (points float64) {
	if !h.open {
		return 0
	}
	rounds := func(from float64) float64 { return max(0, math.Floor((within-from)/h.expected+rounding)) }
	for _, left := range h.remaining[:min(len(h.remaining), h.Cores)] {
		points += rounds(left)
	}
	if idle := h.Cores - len(h.remaining); idle > 0 {
		points += float64(idle) * rounds(0)
	}
	return points
}

// share deals the waiting points to the cheapest hosts that can finish them within
// some seconds, and returns the cost. That is infinite if they cannot.
func (s *Scheduler) share(within float64, give func(*host, int64)) (cost float64) {
	left := float64(s.Waiting())
	for _, h := range s.hosts {
		points := min(left, h.capacity(within))
		left, cost = left-points, cost+points*h.unitCost
		if give != nil {
			give(h, int64(points))
		}
	}
	if left > 0 {
		return math.Inf(1)
	}
	return cost
}

// leisurely returns a time within which any one host could do all.
func (s *Scheduler) leisurely() (within float64) {
	for _, h := range s.hosts {
		from := 0.0
		for _, left := range h.remaining {
			from = max(from, left)
		}
		within = max(within, from+h.expected*float64(s.Waiting()+1))
	}
	return within
}

// soonest returns the least time within which the waiting points can be done for a
// sum or, if that is too small, for the least that they can cost.
func (s *Scheduler) soonest(money float64) float64 {
	late := s.leisurely()
	money = min(math.MaxFloat64, max(money, s.share(late, nil))*(1+rounding))
	early := leastPace / 2
	for late > early*(1+1e-4) {
		if middle := math.Sqrt(early * late); s.share(middle, nil) <= money {
			late = middle
		} else {
			early = middle
		}
	}
	return late
}

// horizon is the time by which a plan should end. If it can, it leaves room for
// the last points to take twice as long as they should.
func (s *Scheduler) horizon() float64 {
	var pace float64
	for _, h := range s.hosts {
		if len(h.stays) > 0 || h.quota > 0 {
			pace = max(pace, h.expected)
		}
	}
	return s.goal.Deadline - max(spareTime*(s.goal.Deadline-s.now), min(pace, spareTime*s.goal.Deadline))
}

// aim returns the seconds within which the goal would have the waiting points done.
func (s *Scheduler) aim() float64 {
	money := (1 - spareMoney) * s.uncommitted()
	switch {
	case s.goal.Cheap && s.goal.Deadline > 0:
		money = min(money, s.share(s.horizon()-s.now, nil))
	case s.goal.Cheap:
		money = 0
	}
	return s.soonest(money)
}

func (s *Scheduler) plan() {
	s.estimate()
	s.share(s.aim(), func(h *host, points int64) { h.quota = points })
	s.planned.at, s.planned.waiting, s.planned.stale = s.now, s.Waiting(), false
}

// A Forecast is how the sweep looks like ending. Its times count from the start,
// and its costs include what has been spent.
type Forecast struct {
	// Rough says that no point has finished, so the figures are only lower bounds.
	Rough bool
	// End and Cost are those of the plan.
	End, Cost float64
	// Soonest is the end that the hosts allow at any price, and SoonestCost what that takes.
	Soonest, SoonestCost float64
	// InTimeCost is the least that meets the deadline. It is infinite if nothing does.
	InTimeCost float64
	// LeastCost is the least for which all can be done, however late.
	LeastCost float64
	// CoresWanted is how many more cores, as fast as the best, would meet the
	// deadline or, if there is none, would each have a point.
	CoresWanted int64
}

// Forecast reports false if points wait and there is no host to take them.
func (s *Scheduler) Forecast() (f Forecast, ok bool) {
	s.estimate()
	base, running := s.spent+s.committed(), 0.0
	for _, h := range s.hosts {
		for _, left := range h.remaining {
			running = max(running, left)
		}
	}
	f.LeastCost = base + s.share(s.leisurely(), nil)
	if math.IsInf(f.LeastCost, 1) {
		return Forecast{CoresWanted: 1}, false
	}
	end := func(within float64) (at, cost float64) {
		return s.now + max(within, running), base + s.share(within, nil)
	}
	f.End, f.Cost = end(s.aim())
	f.Soonest, f.SoonestCost = end(s.soonest(math.Inf(1)))
	f.Rough, f.InTimeCost = s.blind(), base+s.share(s.goal.Deadline-s.now, nil)
	if f.Soonest > s.goal.Deadline {
		f.InTimeCost = math.Inf(1)
	}
	f.CoresWanted = s.coresWanted()
	return f, true
}

func (s *Scheduler) coresWanted() int64 {
	left, within, pace := float64(s.Waiting()), s.horizon()-s.now, math.Inf(1)
	for _, h := range s.hosts {
		if s.goal.Deadline > 0 {
			left -= h.capacity(within)
		}
		pace = min(pace, h.expected)
	}
	return int64(math.Ceil(max(0, left) / max(1, math.Floor(within/pace))))
}
