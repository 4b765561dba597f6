//go:build !race

package numpytest

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/compiler"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/stdlib/prelude"
	"github.com/godwit-vm/godwit/vm"
)

var update = flag.Bool("update", false, "rewrite the digests of what the cases print")

// A world can be printed to, and has some idle cores.
type world struct {
	stdlib.World
	printed strings.Builder
	idle    int
}

func (w *world) IdleCores() int { return w.idle }

func (w *world) Print(text []byte) error {
	_, err := w.printed.Write(text)
	return err
}

func load(t *testing.T, source string) *vm.Program {
	t.Helper()
	read := func(string) ([]byte, error) { return []byte(source), nil }
	unit, err := compiler.Compile("cases.gw", compiler.Options{Library: prelude.FS(), ReadFile: read})
	if err != nil {
		t.Fatal(err)
	}
	program, err := vm.Load([]*bytecode.Unit{unit}, stdlib.Funcs())
	if err != nil {
		t.Fatal(err)
	}
	return program
}

// run returns what a program prints and its steps. After each of the pauses, it goes on from a saved state.
func run(t *testing.T, program *vm.Program, engine vm.Engine, cores int, pauses []uint64) (printed string, steps uint64) {
	t.Helper()
	w := &world{idle: cores - 1}
	options := vm.Options{Env: w, Engine: engine, Memory: 1 << 30}
	task := program.NewTask(options)
	for _, stride := range pauses {
		if task.Run(stride) != vm.Paused {
			break
		}
		state, err := task.AppendState(nil)
		task.Close()
		if err == nil {
			task, err = program.Restore(state, options)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	defer task.Close()
	if task.Run(1<<40) != vm.Done {
		t.Fatalf("the program does not end well: %+v", task.Err())
	}
	return w.printed.String(), task.Steps()
}

// python returns one that has NumPy and SciPy. Debian's may not be the first on the path.
func python(t *testing.T) string {
	t.Helper()
	for _, name := range []string{"/usr/bin/python3", "python3"} {
		if exec.Command(name, "-c", "import numpy, scipy").Run() == nil {
			return name
		}
	}
	if os.Getenv("CI") == "true" {
		t.Fatal("python3 with NumPy and SciPy is needed")
	}
	t.Skip("install python3 with NumPy and SciPy to compare with them")
	return ""
}

func TestCasesAgreeWithNumPy(t *testing.T) {
	interpreter := python(t)
	for _, file := range Files() {
		t.Run(file.Name, func(t *testing.T) {
			type answered struct {
				Line
				Printed string
			}
			printed, _ := run(t, load(t, file.Program), vm.EngineAuto, 1, nil)
			lines := make([]answered, len(file.Lines))
			for i, line := range file.Lines {
				lines[i].Line = line
				if line.Prints {
					lines[i].Printed, printed, _ = strings.Cut(printed, "\n")
				}
			}
			input, err := json.Marshal(lines)
			if err != nil {
				t.Fatal(err)
			}
			judge := exec.Command(interpreter, "testdata/compare.py")
			judge.Stdin = bytes.NewReader(input)
			if differences, err := judge.CombinedOutput(); err != nil || len(differences) > 0 {
				t.Errorf("%v\n%s", err, differences)
			}
		})
	}
}

func digestOf(printed string) string { return fmt.Sprintf("%x\n", sha256.Sum256([]byte(printed))) }

// The digests were made on one CPU, so this test compares any other with that.
func TestCasesGiveTheSameBits(t *testing.T) {
	for _, file := range Files() {
		t.Run(file.Name, func(t *testing.T) {
			path := "testdata/" + file.Name + ".sha256"
			printed, _ := run(t, load(t, file.Program), vm.EngineAuto, 1, nil)
			if *update {
				if err := os.WriteFile(path, []byte(digestOf(printed)), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			want, err := os.ReadFile(path)
			if err != nil || strings.TrimSpace(string(want)) != strings.TrimSpace(digestOf(printed)) {
				t.Errorf("the bits differ from those in %s (%v); if the cases have changed, run this test with -update", path, err)
			}
		})
	}
}

func TestCasesGiveTheSameBitsWithEachInstructionSetOff(t *testing.T) {
	for _, off := range []string{"cpu.avx512f=off", "cpu.avx2=off", "cpu.fma=off"} {
		if runtime.GOARCH != "amd64" || off != "cpu.avx512f=off" && os.Getenv("CI") != "true" { // Without the others, products take seconds.
			continue
		}
		again := exec.Command(os.Args[0], "-test.run", "^TestCasesGiveTheSameBits$")
		again.Env = append(os.Environ(), "GODEBUG="+off)
		if output, err := again.CombinedOutput(); err != nil {
			t.Errorf("with %s: %v\n%s", off, err, output)
		}
	}
}

func TestEnginesCoresAndPausesChangeNoBitAndNoStep(t *testing.T) {
	const pauses = 12
	random := rand.New(rand.NewPCG(1, 2))
	for _, file := range Files() {
		t.Run(file.Name, func(t *testing.T) {
			program := load(t, file.Program)
			want, steps := run(t, program, vm.EngineAuto, 1, nil)
			for engine, cores := range []int{3, 2, 2} {
				strides := make([]uint64, pauses)
				for i := range strides {
					strides[i] = 1 + random.Uint64N(2*steps/pauses)
				}
				got, taken := run(t, program, vm.Engine(engine), cores, strides)
				if got != want || taken != steps {
					t.Errorf("engine %d on %d cores prints the same: %v; it takes %d steps for %d", engine, cores, got == want, taken, steps)
				}
			}
		})
	}
}
