package disk

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"strconv"
	"sync/atomic"
)

// A Log is a file that grows only at its end. It has one writer at a time, and any number of readers.
//
// Most logs are text: a line that names the format, and then a line for each record.
// That is the CRC-32 of a JSON value in 8 hex digits, a space, and the value.
//
// Invariant: the first Size bytes are whole writes, but for a torn end that a
// crash has left. Whoever opens a log to go on with it must Cut that off.
type Log struct {
	file *os.File
	size atomic.Int64
}

// OpenLog opens one as [os.OpenFile] would.
func OpenLog(path string, flag int, perm os.FileMode) (*Log, error) {
	file, err := os.OpenFile(path, flag, perm)
	if err != nil {
		return nil, err
	}
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	l := &Log{file: file}
	l.size.Store(size)
	return l, nil
}

// Path returns the one by which the log was opened.
func (l *Log) Path() string { return l.file.Name() }

// Size returns the offset at which the next write will be.
func (l *Log) Size() int64 { return l.size.Load() }

// Append adds all of data, or nothing. It outlives the process at once, and the machine after Sync.
func (l *Log) Append(data []byte) error {
	if _, err := l.file.WriteAt(data, l.Size()); err != nil {
		_ = l.file.Truncate(l.Size()) // Or else the next to open it finds a torn end.
		return err
	}
	l.size.Add(int64(len(data)))
	return nil
}

// Cut gives the log a size.
func (l *Log) Cut(size int64) error {
	l.size.Store(size)
	return l.file.Truncate(size)
}

// ReadAt implements io.ReaderAt.
func (l *Log) ReadAt(p []byte, offset int64) (int, error) { return l.file.ReadAt(p, offset) }

// Sync returns once all that has been added is on the disk.
func (l *Log) Sync() error { return l.file.Sync() }

// Close does not sync.
func (l *Log) Close() error { return l.file.Close() }

const sumDigits = 8

// AppendRecords adds a line for each record to text.
func AppendRecords[R any](text []byte, records ...R) ([]byte, error) {
	var value bytes.Buffer
	encoder := json.NewEncoder(&value)
	encoder.SetEscapeHTML(false)
	for _, record := range records {
		value.Reset()
		if err := encoder.Encode(record); err != nil {
			return nil, err
		}
		withoutEnd := value.Bytes()[:value.Len()-1]
		text = fmt.Appendf(text, "%08x %s\n", crc32.ChecksumIEEE(withoutEnd), withoutEnd)
	}
	return text, nil
}

// ParseRecord reports false for a line that is torn or damaged, or does not hold an R.
func ParseRecord[R any](line []byte) (record R, sound bool) {
	line, whole := bytes.CutSuffix(line, []byte("\n"))
	if !whole || len(line) <= sumDigits {
		return record, false
	}
	sum, err := strconv.ParseUint(string(line[:sumDigits]), 16, 32)
	value := line[sumDigits+1:]
	if err != nil || uint32(sum) != crc32.ChecksumIEEE(value) {
		return record, false
	}
	err = json.Unmarshal(value, &record)
	return record, err == nil
}

const (
	windowSize = 64 << 10
	// windowBehind serves a reader that goes through the lines a little out of order.
	windowBehind = 8 << 10
)

// A LineReader reads a log's lines while more are added. It is for one goroutine.
type LineReader struct {
	log *Log
	// window is the part of the log that was read last, from the offset start.
	window []byte
	start  int64
}

// Lines returns a new reader.
func (l *Log) Lines() *LineReader { return &LineReader{log: l} }

// At returns the line at an offset, which is good until the next call.
// It lacks its "\n" only if the log ends first, and is empty at the very end.
func (r *LineReader) At(offset int64) ([]byte, error) {
	for size, last := int64(windowSize), false; ; size *= 4 {
		var rest []byte
		if at := offset - r.start; at >= 0 && at < int64(len(r.window)) {
			rest = r.window[at:]
		}
		if end := bytes.IndexByte(rest, '\n'); end >= 0 {
			return rest[:end+1], nil
		} else if last {
			return rest, nil
		}
		r.start = max(0, offset-windowBehind)
		length := max(0, min(size, r.log.Size()-r.start))
		r.window = slices.Grow(r.window[:0], int(length))[:length]
		n, err := r.log.ReadAt(r.window, r.start)
		r.window, last = r.window[:n], int64(n) < size
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
	}
}
