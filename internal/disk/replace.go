// Package disk keeps files so that a crash leaves the old or the new. It replaces them, appends
// to them, locks them, and says which version of their format they have.
package disk

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/internal/hint"
)

// Replace puts what write writes in the place of the file at path, or of the one that
// path links to. A reader sees the old file or the new one, whole, even after a crash.
// A new file gets perm, and an old one keeps its own.
func Replace(path string, perm fs.FileMode, write func(draft *os.File) error) error {
	target, perm, err := findTarget(path, perm)
	if err != nil {
		return err
	}
	return replace(target, perm, write)
}

// WriteFile is [Replace] for contents that are at hand.
func WriteFile(path string, perm fs.FileMode, parts ...[]byte) error {
	return Replace(path, perm, writing(parts...))
}

// ReplacePrivate is like [Replace], but only the owner can read the new file, whatever
// was at path before. It makes the folder if need be.
func ReplacePrivate(path string, write func(draft *os.File) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return replace(path, 0o600, write)
}

// WritePrivate is [ReplacePrivate] for contents that are at hand.
func WritePrivate(path string, data []byte) error { return ReplacePrivate(path, writing(data)) }

func writing(parts ...[]byte) func(*os.File) error {
	return func(draft *os.File) error {
		for _, part := range parts {
			if _, err := draft.Write(part); err != nil {
				return err
			}
		}
		return nil
	}
}

func replace(path string, perm fs.FileMode, write func(draft *os.File) error) error {
	draft, err := createDraft(path, perm)
	if err != nil {
		return err
	}
	// The contents must be on disk before the name is, or a crash could leave an empty file.
	err = errors.Join(write(draft), draft.Sync(), draft.Close())
	if err == nil {
		err = rename(draft.Name(), path)
	}
	if err != nil {
		_ = os.Remove(draft.Name())
		return CannotWrite(path, err)
	}
	SyncFolder(filepath.Dir(path))
	return nil
}

// SyncFolder makes the names in a folder durable. Not every system can, and its files are sound either way.
func SyncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}

// rename is patient on Windows. That refuses while another process reads the old
// file, as a virus scanner does for a moment after each write.
func rename(draft, path string) error {
	err := os.Rename(draft, path)
	for wait := time.Millisecond; err != nil && runtime.GOOS == "windows" && wait < time.Second; wait *= 2 {
		time.Sleep(wait)
		err = os.Rename(draft, path)
	}
	return err
}

// Prepare checks that [Replace] could write to path, so that a long job finds out
// at its start. It also does [ClearDrafts].
func Prepare(path string) error {
	var draft *os.File
	target, perm, err := findTarget(path, 0o600)
	if err == nil {
		draft, err = createDraft(target, perm)
	}
	if err != nil {
		return hint.Errorf("%w", err).Suggest("name a file in a folder that exists, and that you may write")
	}
	err = errors.Join(draft.Close(), os.Remove(draft.Name()))
	ClearDrafts(target)
	return err
}

// ClearDrafts removes what killed writers of path have left. One that stays only takes room.
func ClearDrafts(path string) {
	began := time.Now()
	target, _, err := findTarget(path, 0)
	if err != nil {
		return
	}
	folder := filepath.Dir(target)
	siblings, _ := os.ReadDir(folder)
	for _, file := range siblings {
		if !strings.HasPrefix(file.Name(), draftPrefix(target)) {
			continue
		}
		if info, err := file.Info(); err == nil && info.ModTime().Before(began) {
			_ = os.Remove(filepath.Join(folder, file.Name()))
		}
	}
}

// Target returns the file that path leads to through symbolic links, even if that is not there yet.
func Target(path string) string {
	const mostLinks = 40
	for range mostLinks {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return resolved
		}
		next, err := os.Readlink(path)
		if err != nil {
			break
		}
		if folder, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil && !filepath.IsAbs(next) {
			next = filepath.Join(folder, next)
		}
		path = next
	}
	return path
}

// findTarget returns the file that path leads to, with its permissions, or perm if it is not there yet.
func findTarget(path string, perm fs.FileMode) (string, fs.FileMode, error) {
	path = Target(path)
	if info, err := os.Stat(path); err == nil {
		// Renaming would put a file in the place of a device such as /dev/null.
		if !info.Mode().IsRegular() {
			return "", 0, CannotWrite(path, errors.New("it is not a regular file"))
		}
		perm = info.Mode().Perm()
	}
	return path, perm, nil
}

func draftPrefix(target string) string { return "." + filepath.Base(target) + ".draft-" }

// createDraft opens a new file beside the target, since a rename cannot cross file systems.
func createDraft(target string, perm fs.FileMode) (*os.File, error) {
	name := filepath.Join(filepath.Dir(target), draftPrefix(target)+rand.Text()[:8])
	draft, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return nil, CannotWrite(target, err)
	}
	return draft, nil
}

// CannotWrite returns an error that names the file that the user asked for, in place of any draft.
func CannotWrite(path string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return &fs.PathError{Op: "cannot write", Path: path, Err: err}
}
