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
func (w *Worker) Weather(backlog int, away bool) {
	before := w.output.congested()
	w.output.backlog, w.output.away = backlog, away
	if before && !w.output.congested() {
		w.release()
	}
}

func (w *Worker) flushOutput() {
	if o := &w.output; o.pending.Body != nil {
		w.push(o.pending)
		o.pending = traffic.Message{}
	}
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Print implements engine.Link.
func (t *task) Print(stderr bool, text []byte) []byte {
	w, o := t.worker, &t.worker.output
	w.config.Lock.Lock()
	defer w.config.Lock.Unlock()
	repeated := min(t.printed-min(t.printed, t.marks.Printed), uint64(len(text)))
	t.marks.Printed += uint64(len(text))
	t.marks.Sums.Printed = crc32.Update(t.marks.Sums.Printed, castagnoli, text)
	if repeated > 0 && t.marks.Printed >= t.printed && t.sums.Printed != 0 && t.sums.Printed != t.marks.Sums.Printed {
		t.engine.Abort(errors.New("it has printed something else than it did the first time"))
	}
	text = text[repeated:]
	switch {
	case t.dropped || len(text) == 0 || t.engine.Aborted():
		return nil
	case w.config.Direct:
		return text
	case o.pending.Body == nil || o.pending.Epoch != t.epoch || o.pending.Flag != stderr:
		w.flushOutput()
		o.pending = traffic.Message{Kind: traffic.Output, Task: t.id, Epoch: t.epoch, Flag: stderr}
		w.alarm(w.Elapsed() + linger)
	}
	w.sendLog(t)
	o.pending.Body, o.pending.Sum = append(o.pending.Body, text...), t.marks.Sums.Printed
	o.unread += uint64(len(text))
	if len(o.pending.Body) >= chunkSize {
		w.config.Flush()
	}
	if o.congested() {
		t.engine.Interrupt()
	}
	return nil
}

// Statuses describes the worker's tasks, but for their host and state.
func (w *Worker) Statuses() []traffic.TaskStatus { return w.statuses() }

// ID implements engine.Link.
func (t *task) ID() string { return t.id }

// Behind implements engine.Link.
func (t *task) Behind() bool { return t.marks.Effects < t.effects || t.marks.Printed < t.printed }

// Blocking implements engine.Link.
func (t *task) Blocking(what string, wait func(context.Context)) {
	w := t.worker
	w.config.Lock.Lock()
	defer w.config.Lock.Unlock()
	t.rare().blockedOn = what
	if t.dropped {
		t.cancel()
	}
	w.config.Flush()
	w.unlocked(func() { w.config.Cores.Block(func() { wait(t.ctx) }) })
	t.blockedOn = ""
}

const itsHome = "its home"

// SendLog implements engine.Link.
func (t *task) SendLog() {
	w := t.worker
	w.config.Lock.Lock()
	defer w.config.Lock.Unlock()
	if !t.dropped && t.engine.Log().Fresh() > 0 {
		w.sendLog(t)
		w.config.Flush()
	}
}

// AskHome implements engine.Link.
func (t *task) AskHome(request []byte) (reply []byte, err error) {
	w, call := t.worker, traffic.Message{Kind: traffic.Call, Body: request}
	w.config.Lock.Lock()
	t.rare().call = &call
	w.report(t, call)
	w.config.Lock.Unlock()
	what := itsHome
	if input, ok := stdlib.RequestOf(t.engine.VM()).(stdlib.Input); ok {
		what = input.String() + " from " + itsHome
	}
	reply, err = t.awaitAnswer(what)
	w.config.Lock.Lock()
	defer w.config.Lock.Unlock()
	w.notePull(t, len(reply))
	return reply, err
}
