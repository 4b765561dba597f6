package heap

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"slices"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// This file codes the elements of lists of numbers, which are most of a large message, at about the speed of a copy.

const (
	// A list of packedFrom ints or more is in runs, each with one width for all its elements.
	packedFrom = 256
	runLength  = 512
	// packedMark begins such a list. It is a 0 in two bytes, with which no other begins.
	packedMark = "\x80\x00"
)

var le = binary.LittleEndian

// appendFloats takes the elements' words.
func appendFloats(out, words []byte, anyNaN bool) []byte {
	if len(words) < len(out) && len(words) > cap(out)-len(out) { // append alone grows a long slice by too little
		out = slices.Grow(out, len(out))
	}
	out = append(out, words...)
	if anyNaN || !mayHaveNaN(words) {
		return out
	}
	for word := range slices.Chunk(out[len(out)-len(words):], 8) {
		appendScalar(word[:0], bytecode.Float, le.Uint64(word))
	}
	return out
}

// mayHaveNaN adds the floats up, which needs no branch for each. Several sums keep the adder busy.
func mayHaveNaN(words []byte) bool {
	float := func(b []byte) float64 { return math.Float64frombits(le.Uint64(b)) }
	var a, b, c, d float64
	for ; len(words) >= 64; words = words[64:] {
		a += float(words) + float(words[8:])
		b += float(words[16:]) + float(words[24:])
		c += float(words[32:]) + float(words[40:])
		d += float(words[48:]) + float(words[56:])
	}
	for ; len(words) >= 8; words = words[8:] {
		a += float(words)
	}
	return math.IsNaN(a + b + c + d)
}

// appendPackedInts takes the elements' words.
func appendPackedInts(out, words []byte) []byte {
	out = append(out, packedMark...)
	for len(words) > 0 {
		run := words[:min(len(words), 8*runLength)]
		width := widthOf(run)
		size := len(run) / 8 * width
		if cap(out)-len(out) <= size { // The rest is likely to be as wide.
			out = slices.Grow(out, max(len(words)/8*width+len(words)/(8*runLength)+1, len(out)/2))
		}
		out = append(out, byte(width))
		narrow(out[len(out):][:size], run, width)
		out, words = out[:len(out)+size], words[len(run):]
	}
	return out
}

// widthOf returns the fewest of 1, 2, 4 and 8 bytes that hold each int, with its sign.
func widthOf(words []byte) int {
	// The highest bit in which a word differs from its double is the lowest that can serve as its sign.
	signBits := func(b []byte) uint64 { return le.Uint64(b) ^ le.Uint64(b)<<1 }
	all := uint64(1)
	for ; len(words) >= 64; words = words[64:] {
		all |= signBits(words) | signBits(words[8:]) | signBits(words[16:]) | signBits(words[24:])
		all |= signBits(words[32:]) | signBits(words[40:]) | signBits(words[48:]) | signBits(words[56:])
	}
	for ; len(words) >= 8; words = words[8:] {
		all |= signBits(words)
	}
	return 1 << bits.Len(uint(bits.Len64(all)-1)/8)
}

// narrow writes the low bytes of each word.
func narrow(to, words []byte, width int) {
	switch width {
	case 1:
		for ; len(words) >= 32 && len(to) >= 4; words, to = words[32:], to[4:] {
			to[0], to[1], to[2], to[3] = words[0], words[8], words[16], words[24]
		}
	case 2:
		for ; len(words) >= 32 && len(to) >= 8; words, to = words[32:], to[8:] {
			*(*[2]byte)(to), *(*[2]byte)(to[2:]) = [2]byte(words), [2]byte(words[8:])
			*(*[2]byte)(to[4:]), *(*[2]byte)(to[6:]) = [2]byte(words[16:]), [2]byte(words[24:])
		}
	case 4:
		pair := func(b []byte) uint64 { return uint64(le.Uint32(b)) | le.Uint64(b[8:])<<32 }
		for ; len(words) >= 64 && len(to) >= 32; words, to = words[64:], to[32:] {
			from, to := (*[64]byte)(words), (*[32]byte)(to)
			le.PutUint64(to[:], pair(from[:]))
			le.PutUint64(to[8:], pair(from[16:]))
			le.PutUint64(to[16:], pair(from[32:]))
			le.PutUint64(to[24:], pair(from[48:]))
		}
	default:
		copy(to, words)
		return
	}
	for ; len(words) > 0; words, to = words[8:], to[width:] {
		copy(to[:width], words)
	}
}

// widen undoes narrow.
func widen(words, from []byte, width int) {
	put := func(to []byte, a, b, c, d int64) {
		le.PutUint64(to[24:], uint64(d))
		le.PutUint64(to, uint64(a))
		le.PutUint64(to[8:], uint64(b))
		le.PutUint64(to[16:], uint64(c))
	}
	of16 := func(b []byte) int64 { return int64(int16(le.Uint16(b))) }
	of32 := func(b []byte) int64 { return int64(int32(le.Uint32(b))) }
	switch width {
	case 1:
		for ; len(words) >= 32 && len(from) >= 4; words, from = words[32:], from[4:] {
			put(words, int64(int8(from[0])), int64(int8(from[1])), int64(int8(from[2])), int64(int8(from[3])))
		}
	case 2:
		for ; len(words) >= 32 && len(from) >= 8; words, from = words[32:], from[8:] {
			put(words, of16(from), of16(from[2:]), of16(from[4:]), of16(from[6:]))
		}
	case 4:
		for ; len(words) >= 64 && len(from) >= 32; words, from = words[64:], from[32:] {
			to, from := (*[64]byte)(words), (*[32]byte)(from)
			put(to[:], of32(from[:]), of32(from[4:]), of32(from[8:]), of32(from[12:]))
			put(to[32:], of32(from[16:]), of32(from[20:]), of32(from[24:]), of32(from[28:]))
		}
	default:
		copy(words, from)
		return
	}
	for ; len(words) > 0; words, from = words[8:], from[width:] {
		copy(words[8-width:8], from)
		le.PutUint64(words, uint64(int64(le.Uint64(words))>>(64-8*width)))
	}
}

// numbers fills a list if it is of floats or packed ints, and reports whether it is.
func (d *Decoder) numbers(list Ref, of bytecode.TypeID) bool {
	packed := of == bytecode.Int && d.h.Len(list) >= packedFrom && bytes.HasPrefix(d.in, []byte(packedMark))
	if !packed && of != bytecode.Float {
		return false
	}
	d.owed -= d.h.Len(list)
	words := d.h.bytes(d.h.Load(list+ListData), 8*d.h.Len(list))
	if !packed {
		copy(words, d.Take(uint64(len(words))))
		return true
	}
	d.Take(uint64(len(packedMark)))
	for run := range slices.Chunk(words, 8*runLength) {
		width := d.Index(9, "width")
		if bits.OnesCount(uint(width)) != 1 {
			d.Fail(errors.New("a list's ints have an impossible width"))
		}
		from := d.Take(uint64(len(run) / 8 * width))
		if d.Failed() {
			break
		}
		widen(run, from, width)
	}
	return true
}
