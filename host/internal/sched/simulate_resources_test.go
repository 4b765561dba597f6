package sched_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/wire"
)

// A batch is tasks that all come at once, to hosts that differ in what they have.
type batch struct {
	offers []sched.Record
	tasks  []task
	homes  []int
}

const (
	licence      = "licence"
	tasksPerHost = 40
	meanWork     = 60.0
)

// newBatch has tasks ask for cores, then memory too, then licences too. Each of
// those is about as scarce as the others, and the tasks are born on a quarter of the hosts.
func newBatch(seed uint64, hosts, resources int) *batch {
	r, b := rand.New(rand.NewPCG(seed, 0)), new(batch)
	for i := range hosts {
		offer := sched.Record{Cores: 2 << r.IntN(3), Memory: 8 * gib << r.IntN(3)}
		if count := uint64(2 + r.IntN(4)); resources == 3 && i%2 == 0 {
			offer.Resources = []sched.Resource{{Name: licence, Total: count, Spare: count}}
		}
		b.offers = append(b.offers, offer)
	}
	for len(b.tasks) < hosts*tasksPerHost {
		t, home := task{work: meanWork * (0.25 + 1.5*r.Float64()), size: 1 << 20, expected: seconds(meanWork)}, r.IntN(hosts/4)
		if resources >= 2 {
			t.Memory = gib << r.IntN(4)
		}
		if resources == 3 && r.IntN(3) == 0 {
			t.Needs, home = []wire.Need{{Name: licence, Count: 1}}, home&^1 // Its home could run it.
		}
		b.tasks, b.homes = append(b.tasks, t), append(b.homes, home)
	}
	return b
}

// makespan also reports whether any host ever held more than it has.
func (b *batch) makespan(seed uint64, p policy) (took float64, oversubscribed bool) {
	w, begun := newWorld(seed, p, b.offers, flat), false
	w.after(warmUp, func() {
		for i, t := range b.tasks {
			t.home, begun = w.hosts[b.homes[i]], true
			w.spawn(&t)
		}
	})
	w.runWhile(func() bool { return !begun || w.unfinished > 0 })
	return (w.now - warmUp).Seconds(), w.oversubscribed
}

func licences(r *sched.Record) (total float64) {
	for _, have := range r.Resources {
		total += float64(have.Spare)
	}
	return total
}

// lowerBound is the time for which the scarcest resource would be in full use.
func (b *batch) lowerBound() (bound float64) {
	var asked, offered [3]float64
	for _, t := range b.tasks {
		asked = [3]float64{asked[0] + t.work, asked[1] + t.work*float64(t.Memory), asked[2] + t.work*float64(len(t.Needs))}
		bound = max(bound, t.work)
	}
	for _, offer := range b.offers {
		offered = [3]float64{offered[0] + float64(offer.Cores), offered[1] + float64(offer.Memory), offered[2] + licences(&offer)}
	}
	for i := range asked {
		bound = max(bound, asked[i]/max(offered[i], 1))
	}
	return bound
}

// central is the makespan of a scheduler that knows every task's work and every
// host's state, and pays nothing for messages. It is the best of several: longest
// first, and packing by how well a task matches what is spare, with more or less weight on length.
func (b *batch) central() float64 {
	longestFirst := slices.SortedFunc(slices.Values(b.tasks), func(a, b task) int { return cmp.Compare(b.work, a.work) })
	best := b.pack(longestFirst, func(t *task, _ *sched.Record) float64 { return t.work })
	for _, weight := range []float64{0.25, 1, 4} {
		best = min(best, b.pack(longestFirst, func(t *task, h *sched.Record) float64 { return weight*t.work/meanWork + match(t, h) }))
	}
	return best
}

// blind is central for a scheduler that, like ours, does not know how long a task is.
// It is the best of packing by match alone, and with more or less weight on size.
func (b *batch) blind() float64 {
	best := math.Inf(1)
	for _, weight := range []float64{0, 0.25, 1, 4} {
		best = min(best, b.pack(slices.Clone(b.tasks), func(t *task, h *sched.Record) float64 { return weight*float64(t.Memory)/(4*gib) + match(t, h) }))
	}
	return best
}

func match(t *task, h *sched.Record) float64 {
	perCore := float64(h.Unclaimed) / float64(h.Cores-h.Busy)
	return float64(len(t.Needs)) - math.Abs(float64(t.Memory)-perCore)/(4*gib)
}

// pack gives each free core the waiting task that scores most there. Tasks with one claim keep their order.
func (b *batch) pack(tasks []task, score func(*task, *sched.Record) float64) (now float64) {
	type stay struct {
		until float64
		host  *sched.Record
		claim sched.Claim
	}
	var running []stay
	var kinds host
	for _, t := range tasks {
		kinds.wait(&t)
	}
	fill := func(h *sched.Record) {
		for h.Busy < h.Cores {
			best, most := -1, 0.0
			for i, line := range kinds.lines {
				if len(line) > 0 && h.Fits(line[0].Claim) && (best < 0 || score(line[0], h) > most) {
					best, most = i, score(line[0], h)
				}
			}
			if best < 0 {
				return
			}
			t := kinds.lines[best][0]
			h.Busy++
			h.Take(t.Claim)
			running, kinds.lines[best] = append(running, stay{now + t.work, h, t.Claim}), kinds.lines[best][1:]
		}
	}
	for _, h := range b.offers {
		h.Unclaimed = h.Memory
		fill(&h)
	}
	for len(running) > 0 {
		first := slices.MinFunc(running, func(a, b stay) int { return cmp.Compare(a.until, b.until) })
		i := slices.IndexFunc(running, func(s stay) bool { return s.until == first.until && s.host == first.host })
		now, running = first.until, slices.Delete(running, i, i+1)
		first.host.Busy--
		first.host.Give(first.claim)
		fill(first.host)
	}
	return now
}

type comparison struct {
	unbalanced, ours, central, blind, bound float64
	oversubscribed                          bool
}

func (c comparison) gain() float64 { return (c.unbalanced - c.ours) / (c.unbalanced - c.bound) }

func compare(seed uint64, hosts, resources int) (c comparison) {
	b := newBatch(seed, hosts, resources)
	c.unbalanced, _ = b.makespan(seed, whereBorn)
	c.ours, c.oversubscribed = b.makespan(seed, whole)
	c.central, c.blind, c.bound = b.central(), b.blind(), b.lowerBound()
	return c
}
