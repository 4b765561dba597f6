package stdlib

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"errors"
	"hash/crc32"
	"io"
	"strings"

	"github.com/godwit-vm/godwit/stdlib/internal/npy"
	"github.com/godwit-vm/godwit/stdlib/internal/text"
	"github.com/godwit-vm/godwit/stdlib/internal/window"
	"github.com/godwit-vm/godwit/vm"
)

// This file binds .npy and .npz files. Each call moves one piece, and the prelude has the loops.
// No piece becomes a new value, since the collector would let such garbage grow to half the array's size.

func arrayFileFuncs() []vm.Func {
	return []vm.Func{
		onFile("file.read_npz_names", "fn(_, int) -> [str]", "read", npzNames),
		onFile("file.read_npz_member", "fn(_, int, str) -> (int, int, int, int)", "read", npzMember),
		onFile("file.read_npy_header", "fn(_) -> _", "read", npyReadHeader),
		onFile("file.read_npy_piece", "fn(_, int)", "read", npyReadPiece),
		{Name: "array.into.decode", Signature: "fn(_, int, int, bytes, str, str)", Call: npyDecode},
		onFile("file.write_npy", "fn(_, _, bool, bool, int, int, int) -> (int, int)", "write", npyWritePiece),

		onFile("csv.open", "fn(str, str, int, str, str?, [int], [str], int) -> _", "read", withNumPysNames(openNumbers)),
		onFile("csv.next", "fn(_, int, bool) -> _", "read", withNumPysNames(nextNumbers)),
		pure("array.spell", "fn(_, str, str) -> str", spellNumbers),
	}
}

// The fields of the prelude's type _npy_source, after its path.
const (
	sourceCoding = 1 + iota
	sourceOffset
	sourceEnd
	sourceCRC // of all that has been read
	sourcePiece
)

const (
	unitsPerByteMoved    = 1
	unitsPerByteDeflated = 32

	// mostDeflated is the best ratio that deflate can reach.
	mostDeflated = 1032
)

const (
	errDamagedArchive = mistake("it is a damaged .npz file, or one that is cut short; fetch or save it again")
	errShortMember    = mistake("it ends before its last element; fetch or save the file again")
)

// An archiveReader lets package zip read a task's file.
type archiveReader struct {
	source *reader
	failed error // the host's own error, which says nothing of the file's content
}

func (a *archiveReader) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, io.EOF
	}
	data, err := a.source.Peek(offset, len(p))
	if err != nil {
		a.failed = err
		return 0, err
	}
	if len(data) < len(p) {
		err = io.EOF
	}
	return copy(p, data), err
}

// readArchive gives use the directory of the call's file, whose size is the second argument.
func (f fileCall) readArchive(use func(members []*zip.File) error) error {
	source := &archiveReader{source: f.reader(f.path, window.Plain, 0)}
	archive, err := zip.NewReader(source, f.Int(1))
	if err == nil || errors.Is(err, zip.ErrInsecurePath) { // No name is used as a path.
		err = use(archive.File)
	} else {
		err = errDamagedArchive
	}
	if source.failed != nil {
		return source.failed
	}
	return err
}

func npzNames(f fileCall) error {
	return f.readArchive(func(members []*zip.File) error {
		var names []string
		for _, member := range members {
			if name, isArray := strings.CutSuffix(member.Name, ".npy"); isArray {
				names = append(names, name)
			}
		}
		returnStrs(f.Call, names)
		return nil
	})
}

// npzMember gives the coding, the offset and the end of a member's .npy file, and its checksum.
func npzMember(f fileCall) error {
	return f.readArchive(func(members []*zip.File) error {
		var member *zip.File
		for _, other := range members {
			if strings.ToValidUTF8(other.Name, "\ufffd") == f.View(2)+".npy" {
				member = other // As in NumPy, the last of that name counts.
			}
		}
		if member == nil {
			return errDamagedArchive
		}
		const encrypted = 1
		if member.Flags&encrypted != 0 || member.Method != zip.Store && member.Method != zip.Deflate {
			return mistake("it is encrypted, or packed in a way that NumPy does not use; unzip it, and load the .npy file")
		}
		start, err := member.DataOffset()
		packed, size := member.CompressedSize64, member.UncompressedSize64
		isWithin := err == nil && start >= 0 && start <= f.Int(1) && packed <= uint64(f.Int(1)-start)
		if !isWithin || member.Method == zip.Store && size != packed || size/mostDeflated > packed {
			return errDamagedArchive
		}
		coding := window.Plain
		if member.Method == zip.Deflate {
			coding, start = window.Deflated(start), 0
		}
		f.Return(f.NewRecord(f.ResultType(), vm.IntValue(int64(coding)), vm.IntValue(start), vm.IntValue(start+int64(size)), vm.IntValue(int64(member.CRC32))))
		return nil
	})
}

