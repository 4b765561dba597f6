package vm_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/vm"
)

func imageOf(task *vm.Task) []byte {
	var heap []byte
	state := task.AppendImage(nil, func(memory []byte) { heap = slices.Clone(memory) })
	return append(state, heap...)
}

func TestALentHeapOutlivesTheLastUseOfItsTask(t *testing.T) {
	task := load(t, "let kept = [7] * 100_000\nwhile true { kept[0] = 7 }").NewTask(vm.Options{})
	task.Run(1000)
	task.AppendImage(nil, func(heap []byte) {
		for range 3 {
			runtime.GC()
			time.Sleep(time.Millisecond) // Cleanups run on a goroutine of their own.
		}
		if sevens := bytes.Count(heap, []byte{7}); sevens < 100_000 {
			t.Errorf("the heap has %d of its elements", sevens)
		}
	})
}

func TestAnImageAtEveryStepChangesNothing(t *testing.T) {
	const long = `let rows = [[i, i + 1] for i in 0..20_000]
let twin = copy(rows)
return (twin == rows, len(str(twin)))`
	for source, stride := range map[string]uint64{varied: 1, long: 3001} {
		program := load(t, source)
		straight := program.NewTask(vm.Options{})
		want := outcome(straight)
		task := program.NewTask(vm.Options{})
		for round := 0; task.Run(stride) == vm.Paused; round++ {
			if round%2 == 0 {
				task.Tidy()
			}
			restored := must(program.Restore(imageOf(task), vm.Options{Engine: vm.Engine(round % 3)}))(t)
			if restored.StateHash() != task.StateHash() {
				t.Fatalf("the image at step %d is of another state", task.Steps())
			}
			if round%3 > 0 { // Or the task that was saved runs on.
				task, restored = restored, task
			}
			restored.Close()
		}
		expect(t, task, want)
		if task.Steps() != straight.Steps() {
			t.Errorf("took %d steps, and %d when straight", task.Steps(), straight.Steps())
		}
	}
}

func TestADamagedImageIsRefusedOrRunsSafely(t *testing.T) {
	program, random, refused := load(t, varied), rand.New(rand.NewPCG(1, 2)), 0
	for task := program.NewTask(vm.Options{}); task.Run(7) == vm.Paused; {
		task.Collect()
		image := imageOf(task)
		if _, err := program.Restore(image[:len(image)-8], vm.Options{}); err == nil {
			t.Fatal("an image that lacks a word was taken")
		}
		for range 100 {
			restored, err := program.Restore(damaged(random, image), vm.Options{Memory: 1 << 20})
			if err != nil {
				refused++
				continue
			}
			restored.Run(10_000)
			restored.Close()
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}

func TestAnImageIsHeldToTheLimitWithoutItsGarbage(t *testing.T) {
	program := load(t, "let kept = [0] * 100_000\nlet n = len([1] * 150_000)\nwhile n > 0 { n -= 1 }\nreturn len(kept)")
	task := program.NewTask(vm.Options{})
	task.Run(1000)
	image := imageOf(task)
	if len(image) < 2_000_000 {
		t.Fatalf("an image of %d bytes has no garbage", len(image))
	}
	expect(t, must(program.Restore(image, vm.Options{Memory: 1_000_000}))(t), "100000")
	_, err := program.Restore(image, vm.Options{Memory: 500_000})
	if failure, ok := errors.AsType[*vm.Error](err); !ok || failure.Kind != vm.KindMemory {
		t.Errorf("an image over the limit gave %v", err)
	}
}

func TestALargeListStaysInPlaceWhenWhatLiesBelowItDies(t *testing.T) {
	task := load(t, `let early = [1, 2, 3]
let table = [i for i in 0..100_000]
for i in 0..50_000 { early = [i] }
for i in 0..2_000_000 { early = [i] }
return len(table) + len(early)`).NewTask(vm.Options{})
	for task.HeapBytes() < 800_000 {
		task.Run(1)
	}
	task.Tidy()
	task.Run(150_000)
	middle := func() (part []byte) {
		task.ViewHeap(func(heap []byte) { part = slices.Clone(heap[100_000:700_000]) })
		return part
	}
	before := middle()
	for task.Run(500_000) == vm.Paused {
		task.Tidy()
		if !bytes.Equal(middle(), before) || task.HeapBytes() > 1_700_000 {
			t.Fatalf("at step %d the list has moved, or a heap of %d bytes has kept its garbage", task.Steps(), task.HeapBytes())
		}
	}
	expect(t, task, "100001")
}
