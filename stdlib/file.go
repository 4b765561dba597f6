package stdlib

import (
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/godwit-vm/godwit/internal/charset"
	"github.com/godwit-vm/godwit/stdlib/internal/window"
	"github.com/godwit-vm/godwit/vm"
)

// The fields of the prelude's type file, after its path.
const (
	fileMode = 1 + iota
	fileOffset
	fileCoding
	fileLossy
	fileClosed
)

var errClosed = errors.New("the file is closed; open it again")

// fsOpen returns the coding of a file that can be read.
func fsOpen(f fileCall) error {
	r, err := f.open(f.name(), f.Bool(1))
	if err == nil {
		f.ReturnInt(int64(r.Coding()))
	}
	return f.hold(true, err)
}

// reading returns where the call's file stands, and a reader for it.
func (f fileCall) reading() (*reader, int64, error) {
	file := f.Arg(0)
	if file.Field(fileClosed).Bool() {
		return nil, 0, errClosed
	}
	if mode := file.Field(fileMode).View(); mode == "w" || mode == "a" {
		return nil, 0, errors.New("it is open for writing; close it, and open it again to read")
	}
	offset := max(file.Field(fileOffset).Int(), 0)
	return f.reader(f.path, window.Coding(file.Field(fileCoding).Int()), offset), offset, nil
}

func (f fileCall) moveTo(offset int64) { f.Arg(0).SetField(fileOffset, vm.IntValue(offset)) }

// peek is Window.Peek for a size that the program or the file chooses.
func (f fileCall) peek(r *reader, offset, n int64) ([]byte, error) {
	for want := min(n, 1<<20); ; want = min(n, 2*want) {
		if want > math.MaxInt/2 {
			return nil, errors.New("it is too large for this machine to hold at once; read it in parts")
		}
		data, err := r.Peek(offset, int(want))
		if err != nil || int64(len(data)) < want || want == n {
			return data, err
		}
		f.Afford(want+1, 1)
	}
}

// giveText returns the text that stands at an offset, and moves the file on by size.
func (f fileCall) giveText(data []byte, offset int64, size int) error {
	f.Spend(int64(len(data) / bytesSearchedPerUnit))
	s := viewOf(data)
	if offset == 0 {
		s = charset.TrimMark(s)
	}
	if !utf8.ValidString(s) && !f.Arg(0).Field(fileLossy).Bool() {
		at := firstInvalid(viewOf(data))
		return mistake(fmt.Sprintf("byte %d (0x%02x) is not UTF-8; lossy=true reads it as U+FFFD, and read_bytes as it is", offset+int64(at), data[at]))
	}
	f.ReturnStr(s)
	f.moveTo(offset + int64(size))
	return nil
}

func fileReadLine(f fileCall) error {
	r, offset, err := f.reading()
	if err != nil {
		return err
	}
	for searched := 0; ; {
		data, err := f.peek(r, offset, int64(searched)+1)
		if err != nil {
			return err
		}
		if len(data) <= searched {
			if len(data) == 0 || offset == 0 && charset.TrimMark(viewOf(data)) == "" {
				f.Return(vm.Value{})
				return nil
			}
			return f.giveText(data, offset, len(data))
		}
		end := window.LineEnd(data[searched:])
		if end < 0 {
			searched = len(data)
			f.Afford(int64(searched)+1, 1)
			continue
		}
		end += searched
		size := end + 1
		if data[end] == '\r' {
			if data, err = r.Peek(offset, size+1); err != nil {
				return err
			}
			if size < len(data) && data[size] == '\n' {
				size++
			}
		}
		return f.giveText(data[:end], offset, size)
	}
}

// wanted returns the size that a read asks for, where a negative one is no limit.
func (f fileCall) wanted() int64 {
	const plenty = 1 << 62
	return int64(min(uint64(f.Int(1)), plenty))
}

func fileRead(f fileCall) error {
	r, offset, err := f.reading()
	if err != nil {
		return err
	}
	n := f.wanted()
	data, err := f.peek(r, offset, n+int64(charset.MaxMarkSize)+utf8.UTFMax)
	if err != nil {
		return err
	}
	if offset == 0 {
		n += int64(charset.MarkSize(viewOf(data)))
	}
	end := int(min(n, int64(len(data))))
	for most := end + utf8.UTFMax - 1; end > 0 && end < min(most, len(data)) && !utf8.RuneStart(data[end]); {
		end++
	}
	return f.giveText(data[:end], offset, end)
}

func fileReadBytes(f fileCall) error {
	r, offset, err := f.reading()
	if err != nil {
		return err
	}
	data, err := f.peek(r, offset, f.wanted())
	if err != nil {
		return err
	}
	data = data[:min(f.wanted(), int64(len(data)))]
	f.Spend(int64(len(data) / bytesSearchedPerUnit))
	f.ReturnBytes(data)
	f.moveTo(offset + int64(len(data)))
	return nil
}

func fileWrite(f fileCall) error { return f.write(bytesOf(f.View(1))) }

// fileWritePart writes from one offset in the data to another. Either may cut a character.
func fileWritePart(f fileCall) error {
	data := bytesOf(f.View(1))
	end := min(max(f.Int(3), 0), int64(len(data)))
	return f.write(data[min(max(f.Int(2), 0), end):end])
}

func (f fileCall) write(data []byte) (err error) {
	file := f.Arg(0)
	offset := max(file.Field(fileOffset).Int(), 0)
	switch mode := file.Field(fileMode).View(); {
	case file.Field(fileClosed).Bool():
		return errClosed
	case mode == "r" || mode == "rb":
		return errors.New(`it is open for reading; open it with mode="w" or mode="a"`)
	case offset > math.MaxInt64-int64(len(data)):
		return errors.New("no file can be that long")
	case mode == "a":
		err = f.Files.Append(f.name(), data)
	default:
		err = f.Files.WriteAt(f.name(), data, offset)
	}
	if f.forget(f.path); err == nil {
		f.moveTo(offset + int64(len(data)))
	}
	return err
}
