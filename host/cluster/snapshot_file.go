package cluster

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/wire"
)

// This file guards the files that hold snapshots, so that no job's work is done twice or overwritten.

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

// writeSnapshot replaces nothing but an earlier snapshot of the same job. Its error says what goes on instead.
func writeSnapshot(path, instead string, parts ...[]byte) error {
	refuse := func(why string) error {
		return hint.Errorf("%s %s, and has been kept; %s", path, why, instead).Suggest("name another file, or remove that one first")
	}
	old, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) || err == nil && len(old) == 0:
	case err != nil:
		return refuse("cannot be read")
	case !wire.IsSnapshot(old):
		return refuse("is not a snapshot")
	default:
		earlier, err := wire.DecodeSnapshot(old, nil)
		if err != nil {
			return refuse("is " + err.Error())
		}
		later, err := wire.DecodeSnapshot(slices.Concat(parts...), nil)
		if err != nil || !sameJob(earlier, later) {
			return refuse("holds another job")
		}
		if elapsed(earlier) > elapsed(later) {
			return refuse("holds a later state of this job")
		}
	}
	if err := disk.WriteFile(path, 0o600, parts...); err != nil {
		return fmt.Errorf("%w; %s", err, instead)
	}
	return nil
}

func elapsed(s *wire.Snapshot) time.Duration {
	facts, _ := s.Tasks[0].Facts() // A task that is damaged holds no work.
	return facts.Elapsed
}

// sameJob reports whether b can have come of a. Unless their owner chooses one, no two jobs have the same seed.
func sameJob(a, b *wire.Snapshot) bool {
	switch {
	case a.Program.Source != b.Program.Source || !slices.Equal(a.Job.Params, b.Job.Params):
		return false
	case a.Job.Seed != nil && b.Job.Seed != nil:
		return *a.Job.Seed == *b.Job.Seed
	case a.Job.Seed != nil || b.Job.Seed != nil:
		return false
	}
	// Format 1 has no seed. All sessions have the same source, but each has its own units.
	units := len(a.Program.Units)
	return units <= len(b.Program.Units) && a.Program.Hash() == (&wire.Program{Source: b.Program.Source, Units: b.Program.Units[:units]}).Hash()
}
