package vm_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/godwit-vm/godwit/vm"
)

func resultOf(t *testing.T, program *vm.Program) vm.Value {
	t.Helper()
	task := program.NewTask(vm.Options{})
	if task.Run(vm.Forever) != vm.Done {
		t.Fatal(task.Err())
	}
	return task.Result()
}

func expectMessage(t *testing.T, program *vm.Program, message []byte, want vm.Value) {
	t.Helper()
	err := program.ReadMessage(message, vm.Options{}, func(got vm.Value) {
		if got.Digest() != want.Digest() {
			t.Errorf("sent %s, and got %s", want.Brief(200), got.Brief(200))
		}
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestListsOfIntsKeepTheirValuesAtEveryWidth(t *testing.T) {
	program := load(t, `let edges = [0, 9223372036854775807, -9223372036854775807 - 1]
for bits in [7, 15, 31] { for edge in [(1 << bits) - 1, 1 << bits] { edges += [edge, -edge - 1] } }
let lists = [[if i == at { edge } else { i % 5 - 2 } for i in 0..n] for edge in edges for n in [255, 256, 515, 1024] for at in [0, 1, 2, 3, n - 1]]
return lists`)
	sent := resultOf(t, program)
	expectMessage(t, program, sent.AppendMessage(nil), sent)
}

func TestSmallIntsTakeAByteEach(t *testing.T) {
	program := load(t, "return [i % 100 for i in 0..1000]")
	sent := resultOf(t, program)
	message := sent.AppendMessage(nil)
	if len(message) > 1010 {
		t.Errorf("1,000 small ints took %d bytes", len(message))
	}
	for size := range message {
		if program.ReadMessage(message[:size], vm.Options{}, func(vm.Value) {}) == nil {
			t.Fatalf("%d of %d bytes were taken", size, len(message))
		}
	}

	mark := bytes.Index(message, []byte{0x80, 0, 1})
	formatOne := bytes.Clone(message[:mark])
	for i := range 1000 {
		formatOne = binary.AppendVarint(formatOne, int64(i%100))
	}
	expectMessage(t, program, formatOne, sent)

	for _, width := range []byte{0, 3, 9} {
		message[mark+2] = width
		if program.ReadMessage(message, vm.Options{}, func(vm.Value) {}) == nil {
			t.Errorf("a width of %d was taken", width)
		}
	}
}

func TestEveryNaNInAListIsSentAlike(t *testing.T) {
	for at := range 11 {
		var messages [2][]byte
		for i, sign := range []string{"", "-"} {
			program := load(t, fmt.Sprintf("let xs = [1.5] * 11\nxs[%d] = %s(xs[0] * math.inf - math.inf)\nreturn xs", at, sign))
			sent := resultOf(t, program)
			messages[i] = sent.AppendMessage(nil)
			expectMessage(t, program, messages[i], sent)
		}
		if !bytes.Equal(messages[0], messages[1]) {
			t.Errorf("the sign of a NaN at %d shows", at)
		}
	}
}
