package schedule

import (
	"math"
	"slices"
)

// This file chooses the cores to reserve.

// blindHold, in slacks, is how far ahead the core of a running point is held while none has been timed.
const blindHold = 100

// Holds returns what the plan needs of a host, if the goal is to reserve that.
func (s *Scheduler) Holds(name string) []Hold {
	h := s.byName[name]
	if h == nil || !s.goal.Reserve {
		return nil
	}
	if !s.planned.held {
		s.chooseHolds()
		s.planned.held = true
	}
	holds := slices.Clone(h.holds)
	for _, st := range h.stays {
		left := s.timeLeft(st)
		if s.blind() {
			left = max(left, blindHold*s.goal.Slack)
		}
		holds = append(holds, Hold{s.now, s.now + left, 1})
	}
	return holds
}

func (h *host) hold(from, until float64, cores int) {
	if cores > 0 && until > from {
		h.holds = append(h.holds, Hold{from, until, cores})
	}
}

// chooseHolds is for the points that wait. If the goal is the least cost, it takes the latest rounds that cost
// no more. The points still run as soon as they can, but a sweep with an earlier deadline may come first.
func (s *Scheduler) chooseHolds() {
	s.estimate()
	for _, h := range s.hosts {
		h.holds = nil
	}
	order := demand{points: float64(s.Waiting()), within: s.aim()}
	if s.goal.Cheap {
		order.within = max(order.within, s.horizonWith(0)-s.now)
	}
	t, _ := s.cheaperTimetable(order.within)
	// Spare time is no use once others have the cores, so spare rounds are held for points that take longer than foreseen.
	padded := order
	padded.points = math.Round(order.points * (1 + min(spareTime, s.surprise.value)))
	if !math.IsInf(t.deal(padded, nil), 1) {
		order = padded
	}
	if s.goal.Cheap {
		order = t.latest(order)
	}
	t.deal(order, func(l lot, points float64) {
		from, pace := s.now+l.start, l.host.expected
		until := from + math.Floor(points/float64(l.cores))*pace
		l.host.hold(from, until, l.cores)
		l.host.hold(until, until+pace, int(math.Mod(points, float64(l.cores))))
	})
}

// latest puts off the dearest points for as long as that costs nothing. The cheaper ones have no rounds to spare.
func (t timetable) latest(order demand) demand {
	const halvings = 14
	least := t.deal(order, func(l lot, _ float64) { order.dearest = l.cost })
	if math.IsInf(least, 1) {
		return order
	}
	for i, step := 0, order.within/2; i < halvings; i, step = i+1, step/2 {
		later := order
		later.notBefore += step
		if t.deal(later, nil) <= least*(1+rounding) {
			order = later
		}
	}
	return order
}
