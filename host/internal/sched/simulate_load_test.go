package sched_test

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/sched"
)

// This file has the experiments in which only cores count.

const utilisation = 0.9

func plainHosts(n int, cores uint64) []sched.Record {
	return slices.Repeat([]sched.Record{{Cores: cores, Memory: 16 * gib}}, n)
}

// A stream is tasks that come at random to every one-core host, at load 0.9.
type stream struct {
	mean     float64
	work     func(*rand.Rand) float64
	size     func(*rand.Rand) uint64
	duration time.Duration
}

func exponential(duration time.Duration) stream {
	return stream{1, (*rand.Rand).ExpFloat64, func(*rand.Rand) uint64 { return 4 << 10 }, duration}
}

// heavyTailed lifetimes pass t with a chance in proportion to 1/t, from 0.5 s to 500 s.
func heavyTailed(duration time.Duration) stream {
	const least, most = 0.5, 500.0
	return stream{
		mean: least * math.Log(most/least) / (1 - least/most), duration: duration,
		work: func(r *rand.Rand) float64 { return least / (1 - r.Float64()*(1-least/most)) },
		size: func(r *rand.Rand) uint64 { return uint64(r.ExpFloat64() * (1 << 20)) },
	}
}

type outcome struct {
	time, slowdown     float64 // Means over tasks. The first is in mean service times.
	staleness          float64 // The mean age of the records that hosts have, in seconds.
	movesPerTask       float64
	mostMoves          int
	gossip, traffic    float64 // Messages that a host sends in a second.
	bytesOnEachMessage int
}

// run leaves out the tasks of the first third, while the queues fill. Tasks keep
// coming until all that count have ended. Every policy gets the same ones.
func (s stream) run(seed uint64, hosts int, p policy) (o outcome) {
	w, source := newWorld(seed, p, plainHosts(hosts, 1), flat), rand.New(rand.NewPCG(seed, 0))
	from, until := warmUp+s.duration/3, warmUp+s.duration
	var counted, open, moves, records int
	var arrive func()
	arrive = func() {
		if w.now >= from && w.now < until {
			counted, open = counted+1, open+1
		}
		w.spawn(&task{home: w.hosts[source.IntN(hosts)], work: s.work(source), size: s.size(source), expected: seconds(s.mean)})
		w.after(seconds(source.ExpFloat64()*s.mean/utilisation/float64(hosts)), arrive)
	}
	w.after(warmUp, arrive)
	w.onEnd = func(t *task) {
		if took := (w.now - t.born).Seconds(); t.born >= from && t.born < until {
			o.time, o.slowdown, o.mostMoves = o.time+took/s.mean, o.slowdown+took/t.work, max(o.mostMoves, t.moves)
			open, moves = open-1, moves+t.moves
		}
	}
	w.after(from, func() {
		w.gossip, w.traffic = 0, 0
		w.every(time.Second, func() {
			for _, report := range w.hosts[0].view.Reports(w.now, "") {
				o.staleness, records = o.staleness+report.Age.Seconds(), records+1
			}
		})
	})
	w.runWhile(func() bool { return w.now < until || open > 0 && (hosts <= large || w.now < until+s.duration/4) })
	for _, h := range w.hosts { // In a large cluster the longest few are not waited for, and count as if they ended now.
		w.advance(h)
		for _, t := range h.running {
			t.work -= t.left
			w.onEnd(t)
		}
	}
	n, hostSeconds := float64(counted), float64(hosts)*(w.now-from).Seconds()
	o.time, o.slowdown, o.movesPerTask, o.staleness = o.time/n, o.slowdown/n, float64(moves)/n, o.staleness/float64(max(records, 1))
	o.gossip, o.traffic, o.bytesOnEachMessage = float64(w.gossip)/hostSeconds, float64(w.traffic)/hostSeconds, w.bytes
	return o
}

// pooled is the mean slowdown if all cores were shared perfectly and at no cost. By Erlang's formula, it holds for any lifetimes.
func pooled(hosts int) float64 {
	n, blocked := float64(hosts), 1.0
	for k := 1.0; k <= n; k++ {
		blocked = utilisation * n * blocked / (k + utilisation*n*blocked)
	}
	return 1 + blocked/(1-utilisation*(1-blocked))/(n*(1-utilisation))
}

// hops is the height at which two leaves of a tree meet, if each switch has four ports down.
func hops(a, b int) int { return (bits.Len(uint(a^b)) + 1) / 2 }

// tree has a round trip of 1 ms within a switch, and three times more for each level above.
func tree(a, b int) time.Duration { return seconds(0.001 * math.Pow(3, float64(hops(a, b)-1))) }

// scatter has one host, whose own core is taken, spawn tasks of 50 ms at a rate
// that would fill four cores. It returns how many began on each host.
func scatter(seed uint64, hosts, tasks int, roundTrip func(a, b int) time.Duration) (counts []int) {
	const work, cores = 0.05, 4
	w := newWorld(seed, placeOnce, plainHosts(hosts, 1), roundTrip)
	origin, ended := w.hosts[0], 0
	origin.self.Closed, counts = true, make([]int, hosts)
	w.onEnd = func(t *task) { counts[t.first.index], ended = counts[t.first.index]+1, ended+1 }
	var arrive func()
	arrive = func() {
		w.spawn(&task{home: origin, work: work, size: 4 << 10, expected: seconds(work)})
		w.after(seconds(w.ExpFloat64()*work/cores), arrive)
	}
	w.after(warmUp, arrive)
	w.runWhile(func() bool { return ended < tasks })
	return counts
}

// byDistance returns the mean count of the hosts at each distance from the first, from 1 up.
func byDistance(counts []int) []float64 {
	sums, hosts := make([]float64, hops(0, len(counts)-1)), make([]float64, hops(0, len(counts)-1))
	for i := 1; i < len(counts); i++ {
		sums[hops(0, i)-1] += float64(counts[i])
		hosts[hops(0, i)-1]++
	}
	for i := range sums {
		sums[i] /= hosts[i]
	}
	return sums
}

// unevenness is the standard deviation of the others' counts over their mean, and
// what that would be if each task drew lots.
func unevenness(counts []int) (measured, lots float64) {
	var sum, squares float64
	for _, count := range counts[1:] {
		sum, squares = sum+float64(count), squares+float64(count)*float64(count)
	}
	n := float64(len(counts) - 1)
	mean := sum / n
	return math.Sqrt(squares/n-mean*mean) / mean, math.Sqrt((1 - 1/n) / mean)
}
