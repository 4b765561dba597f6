package compiler

import (
	"slices"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/lang/source"
)

// An Outline is a program with what ties its code to its source.
type Outline struct {
	// Unit is what [Compile] gives, followed by the defaults that were asked for and what those call.
	Unit  *bytecode.Unit
	Funcs []FuncOutline // For each of the unit's.
	// Defaults has the functions that give the defaults of fields.
	Defaults map[Field]int
	Declared *Declared
	// HasUnions says that the code has a value whose type mentions one.
	HasUnions bool
}

// A Field is that of a record.
type Field struct {
	Record bytecode.TypeID
	Index  int
}

// A FuncOutline lists a function's statements, each before those within it. The library's functions have none.
type FuncOutline struct {
	File       *source.File
	Statements []Statement
}

// A Statement of the source is Code[Start:End]. One in a finally block stands once for each way out.
type Statement struct {
	Start, End int
	Span       source.Span
	// Parent is the index of the statement that it is in, or -1.
	Parent int
	// Block is the same for two statements exactly if they are in one block.
	Block int
}

// CompileOutline is [Compile] for tools that map code to source. Wanted, which may be nil, chooses the defaults.
func CompileOutline(path string, opts Options, wanted func(record, field string) bool) (*Outline, error) {
	u := newUnit()
	u.outline = new(outliner)
	first, err := u.compile(path, opts)
	if err != nil {
		return nil, err
	}
	defaults := map[Field]int{}
	for _, t := range u.records {
		for i, f := range u.outline.program.Defaults[t] {
			if f != nil && wanted != nil && wanted(t.String(), t.Fields[i].Name) {
				defaults[Field{u.typeID(t), i}] = int(u.funcs.of(f))
			}
		}
	}
	more, err := u.assemble(u.outline.program.Main)
	if err != nil {
		return nil, err
	}
	first.Types, first.Strs = slices.Concat(first.Types, more.Types), slices.Concat(first.Strs, more.Strs)
	first.Imports, first.Globals = slices.Concat(first.Imports, more.Imports), slices.Concat(first.Globals, more.Globals)
	first.Funcs = slices.Concat(first.Funcs, more.Funcs)
	return &Outline{Unit: first, Funcs: u.outline.funcs, Defaults: defaults, Declared: u.declared(), HasUnions: u.hasUnions}, nil
}

// An outliner notes statements as they are emitted. A nil one notes nothing.
type outliner struct {
	program  *tree.Program
	funcs    []FuncOutline
	declared []*DeclaredFunc
	blocks   int
	open     []openBlock
}

type openBlock struct {
	number int
	parent int // The innermost statement round the block, or -1.
	latest int // Its own statement that has not ended, or else parent.
}

func (o *outliner) beginFunction(f *tree.Func) {
	if o != nil {
		o.funcs = append(o.funcs, FuncOutline{File: f.File})
		o.declareFunction(f)
	}
}

func (o *outliner) beginBlock() {
	if o == nil {
		return
	}
	parent := -1
	if n := len(o.open); n > 0 {
		parent = o.open[n-1].latest
	}
	o.blocks++
	o.open = append(o.open, openBlock{o.blocks, parent, parent})
}

func (o *outliner) note(node tree.Node, pc int) {
	if o == nil {
		return
	}
	span, begins := o.program.Statements[node]
	if !begins {
		return
	}
	o.endStatement(pc)
	f, block := &o.funcs[len(o.funcs)-1], &o.open[len(o.open)-1]
	block.latest = len(f.Statements)
	f.Statements = append(f.Statements, Statement{Start: pc, Span: span, Parent: block.parent, Block: block.number})
}

func (o *outliner) endStatement(pc int) {
	if block := o.open[len(o.open)-1]; block.latest != block.parent {
		o.funcs[len(o.funcs)-1].Statements[block.latest].End = pc
	}
}

func (o *outliner) endBlock(pc int) {
	if o != nil {
		o.endStatement(pc)
		o.open = o.open[:len(o.open)-1]
	}
}
