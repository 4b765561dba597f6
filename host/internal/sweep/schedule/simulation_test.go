//go:build !race

package schedule

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// A world runs points for the scheduler, which learns their lengths only by running them.
type world struct {
	*testing.T
	goal   Goal
	offers []Offer
	work   []float64 // What each point has left, in seconds of a host at full speed.
	// speed gives a host's share of its full speed, and is 0 while it is away.
	speed func(host string, now float64) float64
	// seen makes running points report their steps, as Godwit programs do.
	seen bool

	now, cost, warnedAt float64
	finished, moves     int
	used                map[string]int
}

type running struct {
	Offer
	point int64
	left  float64
}

const tick = 5

func (w *world) hosts() (open []Offer) {
	for _, o := range w.offers {
		if w.speed(o.Name, w.now) > 0 {
			open = append(open, o)
		}
	}
	return open
}

func (w *world) run() *world {
	if w.goal.Slack, w.used = 0.1, map[string]int{}; w.speed == nil {
		w.speed = func(string, float64) float64 { return 1 }
	}
	var next int64
	s := New(w.goal, int64(len(w.work)), func() (int64, bool) { next++; return next - 1, false }, 0)
	var all []*running
	end := func(i int, how End) {
		r := all[i]
		if all = append(all[:i], all[i+1:]...); how == Finished {
			w.finished, w.work[r.point] = w.finished+1, -1
			w.used[r.Name]++
		} else if w.moves++; w.goal.Movable {
			w.work[r.point] = r.left
		}
		s.Ended(r.point, how)
	}
	for nextTick := 0.0; w.finished < len(w.work); {
		if w.now >= nextTick {
			nextTick += tick
			s.SetHosts(w.hosts())
			for _, r := range all {
				if w.seen {
					s.Seen(r.point, uint64(1e6*(1e5-r.left)), true, 0)
				}
			}
			if f, ok := s.Forecast(); ok && w.warnedAt == 0 && w.goal.Deadline > 0 && f.End > w.goal.Deadline {
				w.warnedAt = w.now
			}
		}
		for orders := append([]Order{}, s.Orders()...); len(orders) > 0; orders = append([]Order{}, s.Orders()...) {
			for _, order := range orders {
				for i := len(all) - 1; i >= 0; i-- {
					if all[i].point == order.Point && order.Host != "" {
						w.Fatalf("point %d runs twice", order.Point)
					} else if all[i].point == order.Point {
						end(i, Stopped)
					}
				}
				for _, o := range w.offers {
					if o.Name == order.Host {
						all = append(all, &running{o, order.Point, w.work[order.Point]})
					}
				}
			}
		}
		if w.check(all); s.Broke() {
			break
		}
		step := min(nextTick, s.Due()+w.goal.Slack/2) - w.now // A real timer is late.
		for _, r := range all {
			step = min(step, r.left/w.speed(r.Name, w.now))
		}
		for _, r := range all {
			r.left, w.cost = r.left-step*w.speed(r.Name, w.now), w.cost+step*r.Price
		}
		w.now += step
		s.Advance(w.now)
		for i := len(all) - 1; i >= 0; i-- {
			if all[i].left < 1e-6 {
				end(i, Finished)
			} else if w.speed(all[i].Name, w.now) == 0 {
				end(i, Stopped)
				s.SetHosts(w.hosts())
			}
		}
	}
	if math.Abs(w.cost-s.Spent()) > 1e-6*w.cost {
		w.Errorf("the hosts have charged %v, and the scheduler says %v", w.cost, s.Spent())
	}
	return w
}

func (w *world) check(all []*running) {
	busy := map[string]int{}
	for _, r := range all {
		if busy[r.Name]++; busy[r.Name] > r.Cores || r.left < 0 {
			w.Fatalf("at %.0f s, %s has too many points, or point %d had finished", w.now, r.Name, r.point)
		}
	}
	if w.goal.Budget > 0 && w.cost > w.goal.Budget || w.now > 1e7 {
		w.Fatalf("at %.0f s, %.0f of %.0f is spent", w.now, w.cost, w.goal.Budget)
	}
}

