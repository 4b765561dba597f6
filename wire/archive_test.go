package wire

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// A savedJob has memory that does not compress, and an archive for it.
type savedJob struct {
	*testing.T
	random  *rand.ChaCha8
	memory  []byte
	scratch *Scratch
	tracker *Tracker
	archive *Archive
}

func newSavedJob(t *testing.T, blocks int) *savedJob {
	folder := t.TempDir()
	j := &savedJob{T: t, random: rand.NewChaCha8([32]byte{}), memory: make([]byte, blocks*BlockSize-8), scratch: NewScratch(folder)}
	j.tracker, j.archive = NewTracker(j.scratch), NewArchive(filepath.Join(folder, "job.gws"))
	t.Cleanup(func() { // Windows could not remove the folder.
		j.scratch.mu.Lock()
		defer j.scratch.mu.Unlock()
		_ = j.scratch.file.Close()
	})
	for i := range blocks {
		j.change(i)
	}
	return j
}

func (j *savedJob) change(block int) { _, _ = j.random.Read(blockOf(j.memory, block)) } // It never fails.

func (j *savedJob) snapshot(tasks int) *Snapshot {
	s := &Snapshot{Program: &Program{Units: []*bytecode.Unit{{}}}}
	for range tasks {
		s.Tasks, s.Heaps = append(s.Tasks, pack(nil)), append(s.Heaps, j.tracker.Take(j.memory))
	}
	return s
}

// save returns the file as it then is.
func (j *savedJob) save() []byte {
	j.Helper()
	file := must(j.snapshot(1).File())
	if err := j.archive.Write(file); err != nil {
		j.Fatal(err)
	}
	data := must(os.ReadFile(j.archive.path))
	j.expect(data, j.memory)
	if !bytes.Equal(Root(data), slices.Concat(file.Root...)) {
		j.Fatal("the file has another root than was written")
	}
	return data
}

func memoryIn(data []byte, size int) ([]byte, error) {
	s, err := DecodeSnapshot(data, nil)
	if err != nil {
		return nil, err
	}
	memory := make([]byte, size)
	return memory, s.State(0).Heap.Fill(memory)
}

func (j *savedJob) expect(data, memory []byte) {
	j.Helper()
	if got, err := memoryIn(data, len(memory)); err != nil || !bytes.Equal(got, memory) {
		j.Fatalf("the file does not have the heap that it should: %v", err)
	}
}

func TestASaveWritesOnlyWhatHasChanged(t *testing.T) {
	j := newSavedJob(t, 20)
	first := j.save()
	j.change(3)
	j.memory[len(j.memory)-1]++
	second := j.save()
	if grown := len(second) - len(first); grown/BlockSize != 2 || !bytes.HasPrefix(second[headSize:], first[headSize:]) {
		t.Errorf("two blocks changed, and the file grew by %d bytes or was written anew", grown)
	}
}

func TestAnArchiveStaysInProportion(t *testing.T) {
	j := newSavedJob(t, 8)
	for round := range 30 {
		j.change(round % 8)
		if size := len(j.save()); size > 2*len(j.memory)+BlockSize {
			t.Fatalf("save %d left %d bytes for a heap of %d", round, size, len(j.memory))
		}
	}
}

func TestASaveThatStopsAnywhereLeavesTheOneBefore(t *testing.T) {
	j := newSavedJob(t, 5)
	before, old := j.save(), slices.Clone(j.memory)
	j.change(1)
	after := j.save()
	for end := len(before); end <= len(after); end += 997 {
		j.expect(slices.Concat(before, after[len(before):end]), old)
	}
	for end := pointerAt; end <= headSize; end++ {
		torn, want := slices.Concat(after[:end], before[end:headSize], after[headSize:]), old
		if bytes.Equal(torn[:pointerAt+pointerSize], after[:pointerAt+pointerSize]) {
			want = j.memory
		}
		j.expect(torn, want)
	}
}

func TestASaveThatFailsIsTakenBack(t *testing.T) {
	j := newSavedJob(t, 40)
	before := j.save()
	for i := range 18 { // More than is buffered.
		j.change(i)
	}
	file := must(j.snapshot(1).File())
	file.blocks[17].slot.sum++
	if j.archive.Write(file) == nil {
		t.Fatal("a block that could not be read was saved")
	}
	if !bytes.Equal(must(os.ReadFile(j.archive.path)), before) {
		t.Fatal("the file has changed")
	}
	if after := j.save(); !bytes.HasPrefix(after[headSize:], before[headSize:]) {
		t.Error("the next save wrote the file anew")
	}
}

