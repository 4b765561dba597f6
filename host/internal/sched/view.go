package sched

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	// MostKnown bounds a view, and so the size of what rides on a message, however large the cluster.
	MostKnown = 64
	// Lifetime is how long a place counts as reachable after its last record was made.
	Lifetime  = 20 * time.Second
	mostTimed = 4096
)

// A View is what one place has heard of the others. Times are on that place's own clock.
type View struct {
	self    Key
	random  *rand.Rand
	list    []*entry // In an order that does not depend on Go's maps.
	byKey   map[Key]*entry
	spare   []*entry // To use again: in a large cluster most are soon pushed out.
	wanting bool     // Some record has a Wants.
	// oldest is the least standing in a full view. No record that was made before it can get in.
	oldest time.Duration
	// timings outlast the entries, since a link is timed far less often than a host is heard of.
	timings map[Key]*Timing
	wear    map[Key]wear
	// usualLink is a running mean of the least round trips, and stands for a link that has not been timed.
	usualLink time.Duration
}

type entry struct {
	heard    *Record
	madeAt   time.Duration
	standing time.Duration // As of the last trim.
	lost     bool
	bookings map[Ticket]booking
	timing   *Timing
	Record   // With the bookings counted.
}

// A Ticket names a task among those of all jobs.
type Ticket struct {
	Job  uint64
	Task string
}

// A booking is a task that is on its way to a place, whose record does not show it yet.
type booking struct {
	claim Claim
	until time.Duration
}

// NewView returns the view of a place that has heard nothing.
func NewView(self Key, random *rand.Rand) *View {
	return &View{self: self, random: random, byKey: map[Key]*entry{}, timings: map[Key]*Timing{}, wear: map[Key]wear{}, usualLink: time.Millisecond}
}

// A Place is a record, and the link that leads there.
type Place struct {
	Record
	Delay, Congestion time.Duration
}

// Places returns those that a run could use, now or once they are open again.
func (v *View) Places(now time.Duration, owner string) (places []Place) {
	for _, e := range v.list {
		if e.alive(now) && v.find(e.Host, owner) == e {
			delay, congestion := v.link(now, e)
			places = append(places, Place{e.Record, delay, congestion})
		}
	}
	return places
}

// Hear takes in the reports that came with a message. The younger of two records wins.
func (v *View) Hear(now time.Duration, reports ...Report) {
	for i := range reports {
		report := &reports[i]
		madeAt := now - report.Age
		if len(v.list) >= MostKnown && madeAt < v.oldest {
			continue
		}
		e := v.byKey[report.Key]
		switch {
		case e == nil && (report.Key == v.self || report.Age >= Lifetime), e != nil && madeAt < e.madeAt:
			continue
		case e == nil:
			if n := len(v.spare) - 1; n >= 0 {
				e, v.spare = v.spare[n], v.spare[:n]
			} else {
				e = new(entry)
			}
			e.heard, e.bookings, e.timing = nil, nil, v.timings[report.Key]
			v.byKey[report.Key], v.list = e, append(v.list, e)
		}
		e.madeAt, e.lost = madeAt, false
		if e.heard == report.Record && len(e.bookings) == 0 {
			continue
		}
		e.heard, v.wanting = report.Record, v.wanting || !report.Wants.Empty()
		for ticket, b := range e.bookings {
			if b.until <= madeAt {
				delete(e.bookings, ticket)
			}
		}
		e.recount()
	}
	// Most messages bring one record, and should not cost a look at all the others.
	if len(reports) > 1 || len(v.list) > MostKnown+MostKnown/4 {
		v.trim(now)
	}
}

func (e *entry) recount() {
	e.Record = *e.heard
	for _, b := range e.bookings {
		e.Busy++
		e.Take(b.claim)
	}
}

