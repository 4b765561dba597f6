package engine

import (
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

// This file saves a large task as an image, at a cost that follows what has changed since the last.

// HasImage reports whether the task can be saved so as it now stands.
func (t *Task) HasImage() bool { return !t.Ended() && t.vm.HasImage() }

// An Imager takes one task's images.
type Imager struct {
	task    *Task
	tracker *wire.Tracker
	next    int // The block at which the pass stands.
}

// NewImager returns one that keeps the heap's blocks in scratch, which may be nil.
func (t *Task) NewImager(scratch *wire.Scratch) *Imager {
	return &Imager{task: t, tracker: wire.NewTracker(scratch)}
}

// Advance copies some of what has changed ahead, so that Take has less to do. It returns about how many bytes
// that was, and whether it ended a pass over the heap. What may well change again is not worth packing.
func (im *Imager) Advance(pack bool) (changed uint64, passed bool) {
	task := im.task.vm
	if im.next == 0 {
		task.Tidy()
	}
	var blocks int
	task.ViewHeap(func(memory []byte) {
		im.next, blocks = im.tracker.Advance(memory, im.next, pack)
	})
	return uint64(blocks) * wire.BlockSize, im.next == 0
}

// Take is [Task.Pack] for a task that HasImage.
func (im *Imager) Take() (state wire.PackedTask, heap wire.Heap, err error) {
	t := im.task
	im.next = 0
	t.vm.Tidy()
	if !t.HasImage() { // It has been found to be over its limit.
		state, err = t.Pack()
		return state, nil, err
	}
	state, err = t.pack(0, func(out []byte) ([]byte, error) {
		return t.vm.AppendImage(out, func(memory []byte) { heap = im.tracker.Take(memory) }), nil
	})
	return state, heap, err
}

// Load verifies and loads a checkpoint's state, in whichever form that is.
func (p *Program) Load(saved *wire.Checkpoint, mode Mode) (*Task, error) {
	heap := saved.Heap
	load := func(state []byte, options vm.Options) (*vm.Task, error) {
		switch {
		case len(heap) == 0:
			return p.loaded.Restore(state, options)
		case vm.HasTables(state):
			table := func(first, count int) (*vm.Table, error) { return tableOf(heap[first : first+count]) }
			return p.loaded.RestoreSharing(state, len(heap), table, options)
		}
		return p.loaded.RestoreImage(state, heap.Fill, options)
	}
	if saved.Raw {
		return p.newTask(mode).load(saved.State, load)
	}
	return p.newTask(mode).unpack(saved.State, load)
}
