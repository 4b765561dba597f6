package schedule

import "math"

const (
	// A plan keeps these shares of the time and the money that are left, for what it cannot foresee.
	spareTime  = 0.1
	spareMoney = 0.05
	// leastSpareTime is what spareTime may shrink to when prices change.
	leastSpareTime = 0.005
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

// costWithin returns the least for which the waiting points can be done within some seconds. That is infinite if they cannot.
func (s *Scheduler) costWithin(seconds float64) float64 {
	if len(s.timetables) == 0 {
		return s.deal(seconds, nil)
	}
	_, cost := s.cheaperTimetable(seconds)
	return cost
}

// deal is costWithin for steady offers. It gives the points to the cheapest hosts that can finish them in time.
func (s *Scheduler) deal(within float64, give func(*host, int64)) (cost float64) {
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
		if len(h.Changes) > 0 {
			from = max(from, h.Changes[len(h.Changes)-1].At-s.now) + h.expected
		}
		within = max(within, from+h.expected*float64(s.Waiting()+1))
	}
	return within
}

// soonest returns the least time within which the waiting points can be done for a
// sum or, if that is too small, for the least that they can cost.
func (s *Scheduler) soonest(money float64) float64 {
	late := s.leisurely()
	money = min(math.MaxFloat64, max(money, s.costWithin(late))*(1+rounding))
	early := leastPace / 2
	for late > early*(1+1e-4) {
		if middle := math.Sqrt(early * late); s.costWithin(middle) <= money {
			late = middle
		} else {
			early = middle
		}
	}
	return late
}

// horizon is the time by which a plan should end. If it can, it leaves room for
// the last points to take twice as long as they should.
func (s *Scheduler) horizon() float64 { return s.horizonWith(s.timeToSpare()) }

// horizonWith keeps a share of the time that is left.
func (s *Scheduler) horizonWith(spare float64) float64 {
	var pace float64
	for _, h := range s.hosts {
		if len(h.stays) > 0 || h.quota > 0 || h.awaited {
			pace = max(pace, h.expected)
		}
	}
	return s.goal.Deadline - max(spare*(s.goal.Deadline-s.now), min(pace, spareTime*s.goal.Deadline))
}

// timeToSpare returns the share of the time left that a plan keeps. At steady prices that costs little, since it is
// given back as the deadline nears. A dear period that has been used in place of a cheap one is paid for good,
// so then the share follows how well the points have been foreseen.
func (s *Scheduler) timeToSpare() float64 {
	if len(s.timetables) == 0 {
		return spareTime
	}
	return min(spareTime, max(leastSpareTime, s.surprise.value, spareTime/float64(1+s.surprise.count)))
}

// aim returns the seconds within which the goal would have the waiting points done.
func (s *Scheduler) aim() float64 {
	money := (1 - spareMoney) * s.uncommitted()
	switch {
	case s.goal.Cheap && s.goal.Deadline > 0:
		money = min(money, s.costWithin(s.horizon()-s.now))
	case s.goal.Cheap:
		money = 0
	}
	return s.soonest(money)
}

func (s *Scheduler) plan() {
	s.estimate()
	within := s.aim()
	s.pause = Pause{}
	for _, h := range s.hosts {
		h.awaited = false
	}
	if len(s.timetables) > 0 {
		s.followTimetable(within)
	} else {
		s.deal(within, func(h *host, points int64) { h.quota = points })
	}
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
	f.LeastCost = base + s.costWithin(s.leisurely())
	if math.IsInf(f.LeastCost, 1) {
		return Forecast{CoresWanted: 1}, false
	}
	end := func(within float64) (at, cost float64) {
		return s.now + max(within, running), base + s.costWithin(within)
	}
	f.End, f.Cost = end(s.aim())
	f.Soonest, f.SoonestCost = end(s.soonest(math.Inf(1)))
	f.Rough, f.InTimeCost = s.blind(), base+s.costWithin(s.goal.Deadline-s.now)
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
