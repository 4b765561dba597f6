package wire

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/godwit-vm/godwit/internal/disk"
)

// This file saves a job again and again, and writes each block once. A state holds whatever the
// program knows, so only their owner can read new files.

const private = 0o600

// A growing file ends in a pile, or has one followed by tails.
type growing struct {
	path string
	pile pile
	left fs.FileInfo // The file as this process last left it, or nil if it is to be written anew.
}

// open returns the file, or nil if it is not worth adding to, or another process has touched it.
func (g *growing) open(f *File) *os.File {
	if g.left == nil || !g.pile.worthKeeping(f) {
		return nil
	}
	file, err := os.OpenFile(g.path, os.O_WRONLY, 0)
	if err != nil {
		return nil
	}
	now, err := file.Stat()
	if err != nil || !os.SameFile(now, g.left) || now.Size() != g.left.Size() || !now.ModTime().Equal(g.left.ModTime()) {
		_ = file.Close() // Nothing was written.
		return nil
	}
	return file
}

// note takes the outcome of a write, and passes it on.
func (g *growing) note(err error) error {
	g.left = nil
	if err == nil {
		g.left, _ = os.Stat(g.path) // Then it is written anew.
	}
	return err
}

// addAt writes the blocks that the pile lacks, which begins at an offset of the file.
func (g *growing) addAt(file *os.File, start int64, f *File) error {
	w := bufio.NewWriterSize(io.NewOffsetWriter(file, start+g.pile.size), 1<<20)
	if err := g.pile.add(w, f); err != nil {
		return err
	}
	return w.Flush()
}

// An Archive is a .gws file that one job is saved to.
//
// Invariant: the file is a whole snapshot at every moment. No byte that a pointer has led to is ever
// written again, and a pointer is written only once all that it leads to is on disk.
type Archive struct{ growing }

// NewArchive returns one whose first save replaces whatever is at path.
func NewArchive(path string) *Archive { return &Archive{growing{path: path}} }

// Write saves a snapshot. After an error the file has the one before, or perhaps this one.
func (a *Archive) Write(f *File) error {
	if len(f.blocks) == 0 {
		a.left = nil
		return disk.WriteFile(a.path, private, f.Root...)
	}
	file := a.open(f)
	if file == nil {
		a.pile = pile{}
		return a.note(disk.Replace(a.path, private, func(draft *os.File) error {
			head, err := a.extend(draft, f)
			if err == nil {
				_, err = draft.WriteAt(head, 0)
			}
			return err
		}))
	}
	if err := a.add(file, f); err != nil {
		return disk.CannotWrite(a.path, err)
	}
	return nil
}

// extend adds blocks and a tail, and returns the head that would point to them.
func (a *Archive) extend(file *os.File, f *File) (head []byte, err error) {
	if err := a.addAt(file, int64(headSize), f); err != nil {
		return nil, err
	}
	head, tail := a.pile.frame(f)
	for _, part := range tail {
		if _, err := file.WriteAt(part, int64(headSize)+a.pile.size); err != nil {
			return nil, err
		}
		a.pile.size += int64(len(part)) // To the next save it is waste.
	}
	return head, nil
}

// add saves to the file in place, and closes it.
func (a *Archive) add(file *os.File, f *File) error {
	before := a.pile.size
	head, err := a.extend(file, f)
	if err == nil {
		err = file.Sync()
	}
	if err != nil { // A disk that is too full for the changes has no room for a whole new file either.
		a.pile.cut(before)
		_ = a.note(errors.Join(file.Truncate(int64(headSize)+before), file.Close())) // The first error says more.
		return err
	}
	return a.note(errors.Join(point(file, head), file.Close()))
}

// point writes the pointers in turn. The second reaches the disk with the next save, before the first is written again.
func point(file *os.File, head []byte) error {
	const second = pointerAt + pointerSize
	if _, err := file.WriteAt(head[pointerAt:second], int64(pointerAt)); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	_, err := file.WriteAt(head[second:], int64(second))
	return err
}

// A Pile has the blocks of a job's snapshots in a file of their own, so that several can be kept at the cost of one.
// The file only ever grows. The zero value is ready to use.
type Pile struct{ growing }

// Path returns that of the file, or "" if there has been none.
func (p *Pile) Path() string { return p.path }

// Add makes a snapshot's blocks durable, and returns the rest of it, for [Join]. If the pile
// is to be begun anew, that is done in the file at fresh.
func (p *Pile) Add(f *File, fresh string) (rest [][]byte, err error) {
	if len(f.blocks) == 0 {
		return f.Root, nil
	}
	if file := p.open(f); file != nil {
		err = errors.Join(p.addAt(file, 0, f), file.Sync(), file.Close())
		if err != nil {
			err = disk.CannotWrite(p.path, err)
		}
	} else {
		p.path, p.pile = fresh, pile{}
		err = disk.Replace(fresh, private, func(draft *os.File) error { return p.addAt(draft, 0, f) })
	}
	if p.note(err) != nil {
		return nil, err
	}
	head, tail := p.pile.frame(f)
	return slices.Insert(tail, 0, head), nil
}

// NeedsPile reports whether a file is only the rest of a snapshot, or may be.
func NeedsPile(file io.Reader) bool {
	head := make([]byte, headSize)
	n, _ := io.ReadFull(file, head) // Whoever loads it meets the error.
	return hasBlocks(head[:n])
}

// Join returns a snapshot from what [Pile.Add] returned, and the pile's file, which has that size.
func Join(rest []byte, pile io.Reader, size int64) ([]byte, error) {
	wanted, _, err := readPointer(rest)
	if err != nil {
		return nil, err
	}
	if wanted > uint64(size) {
		return nil, fmt.Errorf("%w: its heap lacks %d bytes", ErrCutShort, wanted-uint64(size))
	}
	whole := make([]byte, uint64(len(rest))+wanted)
	blocks := whole[copy(whole, rest[:headSize]):][:wanted]
	copy(whole[headSize+len(blocks):], rest[headSize:])
	_, err = io.ReadFull(pile, blocks)
	return whole, err
}
