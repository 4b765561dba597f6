// Package window reads ahead in a file that is addressed by offset, and undoes
// gzip, deflate and UTF-16 on the way. Offsets count the bytes after that is done.
package window

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"errors"
	"io"

	"github.com/godwit-vm/godwit/internal/charset"
)

// A Source fills some of p from an offset, and returns 0 only at the end.
type Source func(p []byte, offset int64) (int, error)

// A Coding says what must be undone. Saved tasks hold these numbers.
type Coding int64

// Gzip may be combined with one of the others.
const (
	Plain   Coding = 0
	Gzip    Coding = 1
	UTF16LE Coding = 2
	UTF16BE Coding = 4
	deflate Coding = 8
)

// deflateShift is the place in a Coding of the offset at which its deflate stream starts.
const deflateShift = 8

// Deflated returns the coding of a zip file's member whose packed data starts at an offset.
func Deflated(start int64) Coding { return deflate | Coding(start)<<deflateShift }

// ErrDamagedMember says that a zip file's member cannot be unpacked.
var ErrDamagedMember = errors.New("its packed data is damaged or cut short; fetch or save the file again")

// Reads start small, for a program that seeks, and grow while it reads on.
const (
	firstRead   = 8 << 10
	largestRead = 256 << 10
)

// A Window holds a stretch of a file.
type Window struct {
	// Progress, if not nil, is told of each stretch that is fetched or passed over. It may panic, and the window stays sound.
	Progress func(bytes int)

	source Source
	coding Coding
	start  int64 // of held
	held   []byte
	step   int
}

// New returns an empty window on a file with a known coding.
func New(source Source, coding Coding) *Window {
	w := &Window{source: source, step: firstRead}
	for _, layer := range []Coding{Gzip, coding &^ Gzip} {
		if coding&layer != 0 {
			w = w.through(layer)
		}
	}
	return w
}

// Coding returns what the window undoes.
func (w *Window) Coding() Coding { return w.coding }

// Decoded looks at the start of a plain window's file, and returns a window on its text.
func (w *Window) Decoded(mayBeGzip bool) (*Window, error) {
	head, err := w.Peek(0, 4)
	if err == nil && mayBeGzip && bytes.HasPrefix(head, []byte("\x1f\x8b")) {
		w = w.through(Gzip)
		head, err = w.Peek(0, 4)
	}
	switch charset.Of(head) {
	case charset.UTF16LE:
		w = w.through(UTF16LE)
	case charset.UTF16BE:
		w = w.through(UTF16BE)
	}
	return w, err
}

// Reaches reports whether the window can get to an offset without going back or skipping.
func (w *Window) Reaches(offset int64) bool {
	return w.start <= offset && (offset <= w.start+int64(len(w.held)) || w.coding != Plain)
}

// Peek returns what follows an offset: at least n bytes, unless the file ends
// first. They are good until the next call.
func (w *Window) Peek(offset int64, n int) ([]byte, error) {
	if offset < w.start || offset > w.start+int64(len(w.held)) {
		w.start, w.held = offset, w.held[:0]
	}
	skip := int(offset - w.start)
	if len(w.held)-skip >= n {
		return w.held[skip:], nil
	}
	if skip > 0 {
		w.start, w.held = offset, w.held[:copy(w.held, w.held[skip:])]
	}
	for len(w.held) < n {
		if cap(w.held)-len(w.held) < w.step { // By doubling: append's small steps would take five times the address space.
			w.held = append(make([]byte, 0, len(w.held)+max(w.step, len(w.held))), w.held...)
		}
		room := w.held[len(w.held):cap(w.held)]
		got, err := w.source(room[:min(len(room), 4*largestRead)], w.start+int64(len(w.held)))
		if err != nil {
			return nil, err
		}
		if got == 0 {
			break
		}
		if w.held = w.held[:len(w.held)+got]; got >= w.step {
			w.step = min(2*w.step, largestRead)
		}
		w.progress(got)
	}
	return w.held, nil
}

func (w *Window) progress(bytes int) {
	if w.Progress != nil {
		w.Progress(bytes)
	}
}

// through returns a window that undoes one more coding.
func (w *Window) through(layer Coding) *Window {
	d := &decoder{under: w, layer: layer}
	d.over = &Window{source: d.readAt, coding: w.coding | layer, step: firstRead}
	return d.over
}

// A decoder can only go forward. To go back, or after an error, it starts again.
type decoder struct {
	under, over *Window
	layer       Coding
	stream      io.Reader
	at          int64
}

func (d *decoder) readAt(p []byte, offset int64) (n int, err error) {
	if d.stream == nil || offset < d.at {
		d.restart()
	}
	for offset > d.at && err == nil {
		var skipped int64
		skipped, err = io.CopyN(io.Discard, d.stream, min(offset-d.at, largestRead))
		d.at += skipped
		if err == nil {
			d.over.progress(int(skipped))
		}
	}
	for n == 0 && err == nil {
		n, err = d.stream.Read(p)
		d.at += int64(n)
	}
	if err == nil || err == io.EOF {
		return n, nil
	}
	d.stream = nil
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	if corrupt || err == gzip.ErrChecksum || err == gzip.ErrHeader || err == io.ErrUnexpectedEOF {
		err = errors.New("its gzip data is damaged or cut short; fetch the file again")
		if d.layer&deflate != 0 {
			err = ErrDamagedMember
		}
	}
	return 0, err
}

func (d *decoder) restart() {
	packed := &cursor{window: d.under}
	d.at = 0
	switch {
	case d.layer == Gzip:
		d.stream = unpack(packed)
	case d.layer&deflate != 0:
		packed.at = int64(uint64(d.layer) >> deflateShift)
		d.stream = flate.NewReader(packed)
	case d.layer == UTF16LE:
		d.stream = charset.UTF16LE.Reader(packed)
	default:
		d.stream = charset.UTF16BE.Reader(packed)
	}
}

// A cursor reads a window in order.
type cursor struct {
	window *Window
	at     int64
}

func (c *cursor) Read(p []byte) (int, error) {
	data, err := c.window.Peek(c.at, 1)
	if err == nil && len(data) == 0 {
		err = io.EOF
	}
	n := copy(p, data)
	c.at += int64(n)
	return n, err
}

// LineEnd returns the index of the first \n or \r, or -1.
func LineEnd(data []byte) int {
	// In pieces, so that a file with only \r is not searched to its end for each line.
	const piece = 512
	for at := 0; at < len(data); at += piece {
		part := data[at:min(at+piece, len(data))]
		end := bytes.IndexByte(part, '\n')
		if end >= 0 {
			part = part[:end]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			end = cr
		}
		if end >= 0 {
			return at + end
		}
	}
	return -1
}
