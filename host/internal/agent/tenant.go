package agent

import (
	"fmt"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/placement"
	"github.com/godwit-vm/godwit/wire"
)

// A Tenant is one job at an agent's place. The job's site uses it, and at the
// job's home its keeper does too.
type Tenant struct {
	agent  *Agent
	number uint64

	// The agent's lock guards the rest.
	owner   string
	held    map[uint64]placement.Claim // By the epoch of the stay.
	usage   Usage
	wants   placement.Claim
	deputed bool
	listDue bool
	listed  []placement.Task
	leaving Leaving
	moves   []placement.Move
}

// Usage is the memory that a site's tasks hold, apart for those that have a memory=.
type Usage struct{ Loose, Claimed uint64 }

// Join adds a job, which belongs to the run that is called owner.
func (a *Agent) Join(owner string) *Tenant {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.joined++
	t := &Tenant{agent: a, number: a.joined, owner: owner}
	a.tenants = append(a.tenants, t)
	return t
}

func (t *Tenant) lock() (a *Agent, unlock func()) {
	t.agent.mu.Lock()
	return t.agent, t.agent.mu.Unlock
}

// BelongTo names the job's run, if that was not known when it joined.
func (t *Tenant) BelongTo(owner string) {
	_, unlock := t.lock()
	defer unlock()
	t.owner = owner
}

// Leave takes the job out of the plans. What its tasks hold is still theirs to release.
func (t *Tenant) Leave() {
	a, unlock := t.lock()
	defer unlock()
	a.tenants = slices.DeleteFunc(a.tenants, func(other *Tenant) bool { return other == t })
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
	placement.Request
	// Bar, unless it is 0, is the crowding from which the sender would not have sent it.
	Bar float64
	// Running says that it is being moved, and can stay where it is.
	Running bool
}

// Admit takes a task's claim out of the place's stock until Release, or else refuses it.
// Asking again for one stay changes nothing.
func (t *Tenant) Admit(task *Arrival) *Refusal {
	a, unlock := t.lock()
	defer unlock()
	if _, held := t.held[task.Epoch]; held {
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
		task.Owner, task.Permits = t.owner, task.Permits&self.Allows
		if host, ok := a.view.PassOn(now, self, placement.Ticket{Job: t.number, Task: task.ID}, task.Request, task.Bar); ok {
			return &Refusal{Reason: "it is busy", ForNow: true, PassTo: host}
		}
	}
	if !task.Empty() {
		if t.held == nil {
			t.held = map[uint64]placement.Claim{}
		}
		t.held[task.Epoch] = task.Claim
		self.Take(task.Claim)
		a.changes++
	}
	return nil
}

// Release gives back what a stay was admitted with.
func (t *Tenant) Release(epoch uint64) {
	a, unlock := t.lock()
	defer unlock()
	a.self.Give(t.held[epoch])
	delete(t.held, epoch)
	a.changes++
}

// Tick is for the site to call about ten times a second. It returns the moves that
// the site should ask its keeper for, and whether it should List its tasks.
func (t *Tenant) Tick(usage Usage) (moves []placement.Move, list bool) {
	a, unlock := t.lock()
	defer unlock()
	t.usage = usage
	if now := a.config.Now(); now >= a.planDue {
		a.plan(now)
	}
	moves, t.moves = t.moves, nil
	return moves, t.listDue
}

// Leaving counts what is on its way out already, so that no more is sent for the same cause.
type Leaving struct{ Busy, Bytes uint64 }

// List gives the tasks that may be moved.
func (t *Tenant) List(tasks []placement.Task, leaving Leaving) {
	a, unlock := t.lock()
	defer unlock()
	for i := range tasks {
		tasks[i].Job, tasks[i].Owner, tasks[i].Permits = t.number, t.owner, tasks[i].Permits&a.self.Allows
	}
	t.listed, t.leaving = tasks, leaving
}

// The rest is for the job's keeper.

// shy reports whether the place is a run's home that wants no work.
func (t *Tenant) shy() bool { return t.deputed && t.agent.self.Owner != "" }

// Report gives the claim of a task that waits for room, if any, and says whether
// the main task is away. Who has sent a job away does not want its work back.
func (t *Tenant) Report(wants placement.Claim, mainAway bool) {
	_, unlock := t.lock()
	defer unlock()
	t.wants, t.deputed = wants, mainAway
}

// Choose picks a place for a task. SelfLast holds only for the home of a run.
func (t *Tenant) Choose(r placement.Request) (host string, why placement.Reason, ok bool) {
	a, unlock := t.lock()
	defer unlock()
	now := a.config.Now()
	r.Owner, r.SelfLast = t.owner, r.SelfLast && a.self.Owner != ""
	return a.view.Choose(now, a.record(now), &r)
}

// Match picks, of some tasks that wait, the one that fits some place best. It gives -1 if none fits.
func (t *Tenant) Match(waiting []placement.Request, stalled time.Duration) (index int, host string) {
	a, unlock := t.lock()
	defer unlock()
	now := a.config.Now()
	for i := range waiting {
		waiting[i].Owner, waiting[i].SelfLast = t.owner, waiting[i].SelfLast && a.self.Owner != ""
	}
	return a.view.Match(now, a.record(now), waiting, stalled)
}

// Allows returns what a place permits, or everything if that is not known.
func (t *Tenant) Allows(host string) wire.Uses {
	if known, ok := t.Known(host); ok {
		return known.Allows
	}
	return placement.Permits
}

// Known returns the latest record of a place, which may be the agent's own.
func (t *Tenant) Known(host string) (placement.Record, bool) {
	a, unlock := t.lock()
	defer unlock()
	now := a.config.Now()
	if host == a.self.Host {
		return *a.record(now), true
	}
	if known, ok := a.view.Known(now, host, t.owner); ok {
		return *known.Record, true
	}
	return placement.Record{}, false
}

// Places returns all those that the job could use, the agent's own first.
func (t *Tenant) Places() []placement.Place {
	a, unlock := t.lock()
	defer unlock()
	now := a.config.Now()
	return append([]placement.Place{{Record: *a.record(now)}}, a.view.Places(now, t.owner)...)
}

// Recall puts a record that has just been asked for ahead of the rest, which may have crowded it out.
func (t *Tenant) Recall(record placement.Record) {
	a, unlock := t.lock()
	defer unlock()
	now := a.config.Now()
	if _, known := a.view.Known(now, record.Host, record.Owner); !known {
		a.view.Hear(now, placement.Report{Record: &record})
	}
}

// Send counts a task against a host until Settle, and returns the bar to send it with.
func (t *Tenant) Send(host, task string, claim placement.Claim, passes int) (bar float64) {
	a, unlock := t.lock()
	defer unlock()
	return a.view.Send(a.config.Now(), host, t.owner, placement.Ticket{Job: t.number, Task: task}, claim, passes)
}

// Settle says that the host has taken or refused a task, so that its own record now tells.
func (t *Tenant) Settle(host, task string) {
	a, unlock := t.lock()
	defer unlock()
	a.view.Unbook(host, t.owner, placement.Ticket{Job: t.number, Task: task})
}
