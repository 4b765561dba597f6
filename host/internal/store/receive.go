package store

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"
)

// A copy that counts is never left half changed. The changes are first written to
// a draft, which a rename makes the patch; that is applied, again after any crash.
const (
	draftName   = "patch.draft"
	patchName   = "patch"
	reserveName = "patch.room"
)

// Describe writes what the folder has, for NewSource.
func (f Folder) Describe(w io.Writer) error {
	tops := []string{Output, Journal, Work}
	states, err := f.states()
	if err != nil {
		return err
	}
	for _, s := range states {
		tops = append(tops, s.name())
	}
	for _, top := range tops {
		err := f.walk(top, func(name string, info fs.FileInfo) error {
			if err := headOf(name, info).writeTo(w); err != nil || info.IsDir() {
				return err
			}
			file, err := os.Open(f.Path(name))
			if err != nil {
				return err
			}
			defer file.Close() //nolint:errcheck // It was only read.
			var sums []byte
			return eachBlock(file, 0, info.Size(), func(offset int64, block []byte) error {
				sum := sumOf(block)
				sums = append(sums, sum[:]...)
				if len(sums) < blockSize && offset+blockSize < info.Size() {
					return nil
				}
				defer func() { sums = sums[:0] }()
				return edit{verb: hasSums, path: name, data: sums}.writeTo(w)
			})
		})
		if err != nil {
			return err
		}
	}
	return edit{verb: endOfList}.writeTo(w)
}

// Update takes one list of changes from a Source: all of it, or none.
func (f Folder) Update(changes io.Reader) error {
	if err := f.stage(changes); err != nil {
		f.dropDrafts()
		return err
	}
	return f.Settle()
}

func (f Folder) dropDrafts() {
	_ = os.Remove(f.Path(draftName)) // One that stays only takes room.
	_ = os.Remove(f.Path(reserveName))
}

func (f Folder) stage(changes io.Reader) error {
	draft, err := os.OpenFile(f.Path(draftName), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	out, growth := bufio.NewWriterSize(draft, blockSize), int64(0)
	err = readEdits(io.TeeReader(changes, out), func(e edit) error {
		if e.verb == isFile || e.verb == isExecutable {
			if info, err := os.Lstat(f.Path(e.path)); err == nil {
				e.number -= info.Size()
			}
			growth += max(e.number, 0)
		}
		return nil
	})
	if err == nil {
		err = out.Flush()
	}
	if err == nil {
		err = draft.Sync()
	}
	if closing := draft.Close(); err == nil {
		err = closing
	}
	if err == nil {
		err = f.reserve(growth)
	}
	if err == nil {
		err = os.Rename(f.Path(draftName), f.Path(patchName))
	}
	if err == nil {
		syncFolder(os.Open(string(f)))
	}
	return err
}

// reserve finds out that there is room to apply a patch, while it can still be refused.
func (f Folder) reserve(size int64) error {
	file, err := os.OpenFile(f.Path(reserveName), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	for zeros := make([]byte, blockSize); size > 0 && err == nil; size -= blockSize {
		_, err = file.Write(zeros)
	}
	return errors.Join(err, file.Close())
}

// Settle completes an Update that was cut short. It must come before any other use of the folder.
func (f Folder) Settle() error {
	f.dropDrafts()
	patch, err := os.Open(f.Path(patchName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := errors.Join(f.apply(bufio.NewReaderSize(patch, blockSize)), patch.Close()); err != nil {
		return fmt.Errorf("cannot apply %s: %w", f.Path(patchName), err)
	}
	if err := os.Remove(f.Path(patchName)); err != nil {
		return err
	}
	syncFolder(os.Open(string(f))) // Or it could come back, and undo later work.
	return nil
}

// DropPatch is Settle for a folder that does not count.
func (f Folder) DropPatch() {
	f.dropDrafts()
	_ = os.Remove(f.Path(patchName)) // It is rarely there.
}

// Overwrite is Update for a folder that does not count, and so needs no draft.
func (f Folder) Overwrite(changes io.Reader) error { return f.apply(changes) }

// syncFolder makes the names in a folder last. Not every system can.
func syncFolder(folder *os.File, err error) {
	if err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}

// A patcher applies edits, to a folder that may have had some of them already.
type patcher struct {
	root    *os.Root
	path    string
	file    *os.File // Open at path, or nil.
	folders map[string]bool
}

func (f Folder) apply(changes io.Reader) error {
	root, err := os.OpenRoot(string(f))
	if err != nil {
		return err
	}
	defer root.Close() //nolint:errcheck // Nothing is written through it.
	p := patcher{root: root, folders: map[string]bool{}}
	if err := errors.Join(readEdits(changes, p.apply), p.close()); err != nil {
		return err
	}
	for name := range p.folders {
		syncFolder(root.Open(name))
	}
	return nil
}

func (p *patcher) close() (err error) {
	if p.file != nil {
		err = errors.Join(p.file.Sync(), p.file.Close())
	}
	p.file = nil
	return err
}

func (p *patcher) apply(e edit) error {
	if e.path != p.path || e.verb == isFolder || e.verb == isGone {
		if err := p.close(); err != nil {
			return err
		}
	}
	if e.verb != hasBlock {
		p.folders[path.Dir(e.path)] = true
	}
	switch e.verb {
	case isFolder:
		return p.makeFolder(e.path)
	case isGone:
		if err := p.root.RemoveAll(e.path); !errors.Is(err, syscall.ENOTDIR) {
			return err
		}
		return nil
	}
	if err := p.open(e.path); err != nil {
		return err
	}
	perm := fs.FileMode(0o644)
	switch e.verb {
	case hasBlock:
		_, err := p.file.WriteAt(e.data, e.number)
		return err
	case isExecutable:
		perm = 0o755
	}
	return errors.Join(p.file.Truncate(e.number), p.file.Chmod(perm))
}

func (p *patcher) makeFolder(name string) error {
	if info, err := p.root.Lstat(name); name == "." || err == nil && info.IsDir() {
		return nil
	}
	if err := p.makeFolder(path.Dir(name)); err != nil {
		return err
	}
	_ = p.root.Remove(name) // A file may be in the way.
	return p.root.Mkdir(name, 0o777)
}

func (p *patcher) open(name string) (err error) {
	if p.file != nil {
		return nil
	}
	if err := p.makeFolder(path.Dir(name)); err != nil {
		return err
	}
	switch info, err := p.root.Lstat(name); {
	case err != nil:
	case !info.Mode().IsRegular():
		_ = p.root.RemoveAll(name) // If it stays, opening it says so.
	case info.Mode()&0o200 == 0:
		_ = p.root.Chmod(name, 0o600)
	}
	p.path = name
	p.file, err = p.root.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o600)
	return err
}
