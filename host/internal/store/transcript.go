package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"sync"

	"github.com/godwit-vm/godwit/internal/disk"
)

// This file keeps a job's output, so that others can read it later or
// follow it as it comes.

const (
	// A chunk begins with a checksum of the rest, its size, and its stream.
	// It is not a line of text as in other logs, since the names of stored states hold offsets of these chunks.
	headSize = 4 + 4 + 1
	// inMemory is the least that a transcript with no file keeps.
	inMemory = 4 << 20
)

// ErrOutputDamaged says that a part of a transcript's file cannot be read.
var ErrOutputDamaged = errors.New("damaged")

// A Transcript is the chunks of both streams, in their order. Any goroutine may use it.
type Transcript struct {
	file *disk.Log // Or nil.

	mu      sync.Mutex
	size    int64
	old     []byte // Without a file, the chunks before those in recent.
	recent  []byte
	changed chan struct{} // Nil while no one waits.
	closed  bool
	readers int // Those that Share has added. It is -1 once the file is closed.
}

// NewTranscript returns a transcript that keeps only the last few megabytes, in memory.
func NewTranscript() *Transcript { return new(Transcript) }

// OpenTranscript returns the transcript in a file, cut to a size unless that is negative.
func OpenTranscript(path string, size int64) (*Transcript, error) {
	file, err := disk.OpenLog(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if size >= 0 {
		if err := file.Cut(size); err != nil {
			return nil, errors.Join(err, file.Close())
		}
	}
	return &Transcript{file: file, size: file.Size()}, nil
}

type stream struct {
	*Transcript
	number byte
}

// Stdout returns the writer for standard output.
func (t *Transcript) Stdout() io.Writer { return stream{t, 0} }

// Stderr returns the writer for standard error.
func (t *Transcript) Stderr() io.Writer { return stream{t, 1} }

func (s stream) Write(text []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != nil {
		s.recent = s.recent[:0]
	} else if len(s.recent) >= inMemory {
		s.old, s.recent = s.recent, s.old[:0]
	}
	start := len(s.recent)
	s.recent = append(append(binary.LittleEndian.AppendUint64(s.recent, uint64(len(text))<<32), s.number), text...)
	chunk := s.recent[start:]
	binary.LittleEndian.PutUint32(chunk, crc32.ChecksumIEEE(chunk[4:]))
	if s.file != nil {
		if err := s.file.Append(chunk); err != nil {
			return 0, err
		}
	}
	s.size += int64(len(chunk))
	s.signal()
	return len(text), nil
}

func (t *Transcript) signal() {
	if t.changed != nil {
		close(t.changed)
		t.changed = nil
	}
}

// Size returns the place at which the next chunk will be.
func (t *Transcript) Size() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.size
}

// Sync returns once what has been written is on disk.
func (t *Transcript) Sync() error { return t.file.Sync() }

// End says that nothing more will be written. The transcript can still be read.
func (t *Transcript) End() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	t.signal()
}

// Share keeps the file open until one more Close. It reports false if it is too late.
func (t *Transcript) Share() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.readers >= 0 {
		t.readers++
	}
	return t.readers > 0
}

// Close ends one use of a transcript that has a file.
func (t *Transcript) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.readers--
	if t.readers < 0 {
		_ = t.file.Close() // Whatever had to last has been synced.
	}
}

// Wait returns when there is a chunk at a place, or stop is closed. It reports
// false unless there is one.
func (t *Transcript) Wait(at int64, stop <-chan struct{}) bool {
	t.mu.Lock()
	if at >= t.size && !t.closed {
		if t.changed == nil {
			t.changed = make(chan struct{})
		}
		changed := t.changed
		t.mu.Unlock()
		select {
		case <-changed:
		case <-stop:
		}
		t.mu.Lock()
	}
	defer t.mu.Unlock()
	return at < t.size
}

// A Chunk is one write.
type Chunk struct {
	Text   []byte
	Stderr bool
	Next   int64 // The place of the following one.
	// Lost says that it is not the one that was asked for, which is no longer kept.
	Lost bool
}

// Read returns the chunk at a place before Size, the first of which is 0. After
// ErrOutputDamaged, Next is the first place from which reading can go on.
func (t *Transcript) Read(at int64) (Chunk, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.file == nil {
		first := t.size - int64(len(t.old)+len(t.recent))
		from := max(at, first) - first
		data := t.old[min(from, int64(len(t.old))):]
		if len(data) == 0 {
			data = t.recent[from-int64(len(t.old)):]
		}
		data = data[:headSize+binary.LittleEndian.Uint32(data[4:])]
		return Chunk{append([]byte{}, data[headSize:]...), data[8] == 1, first + from + int64(len(data)), at < first}, nil
	}
	for from := at; from < t.size; from++ {
		switch chunk, ok, err := t.readFile(from); {
		case err != nil || ok && from == at:
			return chunk, err
		case ok:
			return Chunk{Next: from}, t.damage(at, from)
		}
	}
	return Chunk{Next: t.size}, t.damage(at, t.size)
}

func (t *Transcript) damage(from, to int64) error {
	return fmt.Errorf("%s is %w from byte %d to %d", t.file.Path(), ErrOutputDamaged, from, to)
}

func (t *Transcript) readFile(at int64) (chunk Chunk, sound bool, err error) {
	var head [headSize]byte
	if t.size-at < headSize {
		return chunk, false, nil
	}
	if _, err := t.file.ReadAt(head[:], at); err != nil {
		return chunk, false, err
	}
	size := int64(binary.LittleEndian.Uint32(head[4:]))
	if size == 0 || head[8] > 1 || size > t.size-at-headSize {
		return chunk, false, nil
	}
	chunk = Chunk{Text: make([]byte, size), Stderr: head[8] == 1, Next: at + headSize + size}
	if _, err := t.file.ReadAt(chunk.Text, at+headSize); err != nil {
		return chunk, false, err
	}
	return chunk, crc32.Update(crc32.ChecksumIEEE(head[4:]), crc32.IEEETable, chunk.Text) == binary.LittleEndian.Uint32(head[:]), nil
}
