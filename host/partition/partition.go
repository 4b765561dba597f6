// Package partition maps a graph of work onto unequal processors and links, so
// that the slowest processor finishes as early as it can.
//
// A processor p takes, for each of its vertices v, W(v)·s(p), and C(v,u)·c(p,q)
// for each edge to a vertex u on another processor q. The graph is coarsened,
// the coarsest is split, and the split is refined at each level on the way back.
//
// It is exported for Godwit's other folders, and none of its names is a promise.
package partition

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
)

func sum(xs []float64) (total float64) {
	for _, x := range xs {
		total += x
	}
	return total
}

// Quality says how good a partition is.
type Quality struct {
	Cut       float64 `json:"cut"`       // the weight of the edges between processors
	Time      float64 `json:"time"`      // of the slowest processor
	Deviation float64 `json:"deviation"` // of the processors' times
	Imbalance float64 `json:"imbalance"` // Time over their mean
}

// Measure judges a partition, which gives each vertex a processor.
func Measure(g *Graph, sys *System, parts []int32) Quality {
	times, cut := measure(g, sys, parts)
	q, mean := Quality{Cut: cut, Time: slices.Max(times), Imbalance: 1}, sum(times)/float64(len(times))
	for _, t := range times {
		q.Deviation += (t - mean) * (t - mean)
	}
	q.Deviation = math.Sqrt(q.Deviation / float64(len(times)))
	if mean > 0 {
		q.Imbalance = q.Time / mean
	}
	return q
}

func measure(g *Graph, sys *System, parts []int32) (times []float64, cut float64) {
	times = make([]float64, sys.Len())
	for v, p := range parts {
		times[p] += g.work[v] * sys.slowness[p]
		to, traffic := g.edges(int32(v))
		for i, u := range to {
			if q := parts[u]; q != p {
				times[p] += traffic[i] * sys.link(p, q)
				cut += traffic[i]
			}
		}
	}
	return times, cut / 2
}

// Split returns a processor for each vertex. It gives the same answer each time.
func Split(g *Graph, sys *System) []int32 {
	s := splitter{rand.New(rand.NewPCG(1, 2))}
	return s.split(g, sys, true)
}

type splitter struct{ random *rand.Rand }

// The coarsest graph has about this many vertices for each processor.
const verticesPerPart = 30

// split is thorough for the answer itself, and quick for a mere starting point.
func (s splitter) split(g *Graph, sys *System, thorough bool) []int32 {
	if sys.Len() == 1 || g.Len() == 0 {
		return make([]int32, g.Len())
	}
	levels := s.coarsen(g, verticesPerPart*sys.Len(), sum(g.work)*sys.leastShare()/(verticesPerPart/2))
	coarsest := levels[len(levels)-1].graph

	tries := 3
	if thorough {
		tries = min(max(max(g.Len(), 16_000)/coarsest.Len()/10, 2), 16)
	}
	rivals := make([]*refiner, tries)
	for i := range rivals {
		rivals[i] = s.newRefiner(coarsest, sys, s.firstSplit(coarsest, sys), nil)
		rivals[i].refine(len(levels) == 1 && thorough)
	}
	// A coarse cut says little of the fine one, so the better half goes on to each next level, while that is small.
	for i := len(levels) - 2; ; i-- {
		slices.SortStableFunc(rivals, func(a, b *refiner) int { return cmp.Compare(a.score(), b.score()) })
		if i < 0 {
			return rivals[0].parts
		}
		rivals = rivals[:(len(rivals)+1)/2]
		if !thorough || i < 2 {
			rivals = rivals[:1]
		}
		for j, r := range rivals {
			parts := make([]int32, levels[i].graph.Len())
			for v, merged := range levels[i].into {
				parts[v] = r.parts[merged]
			}
			rivals[j] = s.newRefiner(levels[i].graph, sys, parts, r.tolls)
			rivals[j].refine(i == 0 && thorough)
		}
	}
}

// firstSplit cuts the processors in two along their dearest links, the graph in
// the same proportion, and then each half likewise.
func (s splitter) firstSplit(g *Graph, sys *System) []int32 {
	if sys.Len() == 2 {
		return s.grow(g, sum(g.work)*sys.share(0))
	}
	groups := sys.halves(s.random)
	sides := s.split(g, pair(sys.subset(groups[0]).speed(), sys.subset(groups[1]).speed()), false)
	parts := make([]int32, g.Len())
	for side, group := range groups {
		half, vertices := g.subgraph(sides, int32(side))
		for i, p := range s.firstSplitOrWhole(half, sys.subset(group)) {
			parts[vertices[i]] = group[p]
		}
	}
	return parts
}

func (s splitter) firstSplitOrWhole(g *Graph, sys *System) []int32 {
	if sys.Len() <= 2 || g.Len() == 0 {
		return s.split(g, sys, false)
	}
	return s.firstSplit(g, sys)
}

// grow gives processor 0 a region of about that much work, breadth first from a
// random vertex, and processor 1 the rest.
func (s splitter) grow(g *Graph, work float64) []int32 {
	parts, seen := slices.Repeat([]int32{1}, g.Len()), make([]bool, g.Len())
	var queue []int32
	for _, seed := range s.random.Perm(g.Len()) {
		if !seen[seed] {
			queue, seen[seed] = append(queue, int32(seed)), true
		}
		for ; len(queue) > 0; queue = queue[1:] {
			v := queue[0]
			if g.work[v] > 2*work {
				continue
			}
			parts[v], work = 0, work-g.work[v]
			to, _ := g.edges(v)
			for _, u := range to {
				if !seen[u] {
					queue, seen[u] = append(queue, u), true
				}
			}
		}
	}
	return parts
}
