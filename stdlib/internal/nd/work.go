// Package nd computes with arrays of any number of axes.
//
// Invariant: a result, and the work that is counted for it, follow from the elements and the
// shapes alone. They do not depend on the CPU, the strides, or how the work is shared among cores.
package nd

import (
	"fmt"
	"sync"
	"sync/atomic"
)

// An Error is one that the program can catch.
type Error struct{ Kind, Message string }

func (e *Error) Error() string { return e.Message }

func errorf(kind, format string, args ...any) error {
	return &Error{kind, fmt.Sprintf(format, args...)}
}

// A Task is what work is done for. Spend and Yield are those of vm.Call, and may unwind it.
type Task interface {
	Spend(units int64)
	Yield()
	// Cores returns how many the task may now use, its own included.
	Cores() int
}

// Work is counted in units of about a nanosecond.
const (
	// pieceUnits is what one core takes at a time.
	pieceUnits = 1 << 16
	// Waking another core takes about as long as sharedUnits.
	sharedUnits = 4 * pieceUnits
	// roundUnits is what each core does between two chances to stop the task.
	roundUnits = 64 * pieceUnits
)

// Make does the pieces of some work that only fills a new array, and so can be stopped and begun again.
// The units must have been spent. It returns the error of the first piece that has one.
func Make(task Task, units int64, pieces int, work func(piece int) error) error {
	if units < roundUnits {
		return Share(task, units, pieces, work)
	}
	perCore := int(max(int64(pieces)/(units/roundUnits), 1))
	for done := 0; done < pieces; {
		task.Yield()
		round := min(perCore*task.Cores(), pieces-done)
		if err := Share(task, roundUnits, round, func(piece int) error { return work(done + piece) }); err != nil {
			return err
		}
		done += round
	}
	return nil
}

// Share is Make for work that must not be stopped, since the program can see what it changes.
func Share(task Task, units int64, pieces int, work func(piece int) error) error {
	if cores := coresFor(task, units, pieces); cores > 1 {
		return inParallel(cores, pieces, work)
	}
	for piece := range pieces {
		if err := work(piece); err != nil {
			return err
		}
	}
	return nil
}

func coresFor(task Task, units int64, pieces int) int {
	if units < 2*sharedUnits {
		return 1
	}
	return int(min(int64(task.Cores()), units/sharedUnits, int64(pieces)))
}

func inParallel(cores, pieces int, work func(piece int) error) error {
	var next atomic.Int64
	errs := make([]error, pieces)
	take := func() {
		for piece := int(next.Add(1)) - 1; piece < pieces; piece = int(next.Add(1)) - 1 {
			errs[piece] = caught(work, piece)
		}
	}
	var others sync.WaitGroup
	for range cores - 1 {
		others.Go(take)
	}
	take()
	others.Wait()
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

// caught keeps a panic on another goroutine from ending the process, with all its other tasks.
func caught(work func(piece int) error, piece int) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = errorf("error", "an operation on arrays failed: %v", cause)
		}
	}()
	return work(piece)
}

func piecesOf(size, each int) int { return (size + each - 1) / each }
