// Package ledger holds a job's record: for each live task what is needed to start it
// again, and for each other how it ended. It does no I/O, and decides nothing.
//
// [Ledger.Apply] is the only code that changes a ledger, and it looks at nothing but the
// entry. So a mirror that applies its keeper's entries, in their order, has the same record.
package ledger

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// A Record is a *Task, or a pointer to a struct that embeds one. That lets a keeper have its own
// facts about a task beside the ledger's, with no second map and no second allocation.
type Record interface{ task() *Task }

// A Ledger is the record of one job.
type Ledger[R Record] struct {
	// Invariant: the main task is live, since its end is the job's.
	live map[string]R
	// Invariant: no task is both live and ended.
	ended  Endings
	failed failedTasks
	// senders has, by reader and then by id, the tasks that have a channel to it.
	senders map[string]map[string]*Task
	// Invariant: cancelled has just the live tasks that are.
	cancelled map[string]bool
	// The steps that ended tasks took, even those whose endings have been pruned.
	steps, nativeSteps uint64

	blank func() R
}

// New returns a ledger that holds what was saved. Blank gives it a zero record for each task, now and later.
func New[R Record](saved *wire.Ledger, blank func() R) *Ledger[R] {
	l := &Ledger[R]{live: make(map[string]R, len(saved.Live)), steps: saved.Steps, nativeSteps: saved.NativeSteps, blank: blank}
	l.senders, l.cancelled = map[string]map[string]*Task{}, map[string]bool{}
	for _, e := range saved.Ended {
		l.ended.Put(e.ID, Ending{e.Result, e.Failure, e.Unheeded})
	}
	for i := range saved.Live {
		l.add(saved.Live[i].ID).restore(&saved.Live[i])
		if saved.Live[i].Since.Cancelled {
			l.cancelled[saved.Live[i].ID] = true
		}
	}
	for _, f := range saved.Failed {
		l.failed.put(f)
	}
	for i := range saved.Live {
		for _, channel := range saved.Live[i].Since.Channels {
			l.setChannel(l.live[saved.Live[i].ID].task(), channel)
		}
	}
	return l
}

func (l *Ledger[R]) add(id string) *Task {
	r := l.blank()
	l.live[id] = r
	t := r.task()
	t.id = id
	return t
}

// Apply makes the change in an entry, and reports whether it did. An entry that would break
// an invariant, or is about no such task, changes nothing. Either may come from another host.
func (l *Ledger[R]) Apply(entry traffic.Entry) bool {
	switch entry.Change.(type) {
	case traffic.Heeded:
		return l.ended.heed(entry.Task)
	case traffic.Discarded:
		return l.discard(entry.Task)
	}
	r, live := l.live[entry.Task]
	if !live {
		return false
	}
	t := r.task()
	switch c := entry.Change.(type) {
	case traffic.Output:
		t.printed, t.sums.Printed = t.printed+uint64(len(c.Text)), c.Sum
	case traffic.Spawn:
		if _, taken := l.live[c.Child]; taken || c.Saved.Marks != (wire.Marks{}) {
			return false
		}
		t.countEffect(c.Number, c.Sum)
		l.failed.countChild(t.id)
		child := l.add(c.Child)
		child.on, child.memory, child.demand, child.after, child.saved = c.On, c.Memory, c.Demand, c.After, c.Saved
	case traffic.Send:
		return l.send(t, c)
	case traffic.Cancel:
		t.countEffect(c.Number, c.Sum)
	case traffic.Reached:
		t.countEffect(c.Effects, c.Sum)
	case traffic.Cancelled:
		t.cancelled, l.cancelled[t.id] = true, true
	case traffic.Log:
		t.log = append(t.log, c.Answers...)
	case traffic.Checkpoint:
		if !t.Covers(c.Saved) {
			return false
		}
		t.keep(c.Saved)
		l.cover(t.id, c.Saved.Heard)
	case traffic.Failed:
		if t.id == traffic.Main {
			return false
		}
		l.failed.add(t, c)
		l.closeChannelsFrom(t) // Should it go on from there, it will use the numbers of its finally blocks again.
	case traffic.Forgotten:
		t.forget(c)
	case traffic.Placed:
		t.epoch, t.session, t.on, t.after = c.Epoch, c.Session, c.On, nil
		t.talker = len(t.channels) > 0 || l.senders[t.id] != nil
	case traffic.Ended:
		if t.id == traffic.Main {
			return false
		}
		delete(l.live, t.id)
		delete(l.cancelled, t.id)
		l.closeChannelsFrom(t)
		l.closeChannelsTo(t.id)
		l.ended.Put(t.id, Ending{c.Result, c.Failure, c.Unheeded})
		l.steps, l.nativeSteps = l.steps+c.Steps, l.nativeSteps+c.NativeSteps
	case traffic.Pruned:
		l.ended = l.ended.only(c.Kept)
	}
	return true
}

