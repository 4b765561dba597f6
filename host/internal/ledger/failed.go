package ledger

import (
	"iter"
	"maps"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/replay"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// This file holds failed tasks as they stood, for as long as their failures may yet end the job.

// failedTasks has tasks that have ended, or are running their finally blocks. The zero value is empty.
type failedTasks struct {
	byID map[string]*wire.FailedTask
	size uint64 // Invariant: that of all in byID.
}

// failedCost is about what a failed task takes beside its state and its mail.
const failedCost = 512

func sizeOfLetters(letters ...wire.Letter) (size uint64) {
	for _, letter := range letters {
		size += endingCost + uint64(len(letter.Value))
	}
	return size
}

func sizeOfFailed(f *wire.FailedTask) uint64 {
	return failedCost + uint64(len(f.Saved.State)) + sizeOfLetters(f.Saved.Inbox...) + sizeOfLetters(f.Since.Mail...)
}

func (all *failedTasks) put(f wire.FailedTask) {
	if all.byID[f.ID] != nil { // The task has repeated lost work, and its first state has had mail since.
		return
	}
	if all.byID == nil {
		all.byID = map[string]*wire.FailedTask{}
	}
	f.Since.Mail = slices.Clone(f.Since.Mail)
	all.byID[f.ID] = &f
	all.size += sizeOfFailed(&f)
}

// add forgets all that the task does after its state, since it will not do the same when it goes on.
func (all *failedTasks) add(t *Task, c traffic.Failed) {
	marks := c.Saved.Marks
	since := wire.Since{Effects: marks.Effects, Printed: marks.Printed, Sums: marks.Sums}
	if t.HasMailFrom(marks.Mail) {
		since.Mail = t.MailFrom(marks.Mail)
	}
	all.put(wire.FailedTask{Cause: c.Cause, Record: wire.Record{
		ID: t.id, On: t.on, Memory: t.memory, Demand: t.demand, After: t.after, Saved: *c.Saved, Since: since,
	}})
}

// discard drops a task, and those whose failures it has thrown on. It reports whether there was one.
func (l *Ledger[R]) discard(id string) (found bool) {
	all := &l.failed
	for f := all.byID[id]; f != nil; f = all.byID[f.Cause] {
		delete(all.byID, f.ID)
		all.size -= sizeOfFailed(f)
		l.closeChannelsTo(f.ID)
		found = true
	}
	return found
}

// deliver keeps a letter for a task that may yet go on.
func (all *failedTasks) deliver(to string, letter wire.Letter) {
	if f := all.byID[to]; f != nil {
		f.Since.Mail = append(f.Since.Mail, letter)
		all.size += sizeOfLetters(letter)
	}
}

// countChild keeps a task that goes on from reusing the id of one that its finally block has spawned.
func (all *failedTasks) countChild(parent string) {
	if f := all.byID[parent]; f != nil {
		f.Saved.Marks.Children++
	}
}

func (all *failedTasks) list() (list []wire.FailedTask) {
	for _, id := range slices.SortedFunc(maps.Keys(all.byID), traffic.CompareIDs) {
		list = append(list, *all.byID[id])
	}
	return list
}

// Failed returns a task as it stood before its failure, or nil. It must not be changed.
func (l *Ledger[R]) Failed(id string) *wire.FailedTask { return l.failed.byID[id] }

// AllFailed yields those in no order.
func (l *Ledger[R]) AllFailed() iter.Seq[*wire.FailedTask] { return maps.Values(l.failed.byID) }

// FailedSize returns about how many bytes they take.
func (l *Ledger[R]) FailedSize() uint64 { return l.failed.size }

// Revive returns a copy of a ledger in which the failed tasks are live again, and about to retry what failed.
func Revive(saved *wire.Ledger) *wire.Ledger {
	revived, failed := *saved, map[string]*wire.FailedTask{}
	for i := range saved.Failed {
		failed[saved.Failed[i].ID] = &saved.Failed[i]
	}
	revived.Live = slices.DeleteFunc(slices.Clone(saved.Live), func(r wire.Record) bool { return failed[r.ID] != nil })
	revived.Ended, revived.Failed = nil, nil
	for _, e := range saved.Ended {
		if f := failed[e.ID]; f != nil {
			revived.Steps -= min(revived.Steps, f.Saved.Steps)
			revived.NativeSteps -= min(revived.NativeSteps, f.Saved.NativeSteps)
		} else {
			revived.Ended = append(revived.Ended, e)
		}
	}
	for _, f := range saved.Failed {
		revived.Live = append(revived.Live, f.Record)
	}
	slices.SortFunc(revived.Live, func(a, b wire.Record) int { return traffic.CompareIDs(a.ID, b.ID) })
	return &revived
}

// Repeating returns the tasks of a ledger that have yet to do again something that has counted.
func Repeating(saved *wire.Ledger) (ids []string) {
	for _, r := range saved.Live {
		log := replay.New(r.Since.Log, false)
		if log.Unasked() || r.Since.Effects > r.Saved.Marks.Effects || r.Since.Printed > r.Saved.Marks.Printed {
			ids = append(ids, r.ID)
		}
	}
	return ids
}

// DropRepeats takes what the tasks have yet to repeat out of a ledger. Unless [Repeating] lists one, that is only what they had read ahead.
func DropRepeats(saved *wire.Ledger) {
	for i := range saved.Live {
		r := &saved.Live[i]
		r.Saved.Marks.Log += uint64(len(r.Since.Log))
		r.Since.Log, r.Since.Effects, r.Since.Printed, r.Since.Sums = nil, r.Saved.Marks.Effects, r.Saved.Marks.Printed, r.Saved.Marks.Sums
	}
}

// FailedIDs returns the tasks that stand before an operation which has failed, once the ledger is revived.
func FailedIDs(saved *wire.Ledger) (ids []string) {
	if saved.Stop != nil {
		ids = slices.Clone(saved.Stop.Failed)
	}
	for _, f := range saved.Failed {
		ids = append(ids, f.ID)
	}
	return ids
}
