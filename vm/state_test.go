package vm_test

import (
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/godwit-vm/godwit/vm"
)

// varied holds a value of every kind, in calls, loops and handlers.
const varied = `type Node { value: int, weight: float, name: str, next: Node? = nil }
let table = {("a", 1): [1.5], ("é", 2): [2.5, 3.5]}
let mixed: [any] = [1, 2.5, true, "text", nil, bytes(3), (1, "x"), set([1, 2])]
fn counter() -> fn(int) -> int { let n = 0; return fn(step: int) -> int { n += step; return n } }
fn build(depth: int, count: fn(int) -> int, label: str) -> Node {
    let node = Node(count(depth), 0.5, label[1:] + "ü")
    for (key, weights) in table.items() { for w in weights { node.weight += w * key.1 } }
    for key in table { node.value += len(key.0) + count(1) }
    try {
        if depth > 0 { node.next = build(depth - 1, count, label + str(depth)) }
        node.value += mixed[depth] as int
    } catch e { node.value += len(e.kind) + count(2) }
    return node
}
let nodes = [build(3, counter(), "label") for _ in 0..3]
nodes.sort(key=fn(n) => -n.value)
return (nodes, mixed, table, random.int(0, 100))`

func TestMovingAtEveryStepChangesNothing(t *testing.T) {
	program := load(t, varied)
	straight := program.NewTask(vm.Options{Engine: vm.EngineInterp})
	want := outcome(straight)
	task := program.NewTask(vm.Options{})
	for task.Run(1) == vm.Paused {
		task = moved(t, task, vm.Options{Engine: vm.Engine(task.Steps() % 3)})
	}
	if expect(t, task, want); straight.Status() != vm.Done || task.Steps() != straight.Steps() {
		t.Errorf("took %d steps to %s, and %d when straight", task.Steps(), want, straight.Steps())
	}
}

func savedStates(t *testing.T, program *vm.Program) (states [][]byte) {
	for task := program.NewTask(vm.Options{}); task.Run(7) == vm.Paused; {
		states = append(states, must(task.AppendState(nil))(t))
	}
	return states
}

func TestRestoreRefusesAStateOfTheWrongLength(t *testing.T) {
	program := load(t, varied)
	states := savedStates(t, program)
	state := states[len(states)/2]
	for n := range len(state) {
		if _, err := program.Restore(state[:n], vm.Options{}); err == nil {
			t.Errorf("took %d of %d bytes", n, len(state))
		}
	}
	if _, err := program.Restore(append(state, 0), vm.Options{}); err == nil {
		t.Error("took a byte too many")
	}
}

func damaged(random *rand.Rand, state []byte) []byte {
	state = slices.Clone(state)
	for range 1 + random.IntN(2) {
		switch at := random.IntN(len(state)); random.IntN(6) {
		case 0:
			state[at] ^= 1 << random.IntN(8)
		case 1:
			state[at] += byte(random.IntN(5) - 2)
		case 2:
			state[at] = state[random.IntN(len(state))]
		case 3:
			state[at] = byte(random.IntN(4))
		case 4:
			state = slices.Delete(state, at, at+1)
		case 5:
			state = slices.Insert(state, at, slices.Repeat([]byte{0xff}, 1+random.IntN(9))...)
		}
	}
	return state
}

func TestTasksShareAProgram(t *testing.T) {
	// Native code bets on the param, so each task loses a bet that another made.
	program := load(t, `param n = 0
fn term(i: int) -> int { return len(str(i % n)) + [i, n][i & 1] }
let total = 0
for i in 0..50_000 { total += term(i) }
return total`)
	start := func(n int, engine vm.Engine) *vm.Task {
		task := program.NewTask(vm.Options{Engine: engine})
		if err := task.SetParam("n", int64(7+31*n)); err != nil {
			t.Fatal(err)
		}
		return task
	}
	var group sync.WaitGroup
	gate := make(chan struct{})
	for n := range 12 {
		want, task := outcome(start(n, vm.EngineInterp)), start(n, vm.Engine(n%3))
		group.Go(func() {
			<-gate
			for task.Run(997) == vm.Paused {
				task.Collect()
			}
			expect(t, task, want)
		})
	}
	close(gate)
	group.Wait()
}

func TestInterruptStopsAnEndlessLoop(t *testing.T) {
	program := load(t, "while true {}")
	onEachEngine(t, func(t *testing.T, opts vm.Options) {
		task := program.NewTask(opts)
		task.Run(1000)
		go task.Interrupt()
		if status := task.Run(vm.Forever); status != vm.Paused {
			t.Fatalf("status %d", status)
		}
		before := task.Steps()
		if task.Run(10); task.Steps() != before+10 {
			t.Errorf("then took %d steps of 10", task.Steps()-before)
		}
	})
}
