package heap

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"
	"unicode/utf8"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// An ImageReader reads what an [ImageWriter] wrote, and verifies in place all
// that those values reach: each object has the type that its place demands, and
// nothing that can change shares a word with anything else.
type ImageReader struct {
	*Decoder
	words []wordUse
	todo  []Ref
}

// A wordUse covers 64 words.
type wordUse struct{ owned, text, header uint64 }

// View returns the memory as it lies, until the heap is next used. It may hold the marks of a suspended walk.
func (h *Heap) View() []byte { return h.bytes(0, h.Used()) }

// Image is View without such marks.
func (h *Heap) Image() []byte {
	h.liftMarks()
	return h.View()
}

// LoadImage has fill write an image into a heap that nothing has run in. An ImageReader must then verify it.
func (h *Heap) LoadImage(size uint64, fill func(image []byte) error) error {
	if size < h.start || size%8 != 0 {
		return errors.New("its heap has an impossible size")
	}
	// An image holds garbage, so whether it is over the limit shows only in a collection.
	const mostRoom = 64 << 20
	if size > 2*h.Limit+mostRoom {
		panic(Exhausted{Wanted: size})
	}
	fixed := bytes.Clone(h.bytes(0, h.start))
	h.extendTo(size)
	err := fill(h.View())
	copy(h.mem, fixed)
	h.Store(TopAt, size)
	return err
}

// NewImageReader returns a reader for the roots of a heap that has been given changes, or an image.
func (h *Heap) NewImageReader(in []byte) *ImageReader {
	return &ImageReader{Decoder: h.NewDecoder(in), words: make([]wordUse, h.Used()/cardBytes+1)}
}

// Value reads a value of a static type.
func (v *ImageReader) Value(t bytecode.TypeID) uint64 {
	word := v.Uint()
	v.check(t, word)
	return word
}

// Finish verifies what is still to be. If it returns nil, every value read is sound.
func (v *ImageReader) Finish() error {
	v.drain()
	for _, cursor := range v.cursors {
		if v.err == nil {
			v.checkCursor(cursor)
		}
	}
	v.cursors = nil
	return v.Decoder.Finish()
}

func (v *ImageReader) require(ok bool, what string) bool {
	if !ok && v.err == nil {
		v.Fail(fmt.Errorf("the heap holds a malformed %s", what))
	}
	return v.err == nil
}

// claim takes size bytes for one object or block. Text may be shared with other text.
func (v *ImageReader) claim(at, size uint64, text bool) bool {
	top := v.h.Used()
	if !v.require(at <= top && size <= top-at && (size == 0 || at >= v.h.start), "offset") {
		return false
	}
	clash := uint64(0)
	for word, end := at/8, (at+size+7)/8; word < end && size > 0; word = word&^63 + 64 {
		use, mask := &v.words[word/64], ^uint64(0)>>(64-min(end-word, 64))<<(word%64)
		if clash |= use.owned & mask; text {
			use.text |= mask
		} else {
			clash, use.owned = clash|use.text&mask, use.owned|mask
		}
	}
	return v.require(clash == 0, "overlap")
}

func (v *ImageReader) check(t bytecode.TypeID, word uint64) {
	h, types := v.h, v.h.Program.Types
	if !t.IsRef() || word == 0 {
		v.require(t == bytecode.Bool && word <= 1 || t == bytecode.Int || t == bytecode.Float || types.Nullable(t), "value")
		return
	}
	if !v.require(word%8 == 0 && word >= h.start && word < h.Used(), "reference") {
		return
	}
	own := h.TypeOf(word)
	fits := own == types.Required(t)
	if t == bytecode.Any {
		fits = int(own) < types.Len() && types.IsValue(own) && !types.Nullable(own)
	}
	if use, bit := &v.words[word/cardBytes], uint64(1)<<(word/8%64); v.require(fits, "reference") && use.header&bit == 0 {
		use.header |= bit
		v.admit(word)
	}
}

