package files

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
)

const handleBuffer = 64 << 10

// A handle is a file that is open for one of reading, writing and appending.
type handle struct {
	path   string
	flag   int
	file   *os.File
	info   fs.FileInfo
	stream bool // a pipe, terminal or device, which has no offsets

	pending []byte
	offset  int64 // of pending

	reading sync.Mutex
	read    int64 // how much of a stream has gone by
}

func (h *handle) continuesAt(offset int64) bool {
	return h.flag == appending || offset == h.offset+int64(len(h.pending))
}

func (h *handle) drain() error {
	err := h.put(h.pending)
	h.pending = h.pending[:0]
	return err
}

func (h *handle) put(data []byte) (err error) {
	if h.stream || h.flag == appending {
		_, err = h.file.Write(data)
	} else {
		_, err = h.file.WriteAt(data, h.offset)
	}
	h.offset += int64(len(data))
	return err
}

func (h *handle) readStream(p []byte, offset int64) (int, error) {
	h.reading.Lock()
	defer h.reading.Unlock()
	if offset != h.read {
		return 0, errors.New("a pipe or device can be read only once, in order, by a task that stays put; copy it to a file first")
	}
	n, err := h.file.Read(p)
	h.read += int64(n)
	return withoutEOF(n, err)
}

func withoutEOF(n int, err error) (int, error) {
	if err == io.EOF {
		err = nil
	}
	return n, err
}
