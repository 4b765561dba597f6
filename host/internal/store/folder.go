package store

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/wire"
)

// The names in a job's folder.
const (
	Work    = "work"    // What the job sees as its start folder.
	Output  = "output"  // Its transcript.
	Journal = "journal" // What it has done to its files.

	recordName  = "record"
	spareName   = "record.spare"
	fetchedMark = "fetched"
	// damagedState is the last state that could not be opened. It is never read again.
	damagedState = "state.damaged"

	// A state's name has its number, and the size that Output had. So one rename makes both durable.
	stateName = "state-%d-%d.gws"
	// keptStates leaves one to fall back on if the newest is damaged.
	keptStates = 2
)

// FirstState is the name of a new job's state.
var FirstState = state{}.name()

// A Folder holds all of one job.
type Folder string

// Path returns the path of something in the folder.
func (f Folder) Path(name string) string { return filepath.Join(string(f), name) }

type state struct{ number, output int64 }

func (s state) name() string { return fmt.Sprintf(stateName, s.number, s.output) }

// states lists them, the newest first.
func (f Folder) states() (states []state, err error) {
	files, err := os.ReadDir(string(f))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	for _, file := range files {
		var s state
		if _, err := fmt.Sscanf(file.Name(), stateName, &s.number, &s.output); err == nil && s.name() == file.Name() {
			states = append(states, s)
		}
	}
	slices.SortFunc(states, func(a, b state) int { return cmp.Compare(b.number, a.number) })
	return states, nil
}

// Save adds a state, at which the job's transcript had that size. One run of the job has one pile.
func (f Folder) Save(output int64, file *wire.File, pile *wire.Pile) error {
	old, err := f.states()
	if err != nil {
		return err
	}
	next := state{output: output}
	if len(old) > 0 {
		next.number = old[0].number + 1
	}
	// The pile of a state that was set aside, or never written, could be taken for this one's.
	if err := f.dropPilesBut(old, pile.Path()); err != nil {
		return err
	}
	rest, err := pile.Add(file, f.Path(fmt.Sprintf(pileName, next.number)))
	if err != nil {
		return err
	}
	if err := disk.WriteFile(f.Path(next.name()), 0o600, rest...); err != nil {
		return err
	}
	kept := min(len(old), keptStates-1)
	f.drop(old[kept:])
	_ = f.dropPilesBut(append(old[:kept], next), "") // The next save tries again.
	return nil
}

// Load gives the newest state to open, and earlier ones for as long as that fails.
// It returns the size of the transcript at the one that was taken. A state that
// cannot be read is not passed over, since it may be sound: see MayPass.
func (f Folder) Load(open func(snapshot []byte) error, damaged func(string)) (output int64, err error) {
	states, err := f.states()
	if err != nil {
		return 0, err
	}
	refusal := errors.New("it has no saved state")
	for i, s := range states {
		if i > 0 {
			damaged(fmt.Sprintf("%v; going back to the state before it", refusal))
		}
		snapshot, err := f.read(s)
		if err != nil {
			return 0, hint.Errorf("%w", err).Suggest("if that lasts, remove the file, and the job goes on from the state before it")
		}
		err = open(snapshot)
		if err == nil {
			return s.output, f.setAside(states[:i])
		}
		refusal = fmt.Errorf("%s: %w", f.Path(s.name()), err)
	}
	return 0, refusal
}

// setAside keeps states from being loaded again, since the transcript is about to be cut short of them.
func (f Folder) setAside(states []state) error {
	for _, s := range slices.Backward(states) {
		if err := os.Rename(f.Path(s.name()), f.Path(damagedState)); err != nil {
			return err
		}
	}
	return nil
}

// Clear removes the folder. What stays is never run, and is tried again at the next start.
func (f Folder) Clear() { _ = os.RemoveAll(string(f)) }

// Empty readies the folder for a new job.
func (f Folder) Empty() error {
	if err := errors.Join(f.Target().Abandon(), f.DropStates()); err != nil {
		return err
	}
	for _, name := range []string{Work, Output, Journal, fetchedMark} {
		if err := os.RemoveAll(f.Path(name)); err != nil {
			return err
		}
	}
	return os.MkdirAll(f.Path(Work), 0o700)
}

// MarkFetched notes that the files of a job that has ended have been sent to its owner.
func (f Folder) MarkFetched() { _ = os.WriteFile(f.Path(fetchedMark), nil, 0o600) } // Then they are only guarded for longer.

// Unfetched reports whether the job has changed files, which its owner has yet to fetch.
func (f Folder) Unfetched() bool {
	_, unchanged := os.Stat(f.Path(Journal))
	_, unfetched := os.Stat(f.Path(fetchedMark))
	files, _ := os.ReadDir(f.Path(Work)) // Then it has none.
	return unchanged == nil && unfetched != nil && len(files) > 0
}

// DropStates removes the states of a job that will not go on here.
func (f Folder) DropStates() error {
	states, err := f.states()
	f.drop(states)
	_ = f.dropPilesBut(nil, "")         // One that stays only takes room.
	_ = os.Remove(f.Path(damagedState)) // There is seldom one.
	return err
}

func (f Folder) drop(states []state) {
	for _, s := range slices.Backward(states) {
		_ = os.Remove(f.Path(s.name())) // One that stays only takes room.
	}
}
