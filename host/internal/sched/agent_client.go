package sched

import (
	"fmt"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/wire"
)

// A Client is one job at an agent's place. The job's worker uses it, and at the
// job's home its keeper does too.
type Client struct {
	agent  *Agent
	number uint64

	// The agent's lock guards the rest.
	owner    string
	held     map[uint64]Claim // By the epoch of the stay.
	usage    Usage
	wants    Claim
	mainAway bool
	listDue  bool
	listed   []Task
	leaving  Leaving
	moves    []Move
}

// Usage is the memory that a worker's tasks hold, apart for those that have a memory=.
type Usage struct{ Loose, Claimed uint64 }

// Join adds a job, which belongs to the run that is called owner.
func (a *Agent) Join(owner string) *Client {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.joined++
	c := &Client{agent: a, number: a.joined, owner: owner}
	a.clients = append(a.clients, c)
	return c
}

func (c *Client) lock() (a *Agent, unlock func()) {
	c.agent.mu.Lock()
	return c.agent, c.agent.mu.Unlock
}

// BelongTo names the job's run, if that was not known when it joined.
func (c *Client) BelongTo(owner string) {
	_, unlock := c.lock()
	defer unlock()
	c.owner = owner
}

// Leave takes the job out of the plans. What its tasks hold is still theirs to release.
func (c *Client) Leave() {
	a, unlock := c.lock()
	defer unlock()
	a.clients = slices.DeleteFunc(a.clients, func(other *Client) bool { return other == c })
}

// A Refusal says why a place will not take a task.
type Refusal struct {
	Reason string
	// ForNow says that it might later, and PassTo names a better place, if one is known.
	ForNow bool
	PassTo string
}

// An Arrival is a task that asks to be let in.
type Arrival struct {
	ID    string
	Epoch uint64
	Request
	// Bar, unless it is 0, is the crowding from which the sender would not have sent it.
	Bar float64
	// Running says that it is being moved, and can stay where it is.
	Running bool
}

// Admit takes a task's claim out of the place's stock until Release, or else refuses it.
// Asking again for one stay changes nothing.
func (c *Client) Admit(task *Arrival) *Refusal {
	a, unlock := c.lock()
	defer unlock()
	if _, held := c.held[task.Epoch]; held {
		return nil
	}
	now := a.config.Now()
	self := a.record(now)
	switch short := self.Lacks(task.Claim); {
	case !short.Empty():
		return &Refusal{Reason: fmt.Sprintf("the task needs %s, and the host offers %s", short, self.Offers(short))}
	case !self.Fits(task.Claim):
		return &Refusal{Reason: fmt.Sprintf("the task needs %s, and other tasks there hold too much of that", task.Claim), ForNow: true}
	case task.Running && !self.Admits(task.Bar):
		return &Refusal{Reason: "it is as busy itself", ForNow: true}
	case !task.Running:
		task.Owner, task.Permits = c.owner, task.Permits&self.Allows
		if host, ok := a.view.PassOn(now, self, Ticket{Job: c.number, Task: task.ID}, task.Request, task.Bar); ok {
			return &Refusal{Reason: "it is busy", ForNow: true, PassTo: host}
		}
	}
	if !task.Empty() {
		if c.held == nil {
			c.held = map[uint64]Claim{}
		}
		c.held[task.Epoch] = task.Claim
		self.Take(task.Claim)
		a.changes++
	}
	return nil
}

// Release gives back what a stay was admitted with.
func (c *Client) Release(epoch uint64) {
	a, unlock := c.lock()
	defer unlock()
	a.self.Give(c.held[epoch])
	delete(c.held, epoch)
	a.changes++
}

// Tick is for the worker to call about ten times a second. It returns the moves that
// the worker should ask its keeper for, and whether it should List its tasks.
func (c *Client) Tick(usage Usage) (moves []Move, list bool) {
	a, unlock := c.lock()
	defer unlock()
	c.usage = usage
	if now := a.config.Now(); now >= a.planDue {
		a.plan(now)
	}
	moves, c.moves = c.moves, nil
	return moves, c.listDue
}

