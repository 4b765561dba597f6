package host

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"path/filepath"

	"github.com/godwit-vm/godwit/compiler"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/lang/source"
	"github.com/godwit-vm/godwit/wire"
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
	var files []wire.SourceFile
	unit, err := compiler.Compile(path, compiler.Options{Library: library.Source(), Export: export, ReadFile: func(name string) ([]byte, error) {
		text, err := readFile(name)
		digest.Write(binary.LittleEndian.AppendUint64(nil, uint64(len(text))))
		digest.Write(text)
		files = append(files, wire.SourceFile{Name: filepath.Base(name), Text: bytes.Clone(text)})
		return text, err
	}})
	if err != nil {
		return nil, err
	}
	p, err := library.Load(&wire.Program{Source: wire.Hash(digest.Sum(nil)), Units: []*bytecode.Unit{unit}, Files: files})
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

// A Param is a value that a program takes from outside, through [Options.Params].
type Param struct {
	Name     string
	Type     string // int, float, bool or str
	Required bool
	Default  string // As the source spells it.
	Doc      string
}

// Params lists the program's params in the order of its source.
func (p *Program) Params() []Param {
	params := []Param{}
	for _, param := range p.inner().Params() {
		params = append(params, Param(param))
	}
	return params
}

// Disassemble lists the program's bytecode.
func (p *Program) Disassemble() string { return p.inner().Code().Disassemble() }
