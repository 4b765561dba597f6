package store

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/wire"
)

// A largeJob saves a heap that does not compress.
type largeJob struct {
	*testing.T
	folder  Folder
	memory  []byte
	random  *rand.ChaCha8
	tracker *wire.Tracker
	pile    *wire.Pile
}

func newLargeJob(t *testing.T) *largeJob {
	j := &largeJob{t, Folder(t.TempDir()), make([]byte, 20*wire.BlockSize), rand.NewChaCha8([32]byte{}), wire.NewTracker(nil), new(wire.Pile)}
	must(t, j.folder.Empty())
	return j
}

// save changes the first bytes of the heap, and returns all of it.
func (j *largeJob) save(changed int) []byte {
	_, _ = j.random.Read(j.memory[:changed]) // It never fails.
	task, err := wire.PackTask(wire.Task{}, 0, func(out []byte) ([]byte, error) { return out, nil })
	must(j.T, err)
	s := wire.Snapshot{Program: &wire.Program{Units: []*bytecode.Unit{{}}}, Tasks: []wire.PackedTask{task}, Heaps: []wire.Heap{j.tracker.Take(j.memory)}}
	file, err := s.File()
	must(j.T, err)
	must(j.T, j.folder.Save(0, file, j.pile))
	return slices.Clone(j.memory)
}

func (j *largeJob) expect(f Folder, want []byte) {
	j.Helper()
	got := make([]byte, len(want))
	_, err := f.Load(func(snapshot []byte) error {
		s, err := wire.DecodeSnapshot(snapshot, nil)
		if err != nil {
			return err
		}
		return s.Heaps[0].Fill(got)
	}, func(string) {})
	if err != nil || !bytes.Equal(got, want) {
		j.Fatalf("the folder has another heap: %v", err)
	}
}

func TestAFollowerIsSentOnlyTheBlocksThatHaveChanged(t *testing.T) {
	j, to := newLargeJob(t), Folder(t.TempDir())
	source := sourceFor(t, j.folder, to)
	for round, changed := range []int{len(j.memory), 1, 1, len(j.memory), 1} {
		want := j.save(changed)
		changes := changesOf(t, source, func() {})
		if len(changes) > changed+3*wire.BlockSize {
			t.Errorf("in round %d, %d bytes changed and %d were sent", round, changed, len(changes))
		}
		must(t, to.Target().Update(bytes.NewReader(changes)))
		j.expect(j.folder, want)
		j.expect(to, want)
	}
	for _, f := range []Folder{j.folder, to} {
		if piles, _ := f.piles(); len(piles) != 1 {
			t.Errorf("%v are left", piles)
		}
	}
	must(t, j.folder.DropStates())
	if piles, _ := j.folder.piles(); len(piles) > 0 {
		t.Errorf("%v outlast the states", piles)
	}
}

func TestAStateWhoseBlocksAreLostGivesWayToTheOneBefore(t *testing.T) {
	j := newLargeJob(t)
	j.save(len(j.memory))
	before := j.save(1)
	j.save(len(j.memory))
	must(t, os.Truncate(j.pile.Path(), 100))
	j.expect(j.folder, before)

	j.pile = new(wire.Pile)
	must(t, j.folder.Save(0, wire.FileOf([]byte("small")), j.pile))
	j.expect(j.folder, j.save(1))
}

func TestAJobThatRunsOnMendsADamagedBlockOnceThatIsFound(t *testing.T) {
	j := newLargeJob(t)
	j.save(len(j.memory))
	must(t, j.folder.CheckState())
	info, err := os.Stat(j.pile.Path())
	must(t, err)
	pile, err := os.ReadFile(j.pile.Path())
	must(t, err)
	pile[len(pile)/2]++
	must(t, os.WriteFile(j.pile.Path(), pile, 0o600))
	must(t, os.Chtimes(j.pile.Path(), info.ModTime(), info.ModTime())) // A failing disk leaves the time alone.
	j.save(1)
	if err := j.folder.CheckState(); !errors.Is(err, wire.ErrDamaged) {
		t.Fatalf("the check gave %v", err)
	}
	j.expect(j.folder, j.save(1))
}
