package host

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/godwit-vm/godwit/"

// mayImport lists, for each top-level folder, the others that it may use.
var mayImport = map[string][]string{
	"internal": {},
	"lang":     {"internal"},
	"vm":       {},
	"compiler": {"lang", "vm"},
	"wire":     {"internal", "vm"},
	"stdlib":   {"internal", "vm"},
	"host":     {"internal", "lang", "vm", "compiler", "wire", "stdlib"},
	"cmd":      {"internal", "lang", "vm", "compiler", "wire", "stdlib", "host"},
	"examples": {"lang", "vm", "compiler", "wire", "stdlib", "host"},
}

// layerOf returns the top-level folder that a path belongs to. What a folder
// shares with those above it, but not with embedders, is in internal/FOLDER.
func layerOf(path string) string {
	top, rest, _ := strings.Cut(path, "/")
	owner, _, _ := strings.Cut(rest, "/")
	if _, isLayer := mayImport[owner]; top == "internal" && isLayer {
		return owner
	}
	return top
}

// It reads the source, so that files for other CPUs and systems count too.
func TestImportsRunOneWay(t *testing.T) {
	files := 0
	err := fs.WalkDir(os.DirFS(".."), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != "." && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		files++
		from := layerOf(path)
		allowed, known := mayImport[from]
		if !known {
			t.Errorf("%s is outside the known folders", path)
		}
		for _, spec := range check(parser.ParseFile(token.NewFileSet(), "../"+path, nil, parser.ImportsOnly))(t).Imports {
			inner, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module)
			if to := layerOf(inner); ours && to != from && !slices.Contains(allowed, to) {
				t.Errorf("%s imports %s", path, inner)
			}
		}
		return nil
	})
	if err != nil || files == 0 {
		t.Errorf("read %d files, error %v", files, err)
	}
}

func needGo(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("the go command is not on the path")
	}
}

func TestPackageHostLinksNoQUIC(t *testing.T) {
	needGo(t)
	packages := string(check(exec.Command("go", "list", "-deps", ".").Output())(t))
	if !strings.Contains(packages, module+"vm") || strings.Contains(packages, "quic") || strings.Contains(packages, "net/http") {
		t.Errorf("package host depends on:\n%s", packages)
	}
}

func TestOnlyWhoAsksForPlotsLinksThem(t *testing.T) {
	needGo(t)
	linked := func(packages ...string) string {
		return string(check(exec.Command("go", append([]string{"list", "-deps"}, packages...)...).Output())(t))
	}
	without, with := linked(".", "./cluster", "./system"), linked("../cmd/godwit")
	for _, part := range []string{"stdlib/plot", "gonum.org/v1/plot/vg", "go-fonts", "golang.org/x/image"} {
		if strings.Contains(without, part) || !strings.Contains(with, part) {
			t.Errorf("an embedder links %s: %v; godwit does: %v", part, strings.Contains(without, part), strings.Contains(with, part))
		}
	}
	// The first two parse twelve fonts when a process starts.
	for _, part := range []string{"gonum.org/v1/plot\n", "plot/font/liberation", "vgpdf", "vgeps", "vgtex"} {
		if strings.Contains(with, part) {
			t.Errorf("godwit links %s", part)
		}
	}
}
