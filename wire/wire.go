// Package wire reads and writes compiled programs (.gwc) and snapshots (.gws),
// as docs/formats.md describes them.
//
// A file is a header and a list of sections, each compressed and checked on its
// own. So a program is packed once however often its job is saved, and a task
// can travel alone and later be put in a file as it is.
//
// Decoding checks form only. The vm verifies bytecode and state as it loads them.
//
// Embedders may rely on [WriteFile], [Version], [Move] and the errors. The rest is
// exported for Godwit's other folders, and is no promise.
package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
)

// Version is the format that this release writes, and the newest that it reads.
const Version = 2

// The reasons why bytes cannot be decoded. Errors wrap one of them.
var (
	ErrNotProgram  = errors.New("not a compiled Godwit program")
	ErrNotSnapshot = errors.New("not a Godwit snapshot")
	ErrTooNew      = errors.New("too new")
	ErrCutShort    = errors.New("cut short")
	ErrDamaged     = errors.New("damaged")
	ErrTooLarge    = errors.New("too large")
)

// The first byte is no text, and the line ends show a transfer that changed them.
const (
	programMagic  = "\x89GWC\r\n\x1a\n"
	snapshotMagic = "\x89GWS\r\n\x1a\n"
	headerSize    = len(programMagic) + 4
)

// IsProgram reports whether data begins as a .gwc file does.
func IsProgram(data []byte) bool { return bytes.HasPrefix(data, []byte(programMagic[:4])) }

// IsSnapshot reports whether data begins as a .gws file does.
func IsSnapshot(data []byte) bool { return bytes.HasPrefix(data, []byte(snapshotMagic[:4])) }

func header(magic string) []byte {
	return binary.LittleEndian.AppendUint32([]byte(magic), Version)
}

// cutHeader returns the format version and what follows it.
func cutHeader(data []byte, magic string, wrongKind error) (version int, rest []byte, err error) {
	known := min(len(data), len(magic))
	switch {
	case known == 0:
		return 0, nil, fmt.Errorf("%w: it is empty", wrongKind)
	case string(data[:known]) != magic[:known]:
		return 0, nil, wrongKind
	case len(data) < headerSize:
		return 0, nil, fmt.Errorf("%w: it ends inside its header", ErrCutShort)
	}
	number := binary.LittleEndian.Uint32(data[len(magic):])
	switch {
	case number == 0:
		return 0, nil, fmt.Errorf("%w: there is no format 0", ErrDamaged)
	case number > Version:
		return 0, nil, fmt.Errorf("%w: it has format %d, and this release reads up to %d", ErrTooNew, number, Version)
	}
	return int(number), data[headerSize:], nil
}
