package cluster

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/internal/link"
	"github.com/godwit-vm/godwit/wire"
)

const everyKindOfValue = `
type Node { value: float, next: Node?, tag: any }
let (count, text, raw) = (0, "héllo wörld", "raw".bytes())
let table = {(i, str(i)): [Node(i / 3, nil, i), Node(0, Node(1, nil, [true]), text[7:])] for i in 0..20}
table.remove((3, "3"))
let (tick, maybe, seen) = (fn() -> int { count += 1; return count }, 7 as int?, set([1, 2]))
for (key, nodes) in table.items() {
    while true { print(key, nodes, raw, tick(), maybe, seen, table) }
}`

// A frozenMove is a job's snapshot, and what a live move sent of the same state.
type frozenMove struct{ snapshot, changes, rest []byte }

func (m *frozenMove) code(c *wire.Coder) []byte {
	c.Bytes(&m.snapshot)
	c.Bytes(&m.changes)
	c.Bytes(&m.rest)
	return c.Data()
}

func freezeMove(t *testing.T, path string) error {
	program, err := host.Compile("values.gw", func(string) ([]byte, error) { return []byte(everyKindOfValue), nil })
	if err != nil {
		return err
	}
	job, err := program.Start(host.Options{Seed: new(int64(1))})
	if err != nil {
		return err
	}
	defer job.Close()
	var m frozenMove
	var errs [4]error
	_, errs[0] = job.RunFor(t.Context(), 1000)
	m.snapshot, errs[1] = job.Save()
	departure := (*runner.Job)(job).Main().Depart()
	defer departure.Close()
	m.changes, _, errs[2] = departure.Changes(1 << 20)
	m.rest, errs[3] = departure.Rest()
	return errors.Join(append(errs[:], os.WriteFile(path, m.code(wire.NewWriter(nil)), 0o666))...)
}

// A live move sends a heap as it lies in memory, so releases that share a protocol
// must lay it out alike. The test writes the file of the current one if it is missing.
func TestAHeapOfThisProtocolStillArrives(t *testing.T) {
	path := fmt.Sprintf("testdata/protocol%d.heap", link.Protocol)
	frozen, err := os.ReadFile(path)
	if err != nil {
		t.Fatalf("writing %s, which must be committed: error %v", path, freezeMove(t, path))
	}
	var m frozenMove
	m.code(wire.NewReader(frozen))
	job, err := host.Resume(m.snapshot, host.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer job.Close()
	want := (*runner.Job)(job).Main()
	arrival := want.Program().NewArrival(engine.Mode{})
	defer arrival.Close()
	unapplied := arrival.Apply(m.changes)
	got, err := arrival.Finish(m.rest)
	if unapplied != nil || err != nil || got.VM().StateHash() != want.VM().StateHash() {
		t.Fatalf("the heap's layout has changed, so raise link.Protocol: error %v", errors.Join(unapplied, err))
	}
	got.Close()
}
