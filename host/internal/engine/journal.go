package engine

import (
	"context"
	"encoding/binary"
	"errors"
	"runtime"
	"strings"
	"time"
)

// A Link joins a task to the site that runs it. Its methods are called while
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
	AskHome(request []byte, once bool) ([]byte, error)
}

// A journal makes lost work repeat itself. It logs each answer that could differ
// the next time, and gives a restarted task the same ones again.
type journal struct {
	replay  []byte
	fresh   []byte
	logging bool
}

// Attach gives the task its site, and the answers that it has had before. If
// logging is set, it logs new ones.
func (t *Task) Attach(link Link, replay []byte, logging bool) {
	t.link, t.journal = link, journal{replay: replay, logging: logging}
	if t.elapsedBefore > 0 {
		link.Clock(t.elapsedBefore)
	}
}

// KeepLog has new answers logged from now on.
func (j *journal) KeepLog() { j.logging = true }

// Recall returns the next answer from before a restart, if one is left.
func (j *journal) Recall() (answer []byte, ok bool) {
	size, n := binary.Uvarint(j.replay)
	if n <= 0 || size > uint64(len(j.replay)-n) {
		j.replay = nil
		return nil, false
	}
	answer, j.replay = j.replay[n:][:size], j.replay[n:][size:]
	return answer, true
}

// Note logs an answer that Recall did not have.
func (j *journal) Note(answer []byte) {
	if j.logging {
		j.fresh = append(binary.AppendUvarint(j.fresh, uint64(len(answer))), answer...)
	}
}

// Logged returns what ask gives or, in work that is repeated, what it gave before.
func (j *journal) Logged(ask func() []byte) []byte {
	answer, ok := j.Recall()
	if !ok {
		answer = ask()
		j.Note(answer)
	}
	return answer
}

// LogSizes returns the bytes of answers that are left to recall, and of those
// that have been logged since TakeLog.
func (j *journal) LogSizes() (replay, fresh int) { return len(j.replay), len(j.fresh) }

// TakeLog returns the answers that were logged since the last call.
func (j *journal) TakeLog() []byte {
	fresh := j.fresh
	j.fresh = nil
	return fresh
}

func (j *journal) loggedTime(now int64) int64 {
	if answer, ok := j.Recall(); ok && len(answer) == 8 {
		return int64(binary.LittleEndian.Uint64(answer))
	}
	var answer [8]byte
	j.Note(binary.LittleEndian.AppendUint64(answer[:0], uint64(now)))
	return now
}

func (j *journal) loggedText(text string) string {
	if answer, ok := j.Recall(); ok {
		return string(answer)
	}
	j.Note([]byte(text))
	return text
}

func (w *world) Now() time.Time   { return time.Unix(0, w.loggedTime(time.Now().UnixNano())) }
func (w *world) HostName() string { return w.loggedText(w.surroundings.HostName) }
func (w *world) OS() string       { return w.loggedText(runtime.GOOS) }
func (w *world) Arch() string     { return w.loggedText(runtime.GOARCH) }

func (w *world) Peers() []string {
	return strings.Fields(string(w.Logged(func() []byte {
		if w.surroundings.Peers == nil {
			return nil
		}
		return []byte(strings.Join(w.surroundings.Peers(), " "))
	})))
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
func (w *world) Repeating() bool { return len(w.replay) > 0 || w.link != nil && w.link.Behind() }

// Blocking calls wait without holding a core, while `ps` shows what the task
// waits for. The context ends if the task does. A move or a save waits for it.
func (w *world) Blocking(what string, wait func(context.Context)) {
	if w.link == nil || w.inline {
		wait(w.runContext())
	} else {
		w.link.Blocking(what, wait)
	}
}

// AskHome has the job's home serve a request, and blocks until it has. With
// once, a task that repeats the call gets the first reply again.
func (w *world) AskHome(request []byte, once bool) ([]byte, error) {
	if w.link == nil {
		return nil, errors.New("the task has no home")
	}
	return w.link.AskHome(request, once)
}