func (w *world) String() string {
	return fmt.Sprintf("%d points in %.1f min for %.0f, with %d stopped: %v", w.finished, w.now/60, w.cost, w.moves, w.used)
}

func (w *world) expect(minutes, cost float64) {
	w.Helper()
	if w.Log(w); w.finished < len(w.work) || w.now > 60*minutes || w.cost > cost {
		w.Errorf("want all within %v min and %v", minutes, cost)
	}
}

const (
	deadline  = 120 * 60
	budget    = 396_000
	leastCost = 105_300
)

// testbed has 165 points of 300 s, and six resources.
func testbed(t *testing.T, goal Goal) *world {
	w := &world{T: t, goal: goal, offers: []Offer{{"a", 6, 2, nil}, {"b", 1, 3, nil}, {"c", 1, 3, nil}, {"d", 1, 4, nil}, {"e", 4, 7, nil}, {"f", 4, 8, nil}}, seen: goal.Movable}
	for range 165 {
		w.work = append(w.work, 300)
	}
	return w
}

func slowing(name string, at, to float64) func(string, float64) float64 {
	return func(host string, now float64) float64 {
		if host == name && now >= at {
			return to
		}
		return 1
	}
}

func eachKind(t *testing.T, test func(t *testing.T, movable bool)) {
	t.Run("commands", func(t *testing.T) { test(t, false) })
	t.Run("programs", func(t *testing.T) { test(t, true) })
}

func TestTheTestbed(t *testing.T) {
	eachKind(t, func(t *testing.T, movable bool) {
		cheap, quick := Goal{Deadline: deadline, Budget: budget, Cheap: true, Movable: movable}, Goal{Deadline: deadline, Budget: budget, Movable: movable}
		testbed(t, cheap).run().expect(120, 1.1*leastCost)
		testbed(t, quick).run().expect(55, budget)
		for goal, midway := range map[Goal]float64{cheap: 60 * 60, quick: 25 * 60} {
			w := testbed(t, goal)
			w.speed = slowing("a", midway, 0.5)
			w.run().expect(120, budget)
		}
	})
}

func TestTheCheapestMayHalveItsSpeedAtAnyTime(t *testing.T) {
	eachKind(t, func(t *testing.T, movable bool) {
		for at := 0.0; at < deadline; at += 370 {
			w := testbed(t, Goal{Deadline: deadline, Budget: budget, Cheap: true, Movable: movable})
			w.speed = slowing("a", at, 0.5)
			w.run().expect(120, budget)
		}
	})
}

func TestRunTimesThatVary(t *testing.T) {
	eachKind(t, func(t *testing.T, movable bool) {
		for seed := range uint64(10) {
			w, random := testbed(t, Goal{Deadline: deadline, Budget: budget, Cheap: true, Movable: movable}), rand.New(rand.NewPCG(seed, 0))
			for i := range w.work {
				w.work[i] *= 0.7 + 0.6*random.Float64()
			}
			w.run().expect(120, 1.15*leastCost)
		}
	})
}

func TestDearHostsRestUnlessTheDeadlineNeedsThem(t *testing.T) {
	for _, limit := range []float64{0, 200 * 60} {
		testbed(t, Goal{Deadline: limit, Cheap: true}).run().expect(140, 165*300*2+1)
	}
}

func TestATightBudgetStillFinishes(t *testing.T) {
	eachKind(t, func(t *testing.T, movable bool) {
		for _, money := range []float64{115_000, 150_000, 200_000} {
			testbed(t, Goal{Budget: money, Movable: movable}).run().expect(140, money)
		}
	})
}