// Leaving counts what is on its way out already, so that no more is sent for the same cause.
type Leaving struct{ Busy, Bytes uint64 }

// List gives the tasks that may be moved.
func (c *Client) List(tasks []Task, leaving Leaving) {
	a, unlock := c.lock()
	defer unlock()
	for i := range tasks {
		tasks[i].Job, tasks[i].Owner, tasks[i].Permits = c.number, c.owner, tasks[i].Permits&a.self.Allows
	}
	c.listed, c.leaving = tasks, leaving
}

// The rest is for the job's keeper.

// wantsNoWork reports whether the place is a run's home that wants no work.
func (c *Client) wantsNoWork() bool { return c.mainAway && c.agent.self.Owner != "" }

// Report gives the claim of a task that waits for room, if any, and says whether
// the main task is away. Who has sent a job away does not want its work back.
func (c *Client) Report(wants Claim, mainAway bool) {
	_, unlock := c.lock()
	defer unlock()
	c.wants, c.mainAway = wants, mainAway
}

// Choose picks a place for a task. SelfLast holds only for the home of a run.
func (c *Client) Choose(r Request) (host string, why Reason, ok bool) {
	a, unlock := c.lock()
	defer unlock()
	now := a.config.Now()
	r.Owner, r.SelfLast = c.owner, r.SelfLast && a.self.Owner != ""
	return a.view.Choose(now, a.record(now), &r)
}

// Match picks, of some tasks that wait, the one that fits some place best. It gives -1 if none fits.
func (c *Client) Match(waiting []Request, stalled time.Duration) (index int, host string) {
	a, unlock := c.lock()
	defer unlock()
	now := a.config.Now()
	for i := range waiting {
		waiting[i].Owner, waiting[i].SelfLast = c.owner, waiting[i].SelfLast && a.self.Owner != ""
	}
	return a.view.Match(now, a.record(now), waiting, stalled)
}

// Allows returns what a place permits, or everything if that is not known.
func (c *Client) Allows(host string) wire.Uses {
	if known, ok := c.Known(host); ok {
		return known.Allows
	}
	return Permits
}

// Known returns the latest record of a place, which may be the agent's own.
func (c *Client) Known(host string) (Record, bool) {
	a, unlock := c.lock()
	defer unlock()
	now := a.config.Now()
	if host == a.self.Host {
		return *a.record(now), true
	}
	if known, ok := a.view.Known(now, host, c.owner); ok {
		return *known.Record, true
	}
	return Record{}, false
}

// Places returns all those that the job could use, the agent's own first.
func (c *Client) Places() []Place {
	a, unlock := c.lock()
	defer unlock()
	now := a.config.Now()
	return append([]Place{{Record: *a.record(now)}}, a.view.Places(now, c.owner)...)
}

// Recall puts a record that has just been asked for ahead of the rest, which may have crowded it out.
func (c *Client) Recall(record Record) {
	a, unlock := c.lock()
	defer unlock()
	now := a.config.Now()
	if _, known := a.view.Known(now, record.Host, record.Owner); !known {
		a.view.Hear(now, Report{Record: &record})
	}
}

// Send counts a task against a host until Settle, and returns the bar to send it with.
func (c *Client) Send(host, task string, claim Claim, passes int) (bar float64) {
	a, unlock := c.lock()
	defer unlock()
	return a.view.Send(a.config.Now(), host, c.owner, Ticket{Job: c.number, Task: task}, claim, passes)
}

// Settle says that the host has taken or refused a task, so that its own record now tells.
func (c *Client) Settle(host, task string) {
	a, unlock := c.lock()
	defer unlock()
	a.view.Unbook(host, c.owner, Ticket{Job: c.number, Task: task})
}
