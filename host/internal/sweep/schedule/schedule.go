// Package schedule decides where a sweep's points run, and keeps the account. It
// has no clock and does no I/O: time and events go in, and orders come out.
//
// It is not told how long a point takes. It measures each host, plans how many of
// the waiting points each should get, and hands them out one at a time as cores
// come free. So a host that slows down holds no queue that must be taken back.
package schedule

import (
	"cmp"
	"math"
	"slices"
)

// A Goal is what the user wants. All times are seconds since the scheduler was made.
type Goal struct {
	Deadline float64 // Or 0.
	Budget   float64 // Or 0.
	// Cheap asks for the least cost that meets the deadline, and not for the least time.
	Cheap bool
	// Movable says that a point which is stopped goes on from where it stood.
	Movable bool
	// Reserve has the plan say which cores it needs and when: see Holds.
	Reserve bool
	// Slack is how late Advance may be called without the budget being passed.
	Slack float64
}

// An Order starts a point on a host or, if Host is empty, stops it. Either way,
// Ended must follow once the point no longer runs.
type Order struct {
	Point int64
	Host  string
}

// An End is why a point no longer runs.
type End int

// The ends.
const (
	Finished  End = iota // For good, whether or not it failed.
	Retry                // It failed, and is to start again.
	Stopped              // By an order, or by its host.
	Withdrawn            // Its host could not run it, and Redo follows.
)

type host struct {
	Offer
	open     bool
	stays    []*stay
	reserved int // Cores that are kept for points on their way here.
	broods   []brood
	size     int // The most cores that it has offered.
	// leased is when it drops the points unless it hears more, and silent says that it may hear nothing.
	leased float64
	silent bool

	pace       average // The seconds that a point takes.
	speed      average // The steps that a point takes in a second.
	measuredAt int64   // How many points had ended when pace last changed.
	finished   int64
	spent      float64

	// The plan sets these.
	expected, unitCost float64
	remaining          []float64 // For each core in use.
	billed             float64   // The seconds by which the cost of a point is reckoned.
	quota              int64
	awaited            bool // A timetable has points for it, now or later.
	holds              []Hold
}

func (h *host) free() int {
	if !h.open {
		return 0
	}
	return max(0, h.Cores-len(h.stays)-h.reserved)
}

// A point is one that has left the user's list.
type point struct {
	number int64
	done   float64  // The share of its work, as far as can be told.
	ran    float64  // The seconds of its earlier stays.
	begun  bool     // It goes on from a state, so its time says nothing of a host.
	failed *host    // Where, if it is to start again.
	unfit  []string // The hosts that lack what it needs.
}

// A stay is a point's time on one host.
type stay struct {
	point
	host        *host
	since, cost float64
	ofChildren  float64 // A part of the cost.
	stopping    bool    // It is no longer charged.
	bound       *host   // Where it goes next, or nil.
	spread      []*host // Where it has a brood.
	sight
}

// A Scheduler schedules one sweep.
type Scheduler struct {
	goal  Goal
	next  func() (number int64, begun bool)
	fresh int64
	// stopped go on before any other, and retries wait for a host other than their last.
	stopped, retries []point

	hosts  []*host
	byName map[string]*host
	stays  map[int64]*stay
	orders []Order

	now, spent float64
	ended      int64
	longest    float64 // The most that a stay has lasted.
	// surprise is the share by which the time of a point differs from its host's pace.
	surprise average
	// childrenCost is what a point's children have cost it, and childrenBurn the most in a second.
	childrenCost average
	childrenBurn float64

	timetables []timetable // There are none while no offer changes.
	pause      Pause
	planned    struct {
		at      float64
		waiting int64
		stale   bool
		held    bool // The hosts' holds are up to date.
	}
}

// New returns a scheduler for that many points, which it takes from next as they
// are due. Spent is what earlier runs of the sweep have used of the budget.
func New(goal Goal, points int64, next func() (number int64, begun bool), spent float64) *Scheduler {
	return &Scheduler{goal: goal, next: next, fresh: points, spent: spent, byName: map[string]*host{}, stays: map[int64]*stay{}}
}

