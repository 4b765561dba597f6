package wire

import (
	"hash/maphash"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"
)

// A Tracker keeps the blocks of one heap up to date. It finds those that have changed by their
// fingerprints, so it costs running code nothing, and needs no help from the system.
//
// Invariant: blocks[i], unless it is nil, has the content whose fingerprint is prints[i].
type Tracker struct {
	scratch *Scratch
	seed    maphash.Seed // It is secret, so no input can be made to hide a change.
	blocks  Heap
	prints  []uint64
}

// NewTracker returns one that has no blocks yet. Scratch may be nil.
func NewTracker(scratch *Scratch) *Tracker {
	return &Tracker{scratch: scratch, seed: maphash.MakeSeed()}
}

func (t *Tracker) fit(memory []byte) {
	n := blocksIn(memory)
	if more := n - len(t.blocks); more > 0 {
		t.blocks = append(t.blocks, make(Heap, more)...)
		t.prints = append(t.prints, make([]uint64, more)...)
	}
	clear(t.blocks[n:])
	t.blocks, t.prints = t.blocks[:n], t.prints[:n]
}

// refresh reports whether block i had changed.
func (t *Tracker) refresh(memory []byte, i int, copyOf func(content []byte) *Block) bool {
	content := blockOf(memory, i)
	// maphash.Bytes takes 128 bytes at a time, and so runs at a third of the speed of memory.
	print := maphash.Comparable(t.seed, unsafe.String(&content[0], len(content)))
	if t.blocks[i] != nil && t.prints[i] == print && !t.blocks[i].mustBeCopiedAgain() {
		return false
	}
	t.blocks[i], t.prints[i] = copyOf(content), print
	return true
}

// Advance refreshes blocks from number from on, for some milliseconds, while the task is between two turns.
// It returns where to go on, or 0 at the end of the heap, and how many had changed.
func (t *Tracker) Advance(memory []byte, from int, packed bool) (next, changed int) {
	const mostRead, mostChanged = 512, 16
	t.fit(memory)
	copyOf := func(content []byte) *Block {
		if packed {
			return packedBlock(content, t.scratch)
		}
		return bareBlock(content, t.scratch, true)
	}
	for next = from; next < len(t.blocks); next++ {
		if next-from == mostRead || changed == mostChanged {
			return next, changed
		}
		if t.refresh(memory, next, copyOf) {
			changed++
		}
	}
	return 0, changed
}

// Take returns the heap as it is now. The task waits for this, so it packs nothing, uses several cores,
// and waits for no disk unless more than a small share of the heap has changed.
func (t *Tracker) Take(memory []byte) Heap {
	const batch, mostCores = 256, 8
	const shareInMemory = 64
	t.fit(memory)
	var taken, copied atomic.Int64
	copyOf := func(content []byte) *Block {
		return bareBlock(content, t.scratch, copied.Add(1) > int64(len(t.blocks)/shareInMemory))
	}
	work := func() {
		for from := 0; from < len(t.blocks); {
			from = int(taken.Add(batch)) - batch
			for i := from; i < min(from+batch, len(t.blocks)); i++ {
				t.refresh(memory, i, copyOf)
			}
		}
	}
	var helpers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), mostCores, len(t.blocks)/batch) - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
	return slices.Clone(t.blocks)
}
