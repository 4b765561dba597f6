package differential

import (
	"testing"

	"github.com/godwit-vm/godwit/compiler"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/stdlib/prelude"
	"github.com/godwit-vm/godwit/vm"
)

// Nearly all of this program's steps are inside long instructions, so that is where it is disturbed.
const longProgram = `
type Node { next: [Node], pair: (str, [int]) }
let ring = Node(next=[], pair=("r", [1]))
ring.next = [ring] * 4000
let rows = [[0.5] * 100] * 200
let text = "Bar tailed godwit " * 1000
for i in 0..3 {
    let twin = copy([ring, ring])
    twin[0].pair.1.push(i)
    print(len(str(twin)), twin[1].pair, ring.pair)
    print(rows == [rows[0]] * 200, rows < rows)
    print(len(re.replace("(a)(.)", "$2$1$1", text)), len(text.chars()))
    try { print(int(text)) } catch e { print(e.kind) }
}
`

func TestLongInstructionsDoNotNoticeCollectionsOrMoves(t *testing.T) {
	for seed := range uint64(8) {
		var coverage Coverage
		if err := Compare(longProgram, seed, &coverage); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if coverage.Steps < 6*50_000 {
			t.Fatalf("six runs took only %d steps", coverage.Steps)
		}
	}
}

func TestALongCallIsBegunOnlyAFewTimesHoweverOftenItIsStopped(t *testing.T) {
	const rounds = 200
	begun, done := 0, 0
	var task *vm.Task
	slow := vm.Func{Name: "hash.crc32", Signature: "fn(str) -> int", Call: func(c *vm.Call) {
		begun++
		for range rounds {
			task.Interrupt()
			c.Spend(1 << 17)
		}
		release := make(chan struct{})
		t.Cleanup(func() { close(release) })
		done++
		c.Background(func() { task.Interrupt(); <-release })
	}}
	read := func(string) ([]byte, error) { return []byte(`print(hash.crc32("x"))`), nil }
	unit, err := compiler.Compile("slow.gw", compiler.Options{ReadFile: read, Library: prelude.FS()})
	if err != nil {
		t.Fatal(err)
	}
	program, err := vm.Load([]*bytecode.Unit{unit}, append([]vm.Func{slow}, stdlib.Funcs()...))
	if err != nil {
		t.Fatal(err)
	}
	task = program.NewTask(vm.Options{})
	defer task.Close()
	stops := 0
	for ; done == 0 && stops < 2*rounds; stops++ {
		if task.Run(vm.Forever) != vm.Paused {
			t.Fatalf("it ended: %v", task.Err())
		}
		if _, err := task.AppendState(nil); err != nil {
			t.Fatal(err)
		}
		task.Shrink()
	}
	// It has three tries, and one more after the first collection.
	if begun != 4 || done != 1 || stops < rounds {
		t.Errorf("it was stopped %d times, begun %d times, and reached its end %d times", stops, begun, done)
	}
}
