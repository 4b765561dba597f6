package engine

import "github.com/godwit-vm/godwit/stdlib"

// FileView makes the world a stdlib.FileWorld.
func (w *world) FileView() *stdlib.FileView {
	w.files.Files = w.surroundings.Files
	return &w.files
}

// Means returns what the task may reach where it now is.
func (t *Task) Means() Means { return t.surroundings.Means }

// flushFiles reports whether all that the task has written has landed. If not,
// the task has failed: its state speaks of bytes that the files do not have.
func (t *Task) flushFiles(durable bool) bool {
	if err := t.files.Flush(durable); err != nil && t.lostWrite == nil {
		t.lostWrite = &Failure{Kind: "io", Message: err.Error()}
	}
	return t.lostWrite == nil
}

// ShareFiles lets others see what the task has written. With reread, the task
// will also see what they write from now on.
func (t *Task) ShareFiles(reread bool) {
	if reread {
		t.flushFiles(false)
	} else if files := t.files.Files; files != nil {
		if err := files.Flush(false); err != nil && t.lostWrite == nil {
			t.lostWrite = &Failure{Kind: "io", Message: err.Error()}
		}
	}
}

// UsesFiles reports whether the task has touched a file where it now is.
func (t *Task) UsesFiles() bool { return t.files.Files != nil }

// Abandon leaves nothing under way outside a task that will not go on.
func (t *Task) Abandon() { t.flushFiles(false) }
