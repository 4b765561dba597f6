package worker

import (
	"container/heap"
	"math"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/traffic"
)

const (
	tick  = 100 * time.Millisecond
	never = time.Duration(math.MaxInt64)

	// By default the time between checkpoints is 50 times what they are taken to
	// cost, at 100 MB/s and 20 µs a task, and at least a second.
	leastInterval   = time.Second
	intervalPerMB   = 500 * time.Millisecond
	intervalPerTask = time.Millisecond
)

// clock holds the tasks that wait for a time, the first to wake at the top.
type clock struct {
	timers    []*task
	alarmAt   time.Duration
	lastTick  time.Duration
	lastSweep time.Duration
	toldSpent uint64
	toldUsed  uint64
}

func (c *clock) Len() int           { return len(c.timers) }
func (c *clock) Less(i, j int) bool { return c.timers[i].wakeAt < c.timers[j].wakeAt }

func (c *clock) Swap(i, j int) {
	c.timers[i], c.timers[j] = c.timers[j], c.timers[i]
	c.timers[i].timer, c.timers[j].timer = i+1, j+1
}

func (c *clock) Push(t any) {
	c.timers = append(c.timers, t.(*task))
	t.(*task).timer = len(c.timers)
}

func (c *clock) Pop() any {
	last := len(c.timers) - 1
	c.timers[last].timer = 0
	c.timers = slices.Delete(c.timers, last, last+1)
	return nil
}

func (c *clock) remove(t *task) {
	if t.timer > 0 {
		heap.Remove(c, t.timer-1)
	}
}

// Elapsed returns the job's clock. It needs no lock.
func (w *Worker) Elapsed() time.Duration { return w.config.Now() + time.Duration(w.offset.Load()) }

// Clock implements engine.Link.
func (t *task) Clock(floor time.Duration) time.Duration {
	for w := t.worker; ; {
		offset := w.offset.Load()
		now := w.config.Now() + time.Duration(offset)
		if now >= floor || w.offset.CompareAndSwap(offset, offset+int64(floor-now)) {
			return max(now, floor)
		}
	}
}

func (w *Worker) wakeAt(t *task, when time.Duration) {
	w.clock.remove(t)
	t.wakeAt = when
	heap.Push(&w.clock, t)
	w.alarm(when)
}

func (w *Worker) alarm(when time.Duration) {
	if when < w.clock.alarmAt {
		w.clock.alarmAt = when
		w.config.Alarm(when - w.Elapsed())
	}
}

// Tick does what is due by now. It reports whether a whole tick has passed since
// it last said so.
func (w *Worker) Tick() (whole bool) {
	c, now := &w.clock, w.Elapsed()
	c.alarmAt = never
	if w.closed {
		return false
	}
	w.flushOutput()
	for len(c.timers) > 0 && c.timers[0].wakeAt <= now {
		t := c.timers[0]
		c.remove(t)
		w.wake(t)
	}
	whole = now >= c.lastTick+tick
	if whole {
		// A tick looks at every task, so with very many it must come less often, or nothing else would run.
		c.lastTick = now + time.Duration(len(w.tasks))*time.Microsecond
		w.interruptAll() // So that others get a turn, however slow a task's steps are.
		w.sweep(now)
		w.tendSeal()
		w.tendCut()
		w.balance(now)
		w.tellSpent()
	}
	if len(c.timers) > 0 {
		w.alarm(c.timers[0].wakeAt)
	}
	w.alarm(c.lastTick + tick)
	return whole
}

// interval returns the time between a task's checkpoints.
func (w *Worker) interval() time.Duration {
	if w.config.Every != 0 {
		return w.config.Every
	}
	return max(leastInterval, time.Duration(w.memory.used>>20)*intervalPerMB+time.Duration(len(w.tasks))*intervalPerTask)
}

// sweep has the tasks that are away take checkpoints.
func (w *Worker) sweep(now time.Duration) {
	interval := w.interval()
	// While the keeper is away, states would only pile up.
	if w.config.Home || w.output.away || now < w.clock.lastSweep+interval/4 {
		return
	}
	w.clock.lastSweep = now
	for _, t := range w.tasks {
		if t.mayCheckpoint() && now >= t.savedAt+interval {
			t.checkpointDue = true
			w.prod(t)
		}
	}
}

// tellSpent keeps the keeper's counts of steps and memory up, when there is nothing else to say.
func (w *Worker) tellSpent() {
	c := &w.clock
	grown := w.config.Mode.MaxMemory > 0 && w.memory.used != c.toldUsed
	if !w.held && !w.output.away && (w.steps.spent != c.toldSpent || grown) {
		c.toldSpent, c.toldUsed = w.steps.spent, w.memory.used
		w.emit(traffic.Load{Bytes: w.memory.used})
	}
}

// stopwatch reads the clock only while the keeper wants tasks timed: most turns are too short to afford it.
func (w *Worker) stopwatch() time.Duration {
	if !w.timing {
		return never
	}
	return w.config.Now()
}

func (w *Worker) clockUp(t *task, began time.Duration) {
	if began != never {
		t.rare().timed += w.config.Now() - began
	}
}
