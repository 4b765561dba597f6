package sched

import (
	"slices"
	"time"
)

// This file weighs a task's messages in its moves, so that tasks which talk end up near each other.
//
// A place has timed only its own links. It takes that between two others to be the longer of its own to them,
// which is right if either is near, and otherwise errs towards leaving the task where it is.

const (
	// gatherEvery is how often a place that is not crowded looks over its talkers.
	gatherEvery = 2 * time.Second
	// gatherChance keeps two partners from changing places time after time.
	gatherChance = 0.5
	// gatherGain is well above leastGain, so that noise does not have a task gathered and sent away in turn.
	gatherGain = 1.5
)

// A Partner is a place that a task sends to.
type Partner struct {
	Host    string
	Letters float64 // In a second on a core.
}

// delayTo is the round trip to a host, in seconds.
func (p *planner) delayTo(host, owner string) float64 {
	if host == p.self.Host {
		return 0
	}
	delay := p.usualLink
	if e := p.find(host, owner); e != nil {
		delay, _ = p.link(p.now, e)
	}
	return delay.Seconds()
}

// waitAt is how long a task would wait for its letters at a host, for each second on a core, if it waited for every one.
func (p *planner) waitAt(t *Task, host string) (seconds float64) {
	for _, partner := range t.Partners {
		if partner.Host != host {
			seconds += partner.Letters * max(p.delayTo(host, t.Owner), p.delayTo(partner.Host, t.Owner)) / 2
		}
	}
	return seconds
}

// addedWait is what a move would add to a task's slowdown by its letters. It is negative for one that would be nearer its partners.
func (p *planner) addedWait(t *Task, to *entry) float64 {
	here := p.waitAt(t, p.self.Host)
	if here == 0 {
		return p.waitAt(t, to.Host)
	}
	return (p.waitAt(t, to.Host) - here) * p.waited(t) / here
}

// waited is the part of a task's slowdown that its letters can explain. One that only streams them does not wait.
func (p *planner) waited(t *Task) float64 { return min(p.waitAt(t, p.self.Host), t.Idle) }

// gather moves one task that would be much faster beside a partner. What the rest should do depends on that.
func (p *planner) gather() {
	var best *Task
	var bestTo *entry
	var mostSaved float64
	for _, t := range p.left {
		waited, holds := p.waited(t), p.holding(t)
		if waited == 0 {
			continue
		}
		to, there := p.target(t, p.list, func(e *entry) bool {
			return holds(e) && slices.ContainsFunc(t.Partners, func(partner Partner) bool { return partner.Host == e.Host })
		})
		here := max(p.self.Crowding(0), 1)
		if to == nil || here+waited < gatherGain*(there+waited) {
			continue
		}
		if saved := t.Age.Seconds()*(here-there) - margin*p.cost(t, to).Seconds(); saved > mostSaved {
			best, bestTo, mostSaved = t, to, saved
		}
	}
	if best != nil && p.random.Float64() < gatherChance {
		p.move(best, bestTo, Gathering, 0)
	}
}
