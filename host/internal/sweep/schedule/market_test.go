//go:build !race

package schedule

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// A market has hosts whose prices change, and sweeps that compete for them. It keeps its own
// account, second by second, and its hosts share their cores fairly and keep to their leases.
type market struct {
	*testing.T
	stalls []*stall
	buyers []*buyer
	now    float64
}

// A stall is a host. Its prices are those of equal periods, which come round again.
type stall struct {
	name   string
	cores  int
	period int
	prices []float64
	book   Book
	load   int
}

func (h *stall) price(at float64) float64 { return h.prices[int(at)/h.period%len(h.prices)] }

func (h *stall) whole(now float64) Offer {
	offer := Offer{Name: h.name, Cores: h.cores, Price: h.price(now)}
	for i := 1; i <= 2*len(h.prices); i++ {
		at := float64((int(now)/h.period + i) * h.period)
		if h.price(at) != h.price(at-1) {
			offer.Changes = append(offer.Changes, Change{at, h.cores, h.price(at)})
		}
	}
	return offer
}

// A buyer is a sweep. It does nothing before it begins, or while it is suspended.
type buyer struct {
	goal             Goal
	points, seconds  int
	begins           float64
	suspended        [2]float64
	children         int // Each point has that many on the last host.
	scheduler        *Scheduler
	running          []*job
	due              float64
	leased           float64
	finished, paused int
	cost, end        float64
	// foretold is the end in the first forecast that was made from a measured point.
	foretold float64
}

type job struct {
	point   int64
	on      *stall
	left    float64
	dropped bool
}

const (
	renewEvery   = 60
	longestLease = 90
)

func (m *market) run() *market {
	for _, h := range m.stalls {
		h.book = Book{}
	}
	for ; slices.ContainsFunc(m.buyers, func(b *buyer) bool { return b.end == 0 }); m.now++ {
		for _, b := range m.buyers {
			if away := m.now >= b.suspended[0] && m.now < b.suspended[1]; b.end == 0 && m.now >= b.begins && !away {
				m.act(b)
			}
		}
		m.work()
		if m.now > 1e6 {
			m.Fatal("the sweeps do not end")
		}
	}
	return m
}

// act is one turn of a sweep. Its scheduler has the market's clock.
func (m *market) act(b *buyer) {
	if b.scheduler == nil {
		var next int64
		b.goal.Slack = 1
		b.scheduler = New(b.goal, int64(b.points), func() (int64, bool) { next++; return next, false }, 0)
	}
	s, done := b.scheduler, func(j *job) bool { return j.left < 1e-6 }
	if int(m.now-b.begins)%renewEvery != 0 && m.now+1 < b.due && !slices.ContainsFunc(b.running, done) {
		return
	}
	s.Advance(m.now)
	for _, j := range b.running {
		if done(j) {
			s.Ended(j.point, Finished)
			b.finished++
		}
	}
	b.running = slices.DeleteFunc(b.running, done)
	id := fmt.Sprint(slices.Index(m.buyers, b))
	var offers []Offer
	for _, h := range m.stalls {
		offers = append(offers, h.book.Rest(id, h.whole(m.now), m.now))
	}
	s.SetHosts(offers)
	m.obey(b)
	b.leased = s.LeaseEnd(longestLease)
	b.due = min(s.Due(), b.leased)
	if _, paused := s.Paused(); paused {
		b.paused++
	}
	if b.finished == b.points || s.Broke() {
		b.end = max(m.now, 1)
	}
	for _, h := range m.stalls {
		s.Leased(h.name, b.leased, true)
		h.book.Reserve(id, s.Holds(h.name), h.cores)
		if b.end > 0 {
			delete(h.book, id)
		}
	}
	if b.foretold == 0 && b.finished > 0 {
		f, _ := s.Forecast()
		b.foretold = f.End
	}
}

func (m *market) obey(b *buyer) {
	s, last := b.scheduler, m.stalls[len(m.stalls)-1]
	for orders := slices.Clone(s.Orders()); len(orders) > 0; orders = slices.Clone(s.Orders()) {
		for _, order := range orders {
			if order.Host == "" {
				if i := slices.IndexFunc(b.running, func(j *job) bool { return j.point == order.Point }); i >= 0 {
					b.running = slices.Delete(b.running, i, i+1)
					s.Ended(order.Point, Stopped)
				}
				continue
			}
			h := m.stalls[slices.IndexFunc(m.stalls, func(h *stall) bool { return h.name == order.Host })]
			b.running = append(b.running, &job{point: order.Point, on: h, left: float64(b.seconds)})
			if b.children > 0 && h != last {
				s.Uses(order.Point, []Use{{last.whole(m.now), b.children}})
			}
		}
	}
}

