package sched_test

import (
	"slices"
	"strconv"
	"time"

	"github.com/godwit-vm/godwit/host/internal/sched"
)

// A move pauses a task for this long, and for its bytes at this rate.
const (
	movePause = 2 * time.Millisecond
	linkSpeed = 100e6
)

// A task's keeper is on the host where it is born. The scheduler never sees its work.
type task struct {
	sched.Claim
	ticket     sched.Ticket
	home       *host
	size       uint64
	work, left float64       // Seconds on a core.
	expected   time.Duration // What its job's tasks take on average.
	born       time.Duration
	restUntil  time.Duration
	passes     int
	moves      int
	first      *host // Where it began to run.
}

func (t *task) transfer() time.Duration { return seconds(float64(t.size) / linkSpeed) }

func (t *task) request() sched.Request {
	return sched.Request{Demand: sched.Demand{Claim: t.Claim}, Origin: t.home.self.Host, Work: t.expected, Size: t.size}
}

func (w *world) spawn(t *task) {
	w.serial++
	w.unfinished++
	t.ticket, t.born, t.left = sched.Ticket{Task: strconv.FormatUint(w.serial, 10)}, w.now, t.work
	if t.home.line(t) >= 0 || !w.place(t) {
		t.home.wait(t)
	}
}

// place is the keeper's part. It reports false if the task must wait for room.
func (w *world) place(t *task) bool {
	switch h := t.home; w.policy {
	case atRandom:
		w.start(t, w.hosts[w.IntN(len(w.hosts))])
	case whereBorn, moveOnly:
		if !h.self.Fits(t.Claim) {
			return false
		}
		w.start(t, h)
	default:
		request := t.request()
		name, _, ok := h.view.Choose(w.now, h.record(), &request)
		if !ok {
			return false
		}
		t.passes = 0
		w.offer(t, w.byName[name])
	}
	return true
}

// offer sends a new task to a host, which takes it, passes it on, or has no room.
func (w *world) offer(t *task, to *host) {
	home := t.home
	if to == home && home.self.Fits(t.Claim) {
		w.start(t, home)
		return
	}
	bar := home.view.Send(w.now, to.self.Host, "", t.ticket, t.Claim, t.passes)
	w.send(home, to, t.transfer(), func() {
		next, passed := "", !to.self.Fits(t.Claim)
		if !passed {
			next, passed = to.view.PassOn(w.now, to.record(), t.ticket, t.request(), bar)
		}
		if !passed {
			w.start(t, to)
		}
		w.send(to, home, 0, func() {
			home.view.Unbook(to.self.Host, "", t.ticket)
			switch t.passes++; {
			case next != "":
				w.passes++
				w.offer(t, w.byName[next])
			case passed:
				home.wait(t)
			}
		})
	})
}

// line returns which of a host's lines is of tasks with the same claim, or -1.
func (h *host) line(t *task) int {
	return slices.IndexFunc(h.lines, func(line []*task) bool { return line[0].Memory == t.Memory && slices.Equal(line[0].Needs, t.Needs) })
}

func (h *host) wait(t *task) {
	if i := h.line(t); i >= 0 {
		h.lines[i] = append(h.lines[i], t)
	} else {
		h.lines = append(h.lines, []*task{t})
	}
}

func (w *world) dispatch(h *host) {
	for len(h.lines) > 0 {
		i, name := slices.IndexFunc(h.lines, func(line []*task) bool { return h.self.Fits(line[0].Claim) }), h.self.Host
		if w.policy != whereBorn {
			heads := make([]sched.Request, len(h.lines))
			for i, line := range h.lines {
				heads[i] = line[0].request()
			}
			i, name = h.view.Match(w.now, h.record(), heads, w.now-h.moved)
		}
		if i < 0 {
			return
		}
		t := h.lines[i][0]
		h.moved = w.now
		if t.passes, h.lines[i] = 0, h.lines[i][1:]; len(h.lines[i]) == 0 {
			h.lines = slices.Delete(h.lines, i, i+1)
		}
		w.offer(t, w.byName[name])
	}
}

