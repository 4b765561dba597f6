package vm_test

import (
	"fmt"
	"testing"

	"github.com/godwit-vm/godwit/vm"
)

// failingLate has a statement fail in a loop that has long been native code, under a finally.
func failingLate(statement string) string {
	return fmt.Sprintf(`
let mixed: [any] = [1, "one"]
fn deep(n: int) -> int { if n == 0 { return 0 }; return deep(n - 1) + 1 }
fn work(n: int) -> int {
    let (xs, m, total) = ([1, 2], {"0": 1}, 0)
    for i in 0..n {
        let bad = i // 500
        let odd = mixed[bad]
        %s
    }
    return total
}
let cleaned = 0
try { return work(1000) } finally { cleaned += 1 }`, statement)
}

func TestATaskStopsBeforeWhatFails(t *testing.T) {
	for _, statement := range []string{
		`total += xs[2 * bad]`, `xs[2 * bad] = i`, `total += m[str(bad)]`, `total += 1 // (1 - bad)`, `total += bad * 9223372036854775807`,
		`total += odd as int`, `total += int(["1", "x"][bad])`, `total += deep(bad * 300_000)`, `if bad == 1 { throw "mine" }`,
		`total += len([0] * (bad * 100_000_000))`, `m["k"] = i; total += m.remove(["k", "z"][bad])`, `xs.insert(bad * 9999, i)`,
	} {
		t.Run(statement, func(t *testing.T) {
			program := load(t, failingLate(statement))
			plain := program.NewTask(vm.Options{Engine: vm.EngineInterp, Memory: 64 << 20})
			plain.Run(vm.Forever)
			var hash string
			for _, engine := range []vm.Engine{vm.EngineInterp, vm.EngineAuto, vm.EngineEager} {
				opts := vm.Options{Engine: engine, Memory: 64 << 20}
				task := program.NewTask(opts)
				task.StopAtFailure()
				if task.Run(vm.Forever) != vm.Failing || *task.Failure() != *plain.Err() {
					t.Fatalf("engine %d: it stands at %+v, and not at %+v", engine, task.Failure(), plain.Err())
				}
				if engine == vm.EngineInterp {
					hash = task.StateHash()
				}
				retry := must(program.Restore(must(task.AppendState(nil))(t), opts))(t)
				if retry.StateHash() != hash {
					t.Errorf("engine %d has another state: %+v", engine, retry.Stack()[0])
				}
				task.Unwind()
				for _, task := range []*vm.Task{task, retry} {
					if task.Run(vm.Forever) != vm.Failed || *task.Err() != *plain.Err() {
						t.Errorf("engine %d: it ends with %+v, and not with %+v", engine, task.Err(), plain.Err())
					}
					if task.Steps() != plain.Steps() && plain.Err().Kind != vm.KindMemory {
						t.Errorf("engine %d: it takes %d steps, and not %d", engine, task.Steps(), plain.Steps())
					}
				}
			}
		})
	}
}

func TestOnlyAnErrorThatNothingCanCatchStopsATask(t *testing.T) {
	const prefix = "let n = 0\nfn fail() -> int { return [1][n + 1] }\n"
	for source, line := range map[string]int{
		"try { fail() } catch { }":                                                                                   0,
		"try { try { fail() } finally { n += 1 } } catch { }":                                                        0,
		"fn f() { try { fail() } finally { n += 1 } }\ntry { f() } catch e { }":                                      0,
		"fn f() -> int { try { return fail() } finally { if n == 0 { return 1 } } }\nf()":                            0,
		"for _ in 0..3 { try { fail() } finally { if n == 0 { continue } } }":                                        0,
		"while true { try { fail() } finally { if n == 0 { break } } }":                                              0,
		"try { fail() } catch { }\ntry { n += 1 } finally { n += 1 }":                                                0,
		"try { fail() } catch e {\nthrow e }":                                                                        4,
		"try { fail() } finally { for i in 0..3 { if i == 1 { break } } }":                                           2,
		"try { try { fail() } finally { try { fail() } catch { } } } finally { if n > 0 { n = 0 } }":                 2,
		"try { try { fail() } finally { try { n += 1 } finally { n += 1 } } } finally {\nif n > 0 { throw \"b\" } }": 2,
		"try { n += 0 } finally { fail() }":                                                                          2,
	} {
		task := load(t, prefix+source).NewTask(vm.Options{})
		task.StopAtFailure()
		status, got := task.Run(vm.Forever), 0
		if status == vm.Failing {
			got = task.Position(0).Line
			task.Unwind()
			status = task.Run(vm.Forever)
		}
		if got != line || (status == vm.Failed) != (line > 0) {
			t.Errorf("%s\nstops at line %d, not %d, and ends with status %d", source, got, line, status)
		}
	}
}
