package vm

import (
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/heap"
)

// Handles returns the ids of the tasks that this one, which must not have ended, has handles of.
func (t *Task) Handles() []string {
	walk := t.heap.NewEncoder(nil)
	t.describe(walk)
	return t.handlesMet(walk)
}

// Handles returns the ids of the tasks that the value has handles of.
func (v Value) Handles() []string {
	if !v.Type().IsRef() {
		return nil
	}
	walk := v.task.heap.NewEncoder(nil)
	walk.Value(v.Type(), v.word)
	return v.task.handlesMet(walk)
}

func (t *Task) handlesMet(walk *heap.Encoder) (ids []string) {
	walk.Finish()
	for handle := range walk.Met(bytecode.KindTask) {
		ids = append(ids, t.value(handle).Handle())
	}
	return ids
}