// work passes one second.
func (m *market) work() {
	last := m.stalls[len(m.stalls)-1]
	for _, h := range m.stalls {
		h.load = 0
	}
	for _, b := range m.buyers {
		m.eachJob(b, func(j *job) { j.on.load++ })
	}
	for _, b := range m.buyers {
		part, children := min(1, b.leased-m.now), 0
		m.eachJob(b, func(j *job) {
			j.dropped = part < 1
			j.left -= part * min(1, float64(j.on.cores)/float64(j.on.load))
			b.cost += part * j.on.price(m.now)
			if j.on != last {
				children += b.children
			}
		})
		b.cost += part * float64(min(children, max(0, last.cores-last.load))) * last.price(m.now)
		if b.goal.Budget > 0 && b.cost > b.goal.Budget*(1+rounding) {
			m.Fatalf("at %v s, %v of %v is spent", m.now, b.cost, b.goal.Budget)
		}
	}
}

func (m *market) eachJob(b *buyer, visit func(*job)) {
	for _, j := range b.running {
		if !j.dropped && j.left >= 1e-6 && b.leased > m.now {
			visit(j)
		}
	}
}

// floor is the least that any schedule can cost, even one that knows all and may cut points into seconds. It
// buys the cheapest core-seconds before each deadline, the earliest deadline first.
func (m *market) floor() (cost float64) {
	const step = 300 // All prices, deadlines and points are in whole steps, so no finer cut could cost less.
	var unsold []float64
	from := 0.0
	for _, b := range slices.SortedFunc(slices.Values(m.buyers), func(a, b *buyer) int { return cmp.Compare(a.goal.Deadline, b.goal.Deadline) }) {
		for ; from < b.goal.Deadline; from += step {
			for _, h := range m.stalls {
				unsold = append(unsold, slices.Repeat([]float64{h.price(from)}, h.cores)...)
			}
		}
		slices.Sort(unsold)
		for _, price := range unsold[:b.points*b.seconds/step] {
			cost += price * step
		}
		unsold = unsold[b.points*b.seconds/step:]
	}
	return cost
}

const hour = 3600

// dailyStalls are the testbed's six hosts. Three have a cheap night, each in its own time zone, and the day begins at an hour.
func dailyStalls(first int) []*stall {
	daily := func(name string, cores int, byDay, atNight float64, dusk int) *stall {
		h := &stall{name: name, cores: cores, period: hour}
		for i := range 24 {
			h.prices = append(h.prices, byDay)
			if (first+i-dusk+24)%24 < 8 {
				h.prices[i] = atNight
			}
		}
		return h
	}
	return []*stall{daily("a", 6, 4, 2, 22), daily("b", 1, 3, 3, 0), daily("c", 1, 3, 3, 0), daily("d", 1, 4, 4, 0), daily("e", 4, 7, 1.5, 2), daily("f", 4, 8, 5, 18)}
}

func cheapBuyer(points int, hours float64) *buyer {
	return &buyer{points: points, seconds: 300, goal: Goal{Deadline: hours * hour, Budget: 8 * 300 * float64(points), Cheap: true}}
}

func (m *market) expectLeastCost() {
	m.Helper()
	var cost float64
	for i, b := range m.buyers {
		cost += b.cost
		if b.finished < b.points || b.end > b.goal.Deadline || b.foretold > b.goal.Deadline {
			m.Errorf("sweep %d has %d of %d points after %v s, foretold %v s and had %v s", i, b.finished, b.points, b.end, b.foretold, b.goal.Deadline)
		}
		if math.Abs(b.cost-b.scheduler.Spent()) > 1e-6*b.cost {
			m.Errorf("the hosts have charged sweep %d %v, and it says %v", i, b.cost, b.scheduler.Spent())
		}
	}
	floor := m.floor()
	m.Logf("%.0f, which is %.2f%% over the least, %.0f", cost, 100*(cost/floor-1), floor)
	if cost > 1.02*floor || cost < floor*(1-rounding) {
		m.Error("that is not within 2%")
	}
}

