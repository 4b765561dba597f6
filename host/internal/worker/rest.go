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
func (s *Worker) stays(t *task) bool {
	return t.borrowed && s.config.Direct && t.engine.Callable()
}

func (s *Worker) inSession(t *task) bool { return t.id == traffic.Main && s.config.Program.IsSession() }

// renew ends a session's entry that has finished, and brings a task up to the worker's program.
func (s *Worker) renew(t *task) {
	if !s.config.Program.IsSession() {
		return
	}
	if t.engine.Ended() && s.inSession(t) && !t.engine.VM().Closed() && t.engine.Entry() > 0 {
		failure := (*wire.Failure)(t.engine.Failure())
		s.endEntry(t, failure, failure != nil && failure.Kind == vm.KindMemory)
	}
	for program := s.config.Program; t.engine.Program() != program && !t.engine.Ended(); program = s.config.Program {
		var err error
		if s.sized(t.progress.HeapBytes, func() { err = t.engine.Grow(program) }); err != nil {
			return // It is tried again once the move is over.
		}
	}
}

// endEntry takes a checkpoint if repeating the entry might not end it at the same place.
func (s *Worker) endEntry(t *task, failure *wire.Failure, cutShort bool) {
	if t.engine.UsesFiles() {
		s.unlocked(func() { t.engine.ShareFiles(true) })
	}
	failure = cmp.Or(failure, (*wire.Failure)(t.engine.Failure()))
	m := traffic.Message{Kind: traffic.Rested, Count: uint64(t.engine.Entry()), Failure: failure}
	if failure != nil {
		m.Body = t.engine.SetGlobals()
	}
	t.engine.Rest()
	if s.measure(t); cutShort && !s.config.Home {
		s.save(t, traffic.Message{Kind: traffic.Checkpoint})
	}
	s.report(t, m)
}

// grow adds the unit that the keeper has sent, unless the program came with it.
func (s *Worker) grow(m *traffic.Message) {
	if program := s.config.Program; program.IsSession() && m.Count == uint64(len(program.Code().Units)) {
		file, err := wire.DecodeProgram(m.Body)
		if err == nil {
			program, err = program.Extend(file.Units...)
		}
		if err != nil {
			s.Drain() // The session goes on where the unit can be loaded.
			return
		}
		s.config.Program = program
	}
	for _, t := range s.onCore {
		s.prod(t) // It may be about to get a value of a new type.
	}
	if t := s.tasks[traffic.Main]; t != nil {
		s.wake(t)
	}
}

// interrupt gets the attention of a task whose entry is to be ended. The home's
// answers are not numbered, so one that is due must be waited for.
func (s *Worker) interrupt(t *task, m *traffic.Message) {
	if t.extra != nil && t.blockedOn != "" && !strings.HasSuffix(t.blockedOn, itsHome) {
		t.cancel()
	}
	s.assign(t, m)
}

// abort ends an entry from outside, but not while the keeper is moving or saving the task for it.
func (s *Worker) abort(t *task, m *traffic.Message) {
	if t.extra != nil && t.ctx.Err() != nil && !t.dropped {
		t.ctx, t.cancel = context.WithCancel(context.Background())
	}
	if !s.inSession(t) || t.offered || t.asked && t.question != traffic.Watch || t.engine.Repeating() {
		return
	}
	if entry := uint64(t.engine.Entry()); entry > 0 && entry <= m.Count {
		t.asked = false
		s.endEntry(t, m.Failure, true)
	}
}

// waitForEmbedder is for a task that waits in a function from outside the standard library.
func (s *Worker) waitForEmbedder(t *task) (why wait, again bool) {
	task := t.engine.VM()
	switch t.subject = task.Request().Name(); {
	case t.id != traffic.Main:
		stdlib.Refuse(task, kindTask, t.subject+" has to wait for an answer, which only the main task may do")
	case !s.inSession(t):
		return forEmbedder, false
	case !t.engine.EnterNext():
		t.subject = "the next entry"
		return forEmbedder, false
	}
	return none, true
}

// Reclaim stops the main task from waiting for anything, and counts the steps
// that its embedder has run it for. The worker must be held and quiet.
func (s *Worker) Reclaim(abandoned bool) {
	t := s.tasks[traffic.Main]
	if t == nil || !t.borrowed {
		return
	}
	s.steps.spent += t.engine.VM().Steps() - t.progress.Steps
	if s.measure(t); abandoned {
		t.asked = false
		s.wake(t)
	}
	s.emit(traffic.Message{Kind: traffic.Load}) // Every message carries the count.
}

// Unclaimed returns the steps that Reclaim has yet to count.
func (s *Worker) Unclaimed() uint64 {
	if t := s.tasks[traffic.Main]; t != nil {
		return t.engine.VM().Steps() - t.progress.Steps
	}
	return math.MaxUint64 / 2
}

// Use spares the home's worker from loading again a program that its keeper has grown.
func (s *Worker) Use(grown *engine.Program) { s.config.Program = grown }
