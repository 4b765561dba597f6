package placement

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
	Lifetime = 20 * time.Second
	// usualDelay stands for the round trip of a link that has not been timed.
	usualDelay = time.Millisecond
)

// A View is what one place has heard of the others. Times are on that place's own clock.
type View struct {
	self   Key
	random *rand.Rand
	list   []*entry // In an order that does not depend on Go's maps.
	byKey  map[Key]*entry
	// Distance, if not nil, gives the round trip to a place whose link has not been timed, or 0.
	Distance func(Key) time.Duration
}

type entry struct {
	Record   // With the bookings counted.
	heard    Record
	madeAt   time.Duration
	lost     bool
	bookings map[Ticket]booking
	timing   *Timing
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
	return &View{self: self, random: random, byKey: map[Key]*entry{}}
}

// Hear takes in the reports that came with a message. The younger of two records wins.
func (v *View) Hear(now time.Duration, reports ...Report) {
	for i := range reports {
		report := &reports[i]
		e, madeAt := v.byKey[report.Key], now-report.Age
		switch {
		case e == nil && (report.Key == v.self || report.Age >= Lifetime), e != nil && madeAt < e.madeAt:
			continue
		case e == nil:
			e = new(entry)
			v.byKey[report.Key], v.list = e, append(v.list, e)
		}
		e.heard, e.madeAt, e.lost = report.Record, madeAt, false
		for ticket, b := range e.bookings {
			if b.until <= madeAt {
				delete(e.bookings, ticket)
			}
		}
		e.recount()
	}
	v.trim(now)
}

func (e *entry) recount() {
	e.Record = e.heard
	for _, b := range e.bookings {
		e.Busy++
		e.Take(b.claim)
	}
}

// trim forgets the places that were heard of longest ago.
func (v *View) trim(now time.Duration) {
	if len(v.list) > MostKnown {
		slices.SortStableFunc(v.list, func(a, b *entry) int { return cmp.Compare(b.madeAt, a.madeAt) })
	}
	kept := 0
	v.list = slices.DeleteFunc(v.list, func(e *entry) bool {
		if kept < MostKnown && now-e.madeAt < 2*Lifetime {
			kept++
			return false
		}
		delete(v.byKey, e.Key)
		return true
	})
}

func (e *entry) alive(now time.Duration) bool { return !e.lost && now-e.madeAt < Lifetime }

// Reports returns what to pass on: the public records, and those of one owner.
func (v *View) Reports(now time.Duration, owner string) []Report {
	reports := make([]Report, 0, len(v.list)+1)
	for _, e := range v.list {
		if e.alive(now) && (e.Owner == "" || e.Owner == owner) {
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
		return Report{e.Record, now - e.madeAt}, true
	}
	return Report{}, false
}

// Lose gives a host no work until a newer record of it comes.
func (v *View) Lose(now time.Duration, host, owner string) {
	if e := v.find(host, owner); e != nil {
		e.lost, e.madeAt, e.bookings = true, now, nil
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
		if delete(e.bookings, task); b.claim.Empty() {
			e.Busy--
		} else {
			e.recount()
		}
	}
}

// Time takes in how long a host took to answer a message that was sent anyway.
func (v *View) Time(now time.Duration, key Key, roundTrip time.Duration) {
	if e := v.byKey[key]; e != nil {
		if e.timing == nil {
			e.timing = new(Timing)
		}
		e.timing.Add(now, roundTrip)
	}
}

// Link returns the least round trip to a host, and what congestion adds to it now.
func (v *View) Link(now time.Duration, host, owner string) (delay, congestion time.Duration) {
	if e := v.find(host, owner); e != nil {
		return v.link(now, e)
	}
	return usualDelay, 0
}

func (v *View) link(now time.Duration, e *entry) (delay, congestion time.Duration) {
	switch {
	case e.timing != nil:
		return e.timing.Link(now)
	case v.Distance != nil:
		delay = v.Distance(e.Key)
	}
	return cmp.Or(delay, usualDelay), 0
}

// HasRoom judges whether a task could use that much memory on a host without paging.
func (v *View) HasRoom(now time.Duration, host, owner string, bytes uint64) bool {
	e := v.find(host, owner)
	return e != nil && e.alive(now) && e.hasRoom(now, bytes)
}

func (e *entry) hasRoom(now time.Duration, bytes uint64) bool {
	return e.Free >= bytes && (e.timing == nil || !e.timing.Paging(now))
}
