package engine

import (
	"github.com/godwit-vm/godwit/host/internal/files"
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

// SharesUsed is that of files.Client.
func (t *Task) SharesUsed(known []string) []string {
	if client, ok := t.files.Files.(*files.Client); ok {
		return client.SharesUsed(known)
	}
	return nil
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
