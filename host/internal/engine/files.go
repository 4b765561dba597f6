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

// Abandon leaves nothing under way outside a task that will not go on.
func (t *Task) Abandon() { t.flushFiles(false) }
