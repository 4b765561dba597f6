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
	pending traffic.Output
	task    string // That has printed what is pending, in that epoch.
	epoch   uint64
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
	if o := &w.output; o.pending.Text != nil {
		w.push(o.task, o.epoch, o.pending)
		o.pending = traffic.Output{}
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
	case o.pending.Text == nil || o.epoch != t.epoch || o.pending.Stderr != stderr:
		w.flushOutput()
		o.task, o.epoch, o.pending.Stderr = t.id, t.epoch, stderr
		w.alarm(w.Elapsed() + linger)
	}
	w.sendLog(t)
	o.pending.Text, o.pending.Sum = append(o.pending.Text, text...), t.marks.Sums.Printed
	o.unread += uint64(len(text))
	if len(o.pending.Text) >= chunkSize {
		w.config.Flush()
	}
	if o.congested() {
		t.engine.Interrupt()
	}
	return nil
}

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

// IdleCores implements engine.Link.
func (t *task) IdleCores() int {
	cores := t.worker.config.Cores
	return max(cores.Size()-cores.Busy(), 0)
}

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
	w, call := t.worker, traffic.Call{Request: request}
	w.config.Lock.Lock()
	t.rare().call = call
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

// tellCaughtUp answers a CatchUp, if it is time.
func (w *Worker) tellCaughtUp(t *task) {
	if t.extra == nil || t.catchUp == nil {
		return
	}
	var changes uint64
	if t.engine.UsesFiles() {
		changes = t.engine.Files().Changes()
	}
	behind := t.Behind() || changes < t.catchUp.Changes || t.engine.Log().Unasked()
	t.engine.Watch(behind)
	if !behind {
		t.catchUp = nil
		w.report(t, traffic.CaughtUp{})
		w.config.Flush() // A keeper at home holds the task before it does anything new.
	}
}
