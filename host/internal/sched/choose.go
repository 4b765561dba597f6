package sched

import (
	"math"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/wire"
)

const (
	// MostPasses is how often a new task may be passed on before a host must keep it.
	MostPasses = 3
	// UsualWork stands for the run time of a task of which nothing is known.
	UsualWork = 100 * time.Millisecond
	// LeastWork is what the briefest is taken to need.
	LeastWork = 10 * time.Microsecond
	// NoBar is a crowding that no place reaches.
	NoBar = 1e12
	// stepTime is about what a step takes in native code.
	stepTime = 2 * time.Nanosecond
	// bookedFor is how long a task counts against a host that has not answered for it.
	bookedFor = 2 * time.Second
	patience  = 15 * time.Second
	// sendTime is what sending any task costs its sender, beside its bytes.
	sendTime       = 500 * time.Microsecond
	bytesPerSecond = 100e6

	// The rest are shares of a task's work. Places that differ by less than
	// sameness count as equals, and doubt is added to that as a record grows old.
	sameness = 0.03
	doubt    = 0.2
	// shunned puts a place behind any that is not, however crowded that one is.
	shunned = 1e6
)

// A Request describes a task that needs a place.
type Request struct {
	Demand
	Owner string // Of its job.
	// Origin is where it would stay if it were left alone, and so loses nothing. It may be empty.
	Origin string
	// Spawned says that its parent is among the busy tasks there, and is likely to wait for it.
	Spawned bool
	Work    time.Duration // How long it is expected to need a core.
	Size    uint64
	// Avoid, if not nil, rules hosts out.
	Avoid func(host string) bool
	// SelfLast makes the chooser's own place the last resort.
	SelfLast bool
	rivals   []Claim // Of the others that wait, if it is to give way to them.
}

// A Reason says why a place was chosen.
type Reason uint8

// The reasons for a choice, and then those for a move.
const (
	Stayed     Reason = iota // Its origin has room, and no other place is easier.
	Crowded                  // The cores of its origin are all in use.
	Claimed                  // Its origin cannot meet its claim.
	Displaced                // It has no origin.
	Balancing                // It gets more of a core there.
	Shedding                 // Its host is short of memory.
	MakingRoom               // Another task needs what it holds.
	Gathering                // It waits less for its letters there.
)

// WorkOf returns a task's cost=, or else a guess.
func WorkOf(demand *wire.Demand, guess time.Duration) time.Duration {
	const longest = 1e9 // seconds, which a Duration can hold twice over
	if demand == nil || demand.Cost == 0 {
		return guess
	}
	return max(time.Duration(min(demand.Cost, longest)*float64(time.Second)), LeastWork)
}

// WorkOfSteps returns about how long some steps take.
func WorkOfSteps(steps uint64) time.Duration { return time.Duration(min(steps, 1<<58)) * stepTime }

// Brief reports whether a task takes less time to run than to send.
func Brief(work time.Duration, size uint64) bool { return work < sendTime+transferTime(size) }

func transferTime(size uint64) time.Duration {
	return time.Duration(float64(size) / bytesPerSecond * float64(time.Second))
}

// Choose returns the place of least resistance, which is the one where the task
// can expect to be done first, at random among equals. Self is the chooser's own
// place. It reports false if no place has room for the task's claim.
func (v *View) Choose(now time.Duration, self *Record, r *Request) (host string, why Reason, ok bool) {
	host, why, _ = v.choose(now, self, r, true)
	return host, why, host != ""
}

// Match is Choose for tasks that have waited for room, one of each kind. It picks
// the one that best complements what some place has spare, or gives -1.
//
// Memory beside busy cores goes to the largest, since the small ones are what can
// use the cores of places with little memory. Memory beside an idle licence is left
// to tasks that need one. Both rules heed other jobs' tasks too, and lapse once none has
// started for a while, which is what stalled says.
func (v *View) Match(now time.Duration, self *Record, waiting []Request, stalled time.Duration) (index int, host string) {
	index = -1
	var least float64
	var rivals []Claim
	for i := 0; i < len(waiting) && stalled < patience; i++ {
		rivals = append(rivals, waiting[i].Claim)
	}
	for _, e := range v.list {
		if !e.Wants.Empty() && e.alive(now) && stalled < patience && len(rivals) < 2*len(waiting) {
			rivals = append(rivals, e.Wants)
		}
	}
	for i := range waiting {
		waiting[i].rivals = rivals
		place, _, resistance := v.choose(now, self, &waiting[i], false)
		if slowdown := resistance / waiting[i].Work.Seconds(); place != "" && (index < 0 || slowdown < least) {
			index, host, least = i, place, slowdown
		}
	}
	return index, host
}

