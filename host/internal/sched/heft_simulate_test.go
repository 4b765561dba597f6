package sched

import (
	"math"
	"math/rand/v2"
	"slices"
)

// An Edge says that a task needs the result of an earlier one, and how long that takes between two hosts.
type Edge struct {
	From     int
	Transfer float64
}

// A Workflow is a graph to simulate, on hosts of one core.
type Workflow struct {
	Hosts int
	After [][]Edge // By task.
	// Cost is a task's time on a host as it is declared, and Luck the factor by which each task really differs.
	Cost func(task, host int) float64
	Luck []float64
}

// Run implements Costs.
func (w *Workflow) Run(task, host int) float64 { return w.Cost(task, host) }

// Transfer implements Costs.
func (w *Workflow) Transfer(from, to, fromHost, toHost int) float64 {
	if fromHost != toHost {
		for _, e := range w.After[to] {
			if e.From == from {
				return e.Transfer
			}
		}
	}
	return 0
}

// PaperWorkflow returns the ten tasks on three processors of the paper that introduced HEFT.
func PaperWorkflow() *Workflow {
	costs := [][3]float64{{14, 16, 9}, {13, 19, 18}, {11, 13, 19}, {13, 8, 17}, {12, 13, 10}, {13, 16, 9}, {7, 15, 11}, {5, 11, 14}, {18, 12, 20}, {21, 7, 16}}
	return &Workflow{
		Hosts: 3, Cost: func(task, host int) float64 { return costs[task][host] }, Luck: slices.Repeat([]float64{1}, len(costs)),
		After: [][]Edge{
			nil, {{0, 18}}, {{0, 12}}, {{0, 9}}, {{0, 11}}, {{0, 14}}, {{2, 23}},
			{{1, 19}, {3, 27}, {5, 15}}, {{1, 16}, {3, 23}, {4, 13}}, {{6, 17}, {7, 11}, {8, 13}},
		},
	}
}

// LayeredWorkflow returns layers of tasks that each need up to three of the layer before. Costs
// are exponential with mean 10, and are wrong by up to a quarter. Hosts take 1 to 4 for a unit of cost.
func LayeredWorkflow(hosts, layers, width int, seed uint64) *Workflow {
	random := rand.New(rand.NewPCG(seed, 0))
	w, costs := &Workflow{Hosts: hosts}, make([]float64, layers*width)
	for task := range costs {
		var after []Edge
		for range min(task/width, 1) * (1 + random.IntN(3)) {
			after = append(after, Edge{(task/width-1)*width + random.IntN(width), 4 * random.Float64()})
		}
		costs[task], w.After, w.Luck = 10*random.ExpFloat64(), append(w.After, after), append(w.Luck, 0.75+random.Float64()/2)
	}
	w.Cost = func(task, host int) float64 { return costs[task] * float64(1+host%4) }
	return w
}

// A Slot is where and when a task ran.
type Slot struct {
	Host          int
	Start, Finish float64
}

// Makespan returns when the last task ended.
func Makespan(slots []Slot) (end float64) {
	for _, s := range slots {
		end = max(end, s.Finish)
	}
	return end
}

// play runs the workflow. Its policy is told of each task that is ready and each that ends, and starts some.
func (w *Workflow) play(ready func(task int), end func(task int, now float64), next func(now float64, start func(task, host int))) []Slot {
	slots, unmet, followers := make([]Slot, len(w.After)), make([]int, len(w.After)), make([][]int, len(w.After))
	for task, after := range w.After {
		for _, e := range after {
			followers[e.From] = append(followers[e.From], task)
		}
		if unmet[task] = len(after); len(after) == 0 {
			ready(task)
		}
	}
	var running []int
	for now := 0.0; ; {
		next(now, func(task, host int) {
			start := now
			for _, e := range w.After[task] {
				start = max(start, slots[e.From].Finish+w.Transfer(e.From, task, slots[e.From].Host, host))
			}
			slots[task], running = Slot{host, start, start + w.Luck[task]*w.Cost(task, host)}, append(running, task)
		})
		if len(running) == 0 {
			return slots
		}
		now = math.Inf(1)
		for _, task := range running {
			now = min(now, slots[task].Finish)
		}
		running = slices.DeleteFunc(running, func(task int) bool {
			if slots[task].Finish > now {
				return false
			}
			end(task, now)
			for _, follower := range followers[task] {
				if unmet[follower]--; unmet[follower] == 0 {
					ready(follower)
				}
			}
			return true
		})
	}
}

// Simulate runs the workflow by a Graph, as a keeper would.
func (w *Workflow) Simulate() []Slot {
	g, nodes, hosts := NewGraph(w), make([]*Node[int, int], len(w.After)), make([]Processor[int], w.Hosts)
	for i := range hosts {
		hosts[i] = Processor[int]{Name: i, Cores: 1}
	}
	for task, edges := range w.After {
		var after []*Node[int, int]
		for _, e := range edges {
			after = append(after, nodes[e.From])
		}
		nodes[task] = g.Add(task, after)
	}
	return w.play(func(task int) { g.Ready(nodes[task]) }, func(task int, now float64) { g.End(nodes[task], now) }, func(now float64, start func(task, host int)) {
		for _, n := range g.Next(hosts, now) {
			start(n.Task, n.Host)
		}
	})
}

// SimulateInTurn is the policy to compare with: tasks go in the order in which they
// are ready, each to the fastest host that is idle.
func (w *Workflow) SimulateInTurn() []Slot {
	var waiting []int
	busy, on := make([]bool, w.Hosts), make([]int, len(w.After))
	return w.play(func(task int) { waiting = append(waiting, task) }, func(task int, _ float64) { busy[on[task]] = false }, func(_ float64, start func(task, host int)) {
		for ; len(waiting) > 0; waiting = waiting[1:] {
			task, best := waiting[0], -1
			for host := range w.Hosts {
				if !busy[host] && (best < 0 || w.Cost(task, host) < w.Cost(task, best)) {
					best = host
				}
			}
			if best < 0 {
				return
			}
			busy[best], on[task] = true, best
			start(task, best)
		}
	})
}

// Bound is a time that no schedule can beat: the longer of the critical path on the
// fastest hosts and of all the work on all hosts. It takes hosts to differ only in speed.
func (w *Workflow) Bound() float64 {
	ends, work, speed := make([]float64, len(w.After)), 0.0, 0.0
	least := func(task int) float64 {
		cost := math.Inf(1)
		for host := range w.Hosts {
			cost = min(cost, w.Cost(task, host))
		}
		return cost
	}
	for task, after := range w.After {
		for _, e := range after {
			ends[task] = max(ends[task], ends[e.From])
		}
		cost := w.Luck[task] * least(task)
		ends[task], work = ends[task]+cost, work+cost
	}
	for host, fastest := 0, least(0); host < w.Hosts; host++ {
		speed += fastest / w.Cost(0, host)
	}
	return max(slices.Max(ends), work/speed)
}
