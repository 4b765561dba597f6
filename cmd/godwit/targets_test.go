//go:build linux && amd64 && !race

package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

// Compiling takes minutes for each target that CI does not run, and checking types takes
// seconds. .ci/package vets and builds them in full.
func TestTypesCheckOnEveryTarget(t *testing.T) {
	onlyWhenCross(t)
	checkout, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	parse := func(files *token.FileSet, path string, text []byte) (*ast.File, error) {
		file, err := parser.ParseFile(files, path, text, parser.SkipObjectResolution)
		for i := 0; err == nil && !strings.HasPrefix(path, checkout) && i < len(file.Decls); i++ {
			if fn, ok := file.Decls[i].(*ast.FuncDecl); ok {
				fn.Body = nil // Only a library's signatures matter, and the errors that this causes there are not looked at.
			}
		}
		return file, err
	}
	for _, target := range []string{"darwin/amd64", "darwin/arm64", "freebsd/amd64", "linux/arm", "linux/riscv64", "windows/amd64"} {
		system, arch, _ := strings.Cut(target, "/")
		ours, err := packages.Load(&packages.Config{
			Mode: packages.LoadAllSyntax, Dir: checkout, Tests: true, ParseFile: parse,
			Env: append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch),
		}, "./...")
		if err != nil || len(ours) == 0 {
			t.Fatalf("%s: found %d packages, error %v", target, len(ours), err)
		}
		for _, p := range ours {
			for _, mistake := range p.Errors {
				if !strings.HasSuffix(p.ID, ".test") { // That is the main package which go test makes.
					t.Errorf("%s: %v", target, mistake)
				}
			}
		}
	}
}
