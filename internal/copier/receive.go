package copier

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/godwit-vm/godwit/internal/disk"
)

// A Target is a folder that takes lists of changes. No change can leave it, by ".." or by a link.
type Target struct {
	Path string
	// Admits, if not nil, says which names the other side may change.
	Admits func(name string) bool
	// onDemand has the folder made when the first change comes.
	onDemand bool
}

// Receive writes one list into a folder, which it makes only if anything comes. It returns once all is on disk.
func Receive(changes io.Reader, folder string) error {
	return Target{Path: folder, onDemand: true}.Overwrite(changes)
}

func (t Target) path(name string) string { return filepath.Join(t.Path, name) }

// readEdits is the one way by which changes reach a target.
func (t Target) readEdits(changes io.Reader, use func(edit) error) error {
	return readEdits(changes, func(e edit) error {
		if path.Clean(e.path) != e.path || !filepath.IsLocal(e.path) || t.Admits != nil && !t.Admits(e.path) {
			return &fs.PathError{Op: "cannot write", Path: e.path, Err: errors.New("the folder cannot have that name")}
		}
		return use(e)
	})
}

// Describe writes what the folder has at or below some names, for [Sender.Learn].
func (t Target) Describe(w io.Writer, tops ...string) error {
	out := bufio.NewWriterSize(w, bufferSize)
	for _, top := range tops {
		err := Walk(t.path(top), top, nil, func(file, name string, info fs.FileInfo) error {
			if err := headOf(name, info).writeTo(out); err != nil || info.IsDir() {
				return err
			}
			return describeFile(out, file, name, info.Size())
		})
		if err != nil {
			return err
		}
	}
	return errors.Join(edit{verb: endOfList}.writeTo(out), out.Flush())
}

func describeFile(w io.Writer, from, name string, size int64) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // It was only read.
	var sums []byte
	_, err = eachBlock(file, 0, size, func(_ int64, block []byte) error {
		sum := sumOf(block)
		sums = append(sums, sum[:]...)
		return nil
	})
	if err != nil {
		return err
	}
	for some := range slices.Chunk(sums, blockSize) {
		if err := (edit{verb: hasSums, path: name, data: some}).writeTo(w); err != nil {
			return err
		}
	}
	return nil
}

// Overwrite applies one list as it comes, and returns once all is on disk.
// A failure leaves the folder half changed: see [Target.Update].
func (t Target) Overwrite(changes io.Reader) error {
	p := patcher{target: t, folders: map[string]bool{}}
	err := errors.Join(t.readEdits(changes, p.apply), p.closeFile())
	if p.root == nil {
		return err
	}
	for name := range p.folders {
		disk.SyncFolder(t.path(name))
	}
	return errors.Join(err, p.root.Close())
}

// A patcher applies edits, to a folder that may have had some of them already.
type patcher struct {
	target  Target
	root    *os.Root // Nil until the first edit.
	path    string
	file    *os.File        // Open at path, or nil.
	folders map[string]bool // Those whose names have changed.
}

func (p *patcher) apply(e edit) error {
	if err := p.openRoot(); err != nil {
		return err
	}
	if e.path != p.path || e.verb == isFolder || e.verb == isGone {
		if err := p.closeFile(); err != nil {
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
	if err := p.openFile(e.path); err != nil {
		return err
	}
	if e.verb == hasBlock {
		_, err := p.file.WriteAt(e.data, e.number)
		return err
	}
	setExecutable(p.file, e.verb == isExecutable)
	return p.file.Truncate(e.number)
}

// setExecutable lets those run the file who may read it, so the umask holds. Not every disk keeps those bits.
func setExecutable(file *os.File, executable bool) {
	info, err := file.Stat()
	if err != nil {
		return
	}
	perm := info.Mode().Perm() &^ 0o111
	if executable {
		perm |= (perm & 0o444) >> 2
	}
	_ = file.Chmod(perm)
}

func (p *patcher) openRoot() (err error) {
	if p.root != nil {
		return nil
	}
	if p.target.onDemand {
		if err := os.MkdirAll(p.target.Path, 0o777); err != nil {
			return err
		}
	}
	p.root, err = os.OpenRoot(p.target.Path)
	return err
}

func (p *patcher) makeFolder(name string) error {
	if info, err := p.root.Lstat(name); name == "." || err == nil && info.IsDir() {
		return nil
	}
	if err := p.makeFolder(path.Dir(name)); err != nil {
		return err
	}
	p.folders[path.Dir(name)] = true
	_ = p.root.Remove(name) // A file may be in the way.
	return p.root.Mkdir(name, 0o777)
}

func (p *patcher) openFile(name string) (err error) {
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
		_ = p.root.Chmod(name, info.Mode().Perm()|0o600)
	}
	p.path = name
	p.file, err = p.root.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o666)
	return err
}

func (p *patcher) closeFile() (err error) {
	if p.file != nil {
		err = errors.Join(p.file.Sync(), p.file.Close())
	}
	p.file = nil
	return err
}
