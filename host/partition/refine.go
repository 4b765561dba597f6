package partition

import (
	"math"
	"slices"
)

// A refiner moves vertices between processors. If all finish together, their
// time follows from the work that traffic keeps them from doing, so it makes
// that loss small. To make them finish together, each has a price on its work.
// The price rises with how late the processor is now, and has a toll besides,
// which builds up from pass to pass. So work flows to where it is wanted even
// through processors that are on time.
type refiner struct {
	splitter
	g     *Graph
	sys   *System
	parts []int32
	times []float64
	tolls []float64

	even      float64 // the time at which all would finish
	edgeLoss  float64 // of a typical edge that is cut
	stiffness float64 // what a unit of lateness adds to a price
	cheapest  int32

	movedIn []int32 // the search in which each vertex last moved
	search  int32
	passes  int32 // the first search of this pass
	queue   queue
	history []move
	reached []int32   // the processors that a vertex has edges to
	traffic []float64 // to each of them
}

type move struct{ vertex, from int32 }

func (s splitter) newRefiner(g *Graph, sys *System, parts []int32, tolls []float64) *refiner {
	r := &refiner{splitter: s, g: g, sys: sys, parts: parts, tolls: tolls, movedIn: make([]int32, g.Len()), traffic: make([]float64, sys.Len())}
	if r.times, _ = measure(g, sys, parts); tolls == nil {
		r.tolls = make([]float64, sys.Len())
	}
	return r
}

func (r *refiner) evenTime() (even float64) {
	for p, t := range r.times {
		even += t / r.sys.slowness[p]
	}
	return even / r.sys.speed()
}

// score ranks first splits. Finer levels mend lateness more easily than a bad cut.
func (r *refiner) score() float64 {
	loss := r.evenTime()*r.sys.speed() - sum(r.g.work)
	return loss * (1 + (slices.Max(r.times)-r.evenTime())/r.evenTime())
}

// refine makes some passes. The last level gets more, and keeps the best that it has seen.
func (r *refiner) refine(last bool) {
	passes, slack := 3, 0.04
	if last {
		passes, slack = 10, 0.04
	}
	best, bestTime := slices.Clone(r.parts), slices.Max(r.times)
	for range passes {
		r.pass(slack)
		if time := slices.Max(r.times); last && time < bestTime {
			best, bestTime = append(best[:0], r.parts...), time
		}
		if last {
			slack *= 0.55
		}
	}
	if last {
		r.parts = best
		r.times, _ = measure(r.g, r.sys, best)
		r.relieve()
	}
}

// pass searches from each vertex on a border. A processor that is late by slack,
// as a share of its time, will cut one more edge to be rid of a vertex.
func (r *refiner) pass(slack float64) {
	border, meanWork := r.survey()
	if r.even = r.evenTime(); meanWork == 0 {
		return
	}
	r.stiffness = r.edgeLoss / meanWork / max(slack*r.even, 2*meanWork*float64(r.sys.Len())/r.sys.speed())
	r.search++
	r.passes = r.search
	r.random.Shuffle(len(border), func(i, j int) { border[i], border[j] = border[j], border[i] })
	r.findCheapest()
	for _, v := range border {
		if r.movedIn[v] < r.passes {
			r.searchFrom(v)
		}
	}
	r.even = r.evenTime()
	for p, t := range r.times {
		r.tolls[p] += 0.5 * r.stiffness * (t - r.even)
	}
}

// survey returns the vertices that are worth a try, and sets edgeLoss. A vertex
// far from any border gets one now and then, so that a piece which is joined to
// nothing can move too.
func (r *refiner) survey() (border []int32, meanWork float64) {
	least := math.Inf(1)
	for v, p := range r.parts {
		to, _ := r.g.edges(int32(v))
		if i := slices.IndexFunc(to, func(u int32) bool { return r.parts[u] != p }); i >= 0 {
			border, least = append(border, int32(v)), min(least, r.sys.loss(p, r.parts[to[i]]))
		} else if len(to) == 0 || r.g.Len() < 1000 {
			border = append(border, int32(v))
		}
	}
	meanWork = sum(r.g.work) / float64(r.g.Len())
	if r.edgeLoss = least * sum(r.g.traffic) / float64(len(r.g.to)); !(r.edgeLoss > 0 && r.edgeLoss < math.Inf(1)) {
		r.edgeLoss = meanWork / 100
	}
	return border, meanWork
}

func (r *refiner) price(p int32) float64 { return r.tolls[p] + r.stiffness*(r.times[p]-r.even) }

func (r *refiner) findCheapest() {
	for p := range int32(r.sys.Len()) {
		if r.times[p] < r.times[r.cheapest] {
			r.cheapest = p
		}
	}
}

