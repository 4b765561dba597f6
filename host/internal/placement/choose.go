package placement

import (
	"time"
)

const (
	// MostPasses is how often a new task may be passed on before a host must keep it.
	MostPasses = 3
	// UsualWork stands for the run time of a task of which nothing is known.
	UsualWork = 100 * time.Millisecond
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
)

// Brief reports whether a task takes less time to run than to send.
func Brief(work time.Duration, size uint64) bool { return work < sendTime+transferTime(size) }

func transferTime(size uint64) time.Duration {
	return time.Duration(float64(size) / bytesPerSecond * float64(time.Second))
}

// Choose returns the place of least resistance, which is the one where the task
// can expect to be done first, at random among equals. Self is the chooser's own
// place. It reports false if no place has room for the task's claim.
func (v *View) Choose(now time.Duration, self *Record, r *Request) (host string, why Reason, ok bool) {
	here := entry{Record: *self, madeAt: now}
	origin, why := &here, Displaced
	if r.Origin != self.Host {
		origin = v.find(r.Origin, r.Owner)
	}
	if origin != nil && origin.alive(now) && !origin.Closed && (r.Avoid == nil || !r.Avoid(origin.Host)) {
		if why = Claimed; origin.Fits(r.Claim) && (r.Memory == 0 || origin.hasRoom(now, r.Memory)) {
			if why = Crowded; origin.Crowding(r.joining(origin)) <= 1 || Brief(r.Work, r.Size) {
				return origin.Host, Stayed, true
			}
		}
	}
	var best *entry
	var least float64
	usual := v.usualCrowding(now, self)
	consider := func(e *entry) {
		if !e.Fits(r.Claim) || e != origin && !e.Serves(&r.Demand) || r.Avoid != nil && r.Avoid(e.Host) {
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
		return "", why, false
	case origin:
		why = Stayed
	}
	return best.Host, why, true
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
	if guess = age / (age + max(2*work, time.Second).Seconds()); guess > 0 {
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

// mismatch is small where what is spare complements the claim: it takes little of
// what is left, and strands no resource for which other tasks would need that memory.
func (e *entry) mismatch(c Claim) (share float64) {
	memory := float64(c.Memory) / float64(max(e.Unclaimed, 1))
	share = memory
	for _, have := range e.Resources {
		if count := c.count(have.Name); count > 0 {
			share += float64(count) / float64(have.Spare)
		} else if have.Spare > 0 {
			share += 2 * memory
		}
	}
	return share / 4
}
