// Package host compiles, runs, saves and resumes Godwit programs on this
// machine. It opens no connection; package cluster adds moving.
//
// To embed Godwit, start with [NewRuntime], [Result] and [Call].
package host

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/godwit-vm/godwit/compiler"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/files"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/lang/source"
	"github.com/godwit-vm/godwit/wire"
)

// Errors that others wrap. Package wire has those for files that cannot be read.
var (
	// ErrBadParam says that a param is unknown, missing, or of the wrong type.
	ErrBadParam = engine.ErrBadParam
	// ErrOtherJob says that a snapshot is of another program, or has other params.
	ErrOtherJob = engine.ErrOtherJob
	// ErrCannotLoad says that code or state is invalid, or needs a function that is missing.
	ErrCannotLoad = engine.ErrCannotLoad
	// ErrClosed says that a job was used after [Job.Close], or was closed while it ran.
	ErrClosed = runner.ErrClosed
)

// KindSteps is the kind of the Failure that ends a job at its limit of steps.
const KindSteps = engine.KindSteps

// KindReplay is the kind of the Failure that ends a job which cannot repeat its lost work as it first went.
const KindReplay = engine.KindReplay

type (
	// A Param is a value that a program takes from outside.
	Param = engine.Param
	// Stats are a job's figures.
	Stats = engine.Stats
	// A Sample is the steps spent on one line.
	Sample = engine.Sample
	// A Failure is an error that the program did not catch, or a limit that it reached.
	Failure = engine.Failure
	// A ChangedFileError says that a file does not agree with what a saved job has seen of it.
	ChangedFileError = files.ChangedError
	// An ExitError says that the program called exit with a code other than 0.
	ExitError = engine.ExitError
)

// A Program is verified code. Any number of jobs may run it at once.
type Program engine.Program

// Compile compiles the file at path and what it imports. It reads them with
// readFile, or from disk if that is nil. Mistakes in the source come back as
// lang.Diagnostics.
func Compile(path string, readFile func(string) ([]byte, error)) (*Program, error) {
	if readFile == nil {
		readFile = source.ReadFile
	}
	return compileFor(nil, path, false, readFile)
}

func compileFor(library *engine.Library, path string, export bool, readFile func(string) ([]byte, error)) (*Program, error) {
	digest := sha256.New()
	unit, err := compiler.Compile(path, compiler.Options{Library: library.Source(), Export: export, ReadFile: func(name string) ([]byte, error) {
		text, err := readFile(name)
		digest.Write(binary.LittleEndian.AppendUint64(nil, uint64(len(text))))
		digest.Write(text)
		return text, err
	}})
	if err != nil {
		return nil, err
	}
	p, err := library.Load(&wire.Program{Source: wire.Hash(digest.Sum(nil)), Units: []*bytecode.Unit{unit}})
	return (*Program)(p), err
}

// Load reads and verifies a .gwc file.
func Load(data []byte) (*Program, error) { return load(nil, data) }

func load(library *engine.Library, data []byte) (*Program, error) {
	file, err := wire.DecodeProgram(data)
	if err != nil {
		return nil, err
	}
	p, err := library.Load(file)
	return (*Program)(p), err
}

func (p *Program) inner() *engine.Program { return (*engine.Program)(p) }

// Bytes returns the program as a .gwc file.
func (p *Program) Bytes() []byte { return p.inner().File().Bytes() }

// Params lists the program's params in the order of its source.
func (p *Program) Params() []Param { return p.inner().Params() }

// Disassemble lists the program's bytecode.
func (p *Program) Disassemble() string { return p.inner().Code().Disassemble() }
