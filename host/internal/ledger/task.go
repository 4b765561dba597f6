package ledger

import (
	"cmp"
	"errors"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// A Task is what the ledger has of a task that has not ended. Its methods only
// read, and what they return must not be changed.
//
// A task that is started from its checkpoint, and is given the log and the mail since, does
// again just what it did. The counts then tell it which of its effects have taken place.
type Task struct {
	id, on string
	memory uint64
	demand *wire.Demand
	after  []string
	// The latest stay, which may be over.
	epoch   uint64
	session string

	// Invariant: the log and the mail begin just where saved, if there is one, was taken.
	// The marks say how much of each came before.
	saved             *wire.Checkpoint
	log               []byte
	mail              []wire.Letter
	logMark, mailMark uint64
	// Invariant: the counts never fall, and are never behind saved. The sums are those at the counts.
	effects, printed uint64
	sums             wire.Sums

	channels          map[string]uint64 // By reader: see Through.
	talker, cancelled bool
}

func (t *Task) task() *Task { return t }

// ID returns the task's id.
func (t *Task) ID() string { return t.id }

// On returns the host that it was put on by name, or "".
func (t *Task) On() string { return t.on }

// Memory returns its own limit, or 0.
func (t *Task) Memory() uint64 { return t.memory }

// Demand returns what it asks of a host, or nil if nothing is known.
func (t *Task) Demand() *wire.Demand { return t.demand }

// After returns the tasks that must end before it starts, until it has started.
func (t *Task) After() []string { return t.after }

// Epoch returns that of its latest stay, or 0 if it has had none in this ledger.
func (t *Task) Epoch() uint64 { return t.epoch }

// Session returns that of the worker of that stay.
func (t *Task) Session() string { return t.session }

// Saved returns its checkpoint, or nil if that has been forgotten.
func (t *Task) Saved() *wire.Checkpoint { return t.saved }

// Raw reports whether its checkpoint is the one that it was spawned with.
func (t *Task) Raw() bool { return t.saved != nil && t.saved.Raw }

// Stateless reports whether its checkpoint has only the marks, since the state is with the task's own worker.
func (t *Task) Stateless() bool { return t.saved != nil && len(t.saved.State) == 0 }

// WithoutState returns a checkpoint that has only the marks. It is good even if there is no other.
func (t *Task) WithoutState() *wire.Checkpoint {
	if t.saved == nil {
		return &wire.Checkpoint{Marks: wire.Marks{Log: t.logMark, Mail: t.mailMark}}
	}
	return &wire.Checkpoint{Steps: t.saved.Steps, NativeSteps: t.saved.NativeSteps, Marks: t.saved.Marks, Heard: t.saved.Heard}
}

// Marks returns how far the task has come in its effects, output, log and mail.
func (t *Task) Marks() wire.Marks {
	return wire.Marks{Effects: t.effects, Printed: t.printed, Log: t.logMark + uint64(len(t.log)), Mail: t.mailMark + uint64(len(t.mail)), Sums: t.sums}
}

// Mail returns the letters that it has been sent since its checkpoint.
func (t *Task) Mail() []wire.Letter { return t.mail }

// HasMailFrom reports whether the ledger has all the letters after a mark. An earlier mark than its own wraps round.
func (t *Task) HasMailFrom(mark uint64) bool { return mark-t.mailMark <= uint64(len(t.mail)) }

// MailFrom returns those letters, which it must have.
func (t *Task) MailFrom(mark uint64) []wire.Letter { return t.mail[mark-t.mailMark:] }

// Covers reports whether the ledger has all that has happened to the task since a checkpoint.
func (t *Task) Covers(saved *wire.Checkpoint) bool {
	return saved != nil && saved.Marks.Log-t.logMark <= uint64(len(t.log)) && t.HasMailFrom(saved.Marks.Mail)
}

// Since returns what has happened after a checkpoint that the task covers. Later entries leave that as it is.
func (t *Task) Since(saved *wire.Checkpoint) wire.Since {
	return wire.Since{
		Log: slices.Clip(t.log[saved.Marks.Log-t.logMark:]), Mail: slices.Clone(t.MailFrom(saved.Marks.Mail)),
		Effects: t.effects, Printed: t.printed, Sums: t.sums, Channels: t.Channels(), Cancelled: t.cancelled,
	}
}

func (t *Task) restore(r *wire.Record) {
	t.on, t.memory, t.demand, t.after = r.On, r.Memory, r.Demand, r.After
	t.log, t.mail = slices.Clip(r.Since.Log), slices.Clone(r.Since.Mail)
	t.effects, t.printed, t.sums = r.Since.Effects, r.Since.Printed, r.Since.Sums
	t.cancelled = r.Since.Cancelled
	t.beginAt(new(r.Saved))
}

// countEffect may be given an earlier one: a letter that went directly at first.
func (t *Task) countEffect(number uint64, sum uint32) {
	number = cmp.Or(number, t.effects+1)
	if number > t.effects {
		t.effects, t.sums.Effects = number, sum
	}
}

// keep takes a newer checkpoint, and lets go of all that it covers.
func (t *Task) keep(saved *wire.Checkpoint) {
	since := t.Since(saved)
	t.log, t.mail = slices.Clone(since.Log), since.Mail
	t.beginAt(saved)
}

// beginAt raises the counts too, since a task at home may print without its keeper.
// It never lowers them: a task that repeats lost work takes checkpoints that are behind.
func (t *Task) beginAt(saved *wire.Checkpoint) {
	marks := saved.Marks
	t.saved, t.logMark, t.mailMark = saved, marks.Log, marks.Mail
	if marks.Effects > t.effects {
		t.effects, t.sums.Effects = marks.Effects, marks.Sums.Effects
	}
	if marks.Printed > t.printed {
		t.printed, t.sums.Printed = marks.Printed, marks.Sums.Printed
	}
}

func (t *Task) forget(what traffic.Forgotten) {
	t.saved = nil
	if what.Log {
		t.log, t.logMark = nil, t.logMark+uint64(len(t.log))
	}
	if what.Mail { // At home this follows every letter, so the room is used again.
		clear(t.mail)
		t.mail, t.mailMark = t.mail[:0], t.mailMark+uint64(len(t.mail))
	}
}

func (t *Task) check() error {
	switch {
	case t.epoch != 0 && len(t.after) > 0:
		return errors.New("it has started, and waits to start")
	case t.saved == nil:
	case t.saved.Marks.Log != t.logMark || t.saved.Marks.Mail != t.mailMark:
		return errors.New("its log or its mail does not begin at its checkpoint")
	case t.saved.Marks.Effects > t.effects || t.saved.Marks.Printed > t.printed:
		return errors.New("its checkpoint has effects that have not counted")
	}
	return nil
}
