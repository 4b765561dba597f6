package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/godwit-vm/godwit/wire"
)

// This file keeps the blocks of large heaps beside the states, which share them.

// A pile has the number of the first state that used it.
//
// Invariant: a state that needs a pile needs the one with the highest number that is not above its own.
const pileName = "heaps-%d"

func pileNumber(name string) (number int64, ok bool) {
	_, err := fmt.Sscanf(name, pileName, &number)
	return number, err == nil && fmt.Sprintf(pileName, number) == name
}

func isPile(name string) bool {
	_, ok := pileNumber(name)
	return ok
}

// piles lists their names.
func (f Folder) piles() (names []string, err error) {
	files, err := os.ReadDir(string(f))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, file := range files {
		if isPile(file.Name()) {
			names = append(names, file.Name())
		}
	}
	return names, nil
}

// pileOf returns the name of the pile that a state needs, or "". That pile may have been lost.
func (f Folder) pileOf(s state) (string, error) {
	file, err := os.Open(f.Path(s.name()))
	if err != nil {
		return "", err
	}
	defer file.Close() //nolint:errcheck // It was only read.
	if !wire.NeedsPile(file) {
		return "", nil
	}
	names, err := f.piles()
	var highest int64
	for _, name := range names {
		if number, _ := pileNumber(name); number <= s.number {
			highest = max(highest, number)
		}
	}
	return fmt.Sprintf(pileName, highest), err
}

// dropPilesBut removes those that none of the states needs, other than the one at a path.
func (f Folder) dropPilesBut(states []state, path string) error {
	names, err := f.piles()
	if err != nil || len(names) == 0 {
		return err
	}
	for _, s := range states {
		needed, err := f.pileOf(s)
		if err != nil {
			return err
		}
		names = slices.DeleteFunc(names, func(name string) bool { return name == needed })
	}
	for _, name := range names {
		if f.Path(name) != path {
			err = errors.Join(err, os.Remove(f.Path(name)))
		}
	}
	return err
}

// read returns a state as a whole snapshot.
func (f Folder) read(s state) ([]byte, error) {
	rest, err := os.ReadFile(f.Path(s.name()))
	if err != nil {
		return nil, err
	}
	name, err := f.pileOf(s)
	if err != nil || name == "" {
		return rest, err
	}
	pile, err := os.Open(f.Path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return rest, nil // It opens as one that is cut short.
	} else if err != nil {
		return nil, err
	}
	defer pile.Close() //nolint:errcheck // It was only read.
	info, err := pile.Stat()
	if err != nil {
		return nil, err
	}
	whole, err := wire.Join(rest, pile, info.Size())
	if errors.Is(err, wire.ErrDamaged) || errors.Is(err, wire.ErrCutShort) {
		return rest, nil
	}
	return whole, err
}