// trim forgets the places that were heard of longest ago.
func (v *View) trim(now time.Duration) {
	if len(v.list) > MostKnown {
		for _, e := range v.list {
			e.standing = v.standing(now, e)
		}
		slices.SortFunc(v.list, func(a, b *entry) int { return cmp.Compare(b.standing, a.standing) })
		v.oldest = v.list[MostKnown-1].standing
	}
	kept := 0
	v.wanting = false
	v.list = slices.DeleteFunc(v.list, func(e *entry) bool {
		if kept < MostKnown && now-e.madeAt < 2*Lifetime {
			kept, v.wanting = kept+1, v.wanting || !e.heard.Wants.Empty()
			return false
		}
		delete(v.byKey, e.Key)
		v.spare = append(v.spare, e)
		return true
	})
}

func (e *entry) alive(now time.Duration) bool { return !e.lost && now-e.madeAt < Lifetime }

// Reports returns what to pass on: the public records, and those of one owner.
func (v *View) Reports(now time.Duration, owner string) []Report {
	reports := make([]Report, 0, len(v.list)+1)
	for _, e := range v.list {
		if e.alive(now) && (e.heard.Owner == "" || e.heard.Owner == owner) && len(reports) < MostKnown {
			reports = append(reports, Report{e.heard, now - e.madeAt})
		}
	}
	return reports
}

// find returns the entry that a host's name stands for in a run: its own hide public ones.
func (v *View) find(host, owner string) *entry {
	if e := v.byKey[Key{host, owner}]; e != nil || owner == "" {
		return e
	}
	return v.byKey[Key{Host: host}]
}

// Known returns what is known of a host that is thought to be alive.
func (v *View) Known(now time.Duration, host, owner string) (Report, bool) {
	if e := v.find(host, owner); e != nil && e.alive(now) {
		return Report{new(e.Record), now - e.madeAt}, true
	}
	return Report{}, false
}

// Lose gives a host no work until a newer record of it comes.
func (v *View) Lose(now time.Duration, host, owner string) {
	if e := v.find(host, owner); e != nil {
		e.lost, e.madeAt, e.bookings, e.timing = true, now, nil, nil
		delete(v.timings, e.Key)
	}
}

// Book counts a task against a host until Unbook, or a record made after until. So
// a burst of tasks does not all go to the one host that last seemed idle.
func (v *View) Book(host, owner string, task Ticket, claim Claim, until time.Duration) {
	v.Unbook(host, owner, task)
	if e := v.find(host, owner); e != nil {
		if e.bookings == nil {
			e.bookings = map[Ticket]booking{}
		}
		e.bookings[task] = booking{claim, until}
		e.Busy++
		e.Take(claim)
	}
}

// Unbook says that the host has taken or refused the task.
func (v *View) Unbook(host, owner string, task Ticket) {
	e := v.find(host, owner)
	if e == nil {
		return
	}
	if b, ok := e.bookings[task]; ok {
		delete(e.bookings, task)
		if b.claim.Empty() {
			e.Busy--
		} else {
			e.recount()
		}
	}
}

// Time takes in how long a host took to answer a message that was sent anyway.
// Excused is the lateness that has a known cause.
func (v *View) Time(now time.Duration, key Key, roundTrip, excused time.Duration) {
	timing := v.timings[key]
	if timing == nil {
		if len(v.timings) == mostTimed {
			clear(v.timings)
		}
		timing = new(Timing)
		v.timings[key] = timing
		v.usualLink += (roundTrip - max(min(excused, roundTrip), 0) - v.usualLink) / time.Duration(min(len(v.timings)+1, 16))
	}
	timing.Add(now, roundTrip, excused)
	if v.byKey[key] != nil {
		v.byKey[key].timing = timing
	}
}

// link returns the least round trip to a host, and what congestion adds to it now.
func (v *View) link(now time.Duration, e *entry) (delay, congestion time.Duration) {
	if e.timing == nil {
		return v.usualLink, 0
	}
	return e.timing.Link(now)
}

// hasRoom judges whether a task could use that much memory at a place without paging.
func (e *entry) hasRoom(now time.Duration, bytes uint64) bool {
	return e.Free >= bytes && (e.timing == nil || !e.timing.Paging(now))
}