// Task returns a live task's record, or nil.
func (l *Ledger[R]) Task(id string) R { return l.live[id] }

// Len returns how many tasks are live.
func (l *Ledger[R]) Len() int { return len(l.live) }

// All yields the live tasks in no order.
func (l *Ledger[R]) All() iter.Seq[R] { return maps.Values(l.live) }

// Sorted returns the live tasks that suit, or with nil all, parents first. Whatever acts on several
// goes by this order and not by a map's, so that one seed gives a simulation one schedule.
func (l *Ledger[R]) Sorted(suits func(R) bool) (list []R) {
	for _, r := range l.live {
		if suits == nil || suits(r) {
			list = append(list, r)
		}
	}
	slices.SortFunc(list, func(a, b R) int { return traffic.CompareIDs(a.task().id, b.task().id) })
	return list
}

// Ending returns how a task ended, unless it has not or that has been pruned.
func (l *Ledger[R]) Ending(id string) (Ending, bool) { return l.ended.Get(id) }

// EndingsSize returns about how many bytes the endings take.
func (l *Ledger[R]) EndingsSize() uint64 { return l.ended.Size() }

// Failures returns the endings that are failures, siblings in the order of their birth.
func (l *Ledger[R]) Failures() []wire.Ending {
	return l.ended.list(func(e Ending) bool { return e.Failure != nil })
}

// Unheeded returns those of them that no task has been told of.
func (l *Ledger[R]) Unheeded() []wire.Ending {
	return l.ended.list(func(e Ending) bool { return e.Unheeded })
}

// EndedSinceCheckpoint yields the ended tasks that were born after their parent's checkpoint.
// No state has a handle of one, but a parent that repeats its work would get it again.
func (l *Ledger[R]) EndedSinceCheckpoint(yield func(id string) bool) {
	for key, p := range l.ended.pages {
		parent, live := l.live[key.parent]
		if !live {
			continue
		}
		saved := parent.task().saved
		for count := range p.all(key) {
			if (saved == nil || count > saved.Marks.Children) && !yield(traffic.Child(key.parent, count)) {
				return
			}
		}
	}
}

// Past returns the steps that the ended tasks took.
func (l *Ledger[R]) Past() (steps, nativeSteps uint64) { return l.steps, l.nativeSteps }

// Save returns the ledger as New takes it, with each task as of the checkpoint
// that from gives, which the task must cover. States and logs are shared, not copied.
func (l *Ledger[R]) Save(from func(R) *wire.Checkpoint) *wire.Ledger {
	saved := &wire.Ledger{Ended: l.ended.list(func(Ending) bool { return true }), Steps: l.steps, NativeSteps: l.nativeSteps}
	saved.Failed = l.failed.list()
	saved.Live = make([]wire.Record, 0, len(l.live))
	for _, r := range l.Sorted(nil) {
		t, checkpoint := r.task(), from(r)
		saved.Live = append(saved.Live, wire.Record{
			ID: t.id, On: t.on, Memory: t.memory, Demand: t.demand, After: t.after, Saved: *checkpoint, Since: t.Since(checkpoint),
		})
	}
	return saved
}

// Check returns an invariant that does not hold, if there is one. It is for simulations.
func (l *Ledger[R]) Check() error {
	if _, live := l.live[traffic.Main]; !live {
		return fmt.Errorf("the ledger lacks %s", traffic.Name(traffic.Main))
	}
	for id, r := range l.live {
		if _, ended := l.ended.Get(id); ended {
			return fmt.Errorf("%s is live, and has ended", traffic.Name(id))
		}
		if err := cmp.Or(r.task().check(), l.checkChannels(r.task())); err != nil {
			return fmt.Errorf("%s: %w", traffic.Name(id), err)
		}
	}
	return l.ended.check()
}
