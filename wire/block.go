package wire

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"sync"
	"sync/atomic"
)

// BlockSize is the size of each block of a heap but the last.
const BlockSize = 64 << 10

// A Block is a piece of a task's heap. Its content never changes, so checkpoints share the blocks that
// they have in common. Any goroutine may use one.
type Block struct {
	// Memo is for whoever makes memory of blocks.
	Memo atomic.Value

	scratch *Scratch // Or nil.

	mu sync.Mutex
	// The block's bytes are its bare content, or once it is packed a section. They are in data, or else in slot.
	data   []byte
	owner  any // Of data, if that is not Go's memory.
	slot   *slot
	size   int
	packed bool
	lost   bool // Its slot could not be read.
	digest Hash // Of the content, once it is packed.
}

// A Heap is the memory of a task whose state is an image, or the tables of one that has yet to start, in blocks.
type Heap []*Block

// packedBlock copies content, unless the scratch file has the same already, as it may of a table that another task has too.
func packedBlock(content []byte, scratch *Scratch) *Block {
	digest := sha256.Sum256(content)
	if same := scratch.find(digest); same != nil {
		return same
	}
	b := &Block{scratch: scratch}
	b.packContent(content, digest)
	scratch.list(b)
	return b
}

// bareBlock copies content, in a fraction of the time that packing takes. Unless it is spilled, it stays in memory until that.
func bareBlock(content []byte, scratch *Scratch, spilled bool) *Block {
	b := &Block{scratch: scratch}
	if spilled {
		b.keep(content)
	} else {
		b.data, b.size = bytes.Clone(content), len(content)
	}
	return b
}

// HeapOver returns blocks that lie in memory, which must never change and must last as long as its owner does.
func HeapOver(memory []byte, owner any) Heap {
	heap := make(Heap, blocksIn(memory))
	for i := range heap {
		content := blockOf(memory, i)
		heap[i] = &Block{data: content, owner: owner, size: len(content)}
	}
	return heap
}

// keep copies the block's bytes to the scratch file, or else to memory.
func (b *Block) keep(data []byte) {
	b.size, b.data = len(data), nil
	b.slot = b.scratch.put(data, b.slot)
	if b.slot == nil {
		b.data = append(make([]byte, 0, len(data)), data...)
	}
}

// blockBuffers hold a block in either form.
var blockBuffers = sync.Pool{New: func() any { return new([slotSize]byte) }}

func (b *Block) packContent(content []byte, digest Hash) {
	buffer := blockBuffers.Get().(*[slotSize]byte)
	defer blockBuffers.Put(buffer)
	b.digest, b.packed = digest, true
	b.keep(packInto(buffer[:0], content))
	b.owner = nil
}

// withBytes lends use the block's bytes. The caller holds the lock.
func (b *Block) withBytes(use func([]byte) error) error {
	if b.slot == nil {
		return use(b.data)
	}
	buffer := blockBuffers.Get().(*[slotSize]byte)
	defer blockBuffers.Put(buffer)
	if err := b.slot.read(buffer[:b.size]); err != nil {
		b.lost = true
		return err
	}
	return use(buffer[:b.size])
}

// mustBeCopiedAgain reports whether the block lies where a new checkpoint must not count on it.
func (b *Block) mustBeCopiedAgain() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.lost || b.slot != nil && b.scratch.vacated.Load()
}

// Pack compresses the block, unless that has been done, and returns the digest of its content.
// It fails only if a scratch file cannot be read.
func (b *Block) Pack() (Hash, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.packed {
		return b.digest, nil
	}
	err := b.withBytes(func(content []byte) error {
		b.packContent(content, sha256.Sum256(content))
		return nil
	})
	return b.digest, err
}

// withSection lends use the block as a section.
func (b *Block) withSection(use func(section []byte) error) error {
	if _, err := b.Pack(); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.withBytes(use)
}

// Size returns the bytes that the block takes to store or send. That is less once it is packed.
func (b *Block) Size() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.size
}

// Cite returns a stand-in for a block, which has only its digest, for a reader that has the block itself.
func Cite(digest Hash) *Block { return &Block{packed: true, digest: digest} }

// IsCitation reports whether the block is such a stand-in.
func (b *Block) IsCitation() bool { return b.Size() == 0 }

// unpackInto fills content, which must be of the block's size.
func (b *Block) unpackInto(content []byte) error {
	return b.withSection(func(section []byte) error {
		if len(section) < sectionHeader || binary.LittleEndian.Uint64(section[rawSizeAt:]) != uint64(len(content)) {
			return damaged("heap", "has a block of the wrong size")
		}
		_, err := unpackInto(content[:0], section, "heap")
		return err
	})
}

// block codes one whole. One that cannot be read is written as a citation, which no reader can look up.
func (c *coder) block(field **Block) {
	if c.reading {
		var section []byte
		b := &Block{packed: true}
		c.fixed(b.digest[:])
		c.bytes(&section)
		b.keep(section) // It would keep all that came with it from being freed.
		*field = b
		return
	}
	digest, _ := (*field).Pack()
	c.fixed(digest[:])
	err := (*field).withSection(func(section []byte) error {
		c.bytes(&section)
		return nil
	})
	if err != nil {
		c.bytes(new([]byte))
	}
}

// Pack packs every block.
func (h Heap) Pack() error {
	for _, b := range h {
		if _, err := b.Pack(); err != nil {
			return err
		}
	}
	return nil
}

// Fill writes the heap to memory, which must be of its size.
func (h Heap) Fill(memory []byte) error {
	if len(h) != blocksIn(memory) {
		return damaged("heap", "has the wrong number of blocks")
	}
	for i, b := range h {
		if err := b.unpackInto(blockOf(memory, i)); err != nil {
			return err
		}
	}
	return nil
}

// appendTo appends the heap's content, if that comes to at most limit bytes in all.
func (h Heap) appendTo(out []byte, limit int) ([]byte, error) {
	if len(h) > (limit-len(out))/BlockSize {
		return nil, fmt.Errorf("%w: its heap unpacks to %d bytes, and the limit here is %d", ErrTooLarge, uint64(len(h))*BlockSize, limit)
	}
	out = append(make([]byte, 0, len(out)+len(h)*BlockSize), out...)
	for _, b := range h {
		err := b.withSection(func(section []byte) error {
			content, err := unpack(section, "heap", BlockSize)
			out = append(out, content...)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return out, nil
}

func blocksIn(memory []byte) int { return (len(memory) + BlockSize - 1) / BlockSize }

func blockOf(memory []byte, i int) []byte {
	end := min((i+1)*BlockSize, len(memory))
	return memory[i*BlockSize : end : end]
}

// Size returns the bytes that the state takes to store or send whole.
func (c *Checkpoint) Size() uint64 {
	size := uint64(len(c.State))
	for _, b := range c.Heap {
		size += uint64(b.Size())
	}
	return size
}

// Unpack returns the task's facts and all its state, if they take at most limit bytes.
func (c *Checkpoint) Unpack(limit int) (t Task, state []byte, err error) {
	state = c.State
	if !c.Raw {
		t, state, err = PackedTask(c.State).Unpack(limit)
	}
	if err == nil && len(c.Heap) > 0 {
		state, err = c.Heap.appendTo(state, limit)
	}
	return t, state, err
}
