package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/internal/copier"
	"github.com/godwit-vm/godwit/wire"
)

// This file says what of a job's folder is copied to another host. The record is not: each host has its own.

func isState(name string) bool { return strings.HasPrefix(name, "state-") && path.Ext(name) == ".gws" }

// Target returns the folder as the receiving end of a copy.
func (f Folder) Target() copier.Target {
	return copier.Target{Path: string(f), Admits: func(name string) bool {
		top, _, _ := strings.Cut(name, "/")
		return top == Work || top == Output || top == Journal || isState(top) || isPile(top)
	}}
}

// Describe writes what the folder has, for the other host's [copier.Sender.Learn].
func (f Folder) Describe(w io.Writer) error {
	tops := []string{Output, Journal, Work}
	states, err := f.states()
	if err != nil {
		return err
	}
	for _, s := range states {
		tops = append(tops, s.name())
	}
	piles, err := f.piles()
	if err != nil {
		return err
	}
	return f.Target().Describe(w, append(tops, piles...)...)
}

// CheckState says why the newest state must not be sent whole: it is damaged, and would replace the other host's sound one.
// Any other trouble is left for SendState to meet.
func (f Folder) CheckState() error {
	states, _ := f.states()
	if len(states) == 0 {
		return nil
	}
	snapshot, err := f.read(states[0])
	if err == nil {
		_, err = wire.DecodeSnapshot(snapshot, nil)
	}
	later, _ := f.states()
	if !errors.Is(err, wire.ErrDamaged) && !errors.Is(err, wire.ErrCutShort) || !slices.Equal(later, states) {
		return nil
	}
	if pile, _ := f.pileOf(states[0]); pile != "" {
		// A wire.Pile that finds its file touched begins another, so a job that still runs mends this with its next save.
		_ = os.Chtimes(f.Path(pile), time.Time{}, time.Unix(1, 0)) // A file that is lost has that effect too.
	}
	return fmt.Errorf("%s: %w", f.Path(states[0].name()), err)
}

// SendState gives the other host the newest state, and the output that belongs to it.
// With sameRun, the job has not been restarted since the last call, so its output has only grown.
func (f Folder) SendState(to *copier.Sender, sameRun bool) error {
	for {
		states, err := f.states()
		if err != nil {
			return err
		}
		if len(states) == 0 {
			break // The other host drops its own once it has recorded the end.
		}
		err = f.sendState(to, states[0], sameRun)
		if err == nil {
			break
		}
		later, _ := f.states()
		replaced := errors.Is(err, fs.ErrNotExist) && !slices.Equal(later, states)
		if !replaced {
			return err
		}
	}
	if err := to.AddFile(f.Path(Output), Output, sameRun); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return to.Drop(func(name string) bool { return name == Output })
}

func (f Folder) sendState(to *copier.Sender, s state, sameRun bool) error {
	pile, err := f.pileOf(s)
	if err != nil {
		return err
	}
	if err := to.Drop(func(name string) bool { return isState(name) && name != s.name() || isPile(name) && name != pile }); err != nil {
		return err
	}
	// Within a run, a state never changes, and a pile only grows.
	if sameRun && to.HasSent(s.name()) {
		return nil
	}
	if pile != "" {
		if err := to.AddFile(f.Path(pile), pile, sameRun); err != nil {
			return err
		}
	}
	return to.AddFile(f.Path(s.name()), s.name(), false)
}

// SendFiles gives the other host the work folder and its journal. Those may be
// ahead of the state, as they are after a crash, but must agree with each other:
// the last call for a list must be made while the job changes no file.
func (f Folder) SendFiles(to *copier.Sender) error {
	if err := to.Sync(f.Path(Journal), Journal); err != nil {
		return err
	}
	return to.Sync(f.Path(Work), Work)
}
