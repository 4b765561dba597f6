package vm

import (
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"

	"github.com/godwit-vm/godwit/vm/internal/heap"
)

// This file saves a task with its heap as it lies in memory. Unlike the walk of AppendState, that
// takes no time for each object, and what the program leaves alone keeps its bytes and its place.

// imageMark begins such a state. It is a 0 in two bytes, with which no other state begins.
const imageMark = "\x80\x00"

var errImageSize = errors.New("invalid task state: its heap is not of the size that it gives")

// HasImage reports whether [Task.AppendImage] may be called. A program that grows lays its heap out anew.
func (t *Task) HasImage() bool {
	sound := t.status == Paused || t.status == Waiting || t.status == Failing && t.Failure().Kind != KindMemory
	return sound && t.aside == nil && !t.prog.code.Grows()
}

// Tidy frees the garbage of a task that HasImage, if that is quick. From then on old objects seldom move.
// It may find the task over its memory limit.
func (t *Task) Tidy() {
	t.heap.Steady = true
	if t.status == Failing || t.hasGoroutine() || t.pinned {
		return
	}
	defer t.recoverMemory(nil)
	t.collections++
	t.heap.CollectBriefly(t.appendRoots(nil), t.StackBytes())
}

// ViewHeap lends read about what the heap of an image would now be.
func (t *Task) ViewHeap(read func(heap []byte)) { t.lend(t.heap.View(), read) }

// AppendImage appends the task's state but for its heap, which it lends to read.
func (t *Task) AppendImage(out []byte, read func(heap []byte)) []byte {
	image := t.heap.Image()
	out = binary.AppendUvarint(append(out, imageMark...), uint64(len(image)))
	out = t.appendRootWords(out)
	t.lend(image, read)
	return out
}

// lend shows read the task's own memory. A large heap is a mapping, which a slice of it does not
// keep alive: Go unmaps it once the task is unreachable. So no such slice is ever returned.
func (t *Task) lend(memory []byte, read func([]byte)) {
	read(memory)
	runtime.KeepAlive(t.heap)
}

// appendRootWords appends a state in which each value is its word.
func (t *Task) appendRootWords(out []byte) []byte {
	w := heap.ImageWriter{Out: out}
	w.Uint(t.savedSteps())
	w.Uint(uint64(len(t.note)))
	w.Out = append(w.Out, t.note...)
	t.describe(&w)
	return w.Out
}

// cutImageSize returns the size of the heap that goes with a state, and the rest of the state.
func cutImageSize(state []byte) (size uint64, rest []byte, err error) {
	mark := min(len(state), len(imageMark))
	size, length := binary.Uvarint(state[mark:])
	if length <= 0 || string(state[:mark]) != imageMark {
		return 0, nil, errImageSize
	}
	return size, state[mark+length:], nil
}

// RestoreImage is [Program.Restore] for a state of [Task.AppendImage], whose heap fill must write.
func (p *Program) RestoreImage(state []byte, fill func(heap []byte) error, opts Options) (*Task, error) {
	size, roots, err := cutImageSize(state)
	if err != nil {
		return nil, err
	}
	t := p.emptyTask(opts)
	if err := t.loadImage(size, roots, fill); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *Task) loadImage(size uint64, roots []byte, fill func([]byte) error) (err error) {
	defer t.recoverMemory(&err)
	if err := t.heap.LoadImage(size, fill); err != nil {
		return fmt.Errorf("invalid task state: %w", err)
	}
	t.heap.Steady = true
	return t.restore(t.heap.NewImageReader(roots), t.prog)
}

// restoreWholeImage takes a state that is followed by its heap.
func (p *Program) restoreWholeImage(writer *Program, whole []byte, opts Options) (*Task, error) {
	size, rest, err := cutImageSize(whole)
	if err != nil || size > uint64(len(rest)) {
		return nil, errImageSize
	}
	end := len(whole) - int(size)
	t, err := writer.RestoreImage(whole[:end], func(heap []byte) error {
		copy(heap, whole[end:])
		return nil
	}, opts)
	if err != nil || writer == p {
		return t, err
	}
	state, err := t.AppendState(nil)
	t.Close()
	if err != nil {
		return nil, err
	}
	return p.RestoreFrom(writer, state, opts)
}
