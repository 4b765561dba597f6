package engine

import (
	"context"
	"io/fs"
	"slices"
	"sync"

	"github.com/godwit-vm/godwit/compiler"
	"github.com/godwit-vm/godwit/host/internal/bind"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/stdlib/prelude"
	"github.com/godwit-vm/godwit/vm"
)

// A Library is what programs can call. The zero value, and nil, are the standard one.
type Library struct {
	source       fs.FS
	declarations string
	funcs        []vm.Func
}

var standard = sync.OnceValue(func() *Library {
	return &Library{source: prelude.FS(), funcs: append(slices.Clip(stdlib.Funcs()), restFunc)}
})

// NewLibrary adds an embedder's functions to the standard library. It gives nil for nil.
func NewLibrary(bound *bind.Library) *Library {
	if bound == nil {
		return nil
	}
	return &Library{bound.Source, bound.Text, slices.Concat(bound.Funcs, standard().funcs)}
}

func (l *Library) orStandard() *Library {
	if l == nil || l.funcs == nil {
		return standard()
	}
	return l
}

// Source returns the library's declarations, for the compiler.
func (l *Library) Source() fs.FS { return l.orStandard().source }

// Declarations returns those that the embedder has added.
func (l *Library) Declarations() string { return l.orStandard().declarations }

func (l *Library) goFuncs() []vm.Func { return l.orStandard().funcs }

// exports numbers by name the functions that the compiler has kept for a host
// to call. It is nil for a program that was not compiled for that.
func exports(loaded *vm.Program) map[string]int {
	code := loaded.Code()
	if first := code.Funcs[0]; first.Name != compiler.Idle || len(first.Regs) > 0 {
		return nil
	}
	byName := map[string]int{}
	for id := 1; id < code.Units[0].Main; id++ {
		byName[code.Funcs[id].Name] = id
	}
	return byName
}

// idle is the first function of a program that has exports.
const idle = 0

// Exports returns the functions that an embedder can call, or nil. It must not be changed.
func (p *Program) Exports() map[string]int { return p.exports }

// Callable reports whether the task has finished its top level, and can be given a call.
func (t *Task) Callable() bool {
	if t.program.exports == nil || t.vm.Closed() {
		return false
	}
	return t.vm.Status() == vm.Done || t.vm.Root() != t.program.Code().Units[0].Main
}

// appendState gives a task that stands between calls as one that is about to finish.
func (t *Task) appendState(out []byte) ([]byte, error) {
	if t.OwesResult && t.vm.Status() == vm.Done {
		return t.vm.AppendStateAtReturn(out)
	}
	if t.Ended() && t.Callable() {
		return t.vm.AppendStateAt(out, idle)
	}
	return t.vm.AppendState(out)
}

// RunInline is Run for a task that is on no core, but on its embedder's goroutine.
func (t *Task) RunInline(steps uint64) {
	t.inline, t.broken = true, nil
	t.Run(steps)
	if t.UsesFiles() && t.Ended() {
		t.ShareFiles(true)
	}
	t.inline = false
}

func (w *world) runContext() context.Context {
	if w.surroundings.Context == nil {
		return context.Background()
	}
	return w.surroundings.Context()
}

// Within implements bind.World. The call's context ends with the run, or with the task.
func (w *world) Within(name string, call func(context.Context)) (stopped bool) {
	run := w.runContext()
	if run.Err() != nil {
		return true
	}
	var cause any // A panic must not pass through the worker and its cores.
	w.Blocking(name, func(task context.Context) {
		defer func() { cause = recover() }()
		ctx, cancel := context.WithCancel(run)
		defer cancel()
		defer context.AfterFunc(task, cancel)()
		call(ctx)
	})
	if cause != nil {
		panic(cause)
	}
	return run.Err() != nil
}

// AwaitsAnswer reports whether a task that waits in no request of the standard
// library needs an answer, and not just to be run again.
func (t *Task) AwaitsAnswer() bool {
	return t.vm.Status() == vm.Waiting && !bind.Retries(t.vm.Request())
}

// ErrorKind lets a bound function choose the kind that it throws.
func (f *Failure) ErrorKind() string { return f.Kind }
