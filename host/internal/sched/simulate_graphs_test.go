package sched_test

import (
	"fmt"
	"math"

	"github.com/godwit-vm/godwit/host/internal/sched"
)

// graphs prints the makespans of tasks that start after one another.
func (s *study) graphs() error {
	const layers = 6
	example := sched.PaperWorkflow()
	fmt.Printf("\n| simulated: `after=` and `cost=` | makespan | in turn, to the fastest idle host | ÷ in turn | ÷ lower bound |\n| --- | ---: | ---: | ---: | ---: |\n")
	ours, inTurn := sched.Makespan(example.Simulate()), sched.Makespan(example.SimulateInTurn())
	fmt.Printf("| HEFT's usual example | %.0f | %.0f | %.2f | |\n", ours, inTurn, ours/inTurn)
	for _, hosts := range []int{16, 64, 1024} {
		if s.quick && hosts > 64 {
			break
		}
		var ours, inTurn, bound float64
		seeds := float64(max(1, 256/hosts))
		for seed := range uint64(seeds) {
			w := sched.LayeredWorkflow(hosts, layers, hosts*3/2, seed)
			ours, inTurn, bound = ours+sched.Makespan(w.Simulate()), inTurn+sched.Makespan(w.SimulateInTurn()), bound+w.Bound()
		}
		fmt.Printf("| %d hosts, %d tasks | %.0f | %.0f | %.2f | %.2f |\n", hosts, layers*hosts*3/2, math.Round(ours/seeds), math.Round(inTurn/seeds), ours/inTurn, ours/bound)
	}
	return nil
}
