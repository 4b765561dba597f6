package partition

// What a vertex faces, if it is not one other processor.
const (
	nothing int32 = -1
	several int32 = -2 // Or it has, and has not been looked at since.
)

// A standing sums up a vertex's edges. Most on a border face a single other
// processor, and can then be judged without a look at their neighbours.
type standing struct {
	inside, outside float64 // Traffic.
	cut             int32   // Edges.
	faces           int32
}

func (s *standing) cutTo(q int32, traffic float64) {
	s.cut++
	if s.cut == 1 {
		s.faces = q
	} else if s.faces != q {
		s.faces = several
	}
	s.outside += traffic
}

func (s *standing) uncut(traffic float64) {
	s.outside -= traffic
	s.cut--
	if s.cut == 0 {
		s.faces, s.outside = nothing, 0
	}
}

// stand works out every vertex's standing, and the processors' times.
func (r *refiner) stand() {
	r.times = make([]float64, r.sys.Len())
	for v, p := range r.parts {
		s, time := standing{faces: nothing}, r.g.work[v]*r.sys.slowness[p]
		to, traffic := r.g.edges(int32(v))
		for i, u := range to {
			if q := r.parts[u]; q == p {
				s.inside += traffic[i]
			} else {
				s.cutTo(q, traffic[i])
				time += traffic[i] * r.sys.link(p, q)
			}
		}
		r.standings[v] = s
		r.times[p] += time
	}
}

// gather finds the traffic from v to each processor, until the next call.
func (r *refiner) gather(v int32) {
	for _, p := range r.reached {
		r.traffic[p] = 0
	}
	r.reached = r.reached[:0]
	reach := func(p int32, traffic float64) {
		if traffic > 0 {
			if r.traffic[p] == 0 {
				r.reached = append(r.reached, p)
			}
			r.traffic[p] += traffic
		}
	}
	s, p := &r.standings[v], r.parts[v]
	reach(p, s.inside)
	if s.faces >= 0 {
		reach(s.faces, s.outside)
	} else if s.faces == several {
		s.cut, s.outside = 0, 0
		to, traffic := r.g.edges(v)
		for i, u := range to {
			if q := r.parts[u]; q != p {
				s.cutTo(q, traffic[i])
				reach(q, traffic[i])
			}
		}
	}
}

func (r *refiner) move(v, q int32) {
	p, sys := r.parts[v], r.sys
	if p == q {
		return
	}
	own, less, more := standing{faces: nothing}, r.g.work[v]*sys.slowness[p], r.g.work[v]*sys.slowness[q]
	gained, lost := 0.0, 0.0 // Traffic with p, which is now cut, and with q, which no longer is.
	to, traffic := r.g.edges(v)
	for i, u := range to {
		other, amount, s := r.parts[u], traffic[i], &r.standings[u]
		switch other {
		case p:
			own.cutTo(p, amount)
			s.cutTo(q, amount)
			s.inside, gained = s.inside-amount, gained+amount
		case q:
			s.uncut(amount)
			s.inside, lost = s.inside+amount, lost+amount
		default:
			own.cutTo(other, amount)
			s.uncut(amount)
			s.cutTo(q, amount)
			less, more = less+amount*sys.link(p, other), more+amount*sys.link(q, other)
			r.times[other] += amount * (sys.link(other, q) - sys.link(other, p))
		}
	}
	r.times[p] += (gained-lost)*sys.link(p, q) - less
	r.times[q] += (gained-lost)*sys.link(q, p) + more
	own.inside = lost
	r.parts[v], r.standings[v] = q, own
}
