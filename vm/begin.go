package vm

import (
	"errors"
	"fmt"
	"slices"

	"github.com/godwit-vm/godwit/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/heap"
	"github.com/godwit-vm/godwit/vm/internal/interp"
)

// This file holds the ways to give a task more to do. It keeps its top-level
// variables, its random state and its count of steps, and drops any calls that
// are under way, without running their finally blocks.

var errClosed = errors.New("the task is closed, or has run out of memory")

// Closed reports whether the task has lost its memory, by Close or by running out of it.
func (t *Task) Closed() bool { return t.state.Regs == nil }

// Begin stands the task at the start of a function that captures nothing. Arg
// gives each argument, and may use only the methods of its Call that make values.
// If it fails, the task is as it was.
func (t *Task) Begin(fn int, arg func(c *Call, i int) (Value, error)) (err error) {
	if t.Closed() {
		return errClosed
	}
	f := t.prog.code.Funcs[fn]
	if f.Captures > 0 {
		return fmt.Errorf("%s can run only as a closure", f.Name)
	}
	defer t.recoverMemory(&err)
	args := t.args[:0]
	for i, param := range t.prog.code.Signature(f).Params() {
		v, err := arg(&t.call, i)
		if err != nil {
			return err
		}
		args = append(args, t.convert(v, param))
	}
	t.args = args
	t.standAt(fn)
	copy(t.state.Regs, args)
	t.collectIfDue()
	return nil
}

func (t *Task) standAt(fn int) {
	st, start := &t.state, t.prog.image.Funcs[fn]
	if need := int(start.Size) + interp.SpareRegs; need > len(st.Regs) {
		st.Regs = make([]uint64, need)
	}
	st.PC, st.Base, st.Depth = start.Start, 0, 0
	t.status, t.note, t.err, t.result = Paused, nil, nil, heap.Value{}
}

// Grow stands the task at the main function of a program whose first units are
// those of its own. That mostly takes no time, however large the heap.
func (t *Task) Grow(p *Program) error {
	old, units := t.prog.code, p.code.Units
	if t.Closed() {
		return errClosed
	}
	if len(units) < len(old.Units) || !slices.Equal(units[:len(old.Units)], old.Units) {
		return errors.New("the program does not extend the task's own")
	}
	if !t.heap.Adopt(p.layout) {
		if err := t.copyHeap(p); err != nil {
			return err
		}
	}
	t.prog, t.state.Image, t.hasConstants = p, p.image, false
	t.collections++
	t.standAt(units[len(units)-1].Main)
	return nil
}

// copyHeap moves what the top-level variables reach into a heap laid out for p.
func (t *Task) copyHeap(p *Program) (err error) {
	e := t.heap.NewEncoder(nil)
	t.describeGlobals(e, nil)
	copied := p.emptyTask(t.opts)
	defer copied.recoverMemory(&err)
	h := copied.heap
	h.SetLimit(t.heap.Limit)
	for i := range uint64(4) {
		h.Store(heap.RandomAt+8*i, t.heap.Load(heap.RandomAt+8*i))
	}
	d := h.NewDecoder(e.Finish())
	copied.restoreGlobals(d, t.prog.code.Globals)
	if err := d.Finish(); err != nil {
		return err
	}
	h.Pace(0)
	t.heap.Release()
	t.heap = h
	return nil
}

func (t *Task) restoreGlobals(d stateReader, globals []bytecode.Global) {
	for g, global := range globals {
		if d.Index(2, "flag") == 1 {
			t.heap.Store(heap.GlobalAt(g), d.Value(global.Type))
			t.heap.Store(heap.GlobalSetAt(g), 1)
		}
	}
}

// IsSet reports whether a top-level variable has a value.
func (t *Task) IsSet(global int) bool { return t.heap.Load(heap.GlobalSetAt(global)) != 0 }

// Task returns the task that holds a value. It is nil for a number made by [IntValue] and the like.
func (v Value) Task() *Task { return v.task }

// NewBytes makes a bytes that holds a copy of data.
func (c *Call) NewBytes(data []byte) Value {
	h := c.task.heap
	r := h.NewList(bytecode.Bytes, uint64(len(data)))
	copy(h.Bytes(r), data)
	return c.task.value(heap.Value{Type: bytecode.Bytes, Word: r})
}
