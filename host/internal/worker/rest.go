package worker

import (
	"cmp"
	"context"
	"math"
	"strings"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

// This file is about main tasks that outlive their top level: an embedder's,
// which is given calls, and a session's, which is given entries.

// stays reports whether the task is one that its embedder may call again.
func (w *Worker) stays(t *task) bool {
	return t.borrowed && w.config.Direct && t.engine.Callable()
}

func (w *Worker) inSession(t *task) bool { return t.id == traffic.Main && w.isSession }

// renew ends a session's entry that has finished, and brings a task up to the worker's program.
func (w *Worker) renew(t *task) {
	if !w.isSession {
		return
	}
	if t.engine.Ended() && w.inSession(t) && !t.engine.VM().Closed() && t.engine.Entry() > 0 {
		failure := (*wire.Failure)(t.engine.Failure())
		w.endEntry(t, failure, failure != nil && failure.Kind == vm.KindMemory)
	}
	for program := w.config.Program; t.engine.Program() != program && !t.engine.Ended(); program = w.config.Program {
		var err error
		w.sized(t.progress.HeapBytes, func() { err = t.engine.Grow(program) })
		if err != nil {
			return // It is tried again once the move is over.
		}
	}
}

// endEntry takes a checkpoint if repeating the entry might not end it at the same place.
func (w *Worker) endEntry(t *task, failure *wire.Failure, cutShort bool) {
	if t.engine.UsesFiles() {
		w.unlocked(func() { t.engine.ShareFiles(true) })
	}
	failure = cmp.Or(failure, (*wire.Failure)(t.engine.Failure()))
	m := traffic.Rested{Unit: uint64(t.engine.Entry()), Failure: failure}
	if failure != nil {
		m.Set = t.engine.SetGlobals()
	}
	t.engine.Rest()
	w.measure(t)
	if cutShort && !w.config.Home {
		w.checkpoint(t)
	}
	w.report(t, m)
}

// grow adds the unit that the keeper has sent, unless the program came with it.
func (w *Worker) grow(m traffic.Grow) {
	if program := w.config.Program; program.IsSession() && m.Unit == uint64(len(program.Code().Units)) {
		file, err := wire.DecodeProgram(m.Program)
		if err == nil {
			program, err = program.Extend(file.Units...)
		}
		if err != nil {
			w.Drain() // The session goes on where the unit can be loaded.
			return
		}
		w.config.Program = program
	}
	for _, t := range w.onCore {
		w.prod(t) // It may be about to get a value of a new type.
	}
	if t := w.tasks[traffic.Main]; t != nil {
		w.wake(t)
	}
}

// interrupt gets the attention of a task whose entry is to be ended. The home's
// answers are not numbered, so one that is due must be waited for.
func (w *Worker) interrupt(t *task, m traffic.Abort) {
	if t.extra != nil && t.blockedOn != "" && !strings.HasSuffix(t.blockedOn, itsHome) {
		t.cancel()
	}
	w.assign(t, m)
}

// abort ends an entry from outside, but not while the keeper is moving or saving the task for it.
func (w *Worker) abort(t *task, m traffic.Abort) {
	if t.extra != nil && t.ctx.Err() != nil && !t.dropped {
		t.ctx, t.cancel = context.WithCancel(context.Background())
	}
	if !w.inSession(t) || t.offered || t.asked && !t.watching || t.engine.Repeating() {
		return
	}
	if entry := uint64(t.engine.Entry()); entry > 0 && entry <= m.Unit {
		t.asked = false
		w.endEntry(t, m.Failure, true)
	}
}

// waitForEmbedder is for a task that waits in a function from outside the standard library.
func (w *Worker) waitForEmbedder(t *task) (why wait, again bool) {
	task := t.engine.VM()
	t.subject = task.Request().Name()
	switch {
	case t.id != traffic.Main:
		stdlib.Refuse(task, kindTask, t.subject+" has to wait for an answer, which only the main task may do")
	case !w.inSession(t):
		return forEmbedder, false
	case !t.engine.EnterNext():
		t.subject = "the next entry"
		return forEmbedder, false
	}
	return none, true
}

// Reclaim stops the main task from waiting for anything, and counts the steps
// that its embedder has run it for. The worker must be held and quiet.
func (w *Worker) Reclaim(abandoned bool) {
	t := w.tasks[traffic.Main]
	if t == nil || !t.borrowed {
		return
	}
	w.steps.spent += t.engine.VM().Steps() - t.progress.Steps
	w.measure(t)
	if abandoned {
		t.asked = false
		w.wake(t)
	}
	w.emit(traffic.Load{}) // Every message carries the count.
}

// Unclaimed returns the steps that Reclaim has yet to count.
func (w *Worker) Unclaimed() uint64 {
	if t := w.tasks[traffic.Main]; t != nil {
		return t.engine.VM().Steps() - t.progress.Steps
	}
	return math.MaxUint64 / 2
}

// Use spares the home's worker from loading again a program that its keeper has grown.
func (w *Worker) Use(grown *engine.Program) { w.config.Program = grown }
