// Package engine joins the vm, the standard library and the file formats: it
// starts, runs, packs and restores tasks. Package host is its public face,
// and a worker drives it on behalf of a keeper.
package engine

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/machine"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

// ErrCannotLoad says that well-formed code or state was refused by the vm.
var ErrCannotLoad = errors.New("cannot be loaded")

// A Program is verified, and bound to a library.
type Program struct {
	file    *wire.Program
	loaded  *vm.Program
	library *Library
	exports map[string]int
}

// Load verifies and binds a program.
func Load(file *wire.Program) (*Program, error) { return (*Library)(nil).Load(file) }

// Load verifies a program, and binds it to the library.
func (l *Library) Load(file *wire.Program) (*Program, error) {
	loaded, err := vm.Load(file.Units, l.goFuncs())
	if advice := stdlib.HintForMissing(err); advice != "" {
		return nil, hint.Errorf("%w: %w", ErrCannotLoad, err).Suggest("%s", advice)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrCannotLoad, err)
	}
	return &Program{file, loaded, l, exports(loaded)}, nil
}

// File returns the program's portable form.
func (p *Program) File() *wire.Program { return p.file }

// Code returns the program's bytecode.
func (p *Program) Code() *bytecode.Program { return p.loaded.Code() }

// A Mode is how a task is run. It is the same on every host that the task visits.
type Mode struct {
	Engine  vm.Engine `json:"engine"`
	Profile bool      `json:"profile"`
	// Reports says that the job's home listens to task.report.
	Reports bool `json:"reports,omitzero"`
	// The limits. Zero means each machine's default for memory, and none for steps.
	MaxMemory uint64 `json:"max_memory"`
	MaxSteps  uint64 `json:"max_steps"`
}

// Memory returns the limit in force. The default leaves room for the collector and for a copy being saved.
func (m Mode) Memory() uint64 { return cmp.Or(m.MaxMemory, uint64(machine.Memory()/3)) }
