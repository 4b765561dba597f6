package engine

import (
	"io"
	"runtime"
	"time"

	"github.com/godwit-vm/godwit/stdlib"
)

// Home is the name of the place where a job was started.
const Home = "home"

// Surroundings are what a task sees of its host. Any field may be left out.
type Surroundings struct {
	Stdout, Stderr io.Writer
	HostName       string
	Peers          func() []string
	Means
}

// Means are what a task may reach beyond its host's clock and its own output.
// The zero value gives it nothing.
type Means struct {
	Files stdlib.Files
}

// A world is a task's stdlib.World.
type world struct {
	surroundings  Surroundings
	files         stdlib.FileView
	elapsedBefore time.Duration
	started       time.Time // When the task first ran on this host.
}

func (w *world) startClock() {
	if w.started.IsZero() {
		w.started = time.Now()
	}
}

func (w *world) Print(text []byte) error  { return write(w.surroundings.Stdout, text) }
func (w *world) Eprint(text []byte) error { return write(w.surroundings.Stderr, text) }
func (w *world) Now() time.Time           { return time.Now() }
func (w *world) HostName() string         { return w.surroundings.HostName }
func (w *world) OS() string               { return runtime.GOOS }
func (w *world) Arch() string             { return runtime.GOARCH }

func write(out io.Writer, text []byte) (err error) {
	if out != nil {
		_, err = out.Write(text)
	}
	return err
}

// Elapsed reads only the monotonic clock, so a host's date does not matter.
func (w *world) Elapsed() time.Duration {
	if w.started.IsZero() {
		return w.elapsedBefore
	}
	return w.elapsedBefore + time.Since(w.started)
}

func (w *world) Peers() []string {
	if w.surroundings.Peers == nil {
		return nil
	}
	return w.surroundings.Peers()
}
