package engine

import (
	"fmt"
	"slices"

	"github.com/godwit-vm/godwit/compiler"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

// A session's main task runs the main function of each unit in turn. Between two
// it waits in the program's first function, with the number of the last unit
// that it ran. So its state says what comes next, and lost work repeats itself
// with no log of the entries.

const rest = 0

var restFunc = vm.Func{Name: compiler.Rest, Signature: "fn(int)", Call: func(c *vm.Call) { c.Wait(nil) }}

// IsSession reports whether the program grows by the entries of an interactive session.
func (p *Program) IsSession() bool {
	code := p.Code()
	first := code.Funcs[rest]
	return code.Grows() && first.Name == compiler.Rest && first.Captures == 0 && slices.Equal(code.Signature(first).Params(), []bytecode.TypeID{bytecode.Int})
}

// Extend returns the program with more units.
func (p *Program) Extend(units ...*bytecode.Unit) (*Program, error) {
	loaded, err := p.loaded.Extend(units, p.library.goFuncs())
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrCannotLoad, err)
	}
	return &Program{file: &wire.Program{Source: p.file.Source, Units: loaded.Code().Units}, loaded: loaded, library: p.library}, nil
}

// Grow gives the job a program that extends its own.
func (j *Job) Grow(p *Program) { j.program = p }

// Program returns what the task runs.
func (t *Task) Program() *Program { return t.program }

// Grow lets the task go on in a program that extends its own. It may fail while
// the task is being moved.
func (t *Task) Grow(p *Program) error {
	err := t.vm.Grow(p.loaded)
	if err == nil {
		t.program = p
	}
	return err
}

// Entry returns the unit that a session's main task is running or has just run, or 0 if it rests.
func (t *Task) Entry() int {
	root := t.vm.Root()
	return max(0, slices.IndexFunc(t.program.Code().Units, func(u *bytecode.Unit) bool { return u.Main == root }))
}

// Rest ends the task's entry, wherever that stands.
func (t *Task) Rest() {
	entry := vm.IntValue(int64(t.Entry()))
	t.broken, t.aborted = nil, false
	_ = t.vm.Begin(rest, func(*vm.Call, int) (vm.Value, error) { return entry, nil }) // A task that has lost its memory stays ended.
}

// EnterNext starts the next entry, and reports whether the task was resting and there is one.
func (t *Task) EnterNext() bool {
	call, units := t.vm.Request(), t.program.Code().Units
	if call == nil || call.Name() != compiler.Rest || call.Int(0) < 1 || call.Int(0) >= int64(len(units)-1) {
		return false
	}
	_ = t.vm.Begin(units[call.Int(0)+1].Main, nil) // If it runs out of memory, the entry has failed.
	return true
}

// SetGlobals returns a byte for each top-level variable: 1 if it has a value.
func (t *Task) SetGlobals() []byte {
	set := make([]byte, len(t.program.Code().Globals))
	for g := range set {
		if t.vm.IsSet(g) {
			set[g] = 1
		}
	}
	return set
}
