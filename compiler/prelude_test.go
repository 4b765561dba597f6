//go:build !race

package compiler_test

import (
	"io/fs"
	"regexp"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/internal/numpytest"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/lang"
	"github.com/godwit-vm/godwit/lang/source"
	"github.com/godwit-vm/godwit/stdlib/prelude"
)

// The checker looks only at the declarations that a program uses, so this test
// makes sure that the programs which the other tests run use them all.
func TestWholePrelude(t *testing.T) {
	type place struct {
		file string
		line int
	}
	compiled, imported := map[place]bool{}, map[string]bool{}
	words := map[string]bool{} // of formulas, among others
	programs := samples(t)
	for _, file := range numpytest.Files() {
		programs = append(programs, file.Program)
	}
	for _, program := range programs {
		unit, err := compileText(program)
		if err != nil {
			continue // a case that needs tasks or files
		}
		for _, f := range unit.Funcs {
			for _, in := range f.Code {
				compiled[place{f.File, int(in.Line)}] = true
			}
		}
		for _, word := range strings.Fields(strings.Join(unit.Strs, " ")) {
			words[word] = true
		}
		for _, imp := range unit.Imports {
			imported[imp.Name] = true
		}
	}
	names, err := fs.Glob(prelude.FS(), "*.gw")
	if err != nil || len(names) == 0 {
		t.Fatal("the prelude has no files", err)
	}
	binding := regexp.MustCompile(`=\s*(\w+) "(.*)"$`)
	documented := map[string]bool{}
	for _, name := range names {
		data, err := fs.ReadFile(prelude.FS(), name)
		if err != nil {
			t.Fatal(err)
		}
		file := source.NewFile(name, "<library>/"+name, data)
		outline, found := lang.Outline(file)
		if found != nil {
			t.Fatal(found)
		}
		for _, f := range outline.Declarations {
			if f.Keyword != "fn" {
				continue
			}
			first, last, title := file.Line(f.Span.Start), file.Line(f.Span.End-1), name+": "+f.Symbol.Name
			documented[title] = documented[title] || f.Symbol.Doc != ""
			if !documented[title] && !strings.HasPrefix(f.Symbol.Name, "_") {
				t.Errorf("%s has no comment", title)
			}
			used := false
			switch bound := binding.FindStringSubmatch(file.Slice(f.Span)); {
			case bound == nil:
				for line := first; line <= last; line++ {
					used = used || compiled[place{file.Name, line}]
				}
			case bound[1] == "go":
				used = imported[bound[2]]
			case bound[1] == "elementwise":
				used = words[bound[2]]
			case bound[1] == "op":
				_, used = bytecode.OpNamed(bound[2])
			default:
				continue
			}
			if !used {
				t.Errorf("%s, on line %d, is used by no test, or names no instruction", title, first)
			}
		}
	}
}