func (v *View) choose(now time.Duration, self *Record, r *Request, favourOrigin bool) (host string, why Reason, least float64) {
	here := entry{Record: *self, heard: self, madeAt: now}
	origin, why := &here, Displaced
	if r.Origin != self.Host {
		origin = v.find(r.Origin, r.Owner)
	}
	if origin != nil && origin.alive(now) && !origin.Closed && (r.Avoid == nil || !r.Avoid(origin.Host)) {
		why = Claimed
		if origin.Fits(r.Claim) && (r.Memory == 0 || origin.hasRoom(now, r.Memory)) {
			why = Crowded
		}
	}
	if why == Crowded && favourOrigin && (origin.Crowding(r.joining(origin)) <= 1 || Brief(r.Work, r.Size)) {
		return origin.Host, Stayed, 0
	}
	var best *entry
	usual := v.usualCrowding(now, self)
	consider := func(e *entry) {
		if !e.Fits(r.Claim) || r.yields(e) || e != origin && !e.Serves(&r.Demand) || r.Avoid != nil && r.Avoid(e.Host) {
			return
		}
		resistance := v.resistance(now, e, r, usual)
		if e != &here {
			resistance += v.distance(now, e, r.Size).Seconds()
		} else if r.SelfLast && e != origin {
			resistance += 2 * shunned * r.Work.Seconds()
		}
		if best == nil || resistance < least {
			best, least = e, resistance
		}
	}
	if !self.Closed {
		consider(&here)
	}
	for _, e := range v.list {
		if v.open(now, e, r.Owner) {
			consider(e)
		}
	}
	switch best {
	case nil:
		return "", why, 0
	case origin:
		why = Stayed
	}
	return best.Host, why, least
}

// Send books a task that is on its way to a host, after so many have passed it on.
// It returns the crowding from which that one may pass it on in turn: any more than was expected.
func (v *View) Send(now time.Duration, host, owner string, task Ticket, claim Claim, passes int) (bar float64) {
	const slack = 0.002
	v.Book(host, owner, task, claim, now+bookedFor)
	e := v.find(host, owner)
	if e != nil && claim.Empty() {
		v.wearOut(now, e)
	}
	if passes >= MostPasses {
		return NoBar
	} else if e != nil {
		return max(e.Crowding(0), 1) + slack
	}
	return 1 + slack
}

// PassOn is for a place that has been sent a new task. If it is busier than the
// sender thought, and knows of an easier place, it names that one.
func (v *View) PassOn(now time.Duration, self *Record, task Ticket, r Request, bar float64) (host string, ok bool) {
	if self.Admits(bar) {
		return "", false
	}
	r.Origin = self.Host
	host, _, ok = v.Choose(now, self, &r)
	if !ok || host == self.Host {
		return "", false
	}
	v.Book(host, r.Owner, task, r.Claim, now+PlanEvery)
	return host, true
}

// yields reports whether a waiting task should leave a place's memory to another.
func (r *Request) yields(e *entry) bool {
	return r.Memory > 0 && slices.ContainsFunc(r.rivals, func(rival Claim) bool {
		if len(rival.Needs) > len(r.Needs) {
			return rival.Memory > 0 && (e.Busy >= e.Cores || e.Fits(Claim{Needs: rival.Needs})) && e.Lacks(rival).Empty()
		}
		return e.Busy >= e.Cores && rival.Memory > r.Memory && e.Lacks(rival).Empty()
	})
}

// joining is how many more busy tasks a place would have.
func (r *Request) joining(e *entry) float64 {
	if r.Spawned && e.Host == r.Origin && e.Busy > 0 {
		return 0
	}
	return 1
}

// open reports whether a run may send work to a place.
func (v *View) open(now time.Duration, e *entry, owner string) bool {
	return e.alive(now) && !e.Closed && (e.Owner == owner || e.Owner == "" && v.find(e.Host, owner) == e)
}

// distance is the time that it takes to get a task to a place and hear from it.
func (v *View) distance(now time.Duration, e *entry, size uint64) time.Duration {
	delay, congestion := v.link(now, e)
	return delay + congestion + sendTime + transferTime(size)
}

func (v *View) usualCrowding(now time.Duration, self *Record) float64 {
	busy, cores := float64(self.Busy), float64(max(self.Cores, 1))
	for _, e := range v.list {
		if e.alive(now) && !e.Closed {
			busy, cores = busy+float64(e.Busy), cores+float64(e.Cores)
		}
	}
	return busy / cores
}

// expect returns how crowded a place is likely to be by now, and how far that is
// a guess, from 0 to 1. Load changes about as fast as tasks end, and an old record
// says ever less: to trust it would send every chooser to the same host.
func (e *entry) expect(now, work time.Duration, usual, more float64) (crowding, guess float64) {
	age := (now - e.madeAt).Seconds()
	guess = age / (age + max(2*work, time.Second).Seconds())
	if guess > 0 {
		crowding = guess * (usual - e.heard.Crowding(0))
	}
	return crowding + e.Crowding(more), guess
}

// resistance is the seconds that a task can expect to take at a place.
func (v *View) resistance(now time.Duration, e *entry, r *Request, usual float64) float64 {
	crowding, guess := e.expect(now, r.Work, usual, r.joining(e))
	// Of two places with a core free, the emptier is less likely to fill up.
	slowdown := max(crowding, 1) + crowding/10 + e.mismatch(r.Claim) - (sameness+doubt*guess)*v.random.ExpFloat64()
	if r.Memory > 0 && !e.hasRoom(now, r.Memory) {
		slowdown += shunned
	}
	return slowdown * r.Work.Seconds()
}

// mismatch is small where what is spare complements the claim. A task should take
// about the memory that there is for each free core, so that neither is left over
// for want of the other, and should use a counted resource that lies idle.
func (e *entry) mismatch(c Claim) (share float64) {
	if c.Memory > 0 {
		due := float64(max(e.Unclaimed, c.Memory)) / float64(max(less(e.Cores, e.Busy), 1))
		share = min(math.Abs(math.Log2(float64(c.Memory)/due)), 4) / 8
	}
	for _, have := range e.Resources {
		if c.count(have.Name) == 0 && have.Spare > 0 && !c.Empty() {
			share += 0.25
		}
	}
	return share
}
