package compiler_test

import (
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/lang/source"
	"github.com/godwit-vm/godwit/lang/syntax"
	"github.com/godwit-vm/godwit/stdlib/prelude"
	"github.com/godwit-vm/godwit/vm/bytecode"
)

// The checker looks only at the declarations that a program uses, so this test
// makes sure that the programs which the other tests run use them all.
func TestWholePrelude(t *testing.T) {
	type place struct {
		file string
		line int
	}
	compiled, imported := map[place]bool{}, map[string]bool{}
	for _, program := range samples(t) {
		unit, err := compileText(program)
		if err != nil {
			continue // a case that needs tasks or files
		}
		for _, f := range unit.Funcs {
			for _, in := range f.Code {
				compiled[place{f.File, int(in.Line)}] = true
			}
		}
		for _, imp := range unit.Imports {
			imported[imp.Name] = true
		}
	}
	names, err := fs.Glob(prelude.FS(), "*.gw")
	if err != nil || len(names) == 0 {
		t.Fatal("the prelude has no files", err)
	}
	documented := map[string]bool{}
	for _, name := range names {
		data, err := fs.ReadFile(prelude.FS(), name)
		if err != nil {
			t.Fatal(err)
		}
		file := source.NewFile(name, "<library>/"+name, data)
		parsed, found := syntax.Parse(file)
		if found != nil {
			t.Fatal(found)
		}
		for _, stmt := range parsed.Stmts {
			f, ok := stmt.(*syntax.Func)
			if !ok {
				continue
			}
			first, last, title := file.Line(f.Start), file.Line(f.End-1), name+": "+f.Name.Text
			above := func(comment syntax.Span) bool { return comment.End == f.Start-1 }
			documented[title] = documented[title] || slices.ContainsFunc(parsed.Comments, above)
			if !documented[title] && !strings.HasPrefix(f.Name.Text, "_") {
				t.Errorf("%s has no comment", title)
			}
			used := false
			switch {
			case f.Binding == nil:
				for line := first; line <= last; line++ {
					used = used || compiled[place{file.Name, line}]
				}
			case f.Binding.Kind.Text == "go":
				used = imported[f.Binding.Target]
			case f.Binding.Kind.Text == "op":
				_, used = bytecode.OpNamed(f.Binding.Target)
			default:
				continue
			}
			if !used {
				t.Errorf("%s, on line %d, is used by no test, or names no instruction", title, first)
			}
		}
	}
}
