package cluster

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/wire"
)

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
