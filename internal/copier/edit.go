// Package copier copies a folder to another machine, over any stream of bytes.
//
// A [Sender] writes a list of edits, and a [Target] applies it. A target that has an
// earlier copy first describes that in the same form, so that only the blocks that differ are sent.
package copier

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
)

// This file is the format of a list. A host may find one on its disk that an earlier release left there.

const (
	blockSize = 64 << 10
	sumSize   = 16
	// editHead is a checksum of the rest, the verb, the number, and the sizes of path and data.
	editHead    = 4 + 1 + 8 + 4 + 4
	largestEdit = 1 << 20
	// bufferSize is how much is written to the stream at a time.
	bufferSize = 1 << 20
)

type verb byte

const (
	endOfList verb = iota
	isFolder
	// isFile gives a file's size as the number, and comes before its blocks or sums.
	isFile
	isExecutable
	// hasBlock gives data for the offset in number.
	hasBlock
	// hasSums gives the sums of a file's next blocks.
	hasSums
	isGone
)

type edit struct {
	verb   verb
	path   string
	number int64
	data   []byte
}

var errBadEdit = errors.New("a list of changes is damaged")

func (e edit) writeTo(w io.Writer) error {
	head := make([]byte, 4, editHead+len(e.path))
	head = binary.LittleEndian.AppendUint64(append(head, byte(e.verb)), uint64(e.number))
	head = binary.LittleEndian.AppendUint32(head, uint32(len(e.path)))
	head = append(binary.LittleEndian.AppendUint32(head, uint32(len(e.data))), e.path...)
	binary.LittleEndian.PutUint32(head, crc32.Update(crc32.ChecksumIEEE(head[4:]), crc32.IEEETable, e.data))
	if _, err := w.Write(head); err != nil {
		return err
	}
	_, err := w.Write(e.data)
	return err
}

// readEdits calls use with each edit of one list, and reads no further.
func readEdits(r io.Reader, use func(edit) error) error {
	for {
		var head [editHead]byte
		if _, err := io.ReadFull(r, head[:]); err != nil {
			return err
		}
		pathSize, dataSize := binary.LittleEndian.Uint32(head[13:]), binary.LittleEndian.Uint32(head[17:])
		if pathSize > largestEdit || dataSize > largestEdit {
			return errBadEdit
		}
		rest := make([]byte, pathSize+dataSize)
		if _, err := io.ReadFull(r, rest); err != nil {
			return err
		}
		e := edit{verb(head[4]), string(rest[:pathSize]), int64(binary.LittleEndian.Uint64(head[5:])), rest[pathSize:]}
		switch {
		case crc32.Update(crc32.ChecksumIEEE(head[4:]), crc32.IEEETable, rest) != binary.LittleEndian.Uint32(head[:]):
			return errBadEdit
		case e.verb == endOfList:
			return nil
		case e.verb > isGone || e.number < 0:
			return errBadEdit
		}
		if err := use(e); err != nil {
			return err
		}
	}
}

func sumOf(block []byte) [sumSize]byte {
	sum := sha256.Sum256(block)
	return [sumSize]byte(sum[:])
}

func headOf(name string, info fs.FileInfo) edit {
	switch {
	case info.IsDir():
		return edit{verb: isFolder, path: name}
	case info.Mode()&0o100 != 0:
		return edit{verb: isExecutable, path: name, number: info.Size()}
	}
	return edit{verb: isFile, path: name, number: info.Size()}
}

// eachBlock reads a file's blocks from the one that begins at from, up to size.
// It returns where they ended, which is sooner if the file has been cut.
func eachBlock(file io.ReaderAt, from, size int64, use func(offset int64, block []byte) error) (end int64, err error) {
	buffer := make([]byte, min(blockSize, size))
	for offset := from; offset < size; offset += blockSize {
		n, err := file.ReadAt(buffer[:min(blockSize, size-offset)], offset)
		if errors.Is(err, io.EOF) {
			size = offset + int64(n)
		} else if err != nil {
			return 0, err
		}
		if err := use(offset, buffer[:n]); err != nil {
			return 0, err
		}
	}
	return size, nil
}
