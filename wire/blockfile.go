package wire

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"math"
	"slices"
)

// This file lays out a .gws file whose tasks have heaps: a head, blocks in any order, and a tail to which
// the head points. A save can then add blocks and a new tail, and leave all else where it is.

const (
	// blocksMark follows the header. In any other file the size of a section is there.
	blocksMark = "\xff\xff\xff\xff\xff\xff\xff\xff"
	// A pointer is the tail's offset and size, and a checksum. There are two, so that one is always whole.
	pointerAt   = headerSize + len(blocksMark)
	pointerSize = 8 + 8 + 4
	headSize    = pointerAt + 2*pointerSize

	// maxTable is the most that a list of blocks may unpack to. That is some 4 TiB of heaps.
	maxTable = math.MaxInt32 - 64
)

// A File is a snapshot that is ready to be written.
type File struct {
	// Root is all but the blocks, which it names by their digests. So it stands for the whole, wherever those lie.
	// If there are none, it is the file.
	Root   [][]byte
	blocks []*Block // Each content once, in the order in which Root first names it. They are packed.
}

// FileOf returns a snapshot's file, to be written as it is.
func FileOf(data []byte) *File { return &File{Root: [][]byte{data}} }

// File packs the snapshot. It fails only if a [Scratch] cannot be read.
func (s *Snapshot) File() (*File, error) {
	f := &File{Root: s.plainParts()}
	digests, seen := make([][]Hash, len(s.Heaps)), map[Hash]bool{}
	for i, heap := range s.Heaps {
		for _, b := range heap {
			digest, err := b.Pack()
			if err != nil {
				return nil, err
			}
			digests[i] = append(digests[i], digest)
			if !seen[digest] {
				seen[digest] = true
				f.blocks = append(f.blocks, b)
			}
		}
	}
	if len(f.blocks) > 0 {
		var c coder
		c.digests(&digests)
		f.Root = slices.Insert(f.Root, 0, pack(c.data))
	}
	return f, nil
}

func (c *coder) digests(field *[][]Hash) {
	list(c, field, func(c *coder, heap *[]Hash) {
		list(c, heap, func(c *coder, digest *Hash) { c.fixed(digest[:]) })
	})
}

// Size returns about the bytes of the file.
func (f *File) Size() int64 {
	size := sizeOf(f.Root)
	for _, b := range f.blocks {
		size += int64(b.Size())
	}
	return size
}

// Parts returns the whole file in memory, in pieces. It fails only if a [Scratch] cannot be read.
func (f *File) Parts() ([][]byte, error) {
	if len(f.blocks) == 0 {
		return f.Root, nil
	}
	blocks := bytes.NewBuffer(make([]byte, 0, f.Size()))
	var p pile
	if err := p.add(blocks, f); err != nil {
		return nil, err
	}
	head, tail := p.frame(f)
	return append([][]byte{head, blocks.Bytes()}, tail...), nil
}

// A pile is what has been written behind a file's head.
type pile struct {
	offsets map[Hash]int64 // Of blocks, from the start of the pile.
	size    int64
}

