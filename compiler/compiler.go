// Package compiler turns a Godwit program into bytecode.
//
// Package lang does all the checking, and reduces the program to a few kinds
// of node. What is left here is to give values their registers, and to lay out
// jumps and handlers. Only what the main file can reach is emitted, in the
// order in which it is first used, so the same source gives the same bytes anywhere.
//
// It is exported for Godwit's other folders, and none of its names is a promise.
package compiler

import (
	"io/fs"
	"runtime"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/lang"
	"github.com/godwit-vm/godwit/lang/source"
)

// Options says where source comes from.
type Options struct {
	// ReadFile reads the main file and those that it imports. Nil reads from disk.
	ReadFile func(path string) ([]byte, error)
	// Library declares the built-ins and modules: normally prelude.FS().
	Library fs.FS
	// Export keeps every top-level function of the main file that is not generic,
	// for a host to call. They stand before the unit's Main, after a function
	// named [Idle].
	Export bool
}

// largeSource is the size in bytes from which compiling takes far longer than a collection.
const largeSource = 256 << 10

// Compile compiles the program whose main file is at path. The error is ReadFile's
// if that file cannot be read, and [lang.Diagnostics] if the program has mistakes.
//
// The main function returns an any if the program has a top-level `return value`, and otherwise nothing.
func Compile(path string, opts Options) (*bytecode.Unit, error) {
	return newUnit().compile(path, opts)
}

func (u *unit) compile(path string, opts Options) (*bytecode.Unit, error) {
	if opts.ReadFile == nil {
		opts.ReadFile = source.ReadFile
	}
	size := 0
	read := func(path string) ([]byte, error) {
		data, err := opts.ReadFile(path)
		size += len(data)
		return data, err
	}
	program, err := lang.Check(path, lang.Options{ReadFile: read, Library: opts.Library, Detailed: u.outline != nil})
	if err != nil {
		return nil, err
	}
	if size > largeSource {
		// The syntax tree has just died, and the checked one will by the end. Go
		// would collect them only once the next stage had taken as much again.
		runtime.GC()
		defer runtime.GC()
	}
	if u.outline != nil {
		u.outline.program = program
	}
	return u.program(program, opts.Export)
}

func (u *unit) program(program *tree.Program, export bool) (*bytecode.Unit, error) {
	for _, p := range program.Params {
		u.Params = append(u.Params, bytecode.Param{Global: int(u.globals.of(p.Var)), Required: p.Default == "", Default: p.Default, Doc: p.Doc})
	}
	if export {
		u.export(program)
	}
	if program.Spawns {
		u.joining = program.Main
	}
	return u.assemble(program.Main)
}

// Idle names a function that does nothing. A task that has finished can be made
// to stand in it, and then be saved like any other.
const Idle = "<idle>"

func (u *unit) export(program *tree.Program) {
	u.funcs.of(&tree.Func{Name: Idle, File: program.Main.File, Result: types.Void, Body: &tree.Block{Head: tree.Head{Type: types.Void}}})
	for _, f := range program.Declared {
		u.funcs.of(f)
	}
	u.exports = true
	// A host needs these to pass lists and maps as an any.
	u.compound(bytecode.KindList, bytecode.Any)
	u.compound(bytecode.KindMap, bytecode.Str, bytecode.Any)
}
