//go:build !race

package compiler_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/compiler"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/lang"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/stdlib/prelude"
	"github.com/godwit-vm/godwit/vm"
)

var fromDisk = compiler.Options{Library: prelude.FS()}

// compileFiles compiles main from files that are given by their paths.
func compileFiles(main string, files map[string]string) (*bytecode.Unit, error) {
	return compiler.Compile(main, compiler.Options{Library: prelude.FS(), ReadFile: func(path string) ([]byte, error) {
		if text, ok := files[filepath.ToSlash(path)]; ok {
			return []byte(text), nil
		}
		return nil, fs.ErrNotExist
	}})
}

func compileText(text string) (*bytecode.Unit, error) {
	return compileFiles("main.gw", map[string]string{"main.gw": text})
}

// world keeps what a program prints.
type world struct{ printed strings.Builder }

func (w *world) Print(text []byte) error {
	_, err := w.printed.Write(text)
	return err
}
func (*world) Eprint([]byte) error    { return nil }
func (*world) Now() time.Time         { return time.Unix(0, 0) }
func (*world) Elapsed() time.Duration { return 0 }
func (*world) HostName() string       { return "here" }
func (*world) OS() string             { return "linux" }
func (*world) Arch() string           { return "amd64" }
func (*world) Peers() []string        { return nil }

// run verifies a unit and runs it on both engines. It returns what that printed, followed by its result or error.
func run(t *testing.T, unit *bytecode.Unit, params map[string]any) string {
	t.Helper()
	interpreted := runOn(t, vm.EngineInterp, unit, params)
	if native := runOn(t, vm.EngineEager, unit, params); native != interpreted {
		t.Errorf("native code gives:\n%s\nbut the interpreter:\n%s", native, interpreted)
	}
	return interpreted
}

func runOn(t *testing.T, engine vm.Engine, unit *bytecode.Unit, params map[string]any) string {
	t.Helper()
	program, err := vm.Load([]*bytecode.Unit{unit}, stdlib.Funcs())
	if err != nil {
		t.Fatal(err)
	}
	w := &world{}
	task := program.NewTask(vm.Options{Env: w, Engine: engine, Memory: 1 << 30})
	defer task.Close()
	for name, value := range params {
		if err := task.SetParam(name, value); err != nil {
			t.Fatal(err)
		}
	}
	for {
		switch task.Run(100_000_000) {
		case vm.Paused:
			t.Fatal("the program does not end")
		case vm.Failed:
			return fmt.Sprintf("%suncaught %s: %s\n", &w.printed, task.Err().Kind, task.Err().Message)
		case vm.Done:
			if result := task.Result(); !result.IsNil() {
				return fmt.Sprintf("%sresult %s\n", &w.printed, result)
			}
			return w.printed.String()
		}
		if _, exits := stdlib.RequestOf(task).(stdlib.Exit); exits {
			return w.printed.String()
		}
		stdlib.Grant(task)
	}
}

func glob(t *testing.T, patterns ...string) []string {
	t.Helper()
	var all []string
	for _, pattern := range patterns {
		paths, err := filepath.Glob(pattern)
		if err != nil || len(paths) == 0 {
			t.Fatalf("no files match %s: %v", pattern, err)
		}
		all = append(all, paths...)
	}
	return all
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// A case that uses tasks or a module which the library lacks must be refused for that alone.
func TestAcceptanceCases(t *testing.T) {
	for _, path := range glob(t, "../host/testdata/cases/*.gw") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			unit, err := compiler.Compile(path, fromDisk)
			if found := lang.Diagnostics(nil); errors.As(err, &found) {
				for _, d := range found {
					if !strings.HasPrefix(d.Message, "this version of Godwit has no") {
						t.Error(d)
					}
				}
				return
			} else if err != nil {
				t.Fatal(err)
			}
			if slices.ContainsFunc(unit.Imports, func(i bytecode.Import) bool { return i.Name == "fs.open" || i.Name == "task.spawn" }) {
				return // Package host runs those that need files or tasks.
			}
			if got, want := run(t, unit, nil), read(t, strings.TrimSuffix(path, ".gw")+".out"); got != want {
				t.Errorf("got:\n%s\nwant:\n%s", got, want)
			}
		})
	}
}

func TestRefusedCases(t *testing.T) {
	for _, path := range glob(t, "../host/testdata/cases/errors/*.gw") {
		_, err := compiler.Compile(path, fromDisk)
		var found lang.Diagnostics
		if !errors.As(err, &found) || len(found) != 1 || !strings.HasSuffix(found[0].Source, "# error") {
			t.Errorf("%s: want one diagnostic, at the marked line; got %v", path, err)
		}
	}
}

func TestBenchmarkPrograms(t *testing.T) {
	for _, path := range glob(t, "../examples/bench/*/*.gw", "../examples/bench/extra/*/*.gw", "../examples/bench/fresh/*/*.gw") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			unit, err := compiler.Compile(path, fromDisk)
			if err != nil {
				t.Fatal(err)
			}
			var n int64
			if _, err := fmt.Sscan(read(t, filepath.Join(filepath.Dir(path), "small.n")), &n); err != nil {
				t.Fatal(err)
			}
			if got, want := run(t, unit, map[string]any{"n": n}), read(t, filepath.Join(filepath.Dir(path), "small.txt")); got != want {
				t.Errorf("got:\n%s\nwant:\n%s", got, want)
			}
		})
	}
}

// samples returns the small programs of testdata, and the acceptance cases.
func samples(t *testing.T) []string {
	t.Helper()
	var programs []string
	for _, path := range glob(t, "testdata/*.gw", "../host/testdata/library/*.gw") {
		for _, program := range strings.Split(read(t, path), "# --- ")[1:] {
			programs = append(programs, "# "+program)
		}
	}
	for _, path := range glob(t, "../host/testdata/cases/*.gw") {
		programs = append(programs, read(t, path))
	}
	return programs
}