// searchFrom moves a vertex and then the best of those near it, even at a loss
// for a while, and goes back to the best point on the way.
func (r *refiner) searchFrom(seed int32) {
	// Straightening a border on a regular mesh takes a long run of moves that cost nothing.
	const patience, onLevelGround = 12, 80
	if gain, _ := r.bestMove(seed); gain < -0.6*r.edgeLoss {
		return
	}
	r.search++
	r.queue, r.history = append(r.queue[:0], candidate{math.Inf(1), seed}), r.history[:0]
	total, best, kept := 0.0, 0.0, 0
	for len(r.queue) > 0 && total > best-3*r.edgeLoss {
		if since := len(r.history) - kept; since >= onLevelGround || since >= patience && total < best-1.1*r.edgeLoss {
			break
		}
		v := r.queue.pop().vertex
		if r.movedIn[v] == r.search {
			continue
		}
		gain, to := r.bestMove(v)
		if to < 0 {
			continue
		}
		if len(r.queue) > 0 && gain < r.queue[0].gain-r.edgeLoss/4 { // prices have changed since
			r.queue.push(candidate{gain, v})
			continue
		}
		r.history, r.movedIn[v] = append(r.history, move{v, r.parts[v]}), r.search
		r.move(v, to)
		if total += gain; total > best {
			best, kept = total, len(r.history)
		}
		neighbours, _ := r.g.edges(v)
		for _, u := range neighbours {
			if r.movedIn[u] != r.search && r.parts[u] != to {
				if gain, to := r.bestMove(u); to >= 0 {
					r.queue.push(candidate{gain, u})
				}
			}
		}
	}
	for _, m := range slices.Backward(r.history[kept:]) {
		r.move(m.vertex, m.from)
	}
	if r.times[r.cheapest] > r.even {
		r.findCheapest()
	}
}

// gather finds the traffic from v to each processor, until the next call.
func (r *refiner) gather(v int32) {
	for _, p := range r.reached {
		r.traffic[p] = 0
	}
	r.reached = r.reached[:0]
	to, traffic := r.g.edges(v)
	for i, u := range to {
		p := r.parts[u]
		if r.traffic[p] == 0 && traffic[i] > 0 {
			r.reached = append(r.reached, p)
		}
		r.traffic[p] += traffic[i]
	}
}

// targets returns where the gathered vertex could go.
func (r *refiner) targets(from int32) []int32 {
	if len(r.reached) == 0 || r.times[r.cheapest] < 0.8*r.even && r.times[from] > r.even {
		return append(r.reached, r.cheapest)
	}
	return r.reached
}

// bestMove returns the processor to which v would best go, or -1.
func (r *refiner) bestMove(v int32) (best float64, to int32) {
	r.gather(v)
	p, work := r.parts[v], r.g.work[v]
	best, to = math.Inf(-1), -1
	for _, q := range r.targets(p) {
		if q == p {
			continue
		}
		gain := work * (r.price(p) - r.price(q) - r.stiffness*work*(r.sys.slowness[p]+r.sys.slowness[q])/2)
		for _, other := range r.reached {
			gain += r.traffic[other] * (r.sys.loss(p, other) - r.sys.loss(q, other))
		}
		if gain > best {
			best, to = gain, q
		}
	}
	return best, to
}

func (r *refiner) move(v, q int32) {
	p, sys := r.parts[v], r.sys
	r.times[p] -= r.g.work[v] * sys.slowness[p]
	r.times[q] += r.g.work[v] * sys.slowness[q]
	to, traffic := r.g.edges(v)
	for i, u := range to {
		other, amount := r.parts[u], traffic[i]
		r.times[p] -= amount * sys.link(p, other)
		r.times[q] += amount * sys.link(q, other)
		r.times[other] += amount * (sys.link(other, q) - sys.link(other, p))
	}
	r.parts[v] = q
}

// relieve makes the single moves that leave the latest processor which they
// touch earlier than it was.
func (r *refiner) relieve() {
	for pass, moved := 0, true; moved && pass < 8; pass++ {
		border, _ := r.survey()
		r.findCheapest()
		moved = false
		for _, v := range border {
			p := r.parts[v]
			if r.times[p] < (r.even+slices.Max(r.times))/2 {
				continue
			}
			r.gather(v)
			touched := append(slices.Clone(r.reached), p, r.cheapest)
			latest := func() (t float64) {
				for _, q := range touched {
					t = max(t, r.times[q])
				}
				return t
			}
			before := latest()
			for _, q := range touched {
				if r.move(v, q); latest() < before*(1-1e-12) {
					moved = true
					break
				}
				r.move(v, p)
			}
		}
	}
}