// admit checks an object's header, and claims its words.
func (v *ImageReader) admit(r Ref) {
	h, header := v.h, v.h.Load(r)
	own, aux, extra := h.TypeOf(r), header>>AuxShift, uint64(0)
	ok := header == Header(own, 0)
	switch h.shapes[own].kind {
	case bytecode.KindStr:
		ok, extra = header&^RoomyBit == Header(own, aux), header&RoomyBit/RoomyBit*8
	case bytecode.KindList, bytecode.KindBytes:
		ok = true
		h.Store(r, Header(own, 0))
	case bytecode.KindFunc:
		ok = header == Header(own, aux) && aux < uint64(len(h.closures)) && h.Program.Funcs[aux].Type == own
	}
	if !v.require(ok, "header") {
		return
	}
	switch s := h.shapeOf(header); {
	case !v.claim(r, s.size+extra, false):
	case s.leaf:
		v.content(r, s)
	default:
		v.todo = append(v.todo, r)
	}
}

func (v *ImageReader) drain() {
	for n := len(v.todo); n > 0 && v.err == nil; n = len(v.todo) {
		r := v.todo[n-1]
		v.todo = v.todo[:n-1]
		v.content(r, v.h.shapeOf(v.h.Load(r)))
	}
}

func (v *ImageReader) content(r Ref, s *shape) {
	h := v.h
	switch s.kind {
	case bytecode.KindStr:
		if h.Load(r)&RoomyBit != 0 {
			h.Store(r+StrSpare, 0)
		}
		if v.claim(h.Load(r+StrData), h.Aux(r), true) {
			v.require(utf8.ValidString(h.Str(r)), "str")
		}
	case bytecode.KindList, bytecode.KindBytes:
		data, capacity := h.Load(r+ListData), h.Load(r+ListCap)
		ok := h.Len(r) <= capacity && capacity <= maxLen && data%s.elemSize() == 0
		if !v.require(ok, "list") || !v.claim(data, capacity*s.elemSize(), false) || s.kind == bytecode.KindBytes {
			return
		}
		if t := s.fields[0]; t != bytecode.Int && t != bytecode.Float {
			for i := range h.Len(r) {
				v.check(t, h.Elem(r, i))
			}
		}
	case bytecode.KindMap:
		v.checkMap(r, s)
	default:
		for i, t := range s.fields {
			if t != bytecode.Int && t != bytecode.Float {
				v.check(t, h.Field(r, i))
			}
		}
		if s.kind == bytecode.KindCursor {
			v.cursors = append(v.cursors, r)
		}
	}
}

// checkMap makes sure that the slots and the live entries pair off. A wrong
// hash could then hide a key, but do no other harm.
func (v *ImageReader) checkMap(m Ref, s *shape) {
	h := v.h
	capacity, used, index := h.Load(m+MapCap), h.Load(m+MapUsed), h.Load(m+MapIndex)
	entries := h.Load(m + MapEntries)
	ok := bits.OnesCount64(capacity) <= 1 && capacity <= maxEntries && used <= capacity && h.Load(m+mapFirst) <= used &&
		index%8 == 0 && entries == index+8*capacity
	if !v.require(ok, "map") || !v.claim(index, capacity*bytesPerEntry, false) {
		return
	}
	slotted, count := make([]bool, used), uint64(0)
	for i := range 2 * capacity {
		if slot := h.slot(index, i); slot != 0 {
			number := slot&(2*capacity-1) - 1
			if !v.require(number < used && number >= h.Load(m+mapFirst) && !slotted[number], "map") {
				return
			}
			slotted[number] = true
			count++
		}
	}
	v.require(count == h.Len(m), "map")
	for number, live := range slotted {
		entry := entries + uint64(number)*EntrySize
		hash, key, value := h.Load(entry+EntryHash), h.Load(entry+EntryKey), h.Load(entry+EntryValue)
		if v.require(live && hash != 0 || !live && hash|key|value == 0, "map") && live {
			v.check(s.fields[0], key)
			v.check(s.fields[1], value)
		}
	}
}

func (v *ImageReader) checkCursor(cursor Ref) {
	h := v.h
	m, pos := h.Load(cursor+CursorMap), h.Load(cursor+CursorPos)
	if h.Stale(cursor) { // and so it stays
		h.Store(cursor+CursorVersion, h.Load(m+MapVersion)-1)
	} else if pos > 0 {
		v.require(pos <= h.Load(m+MapUsed) && h.Load(h.Current(cursor)+EntryHash) != 0, "cursor")
	}
}
