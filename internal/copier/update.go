package copier

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/godwit-vm/godwit/internal/disk"
)

// This file never leaves a folder half changed. The changes are first written to a
// draft, which a rename makes the patch; that is applied, again after any crash.
// The target must not admit these names.
const (
	draftName   = "patch.draft"
	patchName   = "patch"
	reserveName = "patch.room"
)

// Update takes one list of changes: all of it, or none.
func (t Target) Update(changes io.Reader) error {
	if err := t.stage(changes); err != nil {
		t.dropDrafts()
		return err
	}
	return t.Settle()
}

func (t Target) dropDrafts() {
	_ = os.Remove(t.path(draftName)) // One that stays only takes room.
	_ = os.Remove(t.path(reserveName))
}

func (t Target) stage(changes io.Reader) error {
	growth, err := t.writeDraft(changes)
	if err != nil {
		return err
	}
	if err := t.reserve(growth); err != nil {
		return err
	}
	if err := os.Rename(t.path(draftName), t.path(patchName)); err != nil {
		return err
	}
	disk.SyncFolder(t.Path)
	return nil
}

// writeDraft returns by how much the changes will make files grow.
func (t Target) writeDraft(changes io.Reader) (growth int64, err error) {
	draft, err := os.OpenFile(t.path(draftName), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return 0, err
	}
	out := bufio.NewWriterSize(draft, blockSize)
	err = t.readEdits(io.TeeReader(changes, out), func(e edit) error {
		if e.verb == isFile || e.verb == isExecutable {
			if info, err := os.Lstat(t.path(e.path)); err == nil {
				e.number -= info.Size()
			}
			growth += max(e.number, 0)
		}
		return nil
	})
	if err == nil {
		err = errors.Join(out.Flush(), draft.Sync())
	}
	return growth, errors.Join(err, draft.Close())
}

// reserve finds out that there is room to apply a patch, while it can still be refused.
func (t Target) reserve(size int64) error {
	file, err := os.OpenFile(t.path(reserveName), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	for zeros := make([]byte, blockSize); size > 0 && err == nil; size -= blockSize {
		_, err = file.Write(zeros)
	}
	return errors.Join(err, file.Close())
}

// Settle completes an Update that was cut short. It must come before any other use of the folder.
func (t Target) Settle() error {
	t.dropDrafts()
	patch, err := os.Open(t.path(patchName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := errors.Join(t.Overwrite(bufio.NewReaderSize(patch, blockSize)), patch.Close()); err != nil {
		return fmt.Errorf("cannot apply %s: %w", t.path(patchName), err)
	}
	if err := os.Remove(t.path(patchName)); err != nil {
		return err
	}
	disk.SyncFolder(t.Path) // Or it could come back, and undo later work.
	return nil
}

// Abandon is Settle for a folder whose contents no longer matter.
func (t Target) Abandon() error {
	t.dropDrafts()
	return os.RemoveAll(t.path(patchName))
}