// SetHosts names all that take points now. Those that run elsewhere run on.
func (s *Scheduler) SetHosts(offers []Offer) {
	for _, h := range s.hosts {
		h.open = false
	}
	for _, offer := range offers {
		s.Quoted(offer)
		s.byName[offer.Name].open = true
	}
	s.planned.stale = true
}

// Quoted gives the latest offer of a host, whether or not that takes points.
func (s *Scheduler) Quoted(offer Offer) {
	h := s.host(offer)
	offer = offer.At(s.now)
	if offer.Cores != h.Cores || offer.Price != h.Price {
		s.planned.stale = true
	}
	h.Offer, h.size = offer, max(h.size, offer.mostCores())
}

func (s *Scheduler) host(offer Offer) *host {
	h := s.byName[offer.Name]
	if h == nil {
		h = &host{Offer: offer.At(s.now), size: offer.mostCores(), leased: math.Inf(1)}
		s.byName[offer.Name], s.hosts = h, append(s.hosts, h)
	}
	return h
}

// Moved says that a point has gone to another host, by its own wish or the user's.
func (s *Scheduler) Moved(number int64, to Offer) {
	if st := s.stays[number]; st != nil && st.host.Name != to.Name {
		st.point = s.leave(st)
		st.host, st.since, st.sight = s.host(to), s.now, sight{}
		st.host.stays = append(st.host.stays, st)
		s.planned.stale = true
	}
}

// leave takes a stay off its host, and returns its point as it now stands.
func (s *Scheduler) leave(st *stay) point {
	h, p, took := st.host, st.point, s.now-st.since
	p.ran, p.failed = p.ran+took, nil
	if s.goal.Movable {
		p.begun, p.done = true, 1-s.shareLeft(st)
	}
	s.disown(st)
	h.stays = slices.DeleteFunc(h.stays, func(other *stay) bool { return other == st })
	s.longest = max(s.longest, took)
	return p
}

// Ended says that a point no longer runs. It returns what it has cost since it was started.
func (s *Scheduler) Ended(number int64, how End) (cost float64) {
	st := s.stays[number]
	delete(s.stays, number)
	if how == Stopped {
		s.forfeit(st)
	}
	h, p := st.host, s.leave(st)
	if st.bound != nil {
		st.bound.reserved--
	}
	if how == Finished || how == Retry {
		s.ended++
		s.measure(st)
	}
	switch {
	case how == Finished:
		h.finished++
		return st.cost
	case how == Withdrawn:
	case how == Retry:
		s.retries = append(s.retries, point{number: number, failed: h})
	case st.bound != nil && st.bound.free() > 0 && s.canPay(st.bound, 0):
		s.start(p, st.bound)
	default:
		s.stopped = append(s.stopped, p)
	}
	s.planned.stale = true
	return st.cost
}

// SetFresh says how many points next now has to give.
func (s *Scheduler) SetFresh(points int64) {
	s.planned.stale = s.planned.stale || points != s.fresh
	s.fresh = points
}

// Redo has a point that no longer runs start again, on another host than the unfit ones if there is any.
func (s *Scheduler) Redo(number int64, unfit []string) {
	last := s.byName[unfit[len(unfit)-1]]
	last.pace = average{} // Its failures may have made it look fast.
	s.retries = append(s.retries, point{number: number, failed: last, unfit: unfit})
	s.planned.stale = true
}

// Orders returns what is to be done now. They are good until the next call of any method.
func (s *Scheduler) Orders() []Order {
	s.keepToBudget()
	// A plan for many points is as good after a few of them have gone.
	if p, waiting := s.planned, s.Waiting(); p.stale || waiting <= p.waiting-p.waiting/100 || s.now-p.at >= s.goal.Slack || len(s.stays) == 0 {
		s.plan()
		s.dispatch()
		s.rescue()
	} else {
		s.dispatch()
	}
	// Whether a deadline leaves time for a pause cannot be told until one point has been timed.
	if _, paused := s.Paused(); !paused || s.goal.Deadline > 0 && s.blind() {
		s.startAny()
	}
	s.planned.held = false
	orders := s.orders
	s.orders = s.orders[:0]
	return orders
}