// add writes the blocks that the pile lacks. After an error, it must be cut back or dropped.
func (p *pile) add(w io.Writer, f *File) error {
	if p.offsets == nil {
		p.offsets = map[Hash]int64{}
	}
	for _, b := range f.blocks {
		if _, has := p.offsets[b.digest]; has {
			continue
		}
		err := b.withSection(func(section []byte) error {
			p.offsets[b.digest] = p.size
			p.size += int64(len(section))
			_, err := w.Write(section)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// cut forgets all from an offset on.
func (p *pile) cut(size int64) {
	p.size = size
	maps.DeleteFunc(p.offsets, func(_ Hash, at int64) bool { return at >= size })
}

// worthKeeping reports whether most of the pile is of use to a file. So a pile that is kept never has more
// waste than blocks, and one that is written anew has had as many bytes added as that costs.
func (p *pile) worthKeeping(f *File) bool {
	var useful int64
	for _, b := range f.blocks {
		if _, has := p.offsets[b.digest]; has {
			useful += int64(b.Size())
		}
	}
	return 2*useful > p.size
}

// frame returns what goes before and after a pile that has all the file's blocks.
func (p *pile) frame(f *File) (head []byte, tail [][]byte) {
	var c coder
	list(&c, &f.blocks, func(c *coder, b **Block) { unsigned(c, new(p.offsets[(*b).digest])) })
	tail = append([][]byte{pack(c.data)}, f.Root...)
	pointer := binary.LittleEndian.AppendUint64(nil, uint64(p.size))
	pointer = binary.LittleEndian.AppendUint64(pointer, uint64(sizeOf(tail)))
	pointer = binary.LittleEndian.AppendUint32(pointer, crc32.ChecksumIEEE(pointer))
	return slices.Concat(header(snapshotMagic), []byte(blocksMark), pointer, pointer), tail
}

func sizeOf(parts [][]byte) (size int64) {
	for _, part := range parts {
		size += int64(len(part))
	}
	return size
}

func hasBlocks(data []byte) bool {
	return len(data) >= pointerAt && string(data[headerSize:pointerAt]) == blocksMark
}

// readPointer returns the sizes of the pile and the tail.
func readPointer(data []byte) (pile, tail uint64, err error) {
	if len(data) < headSize {
		return 0, 0, fmt.Errorf("%w: it ends inside its header", ErrCutShort)
	}
	for pointer := range slices.Chunk(data[pointerAt:headSize], pointerSize) {
		if matches(pointer[:16], pointer[16:]) {
			return binary.LittleEndian.Uint64(pointer), binary.LittleEndian.Uint64(pointer[8:]), nil
		}
	}
	return 0, 0, damaged("header", "fails its checksum")
}

// splitFile takes apart a file that has blocks. What follows the tail is from a save that did not end.
func splitFile(data []byte) (pile, offsets, root []byte, err error) {
	pileSize, tailSize, err := readPointer(data)
	if err != nil {
		return nil, nil, nil, err
	}
	data = data[headSize:]
	if have := uint64(len(data)); pileSize > have || tailSize > have-pileSize {
		return nil, nil, nil, fmt.Errorf("%w: it lacks %d bytes", ErrCutShort, pileSize+tailSize-have)
	}
	offsets, root, err = cutSection(data[pileSize:pileSize+tailSize], "index")
	return data[:pileSize], offsets, root, err
}

// Root returns the [File.Root] of a snapshot that can be decoded.
func Root(data []byte) []byte {
	if !hasBlocks(data) {
		return data
	}
	_, _, root, _ := splitFile(data)
	return root
}

// cutHeaps returns the heaps of a file that has blocks, and the plain file that is in its root.
func cutHeaps(data []byte) (heaps []Heap, plain []byte, err error) {
	pile, index, root, err := splitFile(data)
	if err != nil {
		return nil, nil, err
	}
	table, plain, err := cutSection(root, "heap")
	if err != nil {
		return nil, nil, err
	}
	var offsets []uint64
	if err := readSection(index, "index", func(c *coder) { list(c, &offsets, unsigned) }); err != nil {
		return nil, nil, err
	}
	var digests [][]Hash
	if err := readSection(table, "heap", func(c *coder) { c.digests(&digests) }); err != nil {
		return nil, nil, err
	}
	heaps, blocks := make([]Heap, len(digests)), map[Hash]*Block{}
	for i := range digests {
		for _, digest := range digests[i] {
			if blocks[digest] == nil {
				blocks[digest], err = blockIn(pile, offsets[len(blocks):], digest)
			}
			if err != nil {
				return nil, nil, err
			}
			heaps[i] = append(heaps[i], blocks[digest])
		}
	}
	return heaps, plain, nil
}

func readSection(section []byte, what string, read func(*coder)) error {
	raw, err := unpack(section, what, maxTable)
	if err != nil {
		return err
	}
	c := coder{data: raw, reading: true}
	read(&c)
	return c.finish(what)
}

// blockIn returns the block at the first of the offsets.
func blockIn(pile []byte, offsets []uint64, digest Hash) (*Block, error) {
	if len(offsets) == 0 || offsets[0] > uint64(len(pile)) {
		return nil, damaged("index", "lacks a block")
	}
	section, _, err := cutSection(pile[offsets[0]:], "heap")
	if err != nil || !intact(section) {
		return nil, damaged("heap", "fails its checksum")
	}
	return &Block{data: section, size: len(section), packed: true, digest: digest}, nil
}
