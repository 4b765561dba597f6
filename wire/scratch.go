package wire

import (
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/godwit-vm/godwit/internal/disk"
)

const (
	// slotSize is room for a block that does not compress, in whole pages. What a slot does not use is a hole.
	slotSize = BlockSize + 4<<10
	// A block below leastSpilled takes less in memory than a page of a file.
	leastSpilled = 512
)

// A Scratch keeps blocks in a temporary file, so that saving a heap does not take as much memory again.
// Blocks that the disk does not take stay in memory, as all do with a nil Scratch. Nothing in it
// outlives the process, and a block's room is used again once Go has freed the block.
type Scratch struct {
	folder  string
	vacated atomic.Bool

	mu    sync.Mutex
	file  *os.File // Nil until it is first needed.
	end   int64
	spare []int64
	known map[Hash]weak.Pointer[Block] // Some of the blocks that are packed.
}

// NewScratch returns one whose file will be in a folder.
func NewScratch(folder string) *Scratch {
	return &Scratch{folder: folder, known: map[Hash]weak.Pointer[Block]{}}
}

// Vacate is for a disk that is too full for the checkpoint itself. The next save copies the blocks to memory instead, which frees the file.
func (s *Scratch) Vacate() {
	if s != nil {
		s.vacated.Store(true)
	}
}

// find returns a block with that digest, or nil.
func (s *Scratch) find(digest Hash) *Block {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	b := s.known[digest].Value()
	s.mu.Unlock()
	if b == nil || b.mustBeCopiedAgain() {
		return nil
	}
	return b
}

// list lets find return a block that is packed, for as long as something else has it.
func (s *Scratch) list(b *Block) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.known[b.digest] = weak.Make(b)
	runtime.AddCleanup(b, s.unlist, b.digest)
}

func (s *Scratch) unlist(digest Hash) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known[digest].Value() == nil {
		delete(s.known, digest)
	}
}

// A slot is one block's place in the file.
type slot struct {
	scratch *Scratch
	at      int64
	sum     uint32 // The file is never synced, so a failed write may show only in what is read back.
}

// put writes data to a slot, or to a new one if that is nil. It returns the slot, or nil if the data must stay in memory.
func (s *Scratch) put(data []byte, to *slot) *slot {
	if s == nil || s.vacated.Load() || len(data) < leastSpilled {
		return nil
	}
	if to == nil {
		to = s.newSlot()
	}
	if to == nil {
		return nil
	}
	if _, err := s.file.WriteAt(data, to.at); err != nil {
		return nil
	}
	to.sum = crc32.ChecksumIEEE(data)
	return to
}

func (s *Scratch) newSlot() *slot {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		file, err := disk.CreateNameless(s.folder)
		if err != nil {
			return nil
		}
		s.file = file
	}
	made := &slot{scratch: s, at: s.end}
	if n := len(s.spare); n > 0 {
		made.at, s.spare = s.spare[n-1], s.spare[:n-1]
	} else {
		s.end += slotSize
	}
	runtime.AddCleanup(made, s.free, made.at)
	return made
}

// free gives the disk back once no block is left.
func (s *Scratch) free(at int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spare = append(s.spare, at)
	if int64(len(s.spare))*slotSize == s.end {
		_ = s.file.Close() // Nothing in it is wanted.
		s.file, s.end, s.spare = nil, 0, nil
	}
}

func (s *slot) read(data []byte) error {
	defer runtime.KeepAlive(s)
	_, err := s.scratch.file.ReadAt(data, s.at)
	if err == nil && crc32.ChecksumIEEE(data) != s.sum {
		err = errors.New("it has changed")
	}
	if err != nil {
		return fmt.Errorf("cannot read back a temporary file in %s: %w", s.scratch.folder, err)
	}
	return nil
}
