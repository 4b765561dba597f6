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
func (s *Worker) Elapsed() time.Duration { return s.config.Now() + time.Duration(s.offset.Load()) }

// Clock implements engine.Link.
func (t *task) Clock(floor time.Duration) time.Duration {
	for s := t.worker; ; {
		offset := s.offset.Load()
		now := s.config.Now() + time.Duration(offset)
		if now >= floor || s.offset.CompareAndSwap(offset, offset+int64(floor-now)) {
			return max(now, floor)
		}
	}
}

func (s *Worker) wakeAt(t *task, when time.Duration) {
	s.clock.remove(t)
	t.wakeAt = when
	heap.Push(&s.clock, t)
	s.alarm(when)
}

func (s *Worker) alarm(when time.Duration) {
	if when < s.clock.alarmAt {
		s.clock.alarmAt = when
		s.config.Alarm(when - s.Elapsed())
	}
}

// Tick does what is due by now. It reports whether a whole tick has passed since
// it last said so.
func (s *Worker) Tick() (whole bool) {
	c, now := &s.clock, s.Elapsed()
	if c.alarmAt = never; s.closed {
		return false
	}
	s.flushOutput()
	for len(c.timers) > 0 && c.timers[0].wakeAt <= now {
		t := c.timers[0]
		c.remove(t)
		s.wake(t)
	}
	if whole = now >= c.lastTick+tick; whole {
		// A tick looks at every task, so with very many it must come less often, or nothing else would run.
		c.lastTick = now + time.Duration(len(s.tasks))*time.Microsecond
		s.interruptAll() // So that others get a turn, however slow a task's steps are.
		s.sweep(now)
		s.balance(now)
		s.tellSpent()
	}
	if len(c.timers) > 0 {
		s.alarm(c.timers[0].wakeAt)
	}
	s.alarm(c.lastTick + tick)
	return whole
}

// sweep has the tasks that are away take checkpoints.
func (s *Worker) sweep(now time.Duration) {
	interval := s.config.Every
	if interval == 0 {
		interval = max(leastInterval, time.Duration(s.memory.used>>20)*intervalPerMB+time.Duration(len(s.tasks))*intervalPerTask)
	}
	// While the keeper is away, states would only pile up.
	if s.config.Home || s.output.away || now < s.clock.lastSweep+interval/4 {
		return
	}
	s.clock.lastSweep = now
	for _, t := range s.tasks {
		if t.engine != nil && t.departure == nil && !t.offered && t.progress.Steps != t.savedSteps && now >= t.savedAt+interval {
			t.checkpointDue = true
			s.prod(t)
		}
	}
}

// tellSpent keeps the keeper's counts of steps and memory up, when there is nothing else to say.
func (s *Worker) tellSpent() {
	c := &s.clock
	grown := s.config.Mode.MaxMemory > 0 && s.memory.used != c.toldUsed
	if !s.held && !s.output.away && (s.steps.spent != c.toldSpent || grown) {
		c.toldSpent, c.toldUsed = s.steps.spent, s.memory.used
		s.emit(traffic.Message{Kind: traffic.Load, Count: s.memory.used})
	}
}