// startAny starts one point if none runs. The plan may have counted on a host that the last of the money cannot start.
func (s *Scheduler) startAny() {
	for i := 0; i < len(s.hosts) && len(s.stays) == 0; i++ {
		if h := s.hosts[i]; h.free() > 0 {
			h.quota = 1
			s.feed(h)
		}
	}
}

func (s *Scheduler) dispatch() {
	for _, h := range s.hosts {
		for h.free() > 0 && s.feed(h) {
		}
	}
}

// feed starts a point on a host, if one is due there.
func (s *Scheduler) feed(h *host) bool {
	retry := slices.IndexFunc(s.retries, func(p point) bool { return s.suitsRetry(h, p) })
	switch {
	case len(s.stopped) > 0 && h.quota > 0 && s.canStart(h, 1-s.stopped[0].done):
		s.start(s.stopped[0], h)
		s.stopped = s.stopped[1:]
	case !s.canStart(h, 1):
		return false
	case retry >= 0:
		s.start(s.retries[retry], h)
		s.retries = slices.Delete(s.retries, retry, retry+1)
	case s.fresh > 0 && h.quota > 0 && len(s.retries) <= h.Cores: // Or a host that fails at once would take them all.
		var p point
		p.number, p.begun = s.next()
		s.fresh--
		s.start(p, h)
	default:
		return false
	}
	h.quota--
	return true
}

// suitsRetry gives a failed point to another host, if that costs no more.
func (s *Scheduler) suitsRetry(h *host, p point) bool {
	if fit := func(other *host) bool { return other.open && !slices.Contains(p.unfit, other.Name) }; len(p.unfit) > 0 && slices.ContainsFunc(s.hosts, fit) {
		return fit(h)
	}
	instead := func(other *host) bool { return other != p.failed && other.open && other.Price <= p.failed.Price }
	return instead(h) || h.quota > 0 && (h != p.failed || !slices.ContainsFunc(s.hosts, func(other *host) bool { return instead(other) && s.canStart(other, 1) }))
}

func (s *Scheduler) start(p point, h *host) {
	st := &stay{point: p, host: h, since: s.now}
	s.stays[p.number], h.stays = st, append(h.stays, st)
	s.orders = append(s.orders, Order{p.number, h.Name})
}

func (s *Scheduler) stop(st *stay) {
	s.forfeit(st)
	st.stopping = true
	s.orders = append(s.orders, Order{Point: st.number})
}

// StopAll ends the charge for every point, since the caller is stopping them.
func (s *Scheduler) StopAll() {
	s.SetHosts(nil)
	for _, st := range s.stays {
		s.forfeit(st)
		st.stopping = true
	}
}

// Waiting returns how many points have yet to be started, or started again.
func (s *Scheduler) Waiting() int64 { return s.fresh + int64(len(s.stopped)+len(s.retries)) }

// Running returns how many points have been started and have not ended.
func (s *Scheduler) Running() int { return len(s.stays) }

// A Usage is what the sweep has had of a host.
type Usage struct {
	Name            string  `json:"name"`
	Cores           int     `json:"cores"` // 0 if it takes no more.
	Price           float64 `json:"price"`
	Running         int     `json:"running"`
	Finished        int64   `json:"finished"`
	SecondsPerPoint float64 `json:"seconds_per_point"` // 0 until one has finished.
	Spent           float64 `json:"spent"`
}

// Usages lists the hosts that are open or have been used, by name.
func (s *Scheduler) Usages() []Usage {
	usages := []Usage{}
	for _, h := range s.hosts {
		u := Usage{h.Name, 0, h.Price, len(h.stays), h.finished, h.pace.value, h.spent}
		if h.open {
			u.Cores = h.Cores
		}
		if h.open || u.Running > 0 || u.Finished > 0 || u.Spent > 0 {
			usages = append(usages, u)
		}
	}
	slices.SortFunc(usages, func(a, b Usage) int { return cmp.Compare(a.Name, b.Name) })
	return usages
}
