package host

import (
	"errors"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/lang"
	"github.com/godwit-vm/godwit/vm"
)

var engines = map[string]vm.Engine{"auto": vm.EngineAuto, "interp": vm.EngineInterp, "eager": vm.EngineEager}

// check is used as check(f())(t), and ends the test if f fails.
func check[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// notUnderRaceDetector is for a test of one task, which the detector would make thirty times slower.
func notUnderRaceDetector(t *testing.T) {
	if build, ok := debug.ReadBuildInfo(); ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("it is too slow under the race detector, and runs one task")
	}
}

func textOf(t *testing.T, path string) string { return string(check(os.ReadFile(path))(t)) }

// forEach runs a parallel subtest for each program that matches a pattern.
func forEach(t *testing.T, pattern string, test func(t *testing.T, path string)) {
	paths := check(filepath.Glob(pattern))(t)
	if len(paths) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".gw"), func(t *testing.T) {
			t.Parallel()
			test(t, path)
		})
	}
}

func expectedOutput(t *testing.T, path string) string {
	return textOf(t, strings.TrimSuffix(path, ".gw")+".out")
}

// expectOutput runs a program to its end.
func expectOutput(t *testing.T, program *Program, options Options, want string) Stats {
	t.Helper()
	var out strings.Builder
	options.Stdout, options.Seed, options.Files = &out, new(int64(1)), LocalFiles(t.TempDir())
	job := check(program.Start(options))(t)
	defer job.Close()
	if err := job.Run(t.Context()); err != nil || out.String() != want {
		t.Errorf("engine %d: error %v, output:\n%s\nwant:\n%s", options.Engine, err, out.String(), want)
	}
	return job.Stats()
}

// racesTasks reports whether a program's steps depend on which task is first.
func racesTasks(t *testing.T, path string) bool {
	return slices.ContainsFunc([]string{"spawn ", "task.map(", "task.group("}, func(s string) bool { return strings.Contains(textOf(t, path), s) })
}

// onEveryEngine also checks that they all take the same steps.
func onEveryEngine(t *testing.T, path string, params map[string]string, want string) map[string]Stats {
	compiled := check(Compile(path, nil))(t)
	stats := map[string]Stats{}
	for name, engine := range engines {
		// Through a .gwc file, which also gives each engine a fresh program.
		program := check(Load(compiled.Bytes()))(t)
		stats[name] = expectOutput(t, program, Options{Engine: engine, Params: params}, want)
	}
	for name, s := range stats {
		if s.Steps != stats["interp"].Steps && !racesTasks(t, path) {
			t.Errorf("%s took %d steps, and the interpreter %d", name, s.Steps, stats["interp"].Steps)
		}
	}
	return stats
}

func TestCases(t *testing.T) {
	forEach(t, "testdata/cases/*.gw", func(t *testing.T, path string) {
		onEveryEngine(t, path, nil, expectedOutput(t, path))
	})
}

func TestMistakesAreRefusedAtTheMarkedLine(t *testing.T) {
	forEach(t, "testdata/cases/errors/*.gw", func(t *testing.T, path string) {
		want := 1 + slices.IndexFunc(strings.Split(textOf(t, path), "\n"), func(line string) bool {
			return strings.HasSuffix(line, "# error")
		})
		_, err := Compile(path, nil)
		mistakes, _ := errors.AsType[lang.Diagnostics](err)
		if len(mistakes) == 0 || mistakes[0].Line != want || filepath.Base(mistakes[0].File) != filepath.Base(path) {
			t.Errorf("want a mistake on line %d, got: %v", want, err)
		}
	})
}

func TestBenchmarksRunMostlyAsNativeCode(t *testing.T) {
	notUnderRaceDetector(t)
	forEach(t, "../examples/bench/*/*.gw", func(t *testing.T, path string) {
		folder := filepath.Dir(path)
		params := map[string]string{"n": strings.TrimSpace(textOf(t, filepath.Join(folder, "small.n")))}
		stats := onEveryEngine(t, path, params, textOf(t, filepath.Join(folder, "small.txt")))
		if s := stats["auto"]; vm.HasNative() && s.NativeSteps*10 <= s.Steps*9 {
			t.Errorf("only %d of %d steps were native", s.NativeSteps, s.Steps)
		}
		if steps := stats["interp"].NativeSteps; steps != 0 {
			t.Errorf("the interpreter took %d native steps", steps)
		}
	})
}
