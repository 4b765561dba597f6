package worker

import (
	"time"

	"github.com/godwit-vm/godwit/host/internal/replay"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/stdlib"
)

// A job that goes on from its journal would cancel a task at another point than it first did. So
// a task is not cancelled before it has come as far as it had, and the job is saved between a
// cancel and any change to a file.

// cancels counts those that the worker knows of, and how many of them a save has.
type cancels struct {
	possible    bool // The program may both cancel a task and change a file.
	made, saved uint64
}

func (w *Worker) cancelTask(t *task, id string) wait {
	const again = 5 * time.Millisecond
	victim := w.tasks[id]
	if w.cancels.possible && victim != nil && victim != t && (victim.engine == nil || victim.repeating) {
		w.wakeAt(t, w.Elapsed()+again)
		return forSleep
	}
	stdlib.Grant(t.engine.VM())
	w.noteCancel()
	sum, isNew := w.effect(t, cancelEffect, id, "")
	if isNew {
		w.report(t, traffic.Cancel{Victim: id, Number: t.marks.Effects, Sum: sum})
		t.noteVictim(id)
	}
	return none
}

func (w *Worker) noteCancel() {
	if w.cancels.possible && w.journaled() {
		w.cancels.made++
		w.interruptAll()
	}
}

// heedCancels is for a task that is about to run.
func (w *Worker) heedCancels(t *task) {
	due := w.cancels.made > w.cancels.saved
	if due {
		t.engine.FileView()
	}
	if w.cancels.possible && t.engine.UsesFiles() {
		t.engine.Files().SaveBeforeChanges(due)
	}
}

// reach logs that the task has come to an effect or its end, which others may act on.
func (w *Worker) reach(t *task) {
	if !w.cancels.possible {
		return
	}
	if _, repeated := t.engine.Log().Recall(replay.Reached); !repeated {
		t.engine.Log().NoteExpected(replay.Reached, nil)
	}
}
