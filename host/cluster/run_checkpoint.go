package cluster

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// lockCheckpoint keeps a second run from going on from the same file, which would do
// all the work twice. The file itself is replaced at each save, so it cannot hold the lock.
func lockCheckpoint(path string) (unlock func(), err error) {
	if path == "" {
		return func() {}, nil
	}
	lock := flock.New(filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".lock"))
	// Some network disks have no locks, and a checkpoint is still of use there.
	if held, err := lock.TryLock(); err == nil && !held {
		return nil, fmt.Errorf("another run keeps its job in %s\nhint: `godwit ps` lists it; let it end, or give this one another --checkpoint", path)
	}
	return func() {
		stays := os.Remove(lock.Path()) != nil
		if _ = lock.Close(); stays { // Windows removes no file that is open.
			_ = os.Remove(lock.Path())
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
		if path = target; !filepath.IsAbs(target) {
			path = filepath.Join(folder, target)
		}
	}
	return path
}
