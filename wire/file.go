package wire

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

const draftMark = ".draft-"

// WriteFile replaces the file at path with the given parts. A crash at any
// point leaves either the old file or the new one, whole. A new file gets perm,
// and an old one keeps its own.
func WriteFile(path string, perm fs.FileMode, parts ...[]byte) error {
	draft, path, err := createDraft(path, perm)
	if err != nil {
		return err
	}
	for _, part := range parts {
		if err == nil {
			_, err = draft.Write(part)
		}
	}
	if err = errors.Join(err, draft.Sync(), draft.Close()); err == nil {
		err = replace(draft.Name(), path)
	}
	if err != nil {
		_ = os.Remove(draft.Name())
		return aboutTarget(path, err)
	}
	// The new name is durable only once its folder is. Not every system can
	// sync a folder, and the file is sound either way.
	if folder, err := os.Open(filepath.Dir(path)); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
	return nil
}

// replace renames a draft. Windows refuses while another process reads the old
// file, which a virus scanner does for a moment after each write.
func replace(draft, path string) error {
	err := os.Rename(draft, path)
	for wait := time.Millisecond; err != nil && runtime.GOOS == "windows" && wait < time.Second; wait *= 2 {
		time.Sleep(wait)
		err = os.Rename(draft, path)
	}
	return err
}

// PrepareFile checks that WriteFile could write to path, so that a long job
// finds out at its start. It also clears the drafts of earlier, killed writers.
func PrepareFile(path string) error {
	began := time.Now()
	draft, path, err := createDraft(path, 0o600)
	if err != nil {
		return fmt.Errorf("%w\nhint: name a file in a folder that exists, and that you may write", err)
	}
	siblings, _ := os.ReadDir(filepath.Dir(path)) // Clearing is a courtesy.
	for _, file := range siblings {
		if !strings.HasPrefix(file.Name(), "."+filepath.Base(path)+draftMark) || file.Name() == filepath.Base(draft.Name()) {
			continue
		}
		if info, err := file.Info(); err == nil && info.ModTime().Before(began) {
			_ = os.Remove(filepath.Join(filepath.Dir(path), file.Name()))
		}
	}
	return errors.Join(draft.Close(), os.Remove(draft.Name()))
}

// createDraft opens a new file beside the one that path leads to.
func createDraft(path string, perm fs.FileMode) (draft *os.File, target string, err error) {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if info, err := os.Stat(path); err == nil {
		// Renaming would put a file in the place of a device such as /dev/null.
		if !info.Mode().IsRegular() {
			return nil, "", aboutTarget(path, errors.New("it is not a regular file"))
		}
		perm = info.Mode().Perm()
	}
	name := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+draftMark+rand.Text()[:8])
	if draft, err = os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm); err != nil {
		return nil, "", aboutTarget(path, err)
	}
	return draft, path, nil
}

// aboutTarget names the file that the user asked for, in place of the draft.
func aboutTarget(path string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return &fs.PathError{Op: "cannot write", Path: path, Err: err}
}
