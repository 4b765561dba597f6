package keeper

import (
	"fmt"
	"math"
	"time"

	"github.com/godwit-vm/godwit/host/internal/ledger"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/host/internal/traffic"
)

// This file places the tasks that have a cost=, by package sched's HEFT. Such a task waits
// here until a core is free for it: time slices would slow the critical path.

const (
	// settleTime is how long after its start a task is taken to be busy, whatever its worker last said.
	settleTime = 250 * time.Millisecond
	// A task that has taken twice its time and this much more no longer holds others back: it may be waiting for one of them.
	overdueTime = 5 * time.Second
	// usualBandwidth, in bytes a second, prices the sending of a state or a result.
	usualBandwidth = 100e6
)

type node = sched.Node[*step, string]

// A step is a task as the plan knows it.
type step struct {
	*record
	need         sched.Demand
	cost         float64
	size, result int
	began        time.Duration
	host         string // Where it began, unless it has moved since.
}

// A pace is the seconds that some cost has really taken.
type pace struct{ seconds, cost, tasks float64 }

type planHost struct {
	sched.Place
	slowness float64
}

type plan struct {
	graph   *sched.Graph[*step, string]
	hosts   map[string]*planHost
	paces   map[string]pace
	overall pace

	due, advancing, asking bool
	askAt                  time.Duration
}

// Run implements sched.Costs.
func (p *plan) Run(s *step, host string) float64 {
	h := p.hosts[host]
	if h == nil || !h.Serves(&s.need) && host != s.origin || !h.Lacks(s.need.Claim).Empty() || s.node != nil && s.node.Waits() && !h.Fits(s.need.Claim) {
		return math.Inf(1)
	}
	return s.cost*h.slowness + h.carry(s.size) + (h.Delay + h.Congestion).Seconds()
}

// Transfer implements sched.Costs. A result is the keeper's, so only the way down from there counts.
func (p *plan) Transfer(from, _ *step, _, to string) float64 { return p.hosts[to].carry(from.result) }

func (h *planHost) carry(bytes int) float64 {
	if h == nil || h.Delay == 0 {
		return 0
	}
	return float64(bytes) / usualBandwidth
}

// slowness leans on the job's overall pace, by the weight of one task, since a single cost may be wrong.
func (p *plan) slowness(host string) float64 {
	if p.overall.tasks == 0 {
		return 1
	}
	own := p.paces[host]
	return (own.seconds + p.overall.seconds/p.overall.tasks) / (own.cost + p.overall.cost/p.overall.tasks)
}

func (r *record) cost() float64 {
	if r.Demand() == nil {
		return 0
	}
	return min(r.Demand().Cost, 1e12)
}

// enterPlan notes a task that is to start after others. Only one with a cost begins a plan.
func (k *Keeper) enterPlan(r *record, others []string) {
	if k.plan == nil && r.cost() > 0 {
		k.plan = &plan{paces: map[string]pace{}}
		k.plan.graph = sched.NewGraph(k.plan)
	}
	if k.plan == nil || r.cost() == 0 && len(others) == 0 {
		return
	}
	add := func(r *record, after []*node) *node {
		if r.node == nil {
			r.node = k.plan.graph.Add(&step{record: r, cost: r.cost()}, after)
			r.node.Aside = true
		}
		return r.node
	}
	var after []*node
	for _, id := range others {
		if other := k.ledger.Task(id); other != nil {
			after = append(after, add(other, nil))
		}
	}
	if n := add(r, after); r.cost() > 0 && r.On() == "" && r.Raw() {
		n.Aside, n.Task.need, n.Task.size = false, k.demandOf(r), int(r.Saved().Size())
	}
}

// planned reports whether the plan will place a task that is now ready.
func (k *Keeper) planned(r *record) bool {
	if r.node == nil || r.node.Aside {
		return false
	}
	k.plan.graph.Ready(r.node)
	return true
}

func (k *Keeper) leavePlan(r *record, e ledger.Ending) {
	p, s, now := k.plan, r.node.Task, k.outside.Now()
	if r.worker != nil && r.worker.Name == s.host && e.Failure == nil {
		took, own := (now - s.began).Seconds(), p.paces[s.host]
		p.paces[s.host] = pace{own.seconds + took, own.cost + s.cost, own.tasks + 1}
		p.overall = pace{p.overall.seconds + took, p.overall.cost + s.cost, p.overall.tasks + 1}
	}
	p.graph.End(r.node, now.Seconds())
	r.node, s.result, p.due = nil, len(e.Result), true
}

