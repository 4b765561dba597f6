// Package look opens a saved job to its owner: the variables of its tasks, and code that runs among them.
package look

import (
	"cmp"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/cmd/internal/solo"
	"github.com/godwit-vm/godwit/compiler"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/spelling"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm"
)

// A Frame is one call under way. It is good until its task runs on.
type Frame struct {
	vm.Position
	Task *vm.Task
	Up   int // How many calls it has made that are under way, the library's too.
}

// Frames returns the calls that a trace would list, the innermost first. There is always one.
func Frames(task *vm.Task) []Frame {
	var frames []Frame
	for up := range task.Depth() {
		if at := task.Position(up); !at.Library || up == task.Depth()-1 {
			frames = append(frames, Frame{at, task, up})
		}
	}
	return frames
}

// FrameAt returns the one with that index among a task's [Frames].
func FrameAt(task *vm.Task, index int) (Frame, error) {
	frames := Frames(task)
	if index < 0 || index >= len(frames) {
		return Frame{}, hint.Errorf("there is no frame %d", index).Suggest("the innermost call is 0, and the outermost %d", len(frames)-1)
	}
	return frames[index], nil
}

// Site says where the call stands.
func (f Frame) Site() bytecode.Site { return f.Task.Site(f.Up) }

// Depth counts the call and those that have led to it.
func (f Frame) Depth() int { return f.Task.Depth() - f.Up }

// HasEnded reports whether the call's task has. Only its top-level variables are then left.
func (f Frame) HasEnded() bool { return f.Task.Status() == vm.Done || f.Task.Status() == vm.Failed }

// Vars says where the call's variables are.
func (f Frame) Vars() []bytecode.Var {
	if f.HasEnded() {
		return nil
	}
	return f.Task.Program().Code().VarsAt(f.Site(), f.Up > 0)
}

// A Variable is a name with its value, or a part of a value.
type Variable struct {
	Name, Type string
	Value      vm.Value
}

// Locals returns the call's variables, in the order of their declarations.
func (f Frame) Locals(unions compiler.Unions) []Variable {
	code := f.Task.Program().Code()
	var locals []Variable
	for _, v := range f.Vars() {
		fn := code.Funcs[f.Site().Func]
		of := cmp.Or(unions.Local(fn, v), code.Types.Name(code.Types.Content(fn.Regs[v.Reg])))
		locals = append(locals, Variable{v.Name, of, f.Task.Local(f.Up, v.Reg)})
	}
	return locals
}

// Globals returns the top-level variables that a task of a saved job has. A spawned one has those that its code can reach.
func Globals(s *solo.Saved, task *vm.Task, unions compiler.Unions) []Variable {
	code := s.Original.Code()
	declared := code.Units[0].Globals
	if s.Job.Entries != nil {
		declared = code.Globals
	}
	var globals []Variable
	for g, global := range declared {
		if !task.Closed() && task.IsSet(g) {
			globals = append(globals, Variable{global.Name, cmp.Or(unions.Global(g), code.Types.Name(global.Type)), task.Global(g)})
		}
	}
	return globals
}

// Find returns what a name stands for in the first of some calls that has it, or else at the top level.
func Find(s *solo.Saved, frames []Frame, name string) (vm.Value, error) {
	const mostListed = 20
	var names []string
	scope := func(variables []Variable) (Variable, bool) {
		for _, v := range slices.Backward(variables) {
			if v.Name == name {
				return v, true
			}
			if len(names) <= mostListed && !slices.Contains(names, v.Name) || spelling.IsSlip(name, v.Name) {
				names = append(names, v.Name)
			}
		}
		return Variable{}, false
	}
	for _, f := range frames {
		if v, ok := scope(f.Locals(compiler.Unions{})); ok {
			return v.Value, nil
		}
	}
	if v, ok := scope(Globals(s, frames[0].Task, compiler.Unions{})); ok {
		return v.Value, nil
	}
	missing := hint.Errorf("the task has no variable %q there", name)
	if i := slices.IndexFunc(names, func(other string) bool { return spelling.IsSlip(name, other) }); i >= 0 {
		return vm.Value{}, missing.Suggest("did you mean %q?", names[i])
	}
	if len(names) == 0 {
		return vm.Value{}, missing.Suggest("it has none yet")
	}
	slices.Sort(names)
	return vm.Value{}, missing.Suggest("it has %s; `godwit repl` takes any expression", strings.Join(names, ", "))
}
