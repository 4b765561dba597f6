package host

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	_ "github.com/godwit-vm/godwit/stdlib/plot"
)

// sourceFile puts a program in a file of its own.
func sourceFile(t testing.TB, text string) string {
	path := filepath.Join(t.TempDir(), "main.gw")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// mayShare matches a program whose run may have several goroutines at one thing.
var mayShare = regexp.MustCompile(`spawn|task\.|fs\.`)

// Each file in testdata/library holds small programs, which start with a line
// "# --- what it shows". A comment "#> text" gives the next line of output.
// They run in an empty folder, straight and then saved and restored as they go.
func TestLibrary(t *testing.T) {
	forEach(t, "testdata/library/*.gw", func(t *testing.T, path string) {
		for _, program := range strings.Split(strings.ReplaceAll(textOf(t, path), "\r\n", "\n"), "# --- ")[1:] {
			title, _, _ := strings.Cut(program, "\n")
			t.Run(title, func(t *testing.T) {
				large := strings.HasSuffix(title, "(large)")
				if sharesNothing := !mayShare.MatchString(program); large || sharesNothing {
					notUnderRaceDetector(t)
				}
				var want strings.Builder
				for line := range strings.Lines(program) {
					if _, expected, ok := strings.Cut(line, "#> "); ok {
						want.WriteString(expected)
					}
				}
				path := sourceFile(t, "# "+program)
				onEveryEngine(t, path, nil, want.String())
				switch {
				case t.Failed() || large:
				case racesTasks(t, path):
					travelWhole(t, path, want.String())
				default:
					travel(t, path, nil, want.String(), 150, false)
				}
			})
		}
	})
}
