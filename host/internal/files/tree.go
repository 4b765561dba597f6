package files

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/godwit-vm/godwit/stdlib"
)

// A Tree is where the files are: a [Folder], or what [Anywhere] returns.
// It knows nothing of shares, since a [Client] has dealt with a path's "@".
type Tree interface {
	// Start returns the folder in which relative paths start, and whether they must stay in it.
	Start() (folder string, confined bool)
	OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error)
	Stat(name string) (fs.FileInfo, error)
	Remove(name string) error
	Rename(from, to string) error
	MkdirAll(name string, perm fs.FileMode) error
}

// Anywhere returns the whole file system, with relative paths starting in a
// folder, or if that is empty, in the working one.
func Anywhere(folder string) Tree { return anywhere(folder) }

type anywhere string

func (a anywhere) path(name string) string { return pathFrom(string(a), name) }

func (a anywhere) Start() (string, bool)                 { return string(a), false }
func (a anywhere) Stat(name string) (fs.FileInfo, error) { return os.Stat(a.path(name)) }
func (a anywhere) Remove(name string) error              { return os.Remove(a.path(name)) }
func (a anywhere) Rename(from, to string) error          { return os.Rename(a.path(from), a.path(to)) }
func (a anywhere) MkdirAll(name string, perm fs.FileMode) error {
	return os.MkdirAll(a.path(name), perm)
}

func (a anywhere) OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error) {
	return os.OpenFile(a.path(name), flag, perm)
}

var (
	errReadOnly = fmt.Errorf("%w: the share is read-only; its host can offer it with --share NAME=DIR:rw", stdlib.ErrDenied)
	errEscapes  = fmt.Errorf("%w: the path leads out of the folder, by .. or a link", stdlib.ErrDenied)
)

// A Folder is a Tree that no path can leave.
type Folder struct {
	root     *os.Root
	writable bool
	// guard is set if the secret folder lies within.
	guard *Gate
}

// Confine opens a folder. If secret lies within it, that stays out of reach.
func Confine(path string, writable bool, secret string) (*Folder, error) {
	real, err := resolve("", path)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(real)
	if err != nil {
		return nil, err
	}
	f := &Folder{root: root, writable: writable}
	if mayHold(real, secret) {
		f.guard = NewGate(real, nil, secret)
	}
	return f, nil
}

// Close ends the folder's use.
func (f *Folder) Close() { _ = f.root.Close() } // Nothing is written through the handle itself.

func (f *Folder) allows(name string, changes bool, check func(*Gate, string) error) error {
	if changes && !f.writable {
		return errReadOnly
	}
	if f.guard == nil {
		return nil
	}
	if err := check(f.guard, name); !errors.Is(err, errNotServed) {
		return err
	}
	return errEscapes
}

func use(g *Gate, name string) error { return g.check(name, false) }

// explain recognises os.Root's refusal, which it does not export.
func explain(err error) error {
	if inner := errors.Unwrap(err); inner != nil && strings.HasSuffix(inner.Error(), "path escapes from parent") {
		return errEscapes
	}
	return err
}

// Start implements Tree.
func (f *Folder) Start() (string, bool) { return f.root.Name(), true }

// OpenFile implements Tree.
func (f *Folder) OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error) {
	if err := f.allows(name, flag != os.O_RDONLY, use); err != nil {
		return nil, err
	}
	file, err := f.root.OpenFile(name, flag, perm)
	return file, explain(err)
}

// Stat implements Tree.
func (f *Folder) Stat(name string) (fs.FileInfo, error) {
	if err := f.allows(name, false, use); err != nil {
		return nil, err
	}
	info, err := f.root.Stat(name)
	return info, explain(err)
}

// Remove implements Tree.
func (f *Folder) Remove(name string) error {
	if err := f.allows(name, true, (*Gate).checkName); err != nil {
		return err
	}
	return explain(f.root.Remove(name))
}

// Rename implements Tree.
func (f *Folder) Rename(from, to string) error {
	if err := cmp.Or(f.allows(from, true, (*Gate).checkName), f.allows(to, true, (*Gate).checkName)); err != nil {
		return err
	}
	return explain(f.root.Rename(from, to))
}

// MkdirAll implements Tree.
func (f *Folder) MkdirAll(name string, perm fs.FileMode) error {
	if err := f.allows(name, true, use); err != nil {
		return err
	}
	return explain(f.root.MkdirAll(name, perm))
}
