package sched

import (
	"cmp"
	"slices"
	"time"
)

const (
	// PlanEvery is how often a place looks over its tasks.
	PlanEvery = 250 * time.Millisecond
	// A move must promise margin times what it costs, and the task a core sooner by leastGain.
	margin    = 2
	leastGain = 1.1
	// moveTime is the pause of a small move, beside the link.
	moveTime = 2 * time.Millisecond
	// leastShed spares tasks whose going would free next to nothing.
	leastShed = 1 << 20
)

// Rest returns how long a task of some age is left alone after a move. It grows,
// since the oldest task would otherwise be the one to go every time.
func Rest(age time.Duration) time.Duration { return min(2*time.Second+age/8, 30*time.Second) }

// A Task is one that runs at the planner's place, and may be moved.
type Task struct {
	Ticket
	Demand
	Owner string
	Size  uint64
	Busy  bool          // It keeps wanting a core.
	Age   time.Duration // The time that it has had on one.
	// Talk is how many round trips to its keeper it would wait for elsewhere, and
	// does not here, in a second on a core.
	Talk float64
	// Partners are for a task that talks directly, and Idle is how long it has been off a core for each second on one.
	Partners []Partner
	Idle     float64
}

// A Move is one that a place wants made.
type Move struct {
	Task *Task
	To   string
	Why  Reason
	// Bar, unless it is 0, is the crowding from which the target should refuse: the
	// target knows its own load, and the planner only what it has heard.
	Bar float64
}

// Admits reports whether a place should take a task that is moved with that bar.
func (r *Record) Admits(bar float64) bool { return bar == 0 || r.Crowding(1) < bar }

// Wanted reports whether Plan could have anything to do, which spares listing the tasks.
func (v *View) Wanted(now time.Duration, self *Record, short uint64) bool {
	return len(v.list) > 0 && (short > 0 || len(v.unmet(now, self)) > 0 || self.Busy > self.Cores && slices.ContainsFunc(v.list, self.busierThan))
}

// busierThan reports whether a task would be better off by a margin if it left for the other place.
func (r *Record) busierThan(other *entry) bool {
	return r.Crowding(0) > leastGain*max(other.Crowding(1), 1)
}

type planner struct {
	*View
	now   time.Duration
	self  Record
	usual float64
	left  []*Task
	moves []Move
}

// Plan returns the moves that pay, and books them. Short is the memory that the
// place must shed. It also gives the claim of a task that would move if there were room.
func (v *View) Plan(now time.Duration, self *Record, short uint64, tasks []Task) (moves []Move, wants Claim) {
	p := planner{View: v, now: now, self: *self, usual: v.usualCrowding(now, self)}
	for i := range tasks {
		p.left = append(p.left, &tasks[i])
	}
	p.shed(short)
	wants = p.balance()
	p.gather()
	p.makeRoom()
	return p.moves, wants
}

func (p *planner) move(t *Task, to *entry, why Reason, bar float64) {
	p.moves = append(p.moves, Move{t, to.Host, why, bar})
	p.left = slices.DeleteFunc(p.left, func(other *Task) bool { return other == t })
	p.Book(to.Host, t.Owner, t.Ticket, t.Claim, p.now+PlanEvery+p.cost(t, to))
	p.self.Give(t.Claim)
	if t.Busy {
		p.self.Busy = less(p.self.Busy, 1)
	}
}

func (p *planner) cost(t *Task, to *entry) time.Duration {
	return moveTime + 2*p.distance(p.now, to, t.Size)
}

// target returns where a task would run fastest, and its slowdown there.
func (p *planner) target(t *Task, among []*entry, suits func(*entry) bool) (best *entry, slowdown float64) {
	var least float64
	for _, e := range among {
		if !suits(e) || !p.open(p.now, e, t.Owner) || !e.Serves(&t.Demand) {
			continue
		}
		crowding, guess := e.expect(p.now, t.Age, p.usual, 1)
		there := max(crowding, 1) + t.Talk*p.distance(p.now, e, 0).Seconds() + p.addedWait(t, e)
		score := there + crowding/10 + e.mismatch(t.Claim) + p.cost(t, e).Seconds()/max(t.Age, UsualWork).Seconds() - (sameness+doubt*guess)*p.random.ExpFloat64()
		if best == nil || score < least {
			best, least, slowdown = e, score, there
		}
	}
	return best, slowdown
}

