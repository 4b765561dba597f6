package sched

import (
	"cmp"
	"container/heap"
	"math"
	"slices"
)

// This file places tasks that start after one another: the one with the longest
// way to the end of the graph goes first, to wherever it would finish earliest
// (Topcuoglu, Hariri and Wu's Heterogeneous Earliest Finish Time).
//
// A program reveals its graph as it runs, and its costs are guesses. So the plan is
// made afresh whenever something ends, and only its first step is taken.

// lookahead is how many tasks a plan covers beyond those that could start now.
const lookahead = 32

// A Processor is a place to run, and how many tasks it should be given at once.
type Processor[H comparable] struct {
	Name  H
	Cores int
	// Stalled says that a task there waits, perhaps for one that has yet to start.
	// No core is then kept for the tasks that follow it.
	Stalled bool
}

// Costs say how long things take, all in one unit of time.
type Costs[T any, H comparable] interface {
	// Run is a task's time on a host, or +Inf if it may not go there now.
	Run(task T, on H) float64
	// Transfer is the time that the result of one task takes to reach another.
	Transfer(from, to T, fromHost, toHost H) float64
}

type state uint8

const (
	blocked state = iota
	ready
	running
	ended
)

// A Node is a task of the graph.
type Node[T any, H comparable] struct {
	Task T
	// Rank is the time from its start to the end of the graph, by the longest way.
	Rank float64
	// Host, Start and Finish are as planned, until they are known.
	Host          H
	Start, Finish float64
	// Aside says that others place it. It counts for the ranks, and what follows it is not planned until it ends.
	Aside bool

	after  []*Node[T, H]
	state  state
	number int
	tail   float64 // The highest rank that follows, with its transfer.
	plan   int     // The latest that gave it a place.
}

// Waits reports whether the task is ready, and has yet to be given a host.
func (n *Node[T, H]) Waits() bool { return n.state == ready }

func byRank[T any, H comparable](a, b *Node[T, H]) int {
	return cmp.Or(cmp.Compare(b.Rank, a.Rank), a.number-b.number)
}

// A Graph holds the tasks that have yet to end.
type Graph[T any, H comparable] struct {
	costs    Costs[T, H]
	order    []*Node[T, H] // By rank, and then those that came since.
	aside    []*Node[T, H] // Taken out of order until the next ranking.
	ready    queue[T, H]
	running  []*Node[T, H]
	added    int
	unranked int
	plans    int
}

// NewGraph returns an empty graph.
func NewGraph[T any, H comparable](costs Costs[T, H]) *Graph[T, H] { return &Graph[T, H]{costs: costs} }

// Add takes a task that will start after others. It keeps the slice.
func (g *Graph[T, H]) Add(task T, after []*Node[T, H]) *Node[T, H] {
	n := &Node[T, H]{Task: task, after: after, number: g.added}
	g.order, g.added, g.unranked = append(g.order, n), g.added+1, g.unranked+1
	return n
}

// Ready says that a task waits for nothing but a host.
func (g *Graph[T, H]) Ready(n *Node[T, H]) {
	if n.state == blocked {
		n.state = ready
		heap.Push(&g.ready, n)
	}
}

// End says that a task is no longer the graph's concern, whether or not it has run.
func (g *Graph[T, H]) End(n *Node[T, H], now float64) { n.state, n.Finish, n.after = ended, now, nil }

// Waiting reports whether any task may be waiting for a host.
func (g *Graph[T, H]) Waiting() bool { return len(g.ready) > 0 }

// Running returns the tasks that have been given a host, and have not ended.
func (g *Graph[T, H]) Running() []*Node[T, H] {
	g.running = slices.DeleteFunc(g.running, func(n *Node[T, H]) bool { return n.state != running })
	return g.running
}

