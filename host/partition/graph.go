package partition

import "fmt"

// A Graph has weighted vertices, and weighted edges that stand at both their ends.
type Graph struct {
	work    []float64
	start   []int32 // vertex v's edges are start[v]..start[v+1]
	to      []int32
	traffic []float64
}

// Len returns the number of vertices.
func (g *Graph) Len() int { return len(g.work) }

// ScaleWork multiplies every vertex's weight.
func (g *Graph) ScaleWork(factor float64) {
	for v := range g.work {
		g.work[v] *= factor
	}
}

func (g *Graph) edges(v int32) ([]int32, []float64) {
	from, end := g.start[v], g.start[v+1]
	return g.to[from:end], g.traffic[from:end]
}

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
		g.work[v] = w
		if !sound(w) {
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

// subgraph returns the graph of one part, and the vertices that it has.
func (g *Graph) subgraph(parts []int32, part int32) (*Graph, []int32) {
	sub, number := &Graph{start: []int32{0}}, make([]int32, g.Len())
	var vertices []int32
	for v, p := range parts {
		if p == part {
			number[v], vertices = int32(len(vertices)), append(vertices, int32(v))
		}
	}
	for _, v := range vertices {
		to, traffic := g.edges(v)
		for i, u := range to {
			if parts[u] == part {
				sub.to, sub.traffic = append(sub.to, number[u]), append(sub.traffic, traffic[i])
			}
		}
		sub.work, sub.start = append(sub.work, g.work[v]), append(sub.start, int32(len(sub.to)))
	}
	return sub, vertices
}