func (k *Keeper) planWaits() bool { return k.plan != nil && k.plan.graph.Waiting() }

// replan looks at the plan after a message. New tasks wait until their parent does,
// or for a tick, since their ranks depend on those that it spawns next.
func (k *Keeper) replan(said traffic.Body) {
	switch said.(type) {
	case traffic.Watch, traffic.Idle:
		k.plan.due = true
	}
	if k.plan.due {
		k.advancePlan()
	}
}

// tendPlan is called at each tick. Hosts that have none of the job's tasks say nothing unasked.
func (k *Keeper) tendPlan() {
	p := k.plan
	k.advancePlan()
	if k.planWaits() && !p.asking && !k.over && k.outside.Now() >= p.askAt {
		p.asking, p.askAt = true, k.outside.Now()+briefEvery
		k.askLoads(LoadQuery{OlderThan: staleAfter}, func([]sched.Record) { p.asking = false })
	}
}

func (k *Keeper) advancePlan() {
	p := k.plan
	p.due = false
	if !k.planWaits() || p.advancing || k.held || k.over {
		return
	}
	p.advancing = true
	k.acquaint(func() {
		p.advancing = false
		if k.plan != p || k.held || k.over {
			return
		}
		k.pending++
		for _, n := range p.graph.Next(k.planHosts(), k.outside.Now().Seconds()) {
			switch s := n.Task; {
			case k.ledger.Task(s.ID()) != s.record:
			case n.Aside:
				s.why = "no place that its cost could be planned for had room, and this one took it"
				k.schedule(s.record)
			default:
				s.began, s.host = k.outside.Now(), n.Host
				s.why = fmt.Sprintf("by its cost it would finish earliest here, with %.3g s of work from its start to the end of its graph", n.Rank)
				k.send(s.record, n.Host)
			}
		}
		k.done()
	})
}

// planHosts gives a host a core more for each of its tasks that only waits, and
// another besides, so that a crowd of tasks that wait for each other is soon complete.
func (k *Keeper) planHosts() []sched.Processor[string] {
	type count struct{ own, fresh, overdue int }
	p, now, counts := k.plan, k.outside.Now(), map[string]count{}
	for _, n := range p.graph.Running() {
		s := n.Task
		if s.worker != nil {
			n.Host = s.worker.Name
		}
		c := counts[n.Host]
		c.own++
		if now < s.began+settleTime || s.worker == nil && s.line == nil {
			c.fresh++
		} else if (now - s.began - overdueTime).Seconds() > 2*(n.Finish-n.Start) {
			c.overdue++
		}
		counts[n.Host] = c
	}
	places := k.plannable()
	hosts := make([]sched.Processor[string], 0, len(places))
	p.hosts = make(map[string]*planHost, len(places))
	for _, place := range places {
		c, cores := counts[place.Host], int(min(max(place.Cores, 1), 1<<12))
		waiting := max(0, c.own-c.fresh-int(min(place.Busy, 1<<30)))
		if worker := k.workerNamed(place.Host); worker != nil && worker.idleAt == worker.sent+1 {
			waiting = c.own
		}
		others := max(0, float64(place.Busy)-float64(c.own))
		p.hosts[place.Host] = &planHost{place, p.slowness(place.Host) * (1 + others/float64(cores))}
		hosts = append(hosts, sched.Processor[string]{Name: place.Host, Cores: cores + max(2*waiting-1, c.overdue), Stalled: waiting+c.overdue > 0})
	}
	if len(hosts) == 0 { // Every task is then set aside, to wait where others do.
		hosts = append(hosts, sched.Processor[string]{Cores: 1})
	}
	return hosts
}

// plannable returns the places that take the job's work. Who has sent a job away does not want its work back.
func (k *Keeper) plannable() (places []sched.Place) {
	for i, place := range k.scheduler.client.Places() {
		shy := i == 0 && k.mainAway() && place.Owner != ""
		if !place.Closed && !k.shuns(place.Host) && !shy && (k.spread || i == 0) {
			places = append(places, place)
		}
	}
	return places
}
