package vm_test

import (
	"io/fs"
	"testing"
	"testing/fstest"

	"github.com/godwit-vm/godwit/compiler"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/stdlib/prelude"
	"github.com/godwit-vm/godwit/vm"
)

var engines = map[string]vm.Engine{"interp": vm.EngineInterp, "eager": vm.EngineEager, "auto": vm.EngineAuto}

func onEachEngine(t *testing.T, test func(t *testing.T, opts vm.Options)) {
	for name, engine := range engines {
		t.Run(name, func(t *testing.T) { test(t, vm.Options{Engine: engine}) })
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// compile compiles a program against the prelude and some more declarations.
func compile(t *testing.T, source, declarations string) []*bytecode.Unit {
	t.Helper()
	library := fstest.MapFS{"test.gw": {Data: []byte(declarations)}}
	for _, name := range must(fs.Glob(prelude.FS(), "*.gw"))(t) {
		library[name] = &fstest.MapFile{Data: must(fs.ReadFile(prelude.FS(), name))(t)}
	}
	read := func(string) ([]byte, error) { return []byte(source), nil }
	return []*bytecode.Unit{must(compiler.Compile("main.gw", compiler.Options{ReadFile: read, Library: library}))(t)}
}

func load(t *testing.T, source string) *vm.Program {
	t.Helper()
	return must(vm.Load(compile(t, source, ""), stdlib.Funcs()))(t)
}

// outcome runs a task, and spells its result as a literal or its error as "kind: message".
func outcome(task *vm.Task) string {
	switch task.Run(vm.Forever) {
	case vm.Done:
		return task.Result().String()
	case vm.Failed:
		return task.Err().Kind + ": " + task.Err().Message
	}
	return "waiting"
}

func expect(t *testing.T, task *vm.Task, want string) {
	t.Helper()
	if got := outcome(task); got != want {
		t.Errorf("got %.300s, want %s", got, want)
	}
}

// moved saves and restores a task, which must keep its hash and its steps.
func moved(t *testing.T, task *vm.Task, opts vm.Options) *vm.Task {
	t.Helper()
	restored := must(task.Program().Restore(must(task.AppendState(nil))(t), opts))(t)
	if restored.StateHash() != task.StateHash() || restored.Steps() != task.Steps() {
		t.Fatalf("restoring at step %d changed the task", task.Steps())
	}
	task.Close()
	return restored
}
