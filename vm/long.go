package vm

import (
	"math"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/heap"
)

// This file lets an instruction that runs long be charged steps, and be stopped.
//
// An instruction has up to three tries, and is unwound by a panic between them:
//
//  1. Within an engine, where it cannot take steps, for one batch of work.
//  2. On Run's own stack, until it is very long or has to stop. Handing over to a
//     goroutine would add half to the time of one that takes a few batches.
//  3. On a goroutine, which can be suspended.
//
// That goroutine only spares the task from repeating work. All that is saved is
// Task.paid: a restored task begins the instruction again, and takes no new step
// until it has worked off those. So its steps come out the same.
//
// Invariants: until it ends, such an instruction changes nothing that the program
// can see. Its goroutine runs only while Task.Run waits for it. While it is
// suspended the heap may be read, but no object may move.

const (
	// Each whole batch of work costs batchSteps, and what is left over is free.
	batchUnits = 1 << 17
	batchSteps = batchUnits / 64

	veryLongSteps = 16 * batchSteps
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

	tried     bool // on Run's own stack
	collected bool // the heap has had no garbage from before it since then
}

// canBeLong reports whether an instruction ever counts its work.
func canBeLong(s *site) bool {
	switch s.Op {
	case bytecode.CallGo, bytecode.Eq, bytecode.Lt, bytecode.Le, bytecode.Concat, bytecode.Repeat, bytecode.ListExtend, bytecode.Slice, bytecode.ToStr, bytecode.Copy,
		bytecode.AnyGet, bytecode.AnySet, bytecode.ListInsert, bytecode.ListRemove:
		return true
	}
	return s.key != bytecode.Void
}

// startMeter readies the meter for an instruction on the engine's stack.
func (t *Task) startMeter(s *site) {
	t.meter.Left = batchUnits
	if t.wereLong&s.bit != 0 {
		t.meter.Left = -1 // A loop of long calls would otherwise waste a batch on each.
	}
}

// prepay counts all the work of an instruction that then cannot be stopped, since it may change what the program sees.
func (t *Task) prepay(units int64) {
	t.meter.Spend(units)
	t.heap.OnYield = nil
}

// payForKey counts the work of looking a key up in a map.
func (t *Task) payForKey(m heap.Ref, key uint64) { t.prepay(t.heap.KeyUnits(m, key)) }

// markLong notes that the current instruction has been abandoned by an engine.
func (t *Task) markLong() {
	s := t.site()
	t.heap.Reclaim()
	t.thrown, t.long, t.paid = nil, new(longInstr), boolWord(s.safePoint)
}

// runLong takes the long instruction further, and reports whether it has ended.
func (t *Task) runLong() bool {
	l, s := t.long, t.site()
	if !l.tried && t.wereVeryLong&s.bit == 0 {
		l.tried = true
		t.beginLong(s)
		t.operateLong(l, s)
		if _, unwound := l.cause.(abandoned); unwound {
			t.forgetWork()
			l = t.long
		}
	}
	if !l.ended {
		t.runGoroutine(l, s)
	}
	if !l.ended {
		return false
	}
	t.wereLong &^= s.bit
	t.wereVeryLong &^= s.bit
	if l.due >= batchSteps {
		t.wereLong |= s.bit
	}
	if l.due >= veryLongSteps {
		t.wereVeryLong |= s.bit
	}
	t.long, t.paid = nil, 0
	if l.cause != nil {
		panic(l.cause)
	}
	t.finish(s, l.result)
	return true
}

func (t *Task) beginLong(s *site) {
	t.collectIfDue()
	t.long.due, t.meter.Left = boolWord(s.safePoint), batchUnits
}

// runGoroutine returns once the instruction has been suspended, or has ended.
func (t *Task) runGoroutine(l *longInstr, s *site) {
	if t.hasGoroutine() {
		t.heap.OnYield = t.yield
		t.heap.ReplaceMarks()
		l.resume <- true
	} else {
		t.beginLong(s)
		t.heap.OnYield = t.yield
		l.resume, l.stopped = make(chan bool), make(chan struct{})
		go func() {
			t.operateLong(l, s)
			l.stopped <- struct{}{}
		}()
	}
	<-l.stopped
	t.heap.OnYield = nil
}

func (t *Task) operateLong(l *longInstr, s *site) {
	defer func() { l.ended, l.cause = true, recover() }()
	l.result = t.operate(s, t.readArgs(s))
}

// forgetWork readies an instruction that has been unwound to be begun again.
func (t *Task) forgetWork() {
	t.heap.Reclaim()
	t.thrown, t.long = nil, &longInstr{tried: true, collected: t.long.collected}
}

// hasGoroutine reports whether the instruction is on its third try, and so holds references into the heap.
func (t *Task) hasGoroutine() bool { return t.long != nil && t.long.resume != nil }

// rewind drops the work of a suspended instruction, which will be begun again.
func (t *Task) rewind() {
	if !t.hasGoroutine() {
		return
	}
	t.heap.ReplaceMarks()
	t.long.resume <- false
	<-t.long.stopped
	t.forgetWork()
}

// dropLong is for a task that will not come back to its instruction.
func (t *Task) dropLong() {
	t.rewind()
	t.long, t.paid = nil, 0
}

// collectOnRequest collects between two runs. That costs a suspended instruction
// its work, so it is done only once for each: it must end however often it is asked.
func (t *Task) collectOnRequest() {
	if t.hasGoroutine() && t.long.collected {
		return
	}
	t.rewind()
	if t.long != nil {
		t.long.collected = true
	}
	steady := t.heap.Steady
	t.heap.Steady = false // Whoever asks goes by the size that is left.
	defer func() { t.heap.Steady = steady }()
	t.collect((*heap.Heap).Collect)
}

// suspend makes Run return, from the instruction's goroutine.
func (t *Task) suspend() {
	t.meter.Owner.ExpectLong()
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

// ExpectLong gets the instruction a goroutine. A function that has waited may have had
// effects, so it stays where it is.
func (m *meteredTask) ExpectLong() {
	if !(*Task)(m).hasGoroutine() && m.status != Waiting {
		panic(abandoned{})
	}
}

func (m *meteredTask) Refill() {
	t := (*Task)(m)
	switch {
	case t.status == Waiting:
		t.meter.Left = math.MaxInt64
		return
	case t.long == nil:
		panic(abandoned{})
	}
	batches := (batchUnits - 1 - t.meter.Left) / batchUnits
	t.meter.Left += batches * batchUnits
	t.long.due += uint64(batches) * batchSteps
	if t.long.due >= veryLongSteps {
		m.ExpectLong()
	}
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

// Spend counts 0 or more units of work, each about a nanosecond. A call that has spent over
// 131,072 is charged a step for about every 64, and can be stopped in Spend. A
// function that may run long should call it at least every few milliseconds.
//
// The call may be unwound by a panic from here, and made again, perhaps on another
// host. So a function that spends must have no effect but its result, and must not
// Wait. What it spends in all must follow from its arguments alone.
func (c *Call) Spend(units int64) { c.task.meter.Spend(units) }

// Yield lets a call be stopped as in Spend, whose rules apply, but charges nothing.
// It is for work whose amount does not follow from the arguments.
func (c *Call) Yield() {
	t := c.task
	t.meter.Owner.ExpectLong()
	if t.status != Waiting {
		t.yield()
	}
}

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
