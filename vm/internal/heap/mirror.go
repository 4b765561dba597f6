package heap

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// A Mirror is a copy of what another host has of a heap. Comparing the two
// finds what has changed to the word, and costs running code nothing.
//
// Changes are written as the heap's size, and then runs: a count of words, the
// number of words skipped before them, and their bytes. A count of 0 ends them.
type Mirror struct {
	h    *Heap
	sent *Heap // used only for its memory; what is not yet sent is 0 on both sides
	next uint64
}

// NewMirror pins the objects that there are now, until Close.
func (h *Heap) NewMirror() *Mirror {
	m := &Mirror{h: h, sent: New(h.Layout, 0)}
	h.pinned = h.Used()
	return m
}

// Close ends the mirror.
func (m *Mirror) Close() {
	m.h.pinned = 0
	m.sent.Release()
}

// BetweenPasses reports whether the next changes are from the start of the heap.
func (m *Mirror) BetweenPasses() bool { return m.next == 0 }

// AppendChanges appends those in the next n bytes of the pass.
func (m *Mirror) AppendChanges(out []byte, n uint64) []byte {
	if m.next == 0 {
		m.h.pinned = m.h.Used()
	}
	from := max(m.next, m.h.start)
	to := from + min(wholeWords(min(n, maxLen)+1), m.h.pinned-from)
	if m.next = to; to == m.h.pinned {
		m.next = 0
	}
	return m.appendRange(out, from, to, m.h.pinned)
}

// AppendAll appends every change.
func (m *Mirror) AppendAll(out []byte) []byte {
	return m.appendRange(out, m.h.start, m.h.Used(), m.h.Used())
}

func (m *Mirror) appendRange(out []byte, from, to, size uint64) []byte {
	const stride = 512
	h, sent := m.h, m.sent
	sent.extendTo(size)
	out = binary.AppendUvarint(out, size/8)
	end := uint64(0) // of the last run
	for at := from; at < to; {
		if at+stride <= to && bytes.Equal(h.bytes(at, stride), sent.bytes(at, stride)) {
			at += stride
			continue
		}
		for limit := min(at+stride, to); at < limit; at += 8 {
			first := at
			for at < to && h.Load(at) != sent.Load(at) {
				at += 8
			}
			if run := h.bytes(first, at-first); len(run) > 0 {
				out = binary.AppendUvarint(binary.AppendUvarint(out, uint64(len(run))/8), (first-end)/8)
				out, end = append(out, run...), at
				copy(sent.mem[first:], run)
			}
		}
	}
	return append(out, 0)
}

// extendTo makes a heap that nothing has run in at least size bytes, adding zeros.
func (h *Heap) extendTo(size uint64) {
	if size > h.Used() {
		if size > h.end {
			h.resize(size)
		}
		h.Store(TopAt, size)
	}
}

// ApplyChanges writes what a Mirror gave into a heap that nothing has run in,
// and returns the input that follows it.
func (h *Heap) ApplyChanges(in []byte) ([]byte, error) {
	d := h.NewDecoder(in)
	h.extendTo(h.Afford(d.Uint(), 8))
	at := uint64(0)
	for words := d.Uint(); words > 0; words = d.Uint() {
		skip := d.Uint()
		if at += 8 * skip; max(words, skip) > math.MaxUint32<<8 || at < h.start || at+8*words > h.Used() {
			return nil, errors.New("a run lies outside the heap")
		}
		at += uint64(copy(h.mem[at:], d.Take(8*words)))
	}
	return d.in, d.err
}

// An ImageWriter writes values as they are, for a heap that a Mirror has sent.
type ImageWriter struct{ Out []byte }

// Uint writes a count or an index.
func (w *ImageWriter) Uint(n uint64) { w.Out = binary.AppendUvarint(w.Out, n) }

// Value writes a word.
func (w *ImageWriter) Value(_ bytecode.TypeID, word uint64) { w.Uint(word) }

// Mirrored reports whether a [Mirror] of the heap is open.
func (h *Heap) Mirrored() bool { return h.pinned > 0 }
