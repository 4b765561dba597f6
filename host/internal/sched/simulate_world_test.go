package sched_test

import (
	"container/heap"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/godwit-vm/godwit/host/internal/sched"
)

// The gossip is that of live hosts: a ping and its answer, and a swap of state
// that memberlist makes rarer as the cluster grows.
const (
	pingEvery = 2 * time.Second
	swapEvery = 15 * time.Second
	// warmUp lets the hosts meet before any task comes.
	warmUp = 20 * time.Second

	gib = 1 << 30
)

// A world is a cluster whose clock, cores and links are made up. Its hosts decide
// by package placement, from nothing but the messages that reach them.
type world struct {
	*rand.Rand
	policy    policy
	hosts     []*host
	byName    map[string]*host
	roundTrip func(a, b int) time.Duration

	now    time.Duration
	events events
	serial uint64

	unfinished int
	onEnd      func(*task)
	// The messages of the membership, and those that start, move and end tasks.
	gossip, traffic int
	bytes           int // Of the load records on the latest ping.
	moves, passes   int
	oversubscribed  bool
}

// A policy says how much of the scheduler is at work. Only whole is what hosts run.
type policy uint8

const (
	whole     policy = iota
	placeOnce        // No task is moved once it runs.
	moveOnly         // Tasks start where they are born.
	atRandom
	whereBorn
)

type host struct {
	index   int
	self    sched.Record
	view    *sched.View
	running []*task
	lines   [][]*task // Of those born here that wait for room.
	blocked sched.Claim
	held    map[*task]bool
	moved   time.Duration // When a task last left a line.
	updated time.Duration
	version int // Of running, so that a stale end can be told.
	pings   []int
}

type event struct {
	at     time.Duration
	serial uint64
	act    func()
}

type events []event

func (e events) Len() int      { return len(e) }
func (e events) Swap(i, j int) { e[i], e[j] = e[j], e[i] }
func (e *events) Push(x any)   { *e = append(*e, x.(event)) }

func (e events) Less(i, j int) bool {
	return e[i].at < e[j].at || e[i].at == e[j].at && e[i].serial < e[j].serial
}

func (e *events) Pop() any {
	*e = (*e)[:len(*e)-1]
	return nil
}

func flat(int, int) time.Duration { return time.Millisecond }

func newWorld(seed uint64, p policy, offers []sched.Record, roundTrip func(a, b int) time.Duration) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 1)), policy: p, byName: map[string]*host{}, roundTrip: roundTrip, onEnd: func(*task) {}}
	for i, offer := range offers {
		offer.Host, offer.Unclaimed, offer.Free = "h"+strconv.Itoa(i), offer.Memory, offer.Memory
		h := &host{index: i, self: offer, held: map[*task]bool{}, view: sched.NewView(offer.Key, rand.New(rand.NewPCG(seed, uint64(i)+2)))}
		w.hosts, w.byName[offer.Host] = append(w.hosts, h), h
	}
	if p >= atRandom {
		return w
	}
	rarer := time.Duration(max(1, math.Ceil(math.Log2(float64(len(offers))))-4))
	for _, h := range w.hosts {
		w.every(pingEvery, func() { w.ping(h) })
		w.every(swapEvery*rarer, func() { w.tell(h, w.other(h), func() {}) })
		w.every(sched.PlanEvery, func() { w.tend(h) })
	}
	return w
}

func (w *world) after(delay time.Duration, act func()) {
	w.serial++
	heap.Push(&w.events, event{w.now + delay, w.serial, act})
}

func (w *world) every(period time.Duration, act func()) {
	var again func()
	again = func() {
		act()
		w.after(period, again)
	}
	w.after(time.Duration(w.Int64N(int64(period))), again)
}

func (w *world) runWhile(going func() bool) {
	for len(w.events) > 0 && going() {
		next := w.events[0]
		heap.Pop(&w.events)
		w.now = next.at
		next.act()
	}
}

func (w *world) other(h *host) *host {
	return w.hosts[(h.index+1+w.IntN(len(w.hosts)-1))%len(w.hosts)]
}

func (h *host) record() *sched.Record {
	h.self.Wants = h.blocked
	for _, line := range h.lines {
		h.self.Wants = sched.Harder(h.self.Wants, line[0].Claim)
	}
	return &h.self
}

// ping goes round the others in a shuffled order, as memberlist does.
func (w *world) ping(h *host) {
	if len(h.pings) == 0 {
		h.pings = slices.DeleteFunc(w.Perm(len(w.hosts)), func(i int) bool { return i == h.index })
	}
	to := w.hosts[h.pings[0]]
	h.pings = h.pings[1:]
	w.tell(h, to, func() {
		w.tell(to, h, func() { h.view.Time(w.now, to.self.Key, w.roundTrip(h.index, to.index), 0) })
	})
}

// tell sends a message of the gossip, on which all that the sender knows rides.
func (w *world) tell(from, to *host, then func()) {
	reports := append(from.view.Reports(w.now, ""), sched.Report{Record: new(*from.record())})
	if w.gossip++; from.index == 0 {
		w.bytes = len(sched.Encode(reports))
	}
	w.after(w.roundTrip(from.index, to.index)/2, func() {
		to.view.Hear(w.now, reports...)
		then()
	})
}

// send sends a message about a task, on which the sender's own record rides.
func (w *world) send(from, to *host, extra time.Duration, then func()) {
	if from == to {
		then()
		return
	}
	w.traffic++
	report, roundTrip := sched.Report{Record: new(*from.record())}, w.roundTrip(from.index, to.index)
	w.after(roundTrip/2+extra, func() {
		to.view.Hear(w.now, report)
		to.view.Time(w.now, from.self.Key, roundTrip, 0)
		then()
	})
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
