package look

import (
	"context"
	"slices"

	"github.com/godwit-vm/godwit/cmd/internal/solo"
	"github.com/godwit-vm/godwit/compiler"
	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/stdlib/prelude"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

// openSession returns one whose entries extend p, which has come of that source.
func openSession(p *vm.Program, source *wire.Program) (*compiler.Session, error) {
	saved := compiler.Saved{Units: p.Code().Units, Reader: source.Reader}
	if len(source.Files) > 0 {
		saved.Main = source.Files[0].Name
	}
	return compiler.OpenSession(saved, compiler.Options{Library: prelude.FS()})
}

// Unions returns those of p's variables. There are none if its source is missing, or cannot be read.
func Unions(p *vm.Program, source *wire.Program) compiler.Unions {
	session, err := openSession(p, source)
	if err != nil {
		return compiler.Unions{}
	}
	return session.Unions()
}

// An Expression is code that reads the variables of calls which stand at one place.
type Expression struct {
	bytecode.Guard
	// Program extends the one that it was compiled for.
	Program *vm.Program
	// Void says that it gives no value.
	Void      bool
	onlyReads bool
}

// Compile returns an expression that can see some variables of a function of p, which has come of that source.
func Compile(p *vm.Program, source *wire.Program, fn int, vars []bytecode.Var, text string, isCondition bool) (*Expression, error) {
	session, err := openSession(p, source)
	if err != nil {
		return nil, err
	}
	session.Focus(p.Code().Funcs[fn], vars)
	unit, locals, err := session.Expression(text, isCondition)
	if err != nil {
		return nil, err
	}
	p, err = solo.Extend(p, unit)
	if err != nil {
		return nil, err
	}
	result := p.Code().Signature(p.Code().Funcs[unit.Main]).Result()
	return &Expression{bytecode.Guard{Func: unit.Main, Locals: locals}, p, result == bytecode.Void, p.OnlyReads(unit.Main)}, nil
}

// Fits reports whether a call has all the variables that the expression reads.
func (e *Expression) Fits(f Frame) bool {
	if len(e.Locals) == 0 {
		return true
	}
	vars := f.Vars()
	for _, r := range e.Locals {
		if !slices.ContainsFunc(vars, func(v bytecode.Var) bool { return v.Reg == r }) {
			return false
		}
	}
	return true
}

// Ready returns a copy of a call's task, in which the expression can be run with [solo.Aside.Call].
func (e *Expression) Ready(f Frame) (*vm.Task, error) {
	task, err := f.Task.Freeze().Thaw(vm.Options{}, nil)
	if err == nil && f.HasEnded() {
		err = task.Begin(e.Program.Code().Units[0].Main, nil)
	}
	if err == nil {
		err = task.Grow(e.Program)
	}
	if err == nil {
		lend(task, f.Up, e.Locals)
	}
	return task, err
}

// Peek gives use the value that the expression has in a call. It changes nothing, and can reach nothing outside the task.
// Plain is the expression's program or one that extends it, without traps. The error may be a *host.Failure.
func (e *Expression) Peek(ctx context.Context, plain *vm.Program, f Frame, use func(vm.Value)) (err error) {
	const stride = 1 << 17
	task := f.Task
	if e.onlyReads && !f.HasEnded() {
		if err := task.Grow(plain); err != nil {
			return err
		}
		lend(task, f.Up, e.Locals)
	} else {
		widened := *e
		widened.Program = plain
		task, err = widened.Ready(f)
		if err != nil {
			return err
		}
		defer task.Close()
	}
	task.BeginAside(e.Func, nil)
	defer task.EndAside()
	for task.Status() == vm.Paused && ctx.Err() == nil {
		task.Run(stride)
	}
	switch task.Status() {
	case vm.Done:
		use(task.Result())
		return nil
	case vm.Failed:
		return (*host.Failure)(task.Err())
	case vm.Waiting:
		return &host.Failure{Kind: "denied", Message: task.Request().Name() + " is not available here"}
	}
	return ctx.Err()
}

func lend(task *vm.Task, up int, locals map[int]bytecode.Reg) {
	for global, r := range locals {
		task.Lend(up, r, global)
	}
}