func (w *world) start(t *task, h *host) {
	t.first = h
	w.hold(t, h)
	w.change(h, func() { h.running = append(h.running, t) })
}

// hold claims what a task needs, and checks by its own count that the host has it.
func (w *world) hold(t *task, h *host) {
	h.held[t] = true
	h.self.Take(t.Claim)
	if t.Empty() {
		return
	}
	var memory uint64
	counts := map[string]uint64{}
	for other := range h.held {
		memory += other.Memory
		for _, need := range other.Needs {
			counts[need.Name] += need.Count
		}
	}
	for _, have := range h.self.Resources {
		counts[have.Name] -= min(counts[have.Name], have.Total)
	}
	for _, over := range counts {
		w.oversubscribed = w.oversubscribed || over > 0
	}
	w.oversubscribed = w.oversubscribed || memory > h.self.Memory
}

func (h *host) release(t *task) {
	delete(h.held, t)
	h.self.Give(t.Claim)
}

// advance gives the running tasks their time slices up to now.
func (w *world) advance(h *host) {
	share := (w.now - h.updated).Seconds() / max(h.self.Crowding(0), 1)
	for _, t := range h.running {
		t.left -= share
	}
	h.updated = w.now
}

// change alters which tasks run on a host, and arranges the end of the next.
func (w *world) change(h *host, alter func()) {
	w.advance(h)
	alter()
	h.version++
	if h.self.Busy = uint64(len(h.running)); len(h.running) == 0 {
		return
	}
	next, version := h.running[0], h.version
	for _, t := range h.running {
		if t.left < next.left {
			next = t
		}
	}
	w.after(seconds(max(next.left, 0)*max(h.self.Crowding(0), 1)), func() {
		if h.version == version {
			w.remove(next, h)
			h.release(next)
			w.send(h, next.home, 0, func() {
				w.unfinished--
				w.onEnd(next)
				w.dispatch(next.home)
			})
		}
	})
}

func (w *world) remove(t *task, h *host) {
	w.change(h, func() { h.running = slices.DeleteFunc(h.running, func(other *task) bool { return other == t }) })
}

// tend is a host's round.
func (w *world) tend(h *host) {
	w.dispatch(h)
	if h.blocked = (sched.Claim{}); w.policy == placeOnce || !h.view.Wanted(w.now, h.record(), 0) {
		return
	}
	w.advance(h)
	var listed []sched.Task
	byTicket := map[sched.Ticket]*task{}
	for _, t := range h.running {
		if w.now >= t.restUntil {
			byTicket[t.ticket] = t
			listed = append(listed, sched.Task{Ticket: t.ticket, Demand: sched.Demand{Claim: t.Claim}, Size: t.size, Busy: true, Age: seconds(t.work - t.left)})
		}
	}
	var moves []sched.Move
	moves, h.blocked = h.view.Plan(w.now, h.record(), 0, listed)
	for _, m := range moves {
		w.move(byTicket[m.Task.Ticket], h, w.byName[m.To], m.Bar)
	}
}

// move goes by way of the keeper, as a live one does. The task stands still
// throughout, also if it is refused, and holds its claim at both ends.
func (w *world) move(t *task, from, to *host, bar float64) {
	const otherMessages = 2 // The asking, and the order to leave.
	w.traffic += otherMessages
	t.restUntil = w.now + sched.Rest(0)
	w.remove(t, from)
	w.send(from, t.home, movePause+t.transfer(), func() {
		w.send(t.home, to, t.transfer(), func() {
			taken := to.self.Fits(t.Claim) && to.self.Admits(bar)
			if taken {
				w.moves, t.moves, t.restUntil = w.moves+1, t.moves+1, w.now+sched.Rest(seconds(t.work-t.left))
				w.hold(t, to)
				w.change(to, func() { to.running = append(to.running, t) })
			}
			w.send(to, t.home, 0, func() {
				w.send(t.home, from, 0, func() {
					if taken {
						from.release(t)
					} else {
						w.change(from, func() { from.running = append(from.running, t) })
					}
				})
			})
		})
	})
}