// holding returns a test of whether a place has room for a task, with some to grow into.
func (p *planner) holding(t *Task) func(*entry) bool {
	return func(e *entry) bool {
		bytes := max(t.Memory, 2*t.Size)
		return e.Fits(t.Claim) && (t.Memory == 0 && t.Size < leastShed || e.hasRoom(p.now, bytes))
	}
}

// shed moves the largest tasks first, since that takes fewest moves.
func (p *planner) shed(short uint64) {
	if short == 0 {
		return
	}
	slices.SortStableFunc(p.left, func(a, b *Task) int { return cmp.Compare(b.Size, a.Size) })
	for _, t := range slices.Clone(p.left) {
		if short == 0 || t.Size < leastShed {
			return
		}
		if to, _ := p.target(t, p.list, p.holding(t)); to != nil {
			p.move(t, to, Shedding, 0)
			to.Free, short = less(to.Free, t.Size), less(short, t.Size)
		}
	}
}

// balance moves the oldest tasks first. Lifetimes have a heavy tail, so a task can
// be expected to run for as long again as it has, and an old one repays its move.
func (p *planner) balance() (wants Claim) {
	slices.SortStableFunc(p.left, func(a, b *Task) int { return cmp.Compare(b.Age, a.Age) })
	easier := slices.Clone(p.list)
	for _, t := range slices.Clone(p.left) {
		here := p.self.Crowding(0)
		easier = slices.DeleteFunc(easier, func(e *entry) bool { return !p.self.busierThan(e) })
		if len(easier) == 0 {
			break
		} else if !t.Busy {
			continue
		}
		pays := func(to *entry, there float64) bool {
			return to != nil && here > leastGain*there && t.Age.Seconds()*(here-there) > margin*p.cost(t, to).Seconds()
		}
		if to, there := p.target(t, easier, p.holding(t)); pays(to, there) {
			p.move(t, to, Balancing, here)
		} else if wants.Empty() && !t.Empty() && pays(p.target(t, easier, func(e *entry) bool { return e.Lacks(t.Claim).Empty() })) {
			wants = t.Claim
		}
	}
	return wants
}

// unmet returns the claims that others want met, and that this place could meet if it had room.
func (v *View) unmet(now time.Duration, self *Record) (claims []Claim) {
	if self.Closed || self.Busy >= self.Cores || !v.wanting && self.Wants.Empty() {
		return nil
	}
	if c := self.Wants; !c.Empty() && !self.Fits(c) && self.Lacks(c).Empty() {
		claims = append(claims, c)
	}
	for _, e := range v.list {
		if c := e.Wants; !c.Empty() && e.alive(now) && !self.Fits(c) && self.Lacks(c).Empty() {
			claims = append(claims, c)
		}
	}
	return claims
}

// makeRoom is half of a swap. A place with a core to spare sends away a task that
// stands in the way of one that waits, to a place whose spare resources suit it.
// The one that waits then finds room here. Nothing is ever held twice over.
func (p *planner) makeRoom() {
	const mostTried = 4
	claims := p.unmet(p.now, &p.self)
	p.random.Shuffle(len(claims), func(i, j int) { claims[i], claims[j] = claims[j], claims[i] })
	for _, wanted := range claims[:min(len(claims), mostTried)] {
		for _, t := range p.left {
			after := p.self
			after.Give(t.Claim)
			if !after.Fits(wanted) || t.Busy && t.Age < margin*(moveTime+2*transferTime(t.Size)) {
				continue
			}
			holds := p.holding(t)
			// Where the one that waits could go itself, this one would only be in its way again.
			to, _ := p.target(t, p.list, func(e *entry) bool {
				if e.Busy >= e.Cores {
					return holds(e) && !t.Busy
				}
				return holds(e) && !e.Fits(wanted)
			})
			if to != nil {
				p.move(t, to, MakingRoom, 0)
				return
			}
		}
	}
}
