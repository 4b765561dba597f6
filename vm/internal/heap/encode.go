package heap

import (
	"encoding/binary"
	"iter"
	"math"
	"slices"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// The tags that start a reference. docs/state.md describes the encoding.
const (
	tagNil = iota
	tagNew
	tagOld // plus the object's number
)

const canonicalNaN = 0x7ff8_0000_0000_0000

// An Encoder writes values, and all that they reach, in a form that shows
// nothing of where they lay. The heap must not be used until Finish.
type Encoder struct {
	Out []byte
	// AnyNaN lets a NaN in a long list keep its bits, which no program can see. Looking for one costs a third as much as the copy.
	AnyNaN bool
	// MakesTables has the most of each large str, bytes and list of numbers go in Tables, and not in Out.
	MakesTables bool
	Tables      []*Table

	met  visits // each note is the object's number
	owed int    // objects met whose content is yet to be written
}

// NewEncoder returns an encoder that appends to out.
func (h *Heap) NewEncoder(out []byte) *Encoder {
	h.liftMarks()
	return &Encoder{Out: out, met: visits{h: h}}
}

// Uint writes a count or an index.
func (e *Encoder) Uint(n uint64) { e.Out = binary.AppendUvarint(e.Out, n) }

func appendScalar(out []byte, t bytecode.TypeID, word uint64) []byte {
	if t != bytecode.Float {
		return binary.AppendVarint(out, int64(word))
	}
	if math.IsNaN(math.Float64frombits(word)) {
		word = canonicalNaN
	}
	return binary.LittleEndian.AppendUint64(out, word)
}

// Value writes a value whose static type the reader will know.
func (e *Encoder) Value(t bytecode.TypeID, word uint64) {
	if !t.IsRef() {
		e.Out = appendScalar(e.Out, t, word)
		return
	}
	if word == 0 {
		e.Uint(tagNil)
		return
	}
	h := e.met.h
	header := h.Load(word)
	if header&seenBit != 0 {
		e.Uint(tagOld + header>>AuxShift)
		return
	}
	e.Out = append(roomy(e.Out), tagNew)
	if t == bytecode.Any {
		e.Uint(header & TypeMask)
	}
	s := h.shapeOf(header)
	switch s.kind {
	case bytecode.KindStr, bytecode.KindFunc:
		e.Uint(header >> AuxShift)
	case bytecode.KindList, bytecode.KindBytes, bytecode.KindMap:
		e.Uint(h.Len(word))
	}
	if e.met.add(word, header, e.met.count); s.leaf {
		e.body(word, header, s)
	} else {
		e.owed++
	}
}

// Typed writes a value after its own type, which is Void for nil.
func (e *Encoder) Typed(v Value) {
	if !v.Type.IsRef() {
		e.Out = AppendSimple(e.Out, v)
		return
	}
	e.Uint(uint64(v.Type))
	e.Value(v.Type, v.Word)
}

// AppendSimple is Typed for nil, a number or a bool, which need no heap.
func AppendSimple(out []byte, v Value) []byte {
	return appendScalar(append(out, byte(v.Type)), v.Type, v.Word)
}

func (e *Encoder) body(r Ref, header uint64, s *shape) {
	if e.MakesTables && e.table(r, header, s) {
		return
	}
	h := e.met.h
	switch s.kind {
	case bytecode.KindStr:
		e.Out = append(e.Out, h.bytes(h.Load(r+StrData), header>>AuxShift)...)
	case bytecode.KindBytes:
		e.Out = append(e.Out, h.Bytes(r)...)
	case bytecode.KindList:
		if !s.narrow {
			e.elements(s.fields[0], h.Load(r+ListData), h.Load(r+ListData)+8*h.Len(r))
			break
		}
		e.Out = slices.Grow(e.Out, int(h.Len(r)))
		for _, b := range h.Bytes(r) {
			e.Out = appendScalar(e.Out, bytecode.Bool, uint64(b))
		}
	case bytecode.KindMap:
		for entry := range h.Entries(r) {
			e.Value(s.fields[0], h.Load(entry+EntryKey))
			e.Value(s.fields[1], h.Load(entry+EntryValue))
		}
	case bytecode.KindCursor:
		e.Value(s.fields[0], h.Load(r+CursorMap))
		e.Uint(h.portablePos(r))
	default:
		for i, t := range s.fields {
			if word := h.Field(r, i); t.IsRef() {
				e.Value(t, word)
			} else {
				e.Out = appendScalar(e.Out, t, word)
			}
		}
	}
}

// elements writes a list's. Most of a large heap is lists of numbers, or of
// records of numbers, so those are written here without a call for each.
func (e *Encoder) elements(t bytecode.TypeID, at, end uint64) {
	h := e.met.h
	switch words := h.bytes(at, end-at); {
	case t == bytecode.Float:
		e.Out = appendFloats(e.Out, words, e.AnyNaN && len(words) >= 8*packedFrom)
		return
	case t == bytecode.Int && len(words) >= 8*packedFrom:
		e.Out = appendPackedInts(e.Out, words)
		return
	}
	s := &h.shapes[t]
	flat := s.leaf && (s.kind == bytecode.KindRecord || s.kind == bytecode.KindTuple)
	for ; at < end; at += 8 {
		switch word := h.Load(at); {
		case !t.IsRef():
			e.Out = appendScalar(roomy(e.Out), t, word)
		case flat && h.Load(word)&seenBit == 0:
			e.met.add(word, Header(t, 0), e.met.count)
			out := append(roomy(e.Out), tagNew)
			for i, field := range s.fields {
				out = appendScalar(out, field, h.Field(word, i))
			}
			e.Out = out
		default:
			e.Value(t, word)
		}
	}
}

// roomy doubles a slice that is nearly full: append grows a long one by too little.
func roomy(out []byte) []byte {
	if cap(out)-len(out) < 64 {
		return slices.Grow(out, max(len(out), 256))
	}
	return out
}

// Finish writes the objects that are still owed, and returns all the bytes.
func (e *Encoder) Finish() []byte {
	for i := uint64(0); e.owed > 0; i++ {
		next := e.met.at(i)
		if s := e.met.h.shapeOf(next.header); !s.leaf {
			e.owed--
			e.body(next.object, next.header, s)
		}
	}
	e.met.restore()
	return e.Out
}

// Met yields the objects of a kind that the encoder has written. Call it after Finish.
func (e *Encoder) Met(kind bytecode.Kind) iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for i := range e.met.count {
			met := e.met.at(i)
			if e.met.h.shapeOf(met.header).kind == kind && !yield(Value{Type: bytecode.TypeID(met.header & TypeMask), Word: met.object}) {
				return
			}
		}
	}
}