// Next returns the tasks that should start now, each with its Host, the most urgent first.
// Those that no host may take now come too, as Aside.
func (g *Graph[T, H]) Next(hosts []Processor[H], now float64) (starts []*Node[T, H]) {
	if len(g.ready) == 0 {
		return nil
	}
	p := g.newPlan(hosts, now)
	if p.idle == 0 {
		return nil
	}
	// Ranking looks at every task, so a graph that grows is ranked only now and then.
	if size := len(g.order) + len(g.aside) + len(g.ready); g.unranked > 0 && (size < 8*lookahead || g.unranked > size/8) {
		g.rank(hosts)
	}
	var candidates, homeless []*Node[T, H]
	for len(g.ready) > 0 && len(candidates) < p.idle+lookahead {
		switch n := heap.Pop(&g.ready).(*Node[T, H]); {
		case n.state != ready:
		case slices.ContainsFunc(hosts, func(h Processor[H]) bool { return !math.IsInf(g.costs.Run(n.Task, h.Name), 1) }):
			candidates = append(candidates, n)
		default:
			n.state, n.Aside, homeless = blocked, true, append(homeless, n)
		}
	}
	tasks := slices.Clone(candidates)
	if !slices.ContainsFunc(hosts, func(h Processor[H]) bool { return h.Stalled }) {
		tasks = append(tasks, g.nextBlocked()...)
	}
	slices.SortFunc(tasks, byRank)
	for _, n := range tasks {
		p.place(n)
	}
	starts = p.firstSteps()
	for _, n := range starts {
		n.state, g.running = running, append(g.running, n)
	}
	for _, n := range candidates {
		if n.state == ready {
			heap.Push(&g.ready, n)
		}
	}
	return append(starts, homeless...)
}

// nextBlocked returns the most urgent tasks that wait for others, and drops from
// the order those that it passes on the way.
func (g *Graph[T, H]) nextBlocked() (next []*Node[T, H]) {
	seen := 0
	for ; seen < len(g.order) && len(next) < lookahead; seen++ {
		if n := g.order[seen]; n.state == blocked && !n.Aside {
			next = append(next, n)
		} else if n.state == blocked && len(n.after) > 0 {
			g.aside = append(g.aside, n)
		}
	}
	clear(g.order[:seen])
	g.order = g.order[seen-len(next):]
	copy(g.order, next)
	return next
}

// rank goes by the mean cost over a sample of the hosts.
func (g *Graph[T, H]) rank(hosts []Processor[H]) {
	const sample = 16
	g.order = slices.DeleteFunc(append(g.order, g.aside...), func(n *Node[T, H]) bool { return n.state != blocked })
	all := slices.Concat(g.order, g.ready)
	slices.SortFunc(all, func(a, b *Node[T, H]) int { return b.number - a.number })
	for _, n := range all {
		n.tail = 0
	}
	step := (len(hosts) + sample - 1) / sample
	mean := func(cost func(p, q H) float64) float64 {
		total, count := 0.0, 0.0
		for i := 0; i < len(hosts); i += step {
			if c := cost(hosts[i].Name, hosts[(i+step)%len(hosts)].Name); !math.IsInf(c, 1) {
				total, count = total+c, count+1
			}
		}
		return total / max(count, 1)
	}
	for _, n := range all { // A task is added after all that it follows.
		n.Rank = n.tail + mean(func(p, _ H) float64 { return g.costs.Run(n.Task, p) })
		for _, before := range n.after {
			if before.state <= ready {
				before.tail = max(before.tail, n.Rank+mean(func(p, q H) float64 { return g.costs.Transfer(before.Task, n.Task, p, q) }))
			}
		}
	}
	slices.SortFunc(g.order, byRank)
	heap.Init(&g.ready)
	g.aside, g.unranked = nil, 0
}

type queue[T any, H comparable] []*Node[T, H]

func (q *queue[T, H]) Len() int           { return len(*q) }
func (q *queue[T, H]) Less(i, j int) bool { return byRank((*q)[i], (*q)[j]) < 0 }
func (q *queue[T, H]) Swap(i, j int)      { (*q)[i], (*q)[j] = (*q)[j], (*q)[i] }
func (q *queue[T, H]) Push(n any)         { *q = append(*q, n.(*Node[T, H])) }

func (q *queue[T, H]) Pop() any {
	last := len(*q) - 1
	n := (*q)[last]
	*q = slices.Delete(*q, last, last+1)
	return n
}
