package schedule

import (
	"cmp"
	"math"
	"slices"
)

// This file plans over offers that change. Each core's future is cut into rounds of one
// point, and the waiting points are dealt to the cheapest rounds that end in time.

// overrun is the share of a round that may reach into another sweep's reservation.
// Without it, a sweep that is a moment late would lose the last round of its own.
const overrun = 0.1

// A lot is rounds that follow each other on some cores of a host, and cost the same.
type lot struct {
	host   *host
	start  float64 // In seconds from now.
	rounds float64 // It may be infinite.
	cores  int
	cost   float64 // Of one point.
	// due says that a core which is free now may take one of its points, for no more than that.
	due bool
}

// A timetable is lots, the cheapest first, and of those the earliest.
type timetable []lot

// needsTimetable reports whether it matters when a point runs, and not only where.
func (s *Scheduler) needsTimetable() bool {
	return s.goal.Reserve || slices.ContainsFunc(s.hosts, func(h *host) bool { return h.open && len(h.Changes) > 0 })
}

// drawTimetables makes two. In the first, a core whose price is about to fall waits for that, which gets most
// out of a cheap period. In the second it never rests, which gets most out of the time.
func (s *Scheduler) drawTimetables() {
	s.timetables = s.timetables[:0]
	if !s.needsTimetable() {
		return
	}
	for _, patient := range []bool{true, false} {
		var t timetable
		for _, h := range s.hosts {
			if h.open {
				t = s.appendHost(t, h, patient)
			}
		}
		// Costs that differ only by rounding must be equal, or a later round might always look cheaper.
		slices.SortStableFunc(t, func(a, b lot) int {
			return cmp.Or(cmp.Compare(float32(a.cost), float32(b.cost)), cmp.Compare(a.start, b.start))
		})
		s.timetables = append(s.timetables, t)
	}
}

// appendHost numbers the cores so that an offer of n is of the first n. Those that are busy longest come first.
func (s *Scheduler) appendHost(t timetable, h *host, patient bool) timetable {
	busy := slices.Sorted(slices.Values(h.remaining))
	slices.Reverse(busy)
	for core, most := 0, h.mostCores(); core < most; {
		first := lot{host: h, cores: 1}
		if core < len(busy) {
			first.start = busy[core]
		} else {
			first.cores = h.offeredAlike(core)
		}
		t = s.appendRounds(t, first, core, patient)
		core += first.cores
	}
	return t
}

// offeredAlike returns how many cores, from one on, are always on offer together.
func (o Offer) offeredAlike(core int) int {
	end := o.mostCores()
	if o.Cores > core {
		end = o.Cores
	}
	for _, change := range o.Changes {
		if change.Cores > core {
			end = min(end, change.Cores)
		}
	}
	return end - core
}

// appendRounds adds the lots of a core, from the start of the first on.
func (s *Scheduler) appendRounds(t timetable, next lot, core int, patient bool) timetable {
	h := next.host
	pace, offer := h.expected, h.Offer
	for at := s.now + next.start; !math.IsInf(at, 1); {
		offer = offer.At(at)
		if offer.Cores <= core {
			at = offer.nextChange()
			continue
		}
		taken, repriced, falls := offer.outlookOf(core)
		next.start = at - s.now
		next.rounds = math.Floor(min((repriced-at)/pace+rounding, (taken-at)/pace+overrun))
		next.cost = offer.Price*h.billed + s.childrenCost.value
		next.due = at < h.nextChange()
		switch {
		case next.rounds > 0:
		case (taken-at)/pace+overrun < 1:
			at = taken
			continue
		case patient && falls:
			at = repriced
			continue
		default: // The price changes within this round.
			next.rounds = 1
			next.cost = offer.cost(at, pace)*h.billed/pace + s.childrenCost.value
			next.due = at == s.now
		}
		t = append(t, next)
		at += next.rounds * pace
	}
	return t
}

// outlookOf returns when a core is next taken off the offer, and when its price next changes.
func (o Offer) outlookOf(core int) (taken, repriced float64, falls bool) {
	taken, repriced = math.Inf(1), math.Inf(1)
	for _, change := range slices.Backward(o.Changes) {
		if change.Cores <= core {
			taken = change.At
		}
		if change.Price != o.Price {
			repriced, falls = change.At, change.Price < o.Price
		}
	}
	return taken, repriced, falls
}

// A demand is some points that are to end within some seconds.
type demand struct {
	points, within float64
	// Rounds that cost dearest or more begin no sooner than notBefore.
	dearest, notBefore float64
}

// deal returns the least that a demand costs. That is infinite if it cannot be met.
func (t timetable) deal(d demand, give func(lot, float64)) (cost float64) {
	left := d.points
	for _, l := range t {
		if left == 0 {
			break
		}
		pace := l.host.expected
		if l.start < d.notBefore && float32(l.cost) >= float32(d.dearest) {
			skipped := math.Ceil((d.notBefore - l.start) / pace)
			l.start += skipped * pace
			l.rounds -= skipped
		}
		rounds := min(l.rounds, math.Floor((d.within-l.start)/pace+rounding))
		points := min(left, rounds*float64(l.cores))
		if points <= 0 {
			continue
		}
		left -= points
		cost += points * l.cost
		if give != nil {
			give(l, points)
		}
	}
	if left > 0 {
		return math.Inf(1)
	}
	return cost
}

// cheaperTimetable returns the one in which the waiting points cost less within some seconds.
func (s *Scheduler) cheaperTimetable(within float64) (best timetable, least float64) {
	for i, t := range s.timetables {
		if cost := t.deal(demand{points: float64(s.Waiting()), within: within}, nil); i == 0 || cost < least*(1-rounding) {
			best, least = t, cost
		}
	}
	return best, least
}

// followTimetable sets each host's quota for now, and when the next later round begins.
func (s *Scheduler) followTimetable(within float64) {
	for _, h := range s.hosts {
		h.quota = 0
	}
	t, _ := s.cheaperTimetable(within)
	t.deal(demand{points: float64(s.Waiting()), within: within}, func(l lot, points float64) {
		h, from := l.host, s.now+l.start
		h.awaited = true
		if l.due {
			h.quota += int64(points)
		} else if s.couldPay(l) && (s.pause.Host == "" || from < s.pause.Until) {
			s.pause = Pause{Until: from, Host: h.Name, Price: h.At(from).Price, Reserved: h.Cores == 0}
		}
	})
}

// couldPay reports whether the money that is left would start a point of a lot.
func (s *Scheduler) couldPay(l lot) bool {
	if s.goal.Budget == 0 || l.cost == 0 {
		return true
	}
	return s.goal.Budget-s.spent > max(l.cost, 2*s.goal.Slack*l.cost/l.host.expected)
}

// A Pause is a wait for a host's offer to get better.
type Pause struct {
	Until float64
	Host  string
	Price float64 // By then.
	// Reserved says that other sweeps hold all its cores now.
	Reserved bool
}

// Paused reports, after Orders, whether no point runs because the plan starts the next one later.
func (s *Scheduler) Paused() (Pause, bool) {
	return s.pause, len(s.stays) == 0 && s.pause.Host != ""
}
