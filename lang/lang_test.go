package lang_test

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/godwit-vm/godwit/lang"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// check checks text as main.gw, with the files in testdata beside it.
func check(text string) error {
	_, err := lang.Check("main.gw", lang.Options{Library: os.DirFS("../stdlib/prelude"), ReadFile: func(path string) ([]byte, error) {
		if path == "main.gw" {
			return []byte(text), nil
		}
		return os.ReadFile(filepath.Join("testdata", path))
	}})
	return err
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// Each .gw file in testdata holds faulty programs, which start with a line "# --- what is wrong".
// The .golden file beside it has their diagnostics as a user sees them.
func TestDiagnostics(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.gw")
	if err != nil || len(paths) == 0 {
		t.Fatal("no test files", err)
	}
	for _, path := range paths {
		var got strings.Builder
		for _, chunk := range strings.Split(read(t, path), "# --- ")[1:] {
			title, program, _ := strings.Cut(chunk, "\n")
			var found lang.Diagnostics
			if err := check(program); !errors.As(err, &found) {
				t.Errorf("%s, %s: got %v, want diagnostics", path, title, err)
			}
			for i, d := range found {
				if found[i].File = filepath.ToSlash(d.File); d.Hint == "" {
					t.Errorf("%s, %s: no hint for %s", path, title, d.Message)
				}
			}
			fmt.Fprintf(&got, "--- %s\n%v\n\n", title, found)
		}
		golden := strings.TrimSuffix(path, ".gw") + ".golden"
		if *update {
			if err := os.WriteFile(golden, []byte(got.String()), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got.String() != read(t, golden) {
			t.Errorf("%s has changed: run `go test ./lang -update`, and review the difference", golden)
		}
	}
}

func TestUnreadableMainFile(t *testing.T) {
	_, err := lang.Check(filepath.Join(t.TempDir(), "absent.gw"), lang.Options{})
	if !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, want the error of reading the file", err)
	}
}

func TestDiagnosticsAreData(t *testing.T) {
	var found lang.Diagnostics
	if err := check("let größe = 1\r\nprint(größe + grösse)"); !errors.As(err, &found) {
		t.Fatal(err)
	}
	want := lang.Diagnostic{File: "main.gw", Line: 2, Column: 15, Width: 6, Source: "print(größe + grösse)",
		Message: "unknown name `grösse`", Hint: "did you mean `größe`?"}
	if len(found) != 1 || found[0] != want {
		t.Errorf("got %#v", found)
	}
}

func TestControlCharactersStayText(t *testing.T) {
	err := check("print(\"\x1b[2J\u202e\" + missing)")
	if err == nil || strings.ContainsAny(err.Error(), "\x1b\u202e") || !strings.Contains(err.Error(), `\x1b[2J\u202e`) {
		t.Errorf("got %q", err)
	}
}

func TestMistakeInLibrary(t *testing.T) {
	_, err := lang.Check("main.gw", lang.Options{
		Library:  fstest.MapFS{"geo.gw": {Data: []byte("fn geo.sound() { }\nfn geo.broken( { }\n")}},
		ReadFile: func(string) ([]byte, error) { return []byte("geo.sound()\ngeo.broken()"), nil },
	})
	if err == nil || !strings.HasPrefix(err.Error(), "<library>/geo.gw:2:") {
		t.Errorf("got %v", err)
	}
}