func TestAFileThatAnotherHasTouchedIsWrittenAnew(t *testing.T) {
	j := newSavedJob(t, 3)
	data := j.save()
	for _, touch := range []func() error{
		func() error { return os.Remove(j.archive.path) },
		func() error { return os.Truncate(j.archive.path, BlockSize) },
		func() error { return WriteFile(j.archive.path, 0o600, make([]byte, len(data))) },
	} {
		if err := touch(); err != nil {
			t.Fatal(err)
		}
		j.save()
	}
}

func TestEqualBlocksAreStoredOnce(t *testing.T) {
	j := newSavedJob(t, 4)
	s := j.snapshot(1)
	s.Tasks, s.Heaps = append(s.Tasks, s.Tasks[0]), append(s.Heaps, NewTracker(nil).Take(j.memory))
	data := slices.Concat(s.Parts()...)
	got := make([]byte, len(j.memory))
	if err := must(DecodeSnapshot(data, nil)).State(1).Heap.Fill(got); err != nil || !bytes.Equal(got, j.memory) || len(data)/BlockSize != 4 {
		t.Errorf("two equal heaps took %d bytes, and gave %v", len(data), err)
	}
}

func TestDamageToAFileWithBlocksShows(t *testing.T) {
	j := newSavedJob(t, 2)
	data := j.save()
	for at := range data {
		if at > 200 && at < len(data)-400 && at%1009 != 0 {
			continue
		}
		if _, err := DecodeSnapshot(data[:at], nil); at > 0 && !errors.Is(err, ErrCutShort) {
			t.Fatalf("%d of %d bytes gave %v", at, len(data), err)
		}
		data[at] ^= 0x10
		s, err := DecodeSnapshot(data, nil)
		if err == nil {
			_, err = unpack(s.Tasks[0], "task", 1)
		}
		if spare := at >= pointerAt && at < headSize; spare != (err == nil) {
			t.Fatalf("a change at %d of %d gave %v", at, len(data), err)
		}
		data[at] ^= 0x10
	}
}

func TestTasksWithEqualBlocksShareThemInTheScratchFile(t *testing.T) {
	j := newSavedJob(t, 4)
	other := NewTracker(j.scratch)
	j.tracker.Advance(j.memory, 0, true)
	other.Advance(j.memory, 0, true)
	if !slices.Equal(j.tracker.Take(j.memory), other.Take(j.memory)) || j.scratch.end != 4*slotSize {
		t.Errorf("the file has %d slots for 4 blocks", j.scratch.end/slotSize)
	}
}

func TestAScratchFileGivesWayToTheCheckpoint(t *testing.T) {
	j := newSavedJob(t, 4)
	j.save()
	j.scratch.Vacate()
	j.save()
	if slices.ContainsFunc(j.tracker.blocks, func(b *Block) bool { return b.slot != nil }) {
		t.Error("a block is still in the file")
	}
}

func TestBlocksStayInMemoryWithoutAScratchFile(t *testing.T) {
	memory := newSavedJob(t, 2).memory
	heap := NewTracker(NewScratch(filepath.Join(t.TempDir(), "absent"))).Take(memory)
	got := make([]byte, len(memory))
	if err := heap.Fill(got); err != nil || !bytes.Equal(got, memory) {
		t.Errorf("the heap is lost: %v", err)
	}
}

func TestATrackerFollowsAHeapThatChangesBetweenItsSteps(t *testing.T) {
	j := newSavedJob(t, 700)
	random, whole, next := rand.New(j.random), j.memory, 0
	for round := range 40 {
		next, _ = j.tracker.Advance(j.memory, next, round%2 == 0)
		j.memory = whole[:len(whole)-8*random.IntN(len(whole)/32)]
		j.memory[random.IntN(len(j.memory))]++
	}
	first := j.tracker.Take(j.memory)
	got := make([]byte, len(j.memory))
	if err := first.Fill(got); err != nil || !bytes.Equal(got, j.memory) {
		t.Fatalf("the blocks are not the heap's: %v", err)
	}
	if !slices.Equal(first, j.tracker.Take(j.memory)) {
		t.Error("a block that had not changed was copied again")
	}
	if err := first.Pack(); err != nil {
		t.Fatal(err)
	}
	if kept := slices.IndexFunc(first[:len(first)-1], func(b *Block) bool { return b.data != nil }); kept >= 0 {
		t.Errorf("block %d is in memory", kept)
	}
}
