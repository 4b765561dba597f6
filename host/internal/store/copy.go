package store

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/godwit-vm/godwit/internal/copier"
)

// This file says what of a job's folder is copied to another host. The record is not: each host has its own.

func isState(name string) bool { return strings.HasPrefix(name, "state-") && path.Ext(name) == ".gws" }

// Target returns the folder as the receiving end of a copy.
func (f Folder) Target() copier.Target {
	return copier.Target{Path: string(f), Admits: func(name string) bool {
		top, _, _ := strings.Cut(name, "/")
		return top == Work || top == Output || top == Journal || isState(top)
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
	return f.Target().Describe(w, tops...)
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
		newest := states[0].name()
		if err := to.Drop(func(name string) bool { return isState(name) && name != newest }); err != nil {
			return err
		}
		if sameRun && to.HasSent(newest) { // Within a run, a state never changes.
			break
		}
		if err := to.AddFile(f.Path(newest), newest, false); err == nil {
			break
		} else if !errors.Is(err, fs.ErrNotExist) { // Or else later saves have just replaced it.
			return err
		}
	}
	if err := to.AddFile(f.Path(Output), Output, sameRun); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return to.Drop(func(name string) bool { return name == Output })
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
