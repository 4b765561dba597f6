// Package lang turns Godwit source into a checked tree, or into diagnostics.
//
// The parser makes a syntax tree, and the checker resolves names, infers types and
// reduces the program to the nodes of package tree. Built-ins are not known
// here: they are declared, in Godwit, by the library that the caller passes.
//
// Embedders may rely on [Diagnostics] and [Diagnostic]. The rest is exported for
// Godwit's other folders, and is no promise.
package lang

import (
	"io/fs"

	"github.com/godwit-vm/godwit/internal/lang/symbol"
	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/lang/internal/check"
	"github.com/godwit-vm/godwit/lang/source"
)

// Diagnostic is one mistake in a program: its place, its line, a message and a hint.
type Diagnostic = source.Diagnostic

// Diagnostics is the error that a program with mistakes gives.
type Diagnostics = source.Diagnostics

// Options says where source comes from.
type Options struct {
	// ReadFile reads the main file and those that it imports. Nil reads from disk.
	ReadFile func(path string) ([]byte, error)
	// Library holds the .gw files that declare the built-ins and modules, in its root folder.
	Library fs.FS
	// Detailed has Check say where statements begin, and make a function of each field's default.
	Detailed bool
}

// Check parses and checks the program whose main file is at path. The error is
// ReadFile's if that file cannot be read, and Diagnostics if the program has mistakes.
func Check(path string, opts Options) (*tree.Program, error) {
	if opts.ReadFile == nil {
		opts.ReadFile = source.ReadFile
	}
	return check.Program(path, opts.ReadFile, opts.Library, opts.Detailed)
}

// Index says what each name in the program at path stands for, however many
// mistakes the program has. If a name in the main file ends at the offset
// cursor, the index also lists what could stand there.
func Index(path string, cursor int, opts Options) (*symbol.Index, error) {
	if opts.ReadFile == nil {
		opts.ReadFile = source.ReadFile
	}
	return check.Index(path, cursor, opts.ReadFile, opts.Library)
}