func TestADeadlineThatCannotBeMetIsToldEarly(t *testing.T) {
	for _, goal := range []Goal{{Deadline: 30 * 60, Cheap: true}, {Deadline: 60 * 60, Budget: 120_000, Cheap: true}} {
		if w := testbed(t, goal).run(); w.finished < 165 || w.warnedAt == 0 || w.warnedAt > 300 {
			t.Errorf("%+v: warned at %v s; %v", goal, w.warnedAt, w)
		}
	}
	if w := testbed(t, Goal{Deadline: deadline, Budget: budget, Cheap: true}).run(); w.warnedAt > 0 {
		t.Errorf("a false alarm at %v s", w.warnedAt)
	}
}

func TestAPointLeavesAHostThatHasBecomeSlow(t *testing.T) {
	for _, seen := range []bool{true, false} {
		w := &world{T: t, goal: Goal{Movable: true}, offers: []Offer{{"a", 1, 0, nil}, {"b", 1, 0, nil}}, work: []float64{300, 300, 300, 300}, seen: seen, speed: slowing("a", 400, 0.02)}
		w.run().expect(20, 0)
	}
	alone := &world{T: t, goal: Goal{Movable: true}, offers: []Offer{{"a", 1, 0, nil}, {"b", 1, 0, nil}}, work: []float64{3000}, seen: true, speed: slowing("a", 400, 0.1)}
	alone.run().expect(55, 0)
}

func TestALongPointIsNotTakenForASlowHost(t *testing.T) {
	w := &world{T: t, goal: Goal{Movable: true}, offers: []Offer{{"a", 1, 0, nil}, {"b", 1, 5, nil}}, work: []float64{3000, 100, 100}, seen: true}
	if w.run(); w.moves > 0 {
		t.Error(w)
	}
}

// The world itself checks the budget, the cores and that no point runs twice.
func TestAnyWorld(t *testing.T) {
	var broke, whole int
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 1))
		w := &world{T: t, seen: random.IntN(2) == 0, goal: Goal{
			Deadline: float64(random.IntN(3) * 1000), Budget: float64(random.IntN(4)) * 3000 * random.Float64(), Cheap: random.IntN(2) == 0, Movable: random.IntN(2) == 0,
		}}
		for i := range 1 + random.IntN(5) {
			w.offers = append(w.offers, Offer{fmt.Sprint(i), 1 + random.IntN(4), float64(random.IntN(5)), nil})
		}
		for range 1 + random.IntN(40) {
			w.work = append(w.work, 1+30*random.ExpFloat64())
		}
		w.speed = func(host string, now float64) float64 {
			return []float64{0, 0.2, 1, 1, 1}[rand.NewPCG(seed+uint64(host[0])<<32, uint64(now/200)).Uint64()%5]
		}
		if w.run(); w.finished == len(w.work) {
			whole++
		} else if broke++; w.goal.Budget == 0 || slices.ContainsFunc(w.hosts(), func(o Offer) bool { return o.Price == 0 }) {
			t.Errorf("seed %d: %v", seed, w)
		}
	}
	if broke == 0 || whole == 0 {
		t.Errorf("%d ran out of money, and %d finished", broke, whole)
	}
}

func TestAHostThatFailsAtOnceDoesNotTakeEveryPoint(t *testing.T) {
	var next int64
	s := New(Goal{Slack: 0.1}, 1000, func() (int64, bool) { next++; return next - 1, false }, 0)
	s.SetHosts([]Offer{{"broken", 2, 0, nil}, {"sound", 2, 0, nil}})
	failed := map[int64]bool{}
	for orders := append([]Order{}, s.Orders()...); len(orders) > 0; orders = append([]Order{}, s.Orders()...) {
		for _, order := range orders {
			if order.Host != "broken" {
				continue
			} else if failed[order.Point] || len(failed) > 10 {
				t.Fatalf("after %d failures, it is given point %d", len(failed), order.Point)
			}
			failed[order.Point] = true
			s.Ended(order.Point, Retry)
		}
	}
}
