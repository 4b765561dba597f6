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

	standings             []standing
	meanWork, meanTraffic float64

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
	r.standings, r.meanWork, r.meanTraffic = make([]standing, g.Len()), sum(g.work)/float64(g.Len()), sum(g.traffic)/float64(len(g.to))
	r.stand()
	if tolls == nil {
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
		passes = 8
	}
	var best []int32
	bestTime := math.Inf(1)
	note := func() {
		if time := slices.Max(r.times); last && time < bestTime {
			best, bestTime = append(best[:0], r.parts...), time
		}
	}
	note()
	for range passes {
		r.pass(slack)
		note()
		if last {
			slack *= 0.48
		}
	}
	if last {
		for v, p := range best {
			r.move(int32(v), p)
		}
		r.relieve()
	}
}

// pass searches from each vertex on a border. A processor that is late by slack,
// as a share of its time, will cut one more edge to be rid of a vertex.
func (r *refiner) pass(slack float64) {
	border, meanWork := r.survey(), r.meanWork
	r.even = r.evenTime()
	if meanWork == 0 {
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
func (r *refiner) survey() (border []int32) {
	least := math.Inf(1)
	for v := range r.standings {
		s := &r.standings[v]
		if s.cut > 0 || s.inside == 0 || r.g.Len() < 1000 {
			border = append(border, int32(v))
		}
		if s.faces == several && math.IsInf(least, 1) {
			to, _ := r.g.edges(int32(v))
			u := to[slices.IndexFunc(to, func(u int32) bool { return r.parts[u] != r.parts[v] })]
			least = r.sys.loss(r.parts[v], r.parts[u])
		} else if s.faces >= 0 && r.sys.loss(r.parts[v], s.faces) < least {
			least = r.sys.loss(r.parts[v], s.faces)
		}
	}
	r.edgeLoss = least * r.meanTraffic
	if !(r.edgeLoss > 0 && r.edgeLoss < math.Inf(1)) {
		r.edgeLoss = r.meanWork / 100
	}
	return border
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
	gain, to := r.bestMove(seed)
	if to < 0 {
		return
	}
	// A border on a dear link has hills to match.
	edgeLoss := max(r.edgeLoss, r.meanTraffic*r.sys.loss(r.parts[seed], to))
	if gain < -1.2*edgeLoss {
		return
	}
	r.search++
	r.queue, r.history = append(r.queue[:0], candidate{math.Inf(1), seed}), r.history[:0]
	total, best, kept := 0.0, 0.0, 0
	for len(r.queue) > 0 && total > best-6*edgeLoss {
		if since := len(r.history) - kept; since >= onLevelGround || since >= patience && total < best-1.1*edgeLoss {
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
		if len(r.queue) > 0 && gain < r.queue[0].gain-edgeLoss/4 { // prices have changed since
			r.queue.push(candidate{gain, v})
			continue
		}
		r.history, r.movedIn[v] = append(r.history, move{v, r.parts[v]}), r.search
		r.move(v, to)
		total += gain
		if total > best {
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

// starving reports whether a processor should give to the cheapest, even with no edge to it.
func (r *refiner) starving(from int32) bool {
	return r.times[r.cheapest] < 0.8*r.even && r.times[from] > r.even
}

// targets returns where the gathered vertex could go.
func (r *refiner) targets(from int32) []int32 {
	if len(r.reached) == 0 || r.starving(from) {
		return append(r.reached, r.cheapest)
	}
	return r.reached
}

// bestMove returns the processor to which v would best go, or -1.
func (r *refiner) bestMove(v int32) (best float64, to int32) {
	p, work, s := r.parts[v], r.g.work[v], &r.standings[v]
	shifted := func(q int32) float64 {
		return work * (r.price(p) - r.price(q) - r.stiffness*work*(r.sys.slowness[p]+r.sys.slowness[q])/2)
	}
	if s.faces >= 0 && !r.starving(p) {
		return shifted(s.faces) + (s.outside-s.inside)*r.sys.loss(p, s.faces), s.faces
	}
	r.gather(v)
	best, to = math.Inf(-1), -1
	for _, q := range r.targets(p) {
		if q == p {
			continue
		}
		gain := shifted(q)
		for _, other := range r.reached {
			gain += r.traffic[other] * (r.sys.loss(p, other) - r.sys.loss(q, other))
		}
		if gain > best {
			best, to = gain, q
		}
	}
	return best, to
}

// relieve makes the single moves that leave the latest processor which they
// touch earlier than it was.
func (r *refiner) relieve() {
	for pass, moved := 0, true; moved && pass < 8; pass++ {
		border, late := r.survey(), (r.even+slices.Max(r.times))/2
		r.findCheapest()
		moved = false
		for _, v := range border {
			p := r.parts[v]
			if r.times[p] < late {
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
				r.move(v, q)
				if latest() < before*(1-1e-12) {
					moved = true
					break
				}
				r.move(v, p)
			}
		}
	}
}
