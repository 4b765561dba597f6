package vm_test

import (
	"bytes"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/vm"
)

// writers has a parent and children that each write to their own copies, outgrow their heaps, and let some copies die.
const writers = `
fn digest(floats: [float], ints: [int], raw: bytes, text: str) -> str {
    return str((sum(floats), sum(ints), hash.crc32(raw.hex()), hash.crc32(text)))
}
fn work(id: int, floats: [float], ints: [int], raw: bytes, text: str) -> str {
    let before = digest(floats, ints, raw, text)
    floats[100_000 + id] = -1.0
    raw[2_000_000] = id
    let grown = [[i] * 1_000_000 for i in 0..4]
    let middle = digest(floats, ints, raw, text)
    floats = [1.0]
    for i in 0..12 { grown[i % 4] = [id] * 1_000_000 }
    ints.push(id)
    return before + middle + digest(floats, ints, raw, text + "!")
}
let floats = [random.float() for _ in 0..600_000]
let ints = [3 * i for i in 0..550_001]
let raw = ("ab" * 2_200_000).bytes()
let text = ("xé" * 1_500_000)[3:]
for id in 0..3 {
    spawn work(id, floats, ints, raw, text)
    if id == 1 { ints[300_000] = 5 }
}
return work(9, floats, ints, raw, text)`

type child struct {
	state  []byte
	tables []*vm.Table
}

func (c child) whole() []byte {
	whole := slices.Clone(c.state)
	for _, table := range c.tables {
		whole = append(whole, table.Bytes()...)
	}
	return whole
}

func (c child) start(program *vm.Program) (*vm.Task, error) {
	next := 0
	return program.RestoreSharing(c.state, 1000, func(_, _ int) (*vm.Table, error) {
		next++
		return c.tables[(next-1)%len(c.tables)], nil
	}, vm.Options{Memory: 200 << 20})
}

// spawning runs a parent up to its end, and returns its result and its children.
func spawning(program *vm.Program, shares bool) (result string, children []child) {
	parent := program.NewTask(vm.Options{})
	defer parent.Close()
	for parent.Run(vm.Forever) == vm.Waiting {
		var c child
		switch _, spawns := stdlib.RequestOf(parent).(stdlib.Spawn); {
		case !spawns:
			stdlib.Grant(parent)
			continue
		case shares:
			c.state, c.tables = stdlib.GrantSharingSpawn(parent, "1", nil)
		default:
			c.state = stdlib.GrantSpawn(parent, "1", nil)
		}
		children = append(children, c)
	}
	return outcome(parent), children
}

func TestTasksThatShareTablesSeeCopies(t *testing.T) {
	program := load(t, writers)
	want, copied := spawning(program, false)
	got, sharing := spawning(program, true)
	if got != want || len(sharing) != 3 {
		t.Fatalf("the parent gave %s, and with copies %s", got, want)
	}
	for i, c := range sharing {
		if len(c.tables) != 4 || len(c.state) > 8*vm.TableUnit {
			t.Fatalf("child %d has %d tables, and a state of %d bytes", i, len(c.tables), len(c.state))
		}
		whole := c.whole()
		plain := must(program.Restore(copied[i].state, vm.Options{}))(t)
		tasks := []*vm.Task{must(c.start(program))(t)}
		if i == 0 {
			tasks = append(tasks, must(program.Restore(whole, vm.Options{}))(t))
		}
		want := outcome(plain)
		for _, task := range tasks {
			expect(t, task, want)
			if task.Steps() != plain.Steps() || plain.Status() != vm.Done {
				t.Errorf("child %d took %d steps, and with copies %d to %s", i, task.Steps(), plain.Steps(), want)
			}
			task.Close()
		}
		plain.Close()
		if !bytes.Equal(c.whole(), whole) {
			t.Errorf("child %d has changed a table", i)
		}
	}
	if runtime.GOOS != "linux" {
		return
	}
	for i, table := range sharing[0].tables {
		changed := i == 1
		if sharing[1].tables[i] != table || (sharing[2].tables[i] != table) != changed {
			t.Errorf("table %d was made again though it had not changed, or kept though it had", i)
		}
	}
}

func TestADamagedStateWithTablesIsRefusedOrRunsSafely(t *testing.T) {
	program := load(t, `let (ints, text) = ([1] * 600_000, "é" * 2_200_000)
fn look(ints: [int], text: str) -> int { return ints[599_999] + len(text[5:9]) }
spawn look(ints, text)`)
	_, children := spawning(program, true)
	sound, random := children[0], rand.New(rand.NewPCG(1, 2))
	for _, tables := range [][]*vm.Table{sound.tables[:1], {sound.tables[1], sound.tables[0]}} {
		if _, err := (child{sound.state, tables}).start(program); err == nil {
			t.Error("the wrong tables were taken")
		}
	}
	for range 200 {
		const head = 80 // The rest is mostly elements.
		state := slices.Concat(damaged(random, sound.state[:head]), sound.state[head:])
		if task, err := (child{state, sound.tables}).start(program); err == nil {
			task.Run(1000)
			task.Close()
		}
	}
}
