package store

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/godwit-vm/godwit/wire"
)

// The names in a job's folder.
const (
	Work    = "work"    // What the job sees as its start folder.
	Output  = "output"  // Its transcript.
	Journal = "journal" // What it has done to its files.

	spareRecord = "record"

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
func (f Folder) states() (states []state) {
	files, _ := os.ReadDir(string(f)) // Then it has none.
	for _, file := range files {
		var s state
		if _, err := fmt.Sscanf(file.Name(), stateName, &s.number, &s.output); err == nil && s.name() == file.Name() {
			states = append(states, s)
		}
	}
	slices.SortFunc(states, func(a, b state) int { return cmp.Compare(b.number, a.number) })
	return states
}

// Save adds a state, at which the job's transcript had that size.
func (f Folder) Save(output int64, parts [][]byte) error {
	old, next := f.states(), state{output: output}
	if len(old) > 0 {
		next.number = old[0].number + 1
	}
	if err := wire.WriteFile(f.Path(next.name()), 0o600, parts...); err != nil {
		return err
	}
	f.drop(old[min(len(old), keptStates-1):])
	return nil
}

// Load gives the newest state to open, and earlier ones for as long as that fails.
// It returns the size of the transcript at the one that was taken.
func (f Folder) Load(open func(snapshot []byte) error, damaged func(string)) (output int64, err error) {
	err = errors.New("it has no saved state")
	states := f.states()
	for i, s := range states {
		if i > 0 {
			damaged(fmt.Sprintf("%v; going back to the state before it", err))
		}
		var snapshot []byte
		if snapshot, err = os.ReadFile(f.Path(s.name())); err == nil {
			if err = open(snapshot); err == nil {
				f.drop(states[:i])
				return s.output, nil
			}
			err = fmt.Errorf("%s: %w", f.Path(s.name()), err)
		}
	}
	return 0, err
}

// Clear removes the folder. What stays is never run, and is tried again at the next start.
func (f Folder) Clear() { _ = os.RemoveAll(string(f)) }

// Empty readies the folder for a new job.
func (f Folder) Empty() error {
	f.DropStates()
	for _, name := range []string{Work, Output, Journal, patchName} {
		if err := os.RemoveAll(f.Path(name)); err != nil {
			return err
		}
	}
	return os.MkdirAll(f.Path(Work), 0o700)
}

// DropStates removes the states of a job that will not go on here.
func (f Folder) DropStates() { f.drop(f.states()) }

func (f Folder) drop(states []state) {
	for _, s := range slices.Backward(states) {
		_ = os.Remove(f.Path(s.name())) // One that stays only takes room.
	}
}
