package store

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// A folder is copied as a list of edits. The receiver first describes what it has
// in the same form, so that only the blocks that differ need be sent.

const (
	blockSize = 64 << 10
	sumSize   = 16
	// editHead is a checksum of the rest, the verb, the number, and the sizes of path and data.
	editHead    = 4 + 1 + 8 + 4 + 4
	largestEdit = 1 << 20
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
		case e.verb > isGone || e.number < 0 || !isCopied(e.path):
			return errBadEdit
		}
		if err := use(e); err != nil {
			return err
		}
	}
}

func isState(name string) bool { return strings.HasPrefix(name, "state-") && path.Ext(name) == ".gws" }

// isCopied reports whether a path is one of those that make up a job.
func isCopied(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return path.Clean(name) == name && filepath.IsLocal(name) && (top == Work || top == Output || top == Journal || isState(top))
}

func sumOf(block []byte) [sumSize]byte {
	sum := sha256.Sum256(block)
	return [sumSize]byte(sum[:])
}

// walk visits a file or tree of the folder, if it is there. It leaves out links and devices.
func (f Folder) walk(top string, visit func(name string, info fs.FileInfo) error) error {
	return filepath.Walk(f.Path(top), func(file string, info fs.FileInfo, err error) error {
		if err == nil && (info.IsDir() || info.Mode().IsRegular()) {
			var name string
			name, err = filepath.Rel(string(f), file)
			if err == nil {
				err = visit(filepath.ToSlash(name), info)
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // A running job has just removed it.
		}
		return err
	})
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
func eachBlock(file *os.File, from, size int64, use func(offset int64, block []byte) error) error {
	buffer := make([]byte, min(blockSize, size))
	for offset := from; offset < size; offset += blockSize {
		block := buffer[:min(blockSize, size-offset)]
		n, err := file.ReadAt(block, offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		clear(block[n:]) // It has just been cut, and will be read again.
		if err := use(offset, block); err != nil {
			return err
		}
	}
	return nil
}
