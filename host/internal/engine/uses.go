package engine

import (
	"slices"

	"github.com/godwit-vm/godwit/internal/host/update"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

var usesOfImport = map[string]wire.Uses{
	"os.run": wire.UsesExec, "http.request": wire.UsesNet, "os.env": wire.UsesEnv,
	"task.await": wire.UsesTasks, "task.receive": wire.UsesTasks,
}

// Uses says what any code of the program may do.
func (p *Program) Uses() (uses wire.Uses) {
	if p.IsSession() {
		return ^wire.Uses(0) // Its later entries are not known.
	}
	for _, i := range p.Code().Imports {
		uses |= usesOfImport[i.Name]
	}
	return uses
}

var (
	usingFiles    = []string{"fs.open", "csv.open"}
	askingOfFiles = []string{"fs.exists", "fs.stat", "fs.list"}
	changingFiles = []string{"fs.create", "fs.append", "fs.append_bytes", "fs.remove", "fs.rename", "fs.mkdir", "file.write", "file.write_bytes", "file.write_part"}
)

func imports(code *bytecode.Program, names []string) bool {
	return slices.ContainsFunc(code.Imports, func(i bytecode.Import) bool { return slices.Contains(names, i.Name) })
}

// ChangesFiles reports whether any code of the program may alter a file, or look at one that its commands may alter.
// A session's never counts: it is not saved by itself.
func (p *Program) ChangesFiles() bool {
	code := p.Code()
	looks := imports(code, usingFiles) || imports(code, askingOfFiles)
	return !p.IsSession() && (imports(code, changingFiles) || looks && imports(code, []string{"os.run"}))
}

// Cancels reports whether any code of the program may cancel a task.
func (p *Program) Cancels() bool { return imports(p.Code(), []string{"task.cancel"}) }

// Reports reports whether any code of the program may call task.report.
func (p *Program) Reports() bool { return imports(p.Code(), []string{"task.report"}) }

// OnlyCalculates reports whether a run of the program needs no home, and leaves no trace but its output.
func (p *Program) OnlyCalculates() bool {
	harmless := []string{"print", "eprint", "exit", "task.progress", "task.finish", "time.elapsed", "time.now"}
	return !p.IsSession() && !slices.ContainsFunc(p.Code().Imports, func(i bytecode.Import) bool {
		return !update.Calculates(i.Name) && !slices.Contains(harmless, i.Name)
	})
}

// CallsOut reports whether any code of the program may run a command or make a request.
func (p *Program) CallsOut() bool { return p.Uses()&(wire.UsesExec|wire.UsesNet) != 0 }

// mayJournal reports whether a job of the program may have a journal, which must be matched with its snapshots.
func (p *Program) mayJournal() bool { return p.ChangesFiles() || p.CallsOut() }

// AsksHome reports whether a task of the program that is away may block in a call to its home.
func (p *Program) AsksHome() bool {
	return p.IsSession() || imports(p.Code(), slices.Concat(usingFiles, askingOfFiles, changingFiles, []string{"os.input"}))
}

// opensFiles reports whether a task of the program may have a file open.
func (p *Program) opensFiles() bool {
	return imports(p.Code(), slices.Concat(usingFiles, changingFiles))
}

// HandlesInState returns the tasks that a state has handles of.
func (p *Program) HandlesInState(saved *wire.Checkpoint, mode Mode) ([]string, error) {
	mode.Engine = vm.EngineInterp
	t, err := p.Load(saved, mode)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	return t.vm.Handles(), nil
}

// ReadResult gives use what a task has returned, from the message that says so.
func (p *Program) ReadResult(message []byte, mode Mode, use func(vm.Value)) error {
	return p.loaded.ReadMessage(message, vm.Options{Engine: vm.EngineInterp, Memory: mode.Memory()}, use)
}

// HandlesInMessage returns the tasks that a message or a result has handles of.
func (p *Program) HandlesInMessage(message []byte, mode Mode) (ids []string, err error) {
	err = p.ReadResult(message, mode, func(v vm.Value) { ids = v.Handles() })
	return ids, err
}

// ChildFunc returns the function that a task which waits in spawn wants run.
func (t *Task) ChildFunc() int { return t.vm.Request().Arg(0).Func() }

// UsesFrom says what a task that starts in a function may do.
func (p *Program) UsesFrom(fn int) (uses wire.Uses) {
	for _, name := range p.loaded.ImportsReached(fn) {
		uses |= usesOfImport[name]
	}
	return uses
}
