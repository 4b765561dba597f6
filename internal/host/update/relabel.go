package update

import (
	"io/fs"
	"slices"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/lang"
	"github.com/godwit-vm/godwit/lang/source"
	"github.com/godwit-vm/godwit/wire"
)

// Relabel returns the old program with the lines and the source of the next, if only comments and
// layout tell the two apart. Its code is the old one's, so states, messages and logs fit it as they are.
func Relabel(old, next *wire.Program, library Library) (*wire.Program, bool) {
	if len(old.Files) == 0 || len(old.Units) != 1 || !slices.EqualFunc(old.Files, next.Files, sameWords) {
		return nil, false
	}
	saved, err := bytecode.Link(old.Units...)
	if err != nil {
		return nil, false
	}
	was, is, same := compileBoth(old, next, library.Source)
	if !same {
		return nil, false
	}
	p := newProgram(saved)
	p.pairCode(was)
	unit := *old.Units[0]
	unit.Funcs = slices.Clone(unit.Funcs)
	for id, f := range p.funcs {
		if f.twin != nil {
			unit.Funcs[id] = relabelled(f, is.funcs[f.twin.id])
		}
	}
	unit.Params = slices.Clone(unit.Params)
	for i := range min(len(unit.Params), len(is.Params)) {
		unit.Params[i].Doc = is.Params[i].Doc
	}
	return &wire.Program{Source: next.Source, Units: []*bytecode.Unit{&unit}, Files: next.Files}, true
}

func sameWords(a, b wire.SourceFile) bool {
	words := func(f wire.SourceFile) []string {
		file := source.NewFile(f.Name, f.Name, f.Text)
		return wordsIn(file, lang.Words(file), source.Span{End: len(file.Text)}, nil)
	}
	return slices.Equal(words(a), words(b))
}

// compileBoth also reports whether the two have the same instructions. The same words need not: a line end can part two statements.
func compileBoth(old, next *wire.Program, library fs.FS) (was, is *program, same bool) {
	_, was, oldErr := compile(old, library, nil)
	_, is, newErr := compile(next, library, nil)
	if oldErr != nil || newErr != nil {
		return nil, nil, false
	}
	// An assert holds its own text as a str, which may be laid out anew.
	sameInstruction := func(a, b bytecode.Instr) bool {
		return a.Op == b.Op && a.Dst == b.Dst && slices.Equal(a.Args, b.Args) && (a.Imm == b.Imm || a.Op == bytecode.ConstStr)
	}
	return was, is, slices.EqualFunc(was.Funcs, is.Funcs, func(a, b *bytecode.Func) bool { return slices.EqualFunc(a.Code, b.Code, sameInstruction) })
}

// relabelled returns a function with the lines of another, whose instructions are those of its twin.
func relabelled(f, labels *function) *bytecode.Func {
	out := *f.Func
	out.File, out.Code = labels.File, slices.Clone(f.Code)
	line := labels.Code[0].Line
	for pc, other := range f.twinPCs {
		if other != unpaired {
			line = labels.Code[other].Line
		}
		out.Code[pc].Line = line
	}
	return &out
}
