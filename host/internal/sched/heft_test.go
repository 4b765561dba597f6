package sched

import (
	"math"
	"testing"
)

// check demands that every task ran, after its inputs had come, and alone on its host.
func check(t *testing.T, w *Workflow, slots []Slot) {
	t.Helper()
	for task, s := range slots {
		if s.Finish <= s.Start {
			t.Fatalf("task %d never ran", task)
		}
		for _, e := range w.After[task] {
			if from := slots[e.From]; s.Start < from.Finish+w.Transfer(e.From, task, from.Host, s.Host) {
				t.Fatalf("task %d started before the result of %d had come", task, e.From)
			}
		}
		for other, o := range slots[:task] {
			if o.Host == s.Host && o.Start < s.Finish && s.Start < o.Finish {
				t.Fatalf("tasks %d and %d share a core", task, other)
			}
		}
	}
}

func TestTheUsualExampleEndsBy80(t *testing.T) {
	w := PaperWorkflow()
	slots := w.Simulate()
	check(t, w, slots)
	if Makespan(slots) > 80 {
		t.Errorf("the makespan is %v: %v", Makespan(slots), slots)
	}
}

func TestRanksAreThoseOfThePaper(t *testing.T) {
	w := PaperWorkflow()
	g := NewGraph(w)
	var nodes []*Node[int, int]
	for task, edges := range w.After {
		var after []*Node[int, int]
		for _, e := range edges {
			after = append(after, nodes[e.From])
		}
		nodes = append(nodes, g.Add(task, after))
	}
	g.rank([]Processor[int]{{Name: 0}, {Name: 1}, {Name: 2}})
	for task, want := range []float64{108, 77, 80, 80, 69, 63.333, 42.667, 35.667, 44.333, 14.667} {
		if math.Abs(nodes[task].Rank-want) > 0.001 {
			t.Errorf("task %d has rank %v, not %v", task+1, nodes[task].Rank, want)
		}
	}
}

func TestRankingBeatsTakingTurns(t *testing.T) {
	for _, hosts := range []int{16, 64} {
		ours, theirs := 0.0, 0.0
		for seed := range uint64(3) {
			w := LayeredWorkflow(hosts, 6, hosts, seed)
			slots := w.Simulate()
			if check(t, w, slots); Makespan(slots) < w.Bound() {
				t.Errorf("%v beats the bound of %v", Makespan(slots), w.Bound())
			}
			ours, theirs = ours+Makespan(slots), theirs+Makespan(w.SimulateInTurn())
			t.Log(hosts, Makespan(slots), Makespan(w.SimulateInTurn()), w.Bound())
		}
		if ours > 0.8*theirs {
			t.Errorf("on %d hosts it takes %v against %v", hosts, ours, theirs)
		}
	}
}

func TestTasksThatNoHostMayTakeHoldUpNoOther(t *testing.T) {
	const tasks = 200
	w := &Workflow{Cost: func(task, _ int) float64 {
		if task < tasks-1 {
			return math.Inf(1)
		}
		return 0
	}}
	g := NewGraph(w)
	for task := range tasks {
		g.Ready(g.Add(task, nil))
	}
	if starts := g.Next([]Processor[int]{{Cores: 2}}, 0); len(starts) != tasks || starts[0].Task != tasks-1 || starts[0].Aside || !starts[1].Aside {
		t.Errorf("%d tasks start", len(starts))
	}
}
