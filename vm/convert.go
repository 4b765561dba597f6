package vm

import (
	"cmp"
	"errors"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/heap"
)

// This file makes a state for one program out of a task of another. What corresponds to what is the caller's affair.

type (
	// A Mapping says what the types and functions of the old program are in the new.
	Mapping = heap.Mapping
	// An Origin says where a field or a capture comes from.
	Origin = heap.Origin
)

// conversionSteps bounds one call. Nothing is collected during a conversion, so its garbage adds up.
const conversionSteps = 20_000_000

// ErrTooLong says that a call in a [Conversion] has been given up.
var ErrTooLong = errors.New("it takes too long")

// A RawFrame is a call under way, with the words of its registers. Only the live ones mean anything.
type RawFrame struct {
	Func, PC int
	Regs     []uint64
}

// RawFrames returns the calls of a task that has not ended, the outermost first.
func (t *Task) RawFrames() (frames []RawFrame) {
	for f := range t.frames {
		frames = append(frames, RawFrame{f.id, f.pc, f.regs[:len(f.fn.Regs)]})
	}
	return frames
}

// A CallError is the failure of a function of the new program.
type CallError struct {
	Func int
	Err  error
}

func (e *CallError) Error() string { return e.Err.Error() }
func (e *CallError) Unwrap() error { return e.Err }

// A Conversion builds the values of a new state. The words that it gives stay good until
// Close. After an error its methods do nothing, and AppendState returns the error.
type Conversion struct {
	from, to  *Task
	converter *heap.Converter
	err       error
}

// ConvertTo begins a conversion, which uses the task up.
func (t *Task) ConvertTo(p *Program, mapping Mapping) *Conversion {
	c := &Conversion{from: t, to: p.NewTask(Options{Engine: EngineInterp, Memory: t.opts.Memory})}
	c.to.pinned = true
	c.converter = heap.NewConverter(t.heap, c.to.heap, mapping, func(fn int) uint64 { return c.call(fn, nil).Word })
	return c
}

func (c *Conversion) attempt(work func()) {
	if c.err != nil {
		return
	}
	defer c.to.recoverMemory(&c.err)
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case heap.Unmappable:
			c.err = cause.Err
		default:
			panic(cause)
		}
	}()
	work()
}

// Value copies an old value into a place of a new type. That must be the old type's counterpart
// or one that it converts to implicitly, except that either may be a cell.
func (c *Conversion) Value(word uint64, from, to bytecode.TypeID) (converted uint64) {
	c.attempt(func() { converted = c.converter.Value(word, from, to) })
	return converted
}

// CopyGlobal gives a new top-level variable the value of an old one, if that is set.
func (c *Conversion) CopyGlobal(from, to int) {
	c.attempt(func() {
		if c.from.IsSet(from) {
			word := c.from.heap.Load(heap.GlobalAt(from))
			c.setGlobal(to, c.converter.Value(word, c.from.prog.code.Globals[from].Type, c.to.prog.code.Globals[to].Type))
		}
	})
}

func (c *Conversion) setGlobal(global int, word uint64) {
	c.to.heap.Store(heap.GlobalAt(global), word)
	c.to.heap.Store(heap.GlobalSetAt(global), 1)
}

// SetParam is [Task.SetParam] for the new state.
func (c *Conversion) SetParam(name string, value any) {
	c.attempt(func() { c.err = c.to.SetParam(name, value) })
}

// ExportGlobal returns a new top-level variable as a message, or nil if it is not set.
func (c *Conversion) ExportGlobal(global int) (message []byte) {
	c.attempt(func() {
		if c.to.IsSet(global) {
			v := heap.Value{Type: c.to.prog.code.Globals[global].Type, Word: c.to.heap.Load(heap.GlobalAt(global))}
			message = c.to.value(v).AppendMessage(nil)
		}
	})
	return message
}

// ImportGlobal takes what ExportGlobal has given for another task.
func (c *Conversion) ImportGlobal(global int, message []byte) {
	c.attempt(func() {
		var v Value
		v, c.err = c.to.call.ReadMessage(message)
		if c.err == nil {
			c.setGlobal(global, c.to.convert(v, c.to.prog.code.Globals[global].Type))
		}
	})
}

// Message converts a message or a result of the old program.
func (c *Conversion) Message(old []byte) (message []byte) {
	c.attempt(func() {
		var v Value
		v, c.err = c.from.call.ReadMessage(old)
		message = old
		if c.err == nil && v.typ.IsRef() {
			word := c.converter.Value(v.word, bytecode.Any, bytecode.Any)
			message = c.to.value(heap.Value{Type: bytecode.Any, Word: word}).AppendMessage(nil)
		}
	})
	return message
}

// Run calls a function of the new program with its first registers set, and
// returns what a register holds at its end. The function must keep that one.
func (c *Conversion) Run(fn int, first []uint64, result bytecode.Reg) (word uint64) {
	c.attempt(func() {
		c.call(fn, first)
		if result != bytecode.NoReg {
			word = c.to.regs()[result]
		}
	})
	return word
}

func (c *Conversion) call(fn int, first []uint64) heap.Value {
	t := c.to
	t.standAt(fn)
	copy(t.state.Regs, first)
	switch t.Run(conversionSteps) {
	case Done:
		return t.result
	case Failed:
		panic(heap.Unmappable{Err: &CallError{fn, t.err}})
	}
	panic(heap.Unmappable{Err: &CallError{fn, ErrTooLong}})
}

// Inspect calls a function that looks at the new values with the four methods below. It returns the first error of either.
func (c *Conversion) Inspect(look func() error) error {
	var err error
	c.attempt(func() { err = look() })
	return cmp.Or(c.err, err)
}

// Global returns a new top-level variable, if that is set.
func (c *Conversion) Global(global int) (v Value, isSet bool) {
	if !c.to.IsSet(global) {
		return Value{}, false
	}
	return c.to.Global(global), true
}

// Content returns the value of a new register, or of the cell in it.
func (c *Conversion) Content(word uint64, of bytecode.TypeID) Value { return c.to.content(word, of) }

// Read returns the value of a message that has been converted.
func (c *Conversion) Read(message []byte) (v Value) {
	c.attempt(func() { v, c.err = c.to.call.ReadMessage(message) })
	return v
}

// Objects yields the copy of each record and closure.
func (c *Conversion) Objects(yield func(Value) bool) {
	for copied := range c.converter.Copies {
		v := c.to.value(heap.Value{Type: bytecode.Any, Word: copied})
		if kind := v.kind(); (kind == bytecode.KindRecord || kind == bytecode.KindFunc) && !yield(v) {
			return
		}
	}
}

// AppendState appends the new state, with the old one's steps and random numbers. With waits,
// the task goes on waiting in its Go function. Nothing is checked: [Program.Restore] does that.
func (c *Conversion) AppendState(out []byte, frames []RawFrame, waits bool) ([]byte, error) {
	c.attempt(func() {
		t := c.to
		t.standAt(frames[0].Func)
		for depth, f := range frames {
			if depth > 0 {
				t.push(f.Func)
			}
			t.state.PC = t.prog.image.Funcs[f.Func].Start + uint32(f.PC)
			copy(t.regs(), f.Regs)
		}
		for i := range uint64(4) {
			t.heap.Store(heap.RandomAt+8*i, c.from.heap.Load(heap.RandomAt+8*i))
		}
		t.steps = c.from.steps
		if waits {
			t.status, t.note = Waiting, c.from.note
		}
		out, c.err = t.AppendState(out)
	})
	return out, c.err
}

// Close frees both tasks.
func (c *Conversion) Close() {
	c.from.Close()
	c.to.Close()
}
