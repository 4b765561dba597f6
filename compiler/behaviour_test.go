//go:build !race

package compiler_test

import (
	"path/filepath"
	"strings"
	"testing"
)

// Each file in testdata holds small programs, which start with a line "# --- what it shows".
// A comment "#> text" gives the next line of output.
func TestBehaviour(t *testing.T) {
	for _, path := range glob(t, "testdata/*.gw") {
		for _, program := range strings.Split(read(t, path), "# --- ")[1:] {
			title, _, _ := strings.Cut(program, "\n")
			t.Run(filepath.Base(path)+"/"+title, func(t *testing.T) {
				var want strings.Builder
				for line := range strings.Lines(program) {
					if _, expected, ok := strings.Cut(line, "#> "); ok {
						want.WriteString(expected)
					}
				}
				unit, err := compileText("# " + program)
				if err != nil {
					t.Fatal(err)
				}
				if got := run(t, unit, nil); got != want.String() || got == "" {
					t.Errorf("got:\n%s\nwant:\n%s", got, &want)
				}
			})
		}
	}
}
