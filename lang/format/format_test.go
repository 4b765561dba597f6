//go:build !race

package format_test

import (
	"bytes"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/godwit-vm/godwit/compiler"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/lang/format"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
	"github.com/godwit-vm/godwit/lang/source"
)

func formatted(t *testing.T, name string, data []byte) []byte {
	t.Helper()
	once, err := format.Source(name, data)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	if twice, err := format.Source(name, once); err != nil || !bytes.Equal(once, twice) {
		t.Fatalf("%s: formatting again gives %v\n%s\nafter\n%s", name, err, twice, once)
	}
	return once
}

func TestLayout(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/layout.txt")
	if err != nil {
		t.Fatal(err)
	}
	for pair := range slices.Chunk(archive.Files, 2) {
		if got := formatted(t, pair[0].Name, pair[0].Data); !bytes.Equal(got, pair[1].Data) {
			t.Errorf("%s:\n%s", pair[0].Name, got)
		}
	}
}

func TestEncodingsAreKept(t *testing.T) {
	for given, want := range map[string]string{
		"x=1\r\ny=2":                         "x = 1\r\ny = 2\r\n",
		"\ufeffx=1":                          "\ufeffx = 1\n",
		"\xff\xfe\xe9\x00;\x00\r\x00\n\x00":  "\xff\xfe\xe9\x00\r\x00\n\x00",
		"\xfe\xff\x00 \x00#\xd8\x3d\xde\x00": "\xfe\xff\x00#\xd8\x3d\xde\x00\x00\n",
	} {
		if got := formatted(t, "a.gw", []byte(given)); string(got) != want {
			t.Errorf("%q: got %q, want %q", given, got, want)
		}
	}
}

func TestSyntaxErrorsAreReported(t *testing.T) {
	_, err := format.Source("a.gw", []byte("let x = (1"))
	if _, ok := errors.AsType[source.Diagnostics](err); !ok {
		t.Errorf("got %v", err)
	}
}

// sources returns every file of the repository that parses.
func sources(t *testing.T) map[string]*source.File {
	files := map[string]*source.File{}
	err := filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".gw" {
			return err
		}
		data, err := os.ReadFile(path)
		file := source.NewFile(path, path, data)
		if _, mistakes := syntax.Parse(file); mistakes == nil {
			files[path] = file
		}
		return err
	})
	if err != nil || len(files) < 50 {
		t.Fatalf("found %d files, error %v", len(files), err)
	}
	return files
}

// scrambled returns a file's text with spaces, line ends and comments strewn between its tokens.
func scrambled(file *source.File, random *rand.Rand) string {
	var text strings.Builder
	var open []syntax.Role
	end := 0
	for _, t := range syntax.Tokens(file) {
		gap := file.Text[end:t.Start]
		fillers := []string{"", "", "", "  ", "\t"}
		if strings.Contains(gap, "\n") || len(open) > 0 && open[len(open)-1] == syntax.Open && t.Text != "=" || t.First || t.Role == syntax.CloseBlock {
			fillers = append(fillers, "\n", "\n\n\n", " # remark\n")
		}
		switch t.Role {
		case syntax.Open, syntax.OpenBlock:
			open = append(open, t.Role)
		case syntax.Close, syntax.CloseBlock:
			open = open[:len(open)-1]
		}
		text.WriteString(gap + fillers[random.IntN(len(fillers))] + t.Text)
		end = t.End
	}
	return text.String()
}

// meaning returns a file's tree without its places, and its comments.
func meaning(text string) (stmts []syntax.Stmt, comments []string, ok bool) {
	file := source.NewFile("a.gw", "a.gw", []byte(text))
	tree, mistakes := syntax.Parse(file)
	for _, span := range tree.Comments {
		comments = append(comments, strings.TrimSpace(file.Slice(span)))
	}
	erase(reflect.ValueOf(tree.Stmts), func(name string) bool { return name == "Start" || name == "End" })
	return tree.Stmts, comments, mistakes == nil
}

// erase zeroes the fields with the chosen names, wherever they are in v.
func erase(v reflect.Value, chosen func(field string) bool) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		erase(v.Elem(), chosen)
	case reflect.Slice:
		for i := range v.Len() {
			erase(v.Index(i), chosen)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if chosen(v.Type().Field(i).Name) {
				v.Field(i).SetZero()
			} else {
				erase(v.Field(i), chosen)
			}
		}
	}
}

func TestTreeAndCommentsAreKept(t *testing.T) {
	compared := 0
	for path, file := range sources(t) {
		for _, text := range []string{file.Text, scrambled(file, rand.New(rand.NewPCG(1, uint64(len(file.Text)))))} {
			stmts, comments, ok := meaning(text)
			if !ok {
				continue
			}
			compared++
			after := string(formatted(t, path, []byte(text)))
			if gotStmts, gotComments, ok := meaning(after); !ok || !reflect.DeepEqual(stmts, gotStmts) || !slices.Equal(comments, gotComments) {
				t.Fatalf("%s has changed its meaning:\n%s", path, after)
			}
		}
	}
	t.Logf("compared %d texts", compared)
}

// The code may differ only in line numbers, and in the source that it quotes: of an assert, and of a param's default.
func TestCompiledCodeIsKept(t *testing.T) {
	options := compiler.Options{Library: os.DirFS("../../stdlib/prelude")}
	afterwards := compiler.Options{Library: options.Library, ReadFile: func(path string) ([]byte, error) {
		data, err := os.ReadFile(path)
		return formatted(t, path, data), err
	}}
	compared := 0
	for path := range sources(t) {
		before, err := compiler.Compile(path, options)
		if err != nil {
			continue
		}
		after, err := compiler.Compile(path, afterwards)
		if err != nil {
			t.Fatal(err)
		}
		compared++
		for _, unit := range []*bytecode.Unit{before, after} {
			erase(reflect.ValueOf(unit), func(name string) bool { return name == "Line" || name == "Default" })
			for i, text := range unit.Strs {
				if strings.HasPrefix(text, "assertion failed") {
					unit.Strs[i] = strings.Join(strings.Fields(text), "")
				}
			}
		}
		if !reflect.DeepEqual(before, after) {
			t.Errorf("%s compiles to other code", path)
		}
	}
	if compared < 50 {
		t.Errorf("only %d files compile", compared)
	}
}
