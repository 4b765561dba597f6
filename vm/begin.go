package vm

import (
	"errors"
	"fmt"
	"slices"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/heap"
	"github.com/godwit-vm/godwit/vm/internal/interp"
)

// This file holds the ways to give a task more to do.

var errClosed = errors.New("the task is closed, or has run out of memory")

// Closed reports whether the task has lost its memory, by Close or by running out of it.
func (t *Task) Closed() bool { return t.state.Regs == nil }

// Begin stands the task at the start of a function that captures nothing. The
// task keeps its top-level variables, random state and count of steps, and drops
// any calls under way without running their finally blocks. Arg gives each
// argument, and may use only the methods of its Call that make values. If it
// fails, the task is as it was.
func (t *Task) Begin(fn int, arg func(c *Call, i int) (Value, error)) (err error) {
	if t.Closed() {
		return errClosed
	}
	f := t.prog.code.Funcs[fn]
	if f.Captures > 0 {
		return fmt.Errorf("%s can run only as a closure", f.Name)
	}
	defer t.recoverMemory(&err)
	t.rewind()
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
	t.dropLong()
	t.status, t.note, t.err, t.result = Paused, nil, nil, heap.Value{}
}

// AppendStateAt is [Task.AppendState] for a task that has ended, as it would be
// after Begin with a function that has no registers. The task stays as it is.
func (t *Task) AppendStateAt(out []byte, fn int) ([]byte, error) {
	if t.Closed() {
		return out, errClosed
	}
	state, status, result, err := t.state, t.status, t.result, t.err
	defer func() { t.state, t.status, t.result, t.err = state, status, result, err }()
	t.standAt(fn)
	return t.AppendState(out)
}

// AppendStateAtReturn is [Task.AppendState] for a task that is Done, as it was
// just before it returned. The task stays as it is.
func (t *Task) AppendStateAtReturn(out []byte) ([]byte, error) {
	if t.Closed() {
		return out, errClosed
	}
	fn, state, result := t.Root(), t.state, t.result
	defer func() { t.state, t.status, t.result = state, Done, result }()
	t.standAt(fn)
	// The compiler sees to it that nothing but the result is live at the last return.
	for pc, in := range t.prog.code.Funcs[fn].Code {
		if in.Op == bytecode.Return {
			t.state.PC = t.prog.image.Funcs[fn].Start + uint32(pc)
		}
	}
	if args := t.site().Args; len(args) > 0 {
		t.regs()[args[0]] = result.Word
	}
	return t.AppendState(out)
}

// Root returns the function of the outermost call. A task that has ended keeps it.
func (t *Task) Root() int { return int(t.prog.sites[t.pcAt(0)].fn) }

// Grow lets a task that has not ended go on in a program whose first units are
// those of its own, which must have two or more. That mostly takes no time,
// however large the heap. The task's earlier states can be restored in p too.
func (t *Task) Grow(p *Program) error {
	old, units := t.prog.code.Units, p.code.Units
	if p.code == t.prog.code {
		t.prog, t.state.Image = p, p.image
		return nil
	}
	if err := t.ended(); err != nil {
		return err
	}
	if len(old) < 2 || len(units) < len(old) || !slices.Equal(units[:len(old)], old) {
		return errors.New("the program does not extend the task's own")
	}
	t.rewind()
	if !t.heap.Adopt(p.layout) {
		if err := t.copyInto(p); err != nil {
			return err
		}
	}
	t.prog, t.state.Image, t.hasConstants = p, p.image, false
	t.collections++
	return nil
}

// copyInto moves the task's values into a heap that is laid out for p.
func (t *Task) copyInto(p *Program) error {
	if t.heap.Mirrored() {
		return errors.New("the task is being moved")
	}
	state, err := t.AppendState(nil)
	if err != nil {
		return err
	}
	copied, err := p.Restore(state, Options{})
	if err != nil {
		return err
	}
	copied.heap.SetLimit(t.heap.Limit)
	t.heap.Release()
	t.heap, t.state = copied.heap, copied.state
	return nil
}

// Survive lets the task keep its memory when it runs out, so that it can be
// given more to do with [Task.Begin].
func (t *Task) Survive() { t.survives = true }

// recoverRoom frees what the calls under way held. If the top-level variables
// alone are over the limit, it raises that a little, so that they can be cleared.
func (t *Task) recoverRoom() {
	const leeway = 4 << 20
	h, limit := t.heap, t.heap.Limit
	defer func() {
		if recover() != nil { // Not even the collector found room.
			t.Close()
		}
	}()
	h.Reclaim()
	h.SetLimit(0)
	t.thrown = nil
	t.collections++
	h.Collect(t.rootsAside(), 0)
	h.SetLimit(max(limit, h.Used()+leeway))
	h.Pace(0)
}

// IsSet reports whether a top-level variable has a value.
func (t *Task) IsSet(global int) bool { return t.heap.Load(heap.GlobalSetAt(global)) != 0 }

// Task returns the task that holds a value. It is nil for a number made by [IntValue] and the like.
func (v Value) Task() *Task { return v.task }

// NewBytes makes a bytes that holds a copy of data.
func (c *Call) NewBytes(data []byte) Value {
	h := c.task.heap
	r := h.NewList(bytecode.Bytes, uint64(len(data)))
	h.CopyBytes(h.Bytes(r), data)
	return c.task.value(heap.Value{Type: bytecode.Bytes, Word: r})
}
