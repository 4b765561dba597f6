package cluster

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/hint"
)

// lockCheckpoint keeps a second run from going on from the same file, which would do
// all the work twice. The file itself is replaced at each save, so it cannot hold the lock.
func lockCheckpoint(path string) (unlock func(), err error) {
	if path == "" {
		return func() {}, nil
	}
	name := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".lock")
	lock, err := disk.TakeLock(name, 0)
	if errors.Is(err, disk.ErrLocked) {
		return nil, hint.Errorf("another run keeps its job in %s", path).Suggest("`godwit ps` lists it; let it end, or give this one another --checkpoint")
	}
	if err != nil { // The folder cannot be written, which the check of the checkpoint itself says better.
		return func() {}, nil
	}
	return func() {
		stays := os.Remove(name) != nil
		_ = lock.Close()
		if stays { // Windows removes no file that is open.
			_ = os.Remove(name)
		}
	}, nil
}

// beyondLinks returns the file that a path leads to, even if that is not there yet. So
// a checkpoint has one lock and one journal under all its names, and its link outlives it.
func beyondLinks(path string) string {
	const mostLinks = 40
	for range mostLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		folder, _ := filepath.EvalSymlinks(filepath.Dir(path)) // It has just been read from.
		path = target
		if !filepath.IsAbs(target) {
			path = filepath.Join(folder, target)
		}
	}
	return path
}
