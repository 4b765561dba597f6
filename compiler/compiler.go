// Package compiler turns a Godwit program into bytecode.
//
// Package lang does all the checking, and reduces the program to a few kinds
// of node. What is left here is to give values their registers, and to lay out
// jumps and handlers. Only what the main file can reach is emitted, in the
// order in which it is first used, so the same source gives the same bytes anywhere.
package compiler

import (
	"io/fs"

	"github.com/godwit-vm/godwit/lang"
	"github.com/godwit-vm/godwit/vm/bytecode"
)

// Options says where source comes from.
type Options struct {
	// ReadFile reads the main file and those that it imports. Nil means os.ReadFile.
	ReadFile func(path string) ([]byte, error)
	// Library declares the built-ins and modules: normally prelude.FS().
	Library fs.FS
}

// Compile compiles the program whose main file is at path. The error is ReadFile's
// if that file cannot be read, and [lang.Diagnostics] if the program has mistakes.
//
// The main function returns an any if the program has a top-level `return value`, and otherwise nothing.
func Compile(path string, opts Options) (*bytecode.Unit, error) {
	program, err := lang.Check(path, lang.Options(opts))
	if err != nil {
		return nil, err
	}
	return assemble(program)
}
