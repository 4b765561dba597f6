package partition

import "fmt"

// An Edge is the traffic between two vertices, both ways together.
type Edge struct {
	A, B    int
	Traffic float64
}

// NewGraph returns a graph whose vertices have that much work. Edges between the same two add up.
func NewGraph(work []float64, edges []Edge) (*Graph, error) {
	sound := func(weight float64) bool { return weight >= 0 && weight <= maxWeight }
	g := &Graph{work: make([]float64, len(work)), start: make([]int32, len(work)+2), to: make([]int32, 2*len(edges)), traffic: make([]float64, 2*len(edges))}
	for v, w := range work {
		if g.work[v] = w; !sound(w) {
			return nil, fmt.Errorf("vertex %d has %v of work, which must be from 0 to %g", v, w, maxWeight)
		}
	}
	for _, e := range edges {
		if min(e.A, e.B) < 0 || max(e.A, e.B) >= len(work) || e.A == e.B || !sound(e.Traffic) {
			return nil, fmt.Errorf("the edge %v must join two of the %d vertices, with traffic from 0 to %g", e, len(work), maxWeight)
		}
		g.start[e.A+2]++
		g.start[e.B+2]++
	}
	for v := range work {
		g.start[v+2] += g.start[v+1]
	}
	for _, e := range edges {
		for _, ends := range [][2]int{{e.A, e.B}, {e.B, e.A}} {
			next := &g.start[ends[0]+1]
			g.to[*next], g.traffic[*next] = int32(ends[1]), e.Traffic
			*next++
		}
	}
	g.start = g.start[:len(work)+1]
	return g, nil
}
