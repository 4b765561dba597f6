package vm

import (
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/heap"
	"github.com/godwit-vm/godwit/vm/internal/interp"
)

// This file lets a tool read and change the variables of a task that stands still, and run code among them.

// An aside is a task as it stood before a call that is no part of its program.
type aside struct {
	state                    interp.State
	status                   Status
	note                     []byte
	steps, paid              uint64
	long                     *longInstr
	err, thrown              *Error
	env                      any
	survives, stopsAtFailure bool
}

// BeginAside puts the calls under way aside, and stands a task that is not closed at the start of a function
// which takes nothing. That has env as its [Options.Env], and may run out of memory without closing the task.
func (t *Task) BeginAside(fn int, env any) {
	t.rewind()
	t.aside = &aside{t.state, t.status, t.note, t.steps, t.paid, t.long, t.err, t.thrown, t.opts.Env, t.survives, t.stopsAtFailure}
	t.state, t.long, t.thrown = interp.State{Image: t.prog.image}, nil, nil
	t.opts.Env, t.survives, t.stopsAtFailure = env, true, false
	t.standAt(fn)
}

// EndAside stands the task as it stood before [Task.BeginAside], but for what the call has changed in its
// heap and its random state. The result of the call, or that of a task that was Done, is dropped.
func (t *Task) EndAside() {
	t.dropLong()
	a := t.aside
	t.aside, t.result = nil, heap.Value{}
	if !t.Closed() {
		t.state, t.status, t.note, t.steps, t.paid, t.long, t.err = a.state, a.status, a.note, a.steps, a.paid, a.long, a.err
		t.state.Image, t.thrown, t.opts.Env, t.survives, t.stopsAtFailure = t.prog.image, a.thrown, a.env, a.survives, a.stopsAtFailure
	}
}

func (t *Task) rootsAside() []*heap.Ref {
	if t.aside == nil {
		return nil
	}
	state := t.state
	t.state = t.aside.state
	roots := t.appendRoots(nil)
	t.state = state
	return roots
}

// Site says where a call stands. The innermost is 0, and its caller 1.
func (t *Task) Site(up int) bytecode.Site {
	_, id, pc := t.prog.locate(t.pcAt(t.state.Depth - up))
	return bytecode.Site{Func: id, PC: pc}
}

// register returns a register of a call, with its type.
func (t *Task) register(up int, r bytecode.Reg) (*uint64, bytecode.TypeID) {
	base := t.state.Base
	for i := 1; i <= up; i++ {
		base -= len(t.prog.code.Funcs[t.Site(i).Func].Regs)
	}
	return &t.state.Regs[base+int(r)], t.prog.code.Funcs[t.Site(up).Func].Regs[r]
}

// Local returns the value in a register of a call, or in its cell. The register must be live.
func (t *Task) Local(up int, r bytecode.Reg) Value {
	word, of := t.register(up, r)
	return t.content(*word, of)
}

// content returns the value of a word or, if that is a cell, what it holds.
func (t *Task) content(word uint64, of bytecode.TypeID) Value {
	if content := t.prog.code.Types.Content(of); content != of {
		return t.value(heap.Value{Type: content, Word: t.heap.Field(word, 0)})
	}
	return t.value(heap.Value{Type: of, Word: word})
}

// Global returns a top-level variable that [Task.IsSet].
func (t *Task) Global(global int) Value {
	return t.value(heap.Value{Type: t.prog.code.Globals[global].Type, Word: t.heap.Load(heap.GlobalAt(global))})
}

// Lend sets a global to what [Task.Local] would give. The two must have one type.
func (t *Task) Lend(up int, r bytecode.Reg, global int) {
	word, of := t.register(up, r)
	value := *word
	if t.prog.code.Types.Kind(of) == bytecode.KindCell {
		value = t.heap.Field(value, 0)
	}
	t.heap.Store(heap.GlobalAt(global), value)
	t.heap.Store(heap.GlobalSetAt(global), 1)
}

// TakeBack is [Task.Lend] the other way round: the variable of the call gets the value of the global.
func (t *Task) TakeBack(up int, r bytecode.Reg, global int) {
	word, of := t.register(up, r)
	value := t.heap.Load(heap.GlobalAt(global))
	if t.prog.code.Types.Kind(of) == bytecode.KindCell {
		t.heap.Store(*word+heap.FieldAt(0), value)
	} else {
		*word = value
	}
}

// CopyGlobal gives a top-level variable a deep copy of the value that it has in another task of the program.
func (t *Task) CopyGlobal(from *Task, global int) (err error) {
	defer t.recoverMemory(&err)
	value, err := t.call.ReadMessage(from.Global(global).AppendMessage(nil))
	if err == nil {
		t.heap.Store(heap.GlobalAt(global), t.convert(value, t.prog.code.Globals[global].Type))
		t.heap.Store(heap.GlobalSetAt(global), 1)
	}
	return err
}

// Brief spells a value as a literal, which is cut short after that many bytes.
func (v Value) Brief(most uint64) string {
	if !v.typ.IsRef() {
		return v.String()
	}
	v.expect(true, "of this task")
	return v.task.literal(heap.Value{Type: v.typ, Word: v.word}, most)
}

// Digest is the same for two values exactly if no program could tell them apart by their content.
func (v Value) Digest() string {
	if !v.typ.IsRef() {
		return v.String()
	}
	v.expect(true, "of this task")
	digest := v.task.heap.NewDigest()
	digest.Value(v.typ, v.word)
	sum := digest.Sum()
	return string(sum[:])
}
