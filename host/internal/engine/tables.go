package engine

import (
	"slices"
	"sync"

	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

// This file carries a new task's tables as the blocks of its checkpoint. A table and its blocks
// refer to each other, so all the tasks in a process that start from the same blocks share one table.

// A table's units must be blocks.
const _, _ = uint(vm.TableUnit - wire.BlockSize), uint(wire.BlockSize - vm.TableUnit)

// A pairing is the Memo of a table, and of the first of its blocks.
type pairing struct {
	blocks wire.Heap
	table  func() (*vm.Table, error)
}

// GrantSpawn answers the task's Spawn with the handle of id, and gives child its state. That is nil if the call failed.
func (t *Task) GrantSpawn(id string, child *wire.Checkpoint, room []byte) {
	var tables []*vm.Table
	child.State, tables = stdlib.GrantSharingSpawn(t.vm, id, room)
	for _, table := range tables {
		if table.Memo == nil { // Then no other task has it yet.
			p := &pairing{wire.HeapOver(table.Bytes(), table), func() (*vm.Table, error) { return table, nil }}
			p.blocks[0].Memo.Store(p)
			table.Memo = p
		}
		child.Heap = append(child.Heap, table.Memo.(*pairing).blocks...)
	}
}

// pairingLock keeps tasks that start at once from each making a table.
var pairingLock sync.Mutex

func tableOf(blocks wire.Heap) (*vm.Table, error) {
	pairingLock.Lock()
	p, _ := blocks[0].Memo.Load().(*pairing)
	if p == nil || !slices.Equal(p.blocks, blocks) {
		p = &pairing{blocks: blocks}
		p.table = sync.OnceValues(func() (*vm.Table, error) {
			table, err := vm.NewTable(len(blocks), blocks.Fill)
			table.Memo = p
			return table, err
		})
		blocks[0].Memo.Store(p)
	}
	pairingLock.Unlock()
	return p.table()
}
