package vm

import (
	"math"

	"github.com/godwit-vm/godwit/vm/bytecode"
)

// This file lets an instruction that runs long be charged steps, and be stopped.
//
// Every instruction begins on the engine's own stack. One that counts more than a
// batch of work is abandoned there, and begun again on a goroutine that can be
// suspended. That goroutine only spares the task from repeating work. All that is
// saved is Task.paid: a restored task begins the instruction again, and takes no
// new step until it has worked off those. So its steps come out the same.
//
// Invariants: until it ends, such an instruction changes nothing that the program
// can see. Its goroutine runs only while Task.Run waits for it. While it is
// suspended the heap may be read, but no object may move.

const (
	// Each whole batch of work costs batchSteps, and what is left over is free.
	batchUnits = 1 << 17
	batchSteps = batchUnits / 64
)

// abandoned is the value of the panic that unwinds an instruction.
type abandoned struct{}

// A longInstr is the instruction at which a task stands, once it is known to be long.
type longInstr struct {
	resume  chan bool     // false abandons it; nil unless its goroutine is there
	stopped chan struct{} // it is suspended, or has ended
	due     uint64        // the steps that its work has come to since it was last begun

	ended  bool
	result uint64
	cause  any // of its panic

	collected bool // the heap has had no garbage from before it since then
}

// canBeLong reports whether an instruction ever counts its work.
func canBeLong(s *site) bool {
	switch s.Op {
	case bytecode.CallGo, bytecode.Eq, bytecode.Lt, bytecode.Le, bytecode.Concat, bytecode.Repeat, bytecode.ListExtend, bytecode.Slice, bytecode.ToStr, bytecode.Copy:
		return true
	}
	return false
}

// startMeter readies the meter for an instruction on the engine's stack.
func (t *Task) startMeter(s *site) {
	t.meter.Left = batchUnits
	if t.wereLong&s.bit != 0 {
		t.meter.Left = -1 // A loop of long calls would otherwise waste a batch on each.
	}
}

// markLong notes that the current instruction has been abandoned by an engine.
func (t *Task) markLong() {
	s := t.site()
	t.heap.Reclaim()
	t.thrown, t.long, t.paid = nil, new(longInstr), boolWord(s.safePoint)
	t.wereLong |= s.bit
}

// runLong takes the long instruction further, and reports whether it has ended.
func (t *Task) runLong() bool {
	l, s := t.long, t.site()
	if l.resume == nil {
		t.collectIfDue()
	}
	t.heap.OnYield = t.yield
	if l.resume == nil {
		l.resume, l.stopped, l.due = make(chan bool), make(chan struct{}), boolWord(s.safePoint)
		t.meter.Left = batchUnits
		go t.operateLong(l, s)
	} else {
		t.heap.ReplaceMarks()
		l.resume <- true
	}
	<-l.stopped
	t.heap.OnYield = nil
	if !l.ended {
		return false
	}
	if l.due < batchSteps {
		t.wereLong &^= s.bit
	}
	t.long, t.paid = nil, 0
	if l.cause != nil {
		panic(l.cause)
	}
	t.finish(s, l.result)
	return true
}

func (t *Task) operateLong(l *longInstr, s *site) {
	defer func() {
		l.ended, l.cause = true, recover()
		l.stopped <- struct{}{}
	}()
	l.result = t.operate(s, t.readArgs(s))
}

// isSuspended reports whether a goroutine holds references into the heap.
func (t *Task) isSuspended() bool { return t.long != nil && t.long.resume != nil }

// rewind drops the work of a suspended instruction, which will be begun again.
func (t *Task) rewind() {
	if !t.isSuspended() {
		return
	}
	t.heap.ReplaceMarks()
	t.long.resume <- false
	<-t.long.stopped
	t.heap.Reclaim()
	t.thrown, t.long = nil, &longInstr{collected: t.long.collected}
}

// dropLong is for a task that will not come back to its instruction.
func (t *Task) dropLong() {
	t.rewind()
	t.long, t.paid = nil, 0
}

// collectOnRequest collects between two runs. That costs a suspended instruction
// its work, so it is done only once for each: it must end however often it is asked.
func (t *Task) collectOnRequest() {
	if t.isSuspended() && t.long.collected {
		return
	}
	t.rewind()
	if t.long != nil {
		t.long.collected = true
	}
	t.collect()
}

// suspend, on the instruction's goroutine, makes Run return.
func (t *Task) suspend() {
	l := t.long
	l.stopped <- struct{}{}
	if !<-l.resume {
		panic(abandoned{})
	}
}

func (t *Task) yield() {
	if t.interrupted.Load() {
		t.suspend()
	}
}

// meteredTask is a Task as its meter sees it.
type meteredTask Task

// ExpectLong leaves the engine's stack. A function that has waited may have had
// effects, so it stays where it is.
func (m *meteredTask) ExpectLong() {
	if m.long == nil && m.status != Waiting {
		panic(abandoned{})
	}
}

func (m *meteredTask) Refill() {
	m.ExpectLong()
	t := (*Task)(m)
	if t.status == Waiting {
		t.meter.Left = math.MaxInt64
		return
	}
	batches := (batchUnits - 1 - t.meter.Left) / batchUnits
	t.meter.Left += batches * batchUnits
	t.long.due += uint64(batches) * batchSteps
	t.yield()
	for t.paid < t.long.due {
		steps := min(t.long.due-t.paid, t.stopAt-t.steps)
		if steps == 0 {
			t.suspend()
		}
		t.steps += steps
		t.paid += steps
	}
}

// Spend counts work, in units of about a nanosecond. A call that has spent over
// 131,072 is charged a step for about every 64, and can be stopped in Spend. A
// function that may run long should call it at least every few milliseconds.
//
// The call may be unwound by a panic from here, and made again, perhaps on another
// host. So a function that spends must have no effect but its result, and must not
// Wait. What it spends in all must follow from its arguments alone.
func (c *Call) Spend(units int64) { c.task.meter.Spend(min(max(units, 0), math.MaxInt64/4)) }

// Background runs work that has no place to call Spend, such as a library's, on a
// goroutine of its own, and waits for it. Meanwhile the call can be stopped as in
// Spend, whose rules apply. The work may outlive the task, so it must not use the
// Call, a Value or a View.
func (c *Call) Background(work func()) {
	t := c.task
	t.meter.Owner.ExpectLong()
	if t.status == Waiting {
		work()
		return
	}
	done, interrupts := make(chan any, 1), make(chan struct{}, 1)
	t.interrupts.Store(&interrupts)
	defer t.interrupts.Store(nil)
	go func() {
		defer func() { done <- recover() }()
		work()
	}()
	for {
		t.yield()
		select {
		case <-interrupts:
		case cause := <-done:
			if cause != nil {
				panic(cause)
			}
			return
		}
	}
}
