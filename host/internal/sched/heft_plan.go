package sched

import (
	"math"
	"slices"
)

// A core has the tasks that are planned for it, in the order of their starts.
type core[T any, H comparable] struct {
	free  float64 // When the task that it has now is expected to end.
	taken bool
	tasks []*Node[T, H]
}

// gap returns the earliest start from ready on that leaves room for length, and where in tasks that is.
func (c *core[T, H]) gap(ready, length float64) (start float64, index int) {
	start = max(ready, c.free)
	for i, n := range c.tasks {
		if start+length <= n.Start {
			return start, i
		}
		start = max(start, n.Finish)
	}
	return start, len(c.tasks)
}

type plan[T any, H comparable] struct {
	*Graph[T, H]
	now   float64
	hosts []Processor[H]
	cores [][]core[T, H] // By host.
	idle  int
}

// expectedEnd grows with the lateness of a task, so that none is waited for for ever.
func (n *Node[T, H]) expectedEnd(now float64) float64 {
	if n.state != running || now <= n.Finish {
		return n.Finish
	}
	return now + (now - n.Finish)
}

func (g *Graph[T, H]) newPlan(hosts []Processor[H], now float64) *plan[T, H] {
	g.plans++
	p := &plan[T, H]{Graph: g, now: now, hosts: hosts, cores: make([][]core[T, H], len(hosts))}
	index, total := make(map[H]int, len(hosts)), 0
	for i, h := range hosts {
		index[h.Name], total = i, total+h.Cores
	}
	all := slices.Repeat([]core[T, H]{{free: now}}, total)
	for i, h := range hosts {
		p.cores[i], all = all[:h.Cores], all[h.Cores:]
	}
	p.idle = total
	for _, n := range g.Running() {
		i, known := index[n.Host]
		if !known || len(p.cores[i]) == 0 {
			continue
		}
		least := &p.cores[i][0]
		for j := range p.cores[i] {
			if c := &p.cores[i][j]; least.taken && (!c.taken || c.free < least.free) {
				least = c
			}
		}
		if !least.taken {
			p.idle--
		}
		least.free, least.taken = least.free+n.expectedEnd(now)-now, true
	}
	return p
}

// place gives a task the gap in which it finishes earliest, if all that it follows have a place.
func (p *plan[T, H]) place(n *Node[T, H]) {
	if slices.ContainsFunc(n.after, func(before *Node[T, H]) bool { return before.state <= ready && before.plan != p.plans }) {
		return
	}
	var best *core[T, H]
	at, soonest := 0, p.now
	for _, before := range n.after {
		soonest = max(soonest, before.expectedEnd(p.now))
	}
	n.Finish = math.Inf(1)
	for i, host := range p.hosts {
		length, inputs := p.costs.Run(n.Task, host.Name), p.now
		beaten := func(c core[T, H]) bool {
			end := max(soonest, c.free) + length
			return end > n.Finish || end == n.Finish && (best == nil || c.taken || !best.taken)
		}
		if len(p.cores[i]) == 1 && beaten(p.cores[i][0]) || soonest+length > n.Finish || math.IsInf(length, 1) {
			continue
		}
		for _, before := range n.after {
			inputs = max(inputs, before.expectedEnd(p.now)+p.costs.Transfer(before.Task, n.Task, before.Host, host.Name))
		}
		for j := range p.cores[i] {
			c := &p.cores[i][j]
			start, index := c.gap(inputs, length)
			if start+length < n.Finish || start+length == n.Finish && best.taken && !c.taken {
				best, at, n.Host, n.Start, n.Finish = c, index, host.Name, start, start+length
			}
		}
	}
	if best != nil {
		best.tasks, n.plan = slices.Insert(best.tasks, at, n), p.plans
	}
}

// firstSteps returns the tasks that are ready, and first in line for a core that is idle.
func (p *plan[T, H]) firstSteps() (starts []*Node[T, H]) {
	for _, cores := range p.cores {
		for _, c := range cores {
			if c.taken || len(c.tasks) == 0 {
				continue
			}
			// A core is kept for a task that is not ready only while another runs, whose end brings a new plan.
			first := 0
			if len(p.running) == 0 {
				first = max(slices.IndexFunc(c.tasks, func(n *Node[T, H]) bool { return n.state == ready }), 0)
			}
			if n := c.tasks[first]; n.state == ready {
				starts = append(starts, n)
			}
		}
	}
	slices.SortFunc(starts, byRank)
	return starts
}
