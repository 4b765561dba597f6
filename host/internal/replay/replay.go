// Package replay makes lost work repeat itself. A task's [Log] takes each answer
// that could differ the next time, and gives a restarted task the same ones again.
package replay

import (
	"bytes"
	"encoding/binary"
)

// A Kind says what an entry answers. Stored logs hold these numbers.
type Kind byte

const (
	// Plain is for the clock, the host, a command and all else that has no kind of its own.
	Plain Kind = iota
	// File is for a call on files, other than a read or a write.
	File
	// Read is what a read has fetched. When a task fetches depends on what it has
	// read ahead, so these are not recalled in turn: see [Log.Reads].
	Read
	// Sender names the task from which a message came.
	Sender
	// Reached is empty. It shows that the task had come as far as an effect, or its end, without being cancelled.
	Reached
)

// A Part is some entries of a task's log, with their position in it.
type Part struct {
	Task string
	At   uint64
	Data []byte
}

// kinded starts an entry that is not Plain, and its kind follows. No size is spelled this way.
var kinded = []byte{0x80, 0}

// A Log belongs to whoever runs its task. The zero value logs nothing.
//
// Invariant: nothing is added while entries are left to recall. So all the copies
// of a task write one log, and a position in it means the same to each.
type Log struct {
	past  []byte   // Left to recall.
	reads [][]byte // Passed over on the way to another entry.
	fresh []byte
	on    bool
	// unsent says that there has been an answer since Sent which the task could not get again without the log.
	unsent bool
	// astray says that the task has asked for a Plain answer where it had used a file or a message.
	astray bool
}

// New returns a log that first gives what is in past. With on, it takes new answers.
func New(past []byte, on bool) Log { return Log{past: past, on: on, unsent: true} }

// TurnOn has new answers logged from now on.
func (l *Log) TurnOn() { l.on = true }

// On reports whether new answers are logged.
func (l *Log) On() bool { return l.on }

// Left returns the size of the entries that are left to recall.
func (l *Log) Left() int { return len(l.past) }

// Drained reports whether all that the log had has been given out.
func (l *Log) Drained() bool { return len(l.past) == 0 && len(l.reads) == 0 }

// Fresh returns the size of what Take would give.
func (l *Log) Fresh() int { return len(l.fresh) }

// Astray reports whether the task has asked something else than it did at first.
func (l *Log) Astray() bool { return l.astray }

// cut splits off the first entry. A log from a stranger ends where it is malformed.
func cut(log []byte) (kind Kind, entry, rest []byte, ok bool) {
	if len(log) > len(kinded) && bytes.HasPrefix(log, kinded) {
		kind, log = Kind(log[len(kinded)]), log[len(kinded)+1:]
	}
	size, n := binary.Uvarint(log)
	if n <= 0 || size > uint64(len(log)-n) {
		return 0, nil, nil, false
	}
	return kind, log[n:][:size], log[n:][size:], true
}

// Peek returns the next answer, if it is of that kind, and leaves it in place.
func (l *Log) Peek(want Kind) (answer []byte, ok bool) {
	var reads [][]byte
	rest := l.past
	kind, entry, after, ok := cut(rest)
	for ok && kind == Read {
		reads, rest = append(reads, entry), after
		kind, entry, after, ok = cut(rest)
	}
	if ok && kind != want {
		// A log of format 1 has only Plain entries, so the lack of another kind proves nothing.
		l.astray = l.astray || kind != Plain
		return nil, false
	}
	if !ok {
		rest = nil
	}
	l.past, l.reads = rest, append(l.reads, reads...)
	return entry, ok
}

// Recall takes the next answer, if it is of that kind.
func (l *Log) Recall(want Kind) (answer []byte, ok bool) {
	if len(l.past) == 0 {
		return nil, false
	}
	answer, ok = l.Peek(want)
	if ok {
		_, _, l.past, _ = cut(l.past)
	}
	return answer, ok
}

// Reads takes the Read entries that the task has come to: those that Recall has
// passed over, and the next ones for as long as they are due.
func (l *Log) Reads(due func(entry []byte) bool) [][]byte {
	reads := l.reads
	l.reads = nil
	for {
		kind, entry, rest, ok := cut(l.past)
		if !ok || kind != Read || !due(entry) {
			return reads
		}
		reads, l.past = append(reads, entry), rest
	}
}

// Later yields the Read entries that the task has yet to come to.
func (l *Log) Later(yield func(entry []byte) bool) {
	for kind, entry, rest, ok := cut(l.past); ok; kind, entry, rest, ok = cut(rest) {
		if kind == Read && !yield(entry) {
			return
		}
	}
}

// Unasked reports whether answers are left that a task which repeats itself must ask for.
func (l *Log) Unasked() bool { return l.has(func(kind Kind) bool { return kind != Read }) }

// Has reports whether an entry of a kind is left.
func (l *Log) Has(want Kind) bool { return l.has(func(kind Kind) bool { return kind == want }) }

func (l *Log) has(suits func(Kind) bool) bool {
	kind, _, rest, ok := cut(l.past)
	for ok && !suits(kind) {
		kind, _, rest, ok = cut(rest)
	}
	return ok
}

// Note logs an answer that Recall did not have.
func (l *Log) Note(kind Kind, answer []byte) {
	l.unsent = true
	l.NoteExpected(kind, answer)
}

// NoteExpected is Note for an answer that the task would get again even if the log were lost.
func (l *Log) NoteExpected(kind Kind, answer []byte) {
	if !l.on || len(l.past) > 0 {
		return
	}
	if kind != Plain {
		l.fresh = append(append(l.fresh, kinded...), byte(kind))
	}
	l.fresh = binary.AppendUvarint(l.fresh, uint64(len(answer)))
	l.fresh = append(l.fresh, answer...)
}

// Take returns the entries that were logged since the last call.
func (l *Log) Take() []byte {
	fresh := l.fresh
	l.fresh = nil
	return fresh
}

// AppendFresh is Take for a caller that gathers entries, and keeps the room for more.
func (l *Log) AppendFresh(to []byte) []byte {
	to = append(to, l.fresh...)
	l.fresh = l.fresh[:0]
	return to
}

// Unsent reports whether the log must reach the job's home before the task changes the world elsewhere.
func (l *Log) Unsent() bool { return l.on && l.unsent }

// Sent says that the job's home has all of the log.
func (l *Log) Sent() { l.unsent = false }
