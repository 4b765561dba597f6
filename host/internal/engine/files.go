package engine

import (
	"github.com/godwit-vm/godwit/host/internal/files"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/vm"
)

// FileView makes the world a stdlib.FileWorld.
func (w *world) FileView() *stdlib.FileView {
	w.stopIfWatched()
	if w.files.Files == nil && !w.surroundings.Files.Empty() {
		w.files.Files = files.NewClient(w.surroundings.Files, filesTask{w}, w.fileNotes)
	}
	return &w.files
}

// Files returns the task's way to its files, or nil if it has not used any where it now is.
func (w *world) Files() *files.Client {
	client, _ := w.files.Files.(*files.Client)
	return client
}

// UsesFiles reports whether the task has touched a file where it now is.
func (w *world) UsesFiles() bool { return w.files.Files != nil }

// KnowsFiles reports whether the task has touched a file anywhere.
func (w *world) KnowsFiles() bool { return w.UsesFiles() || len(w.fileNotes) > 0 }

// filesTask is a world as a files.Task.
type filesTask struct{ *world }

func (t filesTask) ID() string {
	if t.link == nil {
		return ""
	}
	return t.link.ID()
}

func (t filesTask) AskHome(request []byte) ([]byte, error) { return t.askHome(aboutFiles, request) }

func (t filesTask) SendLog() { t.link.SendLog() }

func (t filesTask) Commit() error {
	if t.link == nil {
		return errNoHome
	}
	return t.link.Commit()
}

func (t filesTask) Mirrored() bool { return t.link != nil && t.link.Mirrored() }

func (t filesTask) MayWait() bool { return t.link != nil && !t.inline }

func (w *world) notesOnFiles() []byte {
	if client := w.Files(); client != nil {
		return client.Notes()
	}
	return w.fileNotes
}

// settleFiles lets go of the files as they were reached from the last place.
func (t *Task) settleFiles(place files.Place) {
	if t.UsesFiles() {
		t.flushFiles(false)
		t.fileNotes, t.files = t.notesOnFiles(), stdlib.FileView{}
	}
	if place.Home != nil {
		place.Home.KeepOpen(t.fileNotes)
	}
}

// flushFiles reports whether all that the task has written has landed. If not,
// the task has failed: its state speaks of bytes that the files do not have.
func (t *Task) flushFiles(durable bool) bool {
	t.checkWrites(t.files.Flush(durable))
	return t.broken == nil
}

func (t *Task) checkWrites(err error) {
	if err != nil && t.broken == nil {
		t.broken = &Failure{Kind: "io", Message: err.Error()}
	}
}

// ShareFiles lets others see what the task has written. With reread, the task
// will also see what they write from now on.
func (t *Task) ShareFiles(reread bool) {
	client := t.Files()
	switch {
	case client == nil || t.aborted:
	case t.Ended():
		t.checkWrites(client.Finish(t.vm.Status() == vm.Done && !t.Callable() && !t.program.IsSession()))
		t.flushFiles(false) // What it has read ahead must not serve its next call.
	case reread:
		client.Reread()
		t.flushFiles(false)
	default:
		t.checkWrites(client.Flush(false))
	}
}

// Abandon leaves nothing under way outside a task that will not go on.
func (t *Task) Abandon() {
	if !t.aborted { // What it wrote after it went astray must not land.
		t.flushFiles(false)
	}
}
