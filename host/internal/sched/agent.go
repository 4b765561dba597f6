package sched

import (
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

// This file runs the policies for one place: a host, or
// the home of a run. It is the one authority over that place's memory and named
// resources, across all jobs, and holds what the place has heard of others.
//
// It has no goroutine and sends nothing: the ticks of its workers drive it, and its
// records ride on messages that are sent anyway. Its lock is taken after a worker's.

// schedulerDelay is how long Go may leave a message unread while tasks fill its cores.
const schedulerDelay = 20 * time.Millisecond

// Cores is what an agent needs of a pool of them.
type Cores interface {
	Size() int
	Busy() int
}

// AgentConfig describes a place.
type AgentConfig struct {
	// Offer is its record while it is empty, but for Cores.
	Offer Record
	Cores Cores
	// Machine, if not nil, gives the machine's memory in all, and what is available.
	Machine func() (total, available uint64)
	Now     func() time.Duration
	Seed    uint64
}

// An Agent places tasks for one place. Any goroutine may call its methods.
type Agent struct {
	config AgentConfig

	mu        sync.Mutex
	view      *View
	self      Record
	changes   uint64 // Counts claims and releases.
	short     uint64
	blocked   Claim // Of a task that would move if there were room.
	clients   []*Client
	joined    uint64
	gaugeDue  time.Duration
	planDue   time.Duration
	gatherDue time.Duration
}

// NewAgent returns the agent of a place that has no tasks, and has heard nothing.
func NewAgent(config AgentConfig) *Agent {
	a := &Agent{config: config, self: config.Offer, view: NewView(config.Offer.Key, rand.New(rand.NewPCG(config.Seed, 0)))}
	a.self.Cores, a.self.Unclaimed, a.self.Free = uint64(config.Cores.Size()), a.self.Memory, a.self.Memory
	return a
}

// BelongTo makes the place a run's home, which no other run may use.
func (a *Agent) BelongTo(owner string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.self.Owner = owner
	a.view.self = a.self.Key
}

// SetClosed says whether the place has stopped taking work.
func (a *Agent) SetClosed(closed bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.self.Closed = closed
	a.changes++
}

// record brings the place's own record up to date. It needs the lock.
func (a *Agent) record(now time.Duration) *Record {
	a.self.Busy = uint64(max(a.config.Cores.Busy(), 0))
	if now < a.gaugeDue {
		return &a.self
	}
	a.gaugeDue, a.self.Wants = now+PlanEvery, a.blocked
	m, used := Memory{Offered: a.self.Memory, Claimed: a.self.Memory - a.self.Unclaimed}, uint64(0)
	for _, c := range a.clients {
		m.Loose, used, a.self.Wants = m.Loose+c.usage.Loose, used+c.usage.Claimed, Harder(a.self.Wants, c.wants)
	}
	m.Unused = m.Claimed - min(used, m.Claimed)
	if a.config.Machine != nil {
		m.Total, m.Available = a.config.Machine()
	}
	a.self.Free, a.short = m.Gauge()
	return &a.self
}

// Self returns the place's own record.
func (a *Agent) Self() Record {
	a.mu.Lock()
	defer a.mu.Unlock()
	return *a.record(a.config.Now())
}

// News returns the place's own record, and then all that it has heard and that a
// run may know of. An empty owner stands for any other host.
func (a *Agent) News(owner string) []byte {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.news(a.config.Now(), owner, true)
}

func (a *Agent) news(now time.Duration, owner string, hearsay bool) []byte {
	reports := []Report{{Record: new(*a.record(now))}}
	reports[0].Closed = a.self.Closed || slices.ContainsFunc(a.clients, (*Client).wantsNoWork)
	if hearsay {
		reports = append(reports, a.view.Reports(now, owner)...)
	}
	return Encode(reports)
}

// Hear takes in another's News, and returns that one's own record. News that
// cannot be read is as good as none.
func (a *Agent) Hear(news []byte) (sender Record, ok bool) {
	reports, err := Decode(news)
	if err != nil || len(reports) == 0 {
		return sender, false
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.view.Hear(a.config.Now(), reports...)
	return *reports[0].Record, true
}

// Time takes in how long another place took to answer.
func (a *Agent) Time(other Key, roundTrip time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := a.config.Now()
	excused := time.Duration(0)
	if known, ok := a.view.Known(now, other.Host, other.Owner); ok && known.Crowding(0) >= 1 {
		excused += schedulerDelay
	}
	if a.record(now).Crowding(0) >= 1 {
		excused += schedulerDelay
	}
	a.view.Time(now, other, roundTrip, excused)
}

// Lose says that a host has gone.
func (a *Agent) Lose(host, owner string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.view.Lose(a.config.Now(), host, owner)
}

// Known returns the latest that has been heard of a host that is thought to be alive.
func (a *Agent) Known(host, owner string) (Report, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.view.Known(a.config.Now(), host, owner)
}

// plan decides over the tasks that the workers have listed since the last time, and
// says whether they are to list them again.
func (a *Agent) plan(now time.Duration) {
	a.planDue, a.blocked = now+PlanEvery, Claim{}
	if len(a.view.list) == 0 {
		return
	}
	a.gaugeDue = now
	self, leaving := *a.record(now), uint64(0)
	var tasks []Task
	for _, c := range a.clients {
		self.Busy, leaving = self.Busy-min(c.leaving.Busy, self.Busy), leaving+c.leaving.Bytes
		tasks, c.listed, c.leaving = append(tasks, c.listed...), nil, Leaving{}
	}
	var moves []Move
	moves, a.blocked = a.view.Plan(now, &self, a.short-min(leaving, a.short), tasks)
	wanted := a.view.Wanted(now, &self, a.short)
	if now >= a.gatherDue {
		a.gatherDue, wanted = now+gatherEvery, true
	}
	for _, c := range a.clients {
		c.listDue = wanted
		for _, move := range moves {
			if move.Task.Job == c.number {
				c.moves = append(c.moves, move)
			}
		}
	}
}
