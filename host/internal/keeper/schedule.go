package keeper

import (
	"fmt"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// This file finds places for the tasks that name none. The choices are those of
// package sched; the keeper carries them out, since it alone gives out epochs.

// shunTime is how long a host that failed the job gets no work from it.
const shunTime = 3 * time.Second

// A scheduler is what the keeper has for placing tasks.
type scheduler struct {
	client *sched.Client
	uses   wire.Uses     // Of the whole program.
	work   time.Duration // What the job's tasks have taken of late, or 0.
	// shunned says until when, for each host.
	shunned map[string]time.Duration
	// recheck has the next tick look for a deadlock.
	recheck bool
	seekers seekers
	briefings
	queue
}

// whereabouts is what a record has for being placed.
type whereabouts struct {
	origin string // Where its parent was, or it last ran.
	passes int
	bar    float64 // For its next Start.
	// stays says that it has been moved to its data, and shares names those that it has opened.
	stays  bool
	shares []string
	line   *line  // That it waits in, if any.
	parks  uint64 // The epoch of the Leave after which it is to wait for room.
}

func (r *record) claim() sched.Claim {
	if r.Demand() == nil {
		return sched.Claim{Memory: r.Memory()}
	}
	return sched.Claim{Memory: r.Memory(), Needs: r.Demand().Needs}
}

func (k *Keeper) usesOf(r *record) wire.Uses {
	if r.Demand() == nil {
		return k.scheduler.uses
	}
	return r.Demand().Uses
}

// demandOf leaves out the permits that the task does not have at its origin either.
func (k *Keeper) demandOf(r *record) sched.Demand {
	d := sched.Demand{Claim: r.claim(), Permits: k.usesOf(r) & sched.Permits, Shares: r.shares}
	if d.Permits != 0 {
		d.Permits &= k.scheduler.client.Allows(r.origin)
	}
	return d
}

// workOf guesses how long a new task needs a core. One that waits for other tasks
// is taken to be brief: its messages may well cost more than a core is worth, and
// balancing will move it once it has shown otherwise.
func (k *Keeper) workOf(r *record) time.Duration {
	work := k.scheduler.work
	if !k.spread || k.usesOf(r)&wire.UsesTasks != 0 {
		work = sched.LeastWork
	} else if work == 0 {
		work = sched.UsualWork
	}
	return sched.WorkOf(r.Demand(), work)
}

// learn takes the steps of a task that has returned as a guide to those that follow.
func (s *scheduler) learn(steps uint64) {
	if work := max(sched.WorkOfSteps(steps), sched.LeastWork); s.work == 0 {
		s.work = work
	} else {
		s.work += (work - s.work) / 8
	}
}

func (k *Keeper) mainAway() bool {
	main := k.ledger.Task(traffic.Main)
	return main != nil && main.worker != k.home
}

func (k *Keeper) workerNamed(host string) *Worker {
	for _, w := range k.workers {
		if w.Name == host || w == k.home && host == engine.Home {
			return w
		}
	}
	return nil
}

func (k *Keeper) shun(host string) {
	if host == k.home.Name {
		return
	}
	if k.scheduler.shunned == nil {
		k.scheduler.shunned = map[string]time.Duration{}
	}
	k.scheduler.shunned[host] = k.outside.Now() + shunTime
}

func (k *Keeper) shuns(host string) bool {
	if k.isDeputy() && host == k.home.Name {
		return true
	}
	until, ok := k.scheduler.shunned[host]
	return ok && k.outside.Now() < until
}

// vetoes is for a place that a host suggests. The host cannot know what this job
// can reach, and may not have heard yet that the home wants no work.
func (k *Keeper) vetoes(host string) bool {
	return k.shuns(host) || host == engine.Home && k.mainAway()
}

// pinned returns the worker that a task must wait for, because it was put there by name.
func (k *Keeper) pinned(r *record) *Worker {
	if w := k.workerNamed(r.On()); w != nil && !w.draining && !w.gone {
		return w
	}
	return nil
}

func (k *Keeper) request(r *record) sched.Request {
	request := sched.Request{
		Demand: k.demandOf(r), Origin: r.origin, Work: k.workOf(r), Size: r.progress.HeapBytes, Avoid: k.shuns, SelfLast: k.mainAway() || r.On() == AnyHost,
	}
	if r.Saved() != nil {
		request.Size = max(request.Size, r.Saved().Size())
	}
	if w := k.pinned(r); w != nil {
		request.Origin, request.Avoid = w.Name, func(host string) bool { return host != w.Name }
	}
	return request
}

// places returns those that could hold a task and would not deny it anything, the home first.
func (k *Keeper) places(r *record) []sched.Place {
	d := k.demandOf(r)
	return slices.DeleteFunc(k.scheduler.client.Places(), func(p sched.Place) bool {
		return p.Closed || k.shuns(p.Host) || !p.Lacks(d.Claim).Empty() || !p.Serves(&d) && p.Host != r.origin
	})
}

// spawnAt places a task that has just been spawned at a worker. Most are too brief
// to send, or have nowhere to go, and for those it must cost next to nothing.
func (k *Keeper) spawnAt(r *record, origin *Worker) {
	if r.claim().Empty() && (k.alone() || sched.Brief(k.workOf(r), r.Saved().Size())) {
		k.start(r, origin)
		r.brief = r.worker == k.home
		return
	}
	request := k.request(r)
	request.Spawned = true
	k.scheduleAs(r, request)
}

// schedule finds a place for a task that is nowhere.
func (k *Keeper) schedule(r *record) { k.scheduleAs(r, k.request(r)) }

func (k *Keeper) scheduleAs(r *record, request sched.Request) {
	if k.over || k.ledger.Task(r.ID()) != r {
		return
	}
	if !request.Empty() && k.scheduler.byKey[k.lineKey(r)] != nil {
		k.wait(r) // Behind those that came first.
		return
	}
	host, why, ok := k.scheduler.client.Choose(request)
	if origin, _ := k.scheduler.client.Known(r.origin); !k.alone() && !k.scheduler.acquainted && (!ok || origin.Busy > origin.Cores || why != sched.Stayed) {
		k.acquaint(func() { k.schedule(r) })
		return
	}
	switch {
	case ok:
		k.explainChoice(r, why)
		k.send(r, host)
	case request.Empty():
		k.start(r, k.home)
	default:
		k.wait(r)
	}
}

func (k *Keeper) explainChoice(r *record, why sched.Reason) {
	switch {
	case why == sched.Stayed && r.why == whyReady:
		r.why = "the tasks that it starts after had ended, and its parent's place had room"
	case r.Saved() != nil && !r.Saved().Raw && why != sched.Claimed: // It has run, and has its reason.
	case why == sched.Crowded:
		r.why = fmt.Sprintf("the cores of %s were all in use, and this place could finish it soonest", r.origin)
	case why == sched.Claimed:
		r.why = fmt.Sprintf("it needs %s, which this place had free and %s had not", r.claim(), r.origin)
	case why == sched.Displaced:
		r.why = fmt.Sprintf("%s took no work, and this place could finish it soonest", r.origin)
	}
}

// send starts a task that is nowhere on a host. If that fails, it is scheduled again.
func (k *Keeper) send(r *record, host string) {
	if host == k.home.Name {
		k.start(r, k.home)
		return
	}
	k.pending++
	bar := k.scheduler.client.Send(host, r.ID(), r.claim(), r.passes)
	k.connect(host, func(w *Worker, err error) {
		if err != nil || w.gone || w.draining {
			k.scheduler.client.Settle(host, r.ID())
			k.shun(host)
			k.schedule(r)
		} else {
			r.bar = bar
			if r.On() != "" || r.ID() == traffic.Main || !k.spread {
				r.bar = sched.NoBar
			}
			k.start(r, w)
		}
		k.done()
	})
}

// holdAtHome claims what a task needs at home, where a refusal would come too
// late: the keeper lets go of the state of a task that it starts there.
func (k *Keeper) holdAtHome(r *record) (held bool) {
	arrival := sched.Arrival{ID: r.ID(), Epoch: k.epochs + 1}
	arrival.Claim = r.claim()
	if arrival.Empty() {
		return true
	}
	switch refusal := k.scheduler.client.Admit(&arrival); {
	case refusal == nil:
		return true
	case !refusal.ForNow && k.pinned(r) == k.home && r.Saved().Raw:
		k.fail(r, fmt.Sprintf("%s cannot start on %q: %s", traffic.Name(r.ID()), k.home.Name, refusal.Reason))
	default:
		k.wait(r)
	}
	return false
}

// passed deals with a host that has no room for a task, and may know of one that has.
func (k *Keeper) passed(r *record, to string) {
	from := r.worker
	k.scheduler.client.Settle(from.Name, r.ID())
	k.unassign(r)
	k.failMoves(r, fmt.Errorf("host %q had no room for the task", from.Name))
	r.passes++
	switch {
	case to != "" && !k.vetoes(to):
		r.why = fmt.Sprintf("%s was busy, and passed it on", from.Name)
		k.send(r, to)
	case r.claim().Empty():
		k.schedule(r)
	default:
		k.wait(r)
	}
}

// shift makes a move that a task's host has asked for.
func (k *Keeper) shift(r *record, m traffic.Shift) {
	if !k.spread || r.ID() == traffic.Main || r.On() != "" || r.stays || len(r.moves) > 0 || k.held {
		return
	}
	from, to := r.worker, m.To
	if k.vetoes(to) {
		r.origin = from.Name
		request := k.request(r)
		request.Work = time.Second
		to, _, _ = k.scheduler.client.Choose(request)
		if to == "" || to == from.Name {
			return
		}
	}
	why := "%s was crowded, and it gets more of a core here"
	switch sched.Reason(m.Why) {
	case sched.Shedding:
		why = "%s was short of memory, and this place had room"
	case sched.Gathering:
		why = "on %s it waited long for its messages, and this place has the tasks that it talks to"
	case sched.MakingRoom:
		why = "another task needed what it held on %s, and this place had that to spare"
	}
	k.enqueue(r, &move{wanted: to, off: from, bar: m.Bar, options: MoveOptions{Why: fmt.Sprintf(why, from.Name)}, done: func(_ wire.Move, err error) {
		if err != nil && k.workerNamed(to) == nil {
			k.shun(to)
		}
	}})
}

// rehouse finds new places for the tasks of a host that is lost or draining, and
// tells the user. It calls place with "" for a task that must wait for room.
func (k *Keeper) rehouse(w *Worker, event string, tasks func() []*record, place func(r *record, host string)) {
	k.pending++
	k.shun(w.Name)
	known, _ := k.scheduler.client.Known(w.Name)
	k.scheduler.seekers.offer(known.Shares...)
	k.askLoads(LoadQuery{Except: w.Name}, func([]sched.Record) {
		k.shun(w.Name)
		var hosts []string
		bound := map[string][]*record{}
		for _, r := range tasks() {
			r.origin, r.passes = w.Name, 0
			request := k.request(r)
			request.Work, request.SelfLast = max(request.Work, time.Second), true
			host, _, ok := k.scheduler.client.Choose(request)
			if !ok && request.Empty() {
				host = k.home.Name
			}
			bound[host] = append(bound[host], r)
			if len(bound[host]) == 1 {
				hosts = append(hosts, host)
			}
			place(r, host)
		}
		for _, host := range hosts {
			if host == "" || host == k.home.Name && k.isDeputy() {
				k.outside.Notice(fmt.Sprintf("%s; no other host has room for %s, which will wait", event, describe(bound[host])))
			} else {
				k.outside.Notice(fmt.Sprintf("%s; going on at %q with %s", event, host, describe(bound[host])))
			}
		}
		k.done()
	})
}

// restart goes on with tasks whose host was lost.
func (k *Keeper) restart(w *Worker, cause error, lost []*record) {
	alive := func() []*record {
		return slices.DeleteFunc(lost, func(r *record) bool { return k.over || k.ledger.Task(r.ID()) != r })
	}
	k.rehouse(w, fmt.Sprintf("lost host %q (%v)", w.Name, cause), alive, func(r *record, host string) {
		if host == "" {
			k.wait(r)
		} else {
			k.send(r, host)
		}
	})
}

// evacuate moves every task off a worker that is draining.
func (k *Keeper) evacuate(w *Worker) {
	there := func() []*record { return k.ledger.Sorted(func(r *record) bool { return r.worker == w && !k.over }) }
	k.rehouse(w, fmt.Sprintf("host %q is %s", w.Name, w.plight), there, func(r *record, host string) {
		if host == "" {
			k.park(r)
			return
		}
		k.scheduler.client.Send(host, r.ID(), r.claim(), 0)
		k.moveOff(r, w, host)
	})
}

// park stops a task for which no other place has room, to wait here as a checkpoint.
func (k *Keeper) park(r *record) {
	k.epochs++
	r.parks = k.epochs
	r.order(traffic.Leave{Move: r.parks})
}

// parked is called once the keeper has the state in which a task stopped.
func (k *Keeper) parked(r *record) {
	from := r.worker
	r.order(traffic.Drop{})
	k.failMoves(r, fmt.Errorf("host %q is %s", from.Name, from.plight))
	k.wait(r)
	r.why = fmt.Sprintf("host %q was %s, and it waited for room", from.Name, from.plight)
	k.unassign(r)
}
