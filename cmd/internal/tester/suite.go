// Package tester runs the test_ functions of Godwit files.
package tester

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/lang"
	"github.com/godwit-vm/godwit/lang/source"
)

// A file is compiled once, with lines after its end that call the test named by
// a param. They then throw, which a file that returns or exits early does not.
const (
	selector = "_godwit_test"
	reached  = "godwit: the test has ended"
)

// A Test is one function.
type Test struct {
	File string `json:"file"`
	Name string `json:"name"`
	Line int    `json:"line"`
}

// A Suite is the tests of one file.
type Suite struct {
	Tests   []Test
	program *host.Program
	lines   int // Of the file as the user wrote it.
}

// Load compiles a file of tests. Mistakes in it come back as lang.Diagnostics.
func Load(path string, data []byte) (*Suite, error) {
	file := source.NewFile(path, path, data)
	outline, mistakes := lang.Outline(file)
	if mistakes != nil {
		return nil, mistakes
	}
	s := &Suite{lines: file.Line(len(file.Text))}
	var caller strings.Builder
	fmt.Fprintf(&caller, "\nparam %s = \"\"\n", selector)
	for _, f := range outline.Declarations {
		name := f.Symbol.Name
		if f.Keyword != "fn" || f.Owner != "" || !strings.HasPrefix(name, "test_") {
			continue
		}
		if !f.Bare {
			mistakes.Add(file, f.Symbol.Span, "a test takes no parameters and gives no result", "if this is a helper, start its name with something other than `test_`")
		}
		s.Tests = append(s.Tests, Test{path, name, file.Line(f.Span.Start)})
		fmt.Fprintf(&caller, "if %s == \"%s\" { %[2]s() }\n", selector, name)
	}
	if mistakes != nil {
		return nil, mistakes
	}
	fmt.Fprintf(&caller, "throw %q\n", reached)
	var err error
	s.program, err = host.Compile(path, func(name string) ([]byte, error) {
		if filepath.Clean(name) == filepath.Clean(path) {
			return []byte(file.Text + caller.String()), nil
		}
		return source.ReadFile(name)
	})
	return s, err
}
