package worker

import (
	"context"
	"errors"
	"hash/crc32"
	"time"

	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/stdlib"
)

const (
	chunkSize = 64 << 10
	// window is how far the tasks may run ahead of a slow reader.
	window = 4 * chunkSize
	// backlogWindow is how much of all kinds may be on its way to the keeper, and
	// awayWindow how much is kept for one that is out of reach.
	backlogWindow = 32 << 20
	awayWindow    = 256 << 20
	// linger leaves most of the promised 100 ms to the network.
	linger = 10 * time.Millisecond
)

// output gathers writes into chunks. A write never waits, so a task whose reader
// is slow can still be paused or moved: it is just not run.
type output struct {
	pending traffic.Message
	unread  uint64
	backlog int
	away    bool
}

func (o *output) congested() bool {
	if o.away {
		return o.backlog >= awayWindow
	}
	return o.unread >= window || o.backlog >= backlogWindow
}

// Weather tells the worker how many bytes its keeper has yet to get, and whether it
// is out of reach.
func (s *Worker) Weather(backlog int, away bool) {
	before := s.output.congested()
	if s.output.backlog, s.output.away = backlog, away; before && !s.output.congested() {
		s.release()
	}
}

func (s *Worker) flushOutput() {
	if o := &s.output; o.pending.Body != nil {
		s.push(o.pending)
		o.pending = traffic.Message{}
	}
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Print implements engine.Link.
func (t *task) Print(stderr bool, text []byte) []byte {
	s, o := t.worker, &t.worker.output
	s.config.Lock.Lock()
	defer s.config.Lock.Unlock()
	repeated := min(t.printed-min(t.printed, t.marks.Printed), uint64(len(text)))
	t.marks.Printed += uint64(len(text))
	t.marks.Sums.Printed = crc32.Update(t.marks.Sums.Printed, castagnoli, text)
	if repeated > 0 && t.marks.Printed >= t.printed && t.sums.Printed != 0 && t.sums.Printed != t.marks.Sums.Printed {
		t.engine.Abort(errors.New("it has printed something else than it did the first time"))
	}
	switch text = text[repeated:]; {
	case t.dropped || len(text) == 0 || t.engine.Aborted():
		return nil
	case s.config.Direct:
		return text
	case o.pending.Body == nil || o.pending.Epoch != t.epoch || o.pending.Flag != stderr:
		s.flushOutput()
		o.pending = traffic.Message{Kind: traffic.Output, Task: t.id, Epoch: t.epoch, Flag: stderr}
		s.alarm(s.Elapsed() + linger)
	}
	s.sendLog(t)
	o.pending.Body, o.pending.Sum = append(o.pending.Body, text...), t.marks.Sums.Printed
	if o.unread += uint64(len(text)); len(o.pending.Body) >= chunkSize {
		s.config.Flush()
	}
	if o.congested() {
		t.engine.Interrupt()
	}
	return nil
}

// Statuses describes the worker's tasks, but for their host and state.
func (s *Worker) Statuses() []traffic.TaskStatus { return s.statuses() }

// ID implements engine.Link.
func (t *task) ID() string { return t.id }

// Behind implements engine.Link.
func (t *task) Behind() bool { return t.marks.Effects < t.effects || t.marks.Printed < t.printed }

// Blocking implements engine.Link.
func (t *task) Blocking(what string, wait func(context.Context)) {
	s := t.worker
	s.config.Lock.Lock()
	defer s.config.Lock.Unlock()
	if t.rare().blockedOn = what; t.dropped {
		t.cancel()
	}
	s.config.Flush()
	s.unlocked(func() { s.config.Cores.Block(func() { wait(t.ctx) }) })
	t.blockedOn = ""
}

const itsHome = "its home"

// SendLog implements engine.Link.
func (t *task) SendLog() {
	s := t.worker
	s.config.Lock.Lock()
	defer s.config.Lock.Unlock()
	if !t.dropped && t.engine.Log().Fresh() > 0 {
		s.sendLog(t)
		s.config.Flush()
	}
}

// AskHome implements engine.Link.
func (t *task) AskHome(request []byte) (reply []byte, err error) {
	s, call := t.worker, traffic.Message{Kind: traffic.Call, Body: request}
	s.config.Lock.Lock()
	t.rare().call = &call
	s.report(t, call)
	s.config.Lock.Unlock()
	what := itsHome
	if input, ok := stdlib.RequestOf(t.engine.VM()).(stdlib.Input); ok {
		what = input.String() + " from " + itsHome
	}
	reply, err = t.awaitAnswer(what)
	s.config.Lock.Lock()
	defer s.config.Lock.Unlock()
	s.notePull(t, len(reply))
	return reply, err
}
