package debugger

import (
	"cmp"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/compiler"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/stdlib/prelude"
	"github.com/godwit-vm/godwit/wire"
)

// An outline says where a program's statements begin.
type outline struct {
	all        []*statement                 // In the order of the source.
	statements map[bytecode.Site]*statement // The innermost of those that begin there.
	main       string
	texts      map[string]string // Of the files, by name; empty if it is not known.
}

type statement struct {
	site         bytecode.Site
	file         string
	line, offset int
	// opens says that it is the first that a call runs, and is run only then.
	opens bool
}

func newOutline(code *bytecode.Program, source *wire.Program) *outline {
	first := code.Units[0]
	o := &outline{statements: map[bytecode.Site]*statement{}, main: code.Funcs[first.Main].File, texts: map[string]string{}}
	var compiled *compiler.Outline
	if len(source.Files) > 0 {
		options := compiler.Options{ReadFile: source.Reader(), Library: prelude.FS(), Export: first.Funcs[0].Name == compiler.Idle}
		compiled, _ = compiler.CompileOutline(source.Files[0].Name, options, nil) // Without it, the lines will do.
	}
	for id, f := range first.Funcs {
		if f.Library {
			continue
		}
		o.texts[f.File] += ""
		if compiled != nil && id < len(compiled.Unit.Funcs) && sameCode(f, compiled.Unit.Funcs[id]) {
			o.addStatements(id, f, compiled.Funcs[id])
		} else {
			o.addLines(id, f)
		}
	}
	for i := 0; compiled != nil && i < len(compiled.Funcs); i++ {
		if file := compiled.Funcs[i].File; !compiled.Unit.Funcs[i].Library {
			o.texts[file.Name] = file.Text
		}
	}
	slices.SortStableFunc(o.all, func(a, b *statement) int { return cmp.Or(a.line-b.line, a.offset-b.offset) })
	return o
}

// sameCode is false for a function that another release has compiled in another way.
func sameCode(a, b *bytecode.Func) bool {
	return a.Name == b.Name && slices.EqualFunc(a.Code, b.Code, func(x, y bytecode.Instr) bool { return x.Op == y.Op && x.Line == y.Line })
}

func (o *outline) add(id int, f *bytecode.Func, pc, line, offset int) {
	repeats := slices.ContainsFunc(f.Code, func(in bytecode.Instr) bool { return pc == 0 && in.Op == bytecode.Loop && in.Imm == 0 })
	s := &statement{site: bytecode.Site{Func: id, PC: pc}, file: f.File, line: line, offset: offset, opens: pc == 0 && !repeats}
	o.all, o.statements[s.site] = append(o.all, s), s
}

func (o *outline) addStatements(id int, f *bytecode.Func, compiled compiler.FuncOutline) {
	for _, s := range compiled.Statements {
		if s.Start < s.End && s.Span.Start < s.Span.End {
			o.add(id, f, s.Start, compiled.File.Line(s.Span.Start), s.Span.Start)
		}
	}
	if len(compiled.Statements) == 0 && f.Name == "<lambda>" { // Its body is an expression.
		o.add(id, f, 0, int(f.Code[0].Line), len(compiled.File.Text))
	}
}

// addLines takes each line to be one statement.
func (o *outline) addLines(id int, f *bytecode.Func) {
	seen := map[int32]bool{}
	for pc, in := range f.Code {
		if !seen[in.Line] {
			seen[in.Line] = true
			o.add(id, f, pc, int(in.Line), 0)
		}
	}
}

// from returns the statements on the first line of a file that has any, from a line on. Those
// that are the same in the source, as in the instances of a generic function, are in one group.
func (o *outline) from(file string, line int) (groups [][]*statement) {
	for _, s := range o.all {
		last := len(groups) - 1
		switch {
		case s.file != file || s.line < line:
		case last >= 0 && s.line > groups[last][0].line:
			return groups
		case last >= 0 && s.offset == groups[last][0].offset:
			groups[last] = append(groups[last], s)
		default:
			groups = append(groups, []*statement{s})
		}
	}
	return groups
}

// File returns the name that the program has for the file at a path, or for its main file if that is empty.
func (d *Debugger) File(where string) (name string, err error) {
	if where == "" {
		return d.outline.main, nil
	}
	given, names := "/"+path.Clean(filepath.ToSlash(where)), slices.Sorted(maps.Keys(d.outline.texts))
	for _, known := range names {
		tail := path.Clean("/" + known) // Without a leading "..".
		if (strings.HasSuffix(given, tail) || strings.HasSuffix(tail, given) && name == "") && len(known) > len(name) {
			name = known
		}
	}
	if name == "" {
		return "", hint.Errorf("the program runs no code of %s", where).Suggest("its files are %s", strings.Join(names, ", "))
	}
	return name, nil
}

// Text returns the source of one of the program's files, or "" if that is not known.
func (d *Debugger) Text(file string) string { return d.outline.texts[file] }
