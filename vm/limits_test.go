//go:build !race

package vm_test

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/vm"
)

func TestDepthLimitIsExact(t *testing.T) {
	for name, functions := range map[string]string{
		"direct":  "fn down() { depth += 1; down() }",
		"mutual":  "fn down() { depth += 1; across() }\nfn across() { depth += 1; down() }",
		"closure": "let again = fn() { depth += 1; down() }\nfn down() { depth += 1; again() }",
		"in loop": "fn down() { depth += 1; for i in 0..2 { down() } }",
	} {
		t.Run(name, func(t *testing.T) {
			program := load(t, "let depth = 1\n"+functions+"\ntry { down() } catch e { return (e.kind, depth) }")
			onEachEngine(t, func(t *testing.T, opts vm.Options) {
				task := program.NewTask(opts)
				expect(t, task, fmt.Sprintf(`("stack", %d)`, vm.MaxDepth))
				if task.Steps() != vm.MaxDepth {
					t.Errorf("took %d steps", task.Steps())
				}
			})
		})
	}
}

func TestADeepStackMoves(t *testing.T) {
	program := load(t, "fn sum(n: int) -> int { return if n == 0 { 0 } else { n + sum(n - 1) } }\nreturn sum(200_000)")
	onEachEngine(t, func(t *testing.T, opts vm.Options) {
		task := program.NewTask(opts)
		if task.Run(150_000); task.Depth() != 150_001 {
			t.Fatalf("paused at depth %d", task.Depth())
		}
		expect(t, moved(t, task, opts), "20000100000")
	})
}

func TestMemoryLimitCannotBeCaught(t *testing.T) {
	for name, code := range map[string]string{
		"list":      "let xs = [0]; while true { xs.push(1) }",
		"records":   "let n: Node? = nil; while true { n = Node(n) }",
		"map":       "let m = {0: 0}; while true { m[len(m)] = 1 }",
		"str":       `let s = "x"; while true { s += s }`,
		"huge list": "return len([0] * math.max_int)",
		"huge str":  `return len("ab" * math.max_int)`,
		"stack":     "return down(0)",
	} {
		t.Run(name, func(t *testing.T) {
			program := load(t, "type Node { next: Node? }\nfn down(n: int) -> int { return down(n + 1) + n }\ntry { "+code+" } catch e { return e.kind }")
			onEachEngine(t, func(t *testing.T, opts vm.Options) {
				opts.Memory = 1 << 20
				if got := outcome(program.NewTask(opts)); !strings.HasPrefix(got, vm.KindMemory+": out of memory") {
					t.Error(got)
				}
			})
		})
	}
}

func TestGarbageDoesNotCountTowardsTheLimit(t *testing.T) {
	program := load(t, "let kept = [1] * 80_000\nfor i in 0..20_000 { kept[i] = len([i] * 100) }\nreturn sum(kept)")
	onEachEngine(t, func(t *testing.T, opts vm.Options) {
		opts.Memory = 1 << 20
		expect(t, program.NewTask(opts), "2060000")
	})
}

func TestRestoreKeepsToTheLimit(t *testing.T) {
	program := load(t, "let xs = [0] * 1_000_000\ncheckpoint()\nreturn len(xs)")
	task := program.NewTask(vm.Options{})
	expect(t, task, "waiting")
	_, err := program.Restore(must(task.AppendState(nil))(t), vm.Options{Memory: 1 << 20})
	if e, ok := errors.AsType[*vm.Error](err); !ok || e.Kind != vm.KindMemory {
		t.Errorf("got %v", err)
	}
}

// runMoving runs a program, and collects, saves and restores it at each checkpoint.
func runMoving(t *testing.T, source, want string) {
	t.Helper()
	task := load(t, source).NewTask(vm.Options{})
	for task.Run(vm.Forever) == vm.Waiting {
		task.Collect()
		if len(task.Globals())+len(task.Stack()[0].Variables) == 0 || len(task.HeapUsage()) == 0 {
			t.Error("the task shows no data")
		}
		task = moved(t, task, vm.Options{})
		stdlib.Grant(task)
	}
	expect(t, task, want)
}

func TestValuesThatContainThemselves(t *testing.T) {
	runMoving(t, `type Node { next: Node? = nil }
let xs: [any] = [1]; xs.push(xs)
let m: {str: any} = {}; m["m"] = m
let n = Node(); n.next = n
checkpoint()
let (ys, twin) = (copy(xs), copy(n))
let same = xs == ys and m == copy(m) and twin.next == twin and twin != n
ys[0] = 2
return (same, xs == ys, ys[1][1][0], str(xs), m, n)`, `(true, false, 2, "[1, ...]", {"m": ...}, Node(next=...))`)
}

func TestValuesAMillionDeep(t *testing.T) {
	// With so small a stack, any recursion over the data would end the process.
	defer debug.SetMaxStack(debug.SetMaxStack(1 << 20))
	runMoving(t, `type Node { next: any }
let value: any = 0
for i in 0..333_334 {
    let inner: {int: any} = {1: value}
    value = [(inner, 2)]
}
let chain = Node(nil)
for i in 0..1_000_000 { chain = Node(chain) }
checkpoint()
return (value == copy(value), len(str(value)), len(str(copy(chain))))`,
		fmt.Sprintf("(true, %d, %d)", 333_334*len("[({1: }, 2)]")+1, 1_000_001*len("Node(next=)")+len("nil")))
}

func TestSharedPartsAreWalkedOnce(t *testing.T) {
	runMoving(t, `let value: any = 0
for i in 0..200 { value = if i % 2 == 0 { (value, value) as any } else { [value, value] as any } }
checkpoint()
return value == copy(value)`, "true")
}
