package engine

import (
	"context"
	"encoding/binary"
	"errors"
	"runtime"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/host/internal/files"
	"github.com/godwit-vm/godwit/host/internal/replay"
	"github.com/godwit-vm/godwit/internal/hint"
)

// A Link joins a task to the worker that runs it. Its methods are called while
// the task runs.
type Link interface {
	// ID returns the task's id within its job.
	ID() string
	// Print takes output, and returns what of it the task should write itself.
	Print(stderr bool, text []byte) []byte
	// Clock returns the job's elapsed time, which from now on is at least floor.
	Clock(floor time.Duration) time.Duration
	// Behind reports whether the task has yet to repeat some of its effects.
	Behind() bool
	Blocking(what string, wait func(context.Context))
	// AskHome sends the task's log and then a request to the job's home, and blocks until that has replied.
	AskHome(request []byte) ([]byte, error)
	// Commit sends the task's log, and blocks until that is safe with whoever would run the task next.
	Commit() error
	// Mirrored reports whether the task could go on without the process that it is in.
	Mirrored() bool
	// SendLog sends what the task has logged.
	SendLog()
	// IdleCores returns how many of the worker's cores no task has or wants.
	IdleCores() int
}

// Attach gives the task its worker, and the answers that it has had before. If
// logging is set, it logs new ones.
func (t *Task) Attach(link Link, past []byte, logging bool) {
	t.link, t.log = link, replay.New(past, logging)
	if t.elapsedBefore > 0 {
		link.Clock(t.elapsedBefore)
	}
	if len(t.fileNotes) > 0 { // They may hold reads that its next wait makes stale.
		t.FileView()
	}
}

// Log returns the task's log of answers.
func (w *world) Log() *replay.Log { return &w.log }

// Logging implements bind.World, as do Recall and Note.
func (w *world) Logging() bool { return w.log.On() || w.log.Left() > 0 }

// Recall returns the next answer from before a restart, if one is left.
func (w *world) Recall() (answer []byte, ok bool) {
	w.stopIfWatched()
	answer, ok = w.log.Recall(replay.Plain)
	if w.log.Astray() {
		w.Abort(errors.New("it has asked for something else than it did the first time"))
	}
	return answer, ok
}

// Note logs an answer that Recall did not have.
func (w *world) Note(answer []byte) { w.log.Note(replay.Plain, answer) }

// logged returns what ask gives or, in work that is repeated, what it gave before.
func (w *world) logged(ask func() string) string {
	if answer, ok := w.Recall(); ok {
		return string(answer)
	}
	answer := ask()
	w.Note([]byte(answer))
	return answer
}

func (w *world) loggedTime(now int64) int64 {
	if answer, ok := w.Recall(); ok && len(answer) == 8 {
		return int64(binary.LittleEndian.Uint64(answer))
	}
	var answer [8]byte
	w.Note(binary.LittleEndian.AppendUint64(answer[:0], uint64(now)))
	return now
}

func (w *world) loggedText(text string) string { return w.logged(func() string { return text }) }

// Abort fails the task, and so its job, since going on could give a wrong result.
// Unless why has a hint of its own, it says how repeated work has gone another way.
func (w *world) Abort(why error) {
	if hint.Of(why).Hint == "" {
		why = hint.Errorf("a task that repeats lost work has gone another way: %w; the job's last save is kept", why).
			Suggest("to go on from that save with the files as they are now, add --%s", files.AcceptFlag)
	}
	if w.broken == nil {
		w.broken = &Failure{Kind: KindReplay, Message: why.Error()}
	}
	w.aborted = true
	w.vm.Interrupt()
}

// Aborted reports whether Abort has been called.
func (w *world) Aborted() bool { return w.aborted }

func (w *world) Now() time.Time   { return time.Unix(0, w.loggedTime(time.Now().UnixNano())) }
func (w *world) HostName() string { return w.loggedText(w.surroundings.HostName) }
func (w *world) OS() string       { return w.loggedText(runtime.GOOS) }
func (w *world) Arch() string     { return w.loggedText(runtime.GOARCH) }

func (w *world) Peers() []string {
	return strings.Fields(w.logged(func() string {
		if w.surroundings.Peers == nil {
			return ""
		}
		return strings.Join(w.surroundings.Peers(), " ")
	}))
}

// Sharing makes the world a stdlib.Finder.
func (w *world) Sharing(share string) string { return w.find(Wanted{Share: share}) }

// Labelled makes the world a stdlib.Finder.
func (w *world) Labelled(label string) string { return w.find(Wanted{Label: label}) }

func (w *world) find(wanted Wanted) string {
	return w.logged(func() (host string) {
		if w.surroundings.Find != nil {
			w.Blocking("the hosts to say what they offer", func(context.Context) { host = w.surroundings.Find(wanted) })
		}
		return host
	})
}

// Clock reads only monotonic time, so a host's date does not matter.
func (w *world) Clock() time.Duration {
	if w.link == nil {
		return w.elapsedBefore
	}
	return w.link.Clock(0)
}

func (w *world) Elapsed() time.Duration {
	now := w.Clock()
	then := time.Duration(w.loggedTime(int64(now)))
	if then > now && w.link != nil {
		w.link.Clock(then)
	}
	return then
}

// Repeating reports whether the task is doing again what was lost with a host.
func (w *world) Repeating() bool { return w.log.Left() > 0 || w.link != nil && w.link.Behind() }

// Blocking calls wait without holding a core, while `ps` shows what the task
// waits for. The context ends if the task does. A move or a save waits for it.
func (w *world) Blocking(what string, wait func(context.Context)) {
	if w.link == nil || w.inline {
		wait(w.runContext())
	} else {
		w.link.Blocking(what, wait)
	}
}