var everyHour = flag.Int("every-hour", 6, "the hours between the times of day at which the testbed starts")

func eachStart(t *testing.T, test func(*market)) {
	for first := 0; first < 24; first += *everyHour {
		t.Run(fmt.Sprintf("from %02d:00", first), func(t *testing.T) { test(&market{T: t, stalls: dailyStalls(first)}) })
	}
}

func TestTheTestbedWithChangingPrices(t *testing.T) {
	eachStart(t, func(m *market) {
		m.buyers = []*buyer{cheapBuyer(800, 12)}
		m.run().expectLeastCost()
	})
}

func TestTheTestbedWithTwoSweeps(t *testing.T) {
	for _, c := range []struct{ first, second float64 }{{8, 12}, {12, 12}, {12, 8}} {
		t.Run(fmt.Sprint(c.first, " h and ", c.second, " h"), func(t *testing.T) {
			eachStart(t, func(m *market) {
				m.buyers = []*buyer{cheapBuyer(500, c.first), cheapBuyer(600, c.second)}
				m.buyers[0].goal.Reserve, m.buyers[1].goal.Reserve = true, true
				m.run().expectLeastCost()
			})
		})
	}
}

func TestTheLaterOfTwoSweepsIsToldThatItWillBeLate(t *testing.T) {
	first, second := cheapBuyer(150, 1), cheapBuyer(150, 1.25)
	first.goal.Reserve, second.goal.Reserve, second.begins = true, true, 400
	(&market{T: t, stalls: dailyStalls(12), buyers: []*buyer{first, second}}).run()
	if first.end > first.goal.Deadline || first.foretold > first.goal.Deadline || second.foretold <= second.goal.Deadline || second.finished < 150 {
		t.Errorf("the first is %+v, and the second %+v", first, second)
	}
}

func TestASweepWaitsForTheNightIfItMay(t *testing.T) {
	for name, c := range map[string]struct {
		goal  Goal
		waits bool
	}{
		"no deadline":           {Goal{Cheap: true}, true},
		"a late deadline":       {Goal{Cheap: true, Deadline: 3 * hour}, true},
		"an early deadline":     {Goal{Cheap: true, Deadline: hour}, false},
		"least time":            {Goal{Deadline: 3 * hour}, false},
		"money only for nights": {Goal{Cheap: true, Deadline: 3 * hour, Budget: 4000}, true},
	} {
		b := &buyer{goal: c.goal, points: 10, seconds: 100}
		(&market{T: t, stalls: []*stall{{name: "a", cores: 2, period: 2 * hour, prices: []float64{10, 1}}}, buyers: []*buyer{b}}).run()
		// At most one point is run by day, to time it.
		if b.finished < 10 || b.paused > 0 != c.waits || b.cost <= 1900 != c.waits {
			t.Errorf("%s: %+v", name, b)
		}
	}
}

// The market itself checks the budget.
func TestNoMarketTakesASweepPastItsBudget(t *testing.T) {
	var broke, whole int
	for seed := range uint64(200) {
		random, m := rand.New(rand.NewPCG(seed, 2)), &market{T: t}
		for i := range 1 + random.IntN(3) {
			prices := []float64{float64(random.IntN(4)), float64(random.IntN(30)), float64(1 + random.IntN(4))}
			m.stalls = append(m.stalls, &stall{name: fmt.Sprint(i), cores: 1 + random.IntN(4), period: 20 + random.IntN(200), prices: prices})
		}
		from := float64(random.IntN(200))
		b := &buyer{
			points: 1 + random.IntN(30), seconds: 1 + random.IntN(15), children: random.IntN(3), suspended: [2]float64{from, from + float64(random.IntN(300))},
			goal: Goal{Budget: 1 + 1500*random.Float64(), Deadline: float64(random.IntN(3) * 200), Cheap: random.IntN(2) == 0},
		}
		m.buyers = []*buyer{b}
		m.run()
		if b.cost > b.scheduler.Spent()*(1+1e-6) || b.scheduler.Spent() > b.goal.Budget*(1+rounding) {
			t.Errorf("seed %d: the hosts have charged %v, and the sweep says %v of %v", seed, b.cost, b.scheduler.Spent(), b.goal.Budget)
		}
		if b.finished == b.points {
			whole++
		} else {
			broke++
		}
	}
	if broke == 0 || whole == 0 {
		t.Errorf("%d ran out of money, and %d finished", broke, whole)
	}
}
