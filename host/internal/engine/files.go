package engine

import (
	"github.com/godwit-vm/godwit/host/internal/files"
	"github.com/godwit-vm/godwit/stdlib"
)

// FileView makes the world a stdlib.FileWorld.
func (w *world) FileView() *stdlib.FileView {
	if w.files.Files == nil && !w.surroundings.Files.Empty() {
		var id string
		if w.link != nil {
			id = w.link.ID()
		}
		client := files.NewClient(w.surroundings.Files, id, w.fileNotes, func(request []byte) ([]byte, error) {
			return w.AskHome(append([]byte{aboutFiles}, request...), false) // The server itself knows what must not be done twice.
		})
		client.SeekShares(func() bool { return w.link != nil && !w.inline })
		w.files.Files = client
	}
	return &w.files
}

// MissingShare returns the share that the task has opened and that is not here, if any.
func (t *Task) MissingShare() (share string, used bool) {
	if client, ok := t.files.Files.(*files.Client); ok {
		return client.Missing()
	}
	return "", false
}

// ForgoShare says why the task cannot be taken to its missing share.
func (t *Task) ForgoShare(why string) { t.files.Files.(*files.Client).Forgo(why) }

func (w *world) notesOnFiles() []byte {
	if client, ok := w.files.Files.(*files.Client); ok {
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
		place.Home.Resume(t.fileNotes)
	}
}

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