// peekSource returns the next n bytes of a _npy_source, or all that its file has left.
func (f fileCall) peekSource(n int) ([]byte, error) {
	source := f.Arg(0)
	offset := max(source.Field(sourceOffset).Int(), 0)
	data, err := f.reader(f.path, window.Coding(source.Field(sourceCoding).Int()), offset).Peek(offset, n)
	if errors.Is(err, window.ErrDamagedMember) {
		err = mistake(err.Error())
	}
	return data[:min(n, len(data))], err
}

// passOver moves a _npy_source past the data that it stands before.
func (f fileCall) passOver(data []byte) {
	source := f.Arg(0)
	source.SetField(sourceOffset, vm.IntValue(source.Field(sourceOffset).Int()+int64(len(data))))
	source.SetField(sourceCRC, vm.IntValue(int64(crc32.Update(uint32(source.Field(sourceCRC).Int()), crc32.IEEETable, data))))
}

// npyReadHeader gives the dtype, the size of an element, whether the order is Fortran's, and the shape.
func npyReadHeader(f fileCall) error {
	start, err := f.peekSource(npy.PreambleSize)
	if err != nil {
		return err
	}
	size, err := npy.HeaderSize(viewOf(start))
	if err != nil {
		return mistake(err.Error())
	}
	start, err = f.peekSource(max(size, npy.PreambleSize))
	if err != nil {
		return err
	}
	header, err := npy.ParseHeader(viewOf(start), f.Arg(0).Field(sourceEnd).Int()-f.Arg(0).Field(sourceOffset).Int())
	if err != nil {
		return mistake(err.Error())
	}
	shape := f.NewList(f.Types().At(f.ResultType()).Elems[3], len(header.Shape))
	for _, length := range header.Shape {
		shape.Push(vm.IntValue(int64(length)))
	}
	f.Return(f.NewRecord(f.ResultType(), f.NewStr(header.Descr), vm.IntValue(int64(header.Type.Size)), vm.BoolValue(header.Fortran), shape))
	f.passOver(start[:size])
	return nil
}

// npyReadPiece fills the start of the source's piece.
func npyReadPiece(f fileCall) error {
	piece := bytesOf(f.Arg(0).Field(sourcePiece).View())[:f.Int(1)]
	f.Spend(int64(len(piece)) * unitsPerByteMoved)
	data, err := f.peekSource(len(piece))
	if err != nil {
		return err
	}
	if len(data) < len(piece) {
		return errShortMember
	}
	copy(piece, data)
	f.passOver(data)
	return nil
}

// npyDecode takes an array, the first element to fill and their count, a piece, its dtype, and a path for errors.
func npyDecode(c *vm.Call) {
	dtype, err := npy.ParseType(c.View(4))
	if threw(c, err) {
		return
	}
	data := bytesOf(c.View(3))[:c.Int(2)*int64(dtype.Size)]
	c.Spend(int64(len(data)) * unitsPerByteMoved)
	if err := dtype.Decode(c.Arg(0).Array(), int(c.Int(1)), data); err != nil {
		c.Throw("value", "cannot read %s: %v", text.QuotePath(c.View(5)), err)
	}
}

// npyWritePiece writes count elements from number first on, after the header if that is 0. It gives
// the checksum of the whole .npy file so far, and this piece's size before it was packed.
func npyWritePiece(f fileCall) error {
	a, isFortran, deflates := f.Arg(1).Array(), f.Bool(2), f.Bool(3)
	first := int(min(max(f.Int(4), 0), int64(a.Size())))
	count := int(min(max(f.Int(5), 0), int64(a.Size()-first)))
	rate := int64(unitsPerByteMoved)
	if deflates {
		rate = unitsPerByteDeflated
	}
	f.Spend(int64(count*a.Element.Bytes()) * rate)
	data := npy.Encode(a, first, count)
	if first == 0 {
		data = append(npy.SpellHeader(a, isFortran), data...)
	}
	crc := crc32.Update(uint32(f.Int(6)), crc32.IEEETable, data)
	result := f.NewRecord(f.ResultType(), vm.IntValue(int64(crc)), vm.IntValue(int64(len(data))))
	if deflates {
		data = deflatePiece(data, first+count == a.Size())
	}
	if err := f.write(data); err != nil {
		return err
	}
	f.Return(result)
	return nil
}

// deflatePiece ends on a whole byte and refers to nothing earlier, so pieces join into one stream with no state between them.
func deflatePiece(data []byte, isLast bool) []byte {
	var packed bytes.Buffer
	w, _ := flate.NewWriter(&packed, flate.DefaultCompression) // The level is valid, and a Buffer takes every write.
	_, _ = w.Write(data)
	if isLast {
		_ = w.Close()
	} else {
		_ = w.Flush()
	}
	return packed.Bytes()
}
