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
	coarse := &Graph{
		work: make([]float64, 0, n), start: make([]int32, 1, n+1),
		to: make([]int32, 0, len(g.to)), traffic: make([]float64, 0, len(g.to)),
	}
	edgeTo := slices.Repeat([]int32{-1}, int(n)) // of the vertex being built, if it is past its start
	for v, u := range partner {
		if int32(v) > u {
			continue
		}
		first, work := int32(len(coarse.to)), 0.0
		for _, member := range []int32{int32(v), u}[:min(u-int32(v), 1)+1] {
			work += g.work[member]
			to, traffic := g.edges(member)
			for i, neighbour := range to {
				switch target := into[neighbour]; {
				case target == into[v]:
				case edgeTo[target] >= first:
					coarse.traffic[edgeTo[target]] += traffic[i]
				default:
					edgeTo[target] = int32(len(coarse.to))
					coarse.to, coarse.traffic = append(coarse.to, target), append(coarse.traffic, traffic[i])
				}
			}
		}
		coarse.work, coarse.start = append(coarse.work, work), append(coarse.start, int32(len(coarse.to)))
	}
	return coarse, into
}
