// Command figures prints the simulated makespans of package heft, for the benchmark's placement section.
package main

import (
	"flag"
	"fmt"
	"math"

	"github.com/godwit-vm/godwit/host/internal/heft"
)

func main() {
	quick := flag.Bool("quick", false, "leave out the largest cluster")
	flag.Parse()
	const layers = 6
	example := heft.Example()
	fmt.Printf("\n| simulated: `after=` and `cost=` | makespan | in turn, to the fastest idle host | ÷ in turn | ÷ lower bound |\n| --- | ---: | ---: | ---: | ---: |\n")
	ours, inTurn := heft.Makespan(example.Simulate()), heft.Makespan(example.SimulateInTurn())
	fmt.Printf("| HEFT's usual example | %.0f | %.0f | %.2f | |\n", ours, inTurn, ours/inTurn)
	for _, hosts := range []int{16, 64, 1024} {
		if *quick && hosts > 64 {
			break
		}
		var ours, inTurn, bound float64
		seeds := float64(max(1, 256/hosts))
		for seed := range uint64(seeds) {
			w := heft.Layered(hosts, layers, hosts*3/2, seed)
			ours, inTurn, bound = ours+heft.Makespan(w.Simulate()), inTurn+heft.Makespan(w.SimulateInTurn()), bound+w.Bound()
		}
		fmt.Printf("| %d hosts, %d tasks | %.0f | %.0f | %.2f | %.2f |\n", hosts, layers*hosts*3/2, math.Round(ours/seeds), math.Round(inTurn/seeds), ours/inTurn, ours/bound)
	}
}
