package partition

import "slices"

// A level is a graph, and where each of its vertices goes in the next coarser.
type level struct {
	graph *Graph
	into  []int32
}

// coarsen merges pairs of vertices again and again, until there are few enough
// or it no longer helps. It makes none heavier than heaviest.
func (s splitter) coarsen(g *Graph, enough int, heaviest float64) []level {
	var levels []level
	for g.Len() > enough {
		coarse, into := g.contract(s.match(g, heaviest))
		if coarse.Len() > g.Len()*19/20 {
			break
		}
		levels, g = append(levels, level{g, into}), coarse
	}
	return append(levels, level{graph: g})
}

// match gives each vertex a partner, or itself. It prefers heavy edges and light partners.
func (s splitter) match(g *Graph, heaviest float64) []int32 {
	// Shuffling only near neighbours keeps the walk through memory short.
	const window = 4096
	partner, order := slices.Repeat([]int32{-1}, g.Len()), make([]int32, g.Len())
	for v := range order {
		other := v - s.random.IntN(v%window+1)
		order[v] = order[other]
		order[other] = int32(v)
	}
	for _, v := range order {
		if partner[v] >= 0 {
			continue
		}
		best, bestRating := v, 0.0
		to, traffic := g.edges(v)
		for i, u := range to {
			if partner[u] >= 0 || g.work[v]+g.work[u] > heaviest {
				continue
			}
			if rating := traffic[i] * traffic[i] / (g.work[u] + heaviest/1e9); rating > bestRating {
				best, bestRating = u, rating
			}
		}
		partner[v], partner[best] = best, v
	}
	return partner
}

func (g *Graph) contract(partner []int32) (*Graph, []int32) {
	into, n := make([]int32, g.Len()), int32(0)
	for v, u := range partner {
		if int32(v) <= u {
			into[v], into[u] = n, n
			n++
		}
	}
	work, start := make([]float64, n), make([]int32, n+1)
	// The first place takes the edges within a pair, which spares the loop a branch.
	to, traffic, end := make([]int32, len(g.to)+1), make([]float64, len(g.to)+1), int32(1)
	edgeTo := make([]int32, n) // of the vertex being built, if it is past its start
	for v, u := range partner {
		if int32(v) > u {
			continue
		}
		c, first := into[v], end
		for member := int32(v); ; member = u {
			work[c] += g.work[member]
			neighbours, amounts := g.edges(member)
			for i, neighbour := range neighbours {
				target := into[neighbour]
				at, fresh := edgeTo[target], int32(0)
				if at < first {
					at, fresh = end, 1
				}
				if target == c {
					at, fresh = 0, 0
				}
				edgeTo[target], to[at], end = at, target, end+fresh
				traffic[at] += amounts[i]
			}
			if member == u {
				break
			}
		}
		start[c+1] = end - 1
	}
	return &Graph{work, start, to[1:end], traffic[1:end]}, into
}
