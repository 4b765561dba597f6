package engine

import (
	"context"
	"io"
	"time"

	"github.com/godwit-vm/godwit/host/internal/files"
	"github.com/godwit-vm/godwit/host/internal/replay"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/vm"
)

// Home is the name of the place where a job was started.
const Home = "home"

// Surroundings are what a task sees of its host. Any field may be left out.
type Surroundings struct {
	// Stdout and Stderr get what the task's Link does not send to its keeper.
	Stdout, Stderr io.Writer
	HostName       string
	Peers          func() []string
	// Find returns the name of a host that offers something, or "".
	Find func(Wanted) string
	// Context gives that of the run under way, for an embedder's functions.
	Context func() context.Context
	Means
}

// Wanted is a share or a label to look for among the hosts.
type Wanted struct {
	Share, Label string
}

// Means are what a task may reach beyond its host's clock and its own output.
// The zero value gives it nothing.
type Means struct {
	Files  files.Place
	System stdlib.System
	// Input is the job's standard input, at its home. It takes the place of the System's.
	Input *Input
}

// A world is a task's stdlib.World.
type world struct {
	vm            *vm.Task
	surroundings  Surroundings
	files         stdlib.FileView
	fileNotes     []byte // As they were when the task came here.
	elapsedBefore time.Duration
	link          Link // Nil until a worker runs the task.
	inline        bool // It runs on its embedder's goroutine, and so holds no core.
	log           replay.Log
	watched       bool // It stops after each output, answer and call on files.
	// broken is a failure that the vm knows nothing of, and aborted says that it ends the job.
	broken  *Failure
	aborted bool
}

func (w *world) Print(text []byte) error  { return w.print(w.surroundings.Stdout, false, text) }
func (w *world) Eprint(text []byte) error { return w.print(w.surroundings.Stderr, true, text) }

func (w *world) print(out io.Writer, stderr bool, text []byte) error {
	w.stopIfWatched()
	if w.link != nil {
		text = w.link.Print(stderr, text)
	}
	if out == nil || len(text) == 0 {
		return nil
	}
	_, err := out.Write(text)
	return err
}

// IdleCores makes the world a stdlib.CoreWorld. A task that runs on its embedder's goroutine gets no others.
func (w *world) IdleCores() int {
	if w.link == nil || w.inline {
		return 0
	}
	return w.link.IdleCores()
}

// Watch says whether the task is to stop wherever it may have come to the end of its lost work.
func (w *world) Watch(on bool) { w.watched = on }

func (w *world) stopIfWatched() {
	if w.watched {
		w.vm.Interrupt()
	}
}
