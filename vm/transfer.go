package vm

import (
	"errors"
	"fmt"

	"github.com/godwit-vm/godwit/vm/internal/heap"
)

// A Departure sends a task's heap ahead while the task runs on, so that little
// is left to send once it stands still. It keeps a copy of what it has sent, to
// find what changes. Call its methods between calls of [Task.Run].
//
// The heap goes as it lies in memory, so both sides must lay it out alike. To
// reach another release, use [Task.AppendState].
type Departure struct {
	task   *Task
	mirror *heap.Mirror
}

// Depart starts a Departure. Until that is closed, old objects stay where they are.
func (t *Task) Depart() *Departure {
	switch {
	case t.hasGoroutine(): // A long instruction would lose its work.
	case t.heap.Steady: // Its next image, wherever that is taken, should be like the last.
		t.Tidy()
	default:
		t.Collect()
	}
	return &Departure{t, t.heap.NewMirror()}
}

// AppendChanges looks at about the next n bytes of the heap, and appends those
// that the other side does not have, for [Arrival.Apply]. It reports whether that
// ended a pass over the heap; the next call begins another.
func (d *Departure) AppendChanges(out []byte, n uint64) (changes []byte, passed bool, err error) {
	if err := d.task.ended(); err != nil {
		return out, false, err
	}
	defer d.task.recoverMemory(&err)
	if d.mirror.BetweenPasses() && !d.task.hasGoroutine() {
		d.task.collect((*heap.Heap).Collect)
	}
	return d.mirror.AppendChanges(out, n), d.mirror.BetweenPasses(), nil
}

// AppendRest appends all that the other side still lacks, for [Arrival.Finish].
// The task can run on if the move then fails.
func (d *Departure) AppendRest(out []byte) (rest []byte, err error) {
	t := d.task
	if err := t.ended(); err != nil {
		return out, err
	}
	defer t.recoverMemory(&err)
	t.rewind()
	t.collect((*heap.Heap).Collect)
	return t.appendRootWords(d.mirror.AppendAll(out)), nil
}

// Close frees the copy, and lets the collector move objects again.
func (d *Departure) Close() { d.mirror.Close() }

// An Arrival builds a task from what a [Departure] sends. It trusts none of it.
type Arrival struct{ task *Task }

// NewArrival returns an Arrival for a task of this program.
func (p *Program) NewArrival(opts Options) *Arrival { return &Arrival{p.emptyTask(opts)} }

var errArrivalOver = errors.New("the arrival is over")

// Apply takes what one call of [Departure.AppendChanges] gave, in their order.
func (a *Arrival) Apply(changes []byte) error {
	rest, err := a.apply(changes)
	if err == nil && len(rest) > 0 {
		err = errors.New("invalid heap changes: they go on after their end")
	}
	return err
}

func (a *Arrival) apply(changes []byte) (rest []byte, err error) {
	if a.task == nil || a.task.ended() != nil {
		return nil, errArrivalOver
	}
	defer a.task.recoverMemory(&err)
	if rest, err = a.task.heap.ApplyChanges(changes); err != nil {
		return nil, fmt.Errorf("invalid heap changes: %w", err)
	}
	return rest, nil
}

// Finish takes what [Departure.AppendRest] gave, verifies the whole, and returns the task.
func (a *Arrival) Finish(rest []byte) (*Task, error) {
	state, err := a.apply(rest)
	if err == nil {
		err = a.task.restore(a.task.heap.NewImageReader(state), a.task.prog)
	}
	if err != nil {
		a.Close()
		return nil, err
	}
	t := a.task
	t.heap.Steady = true
	a.task = nil
	return t, nil
}

// Close frees what has come, unless Finish has made a task of it.
func (a *Arrival) Close() {
	if a.task != nil {
		a.task.Close()
		a.task = nil
	}
}
