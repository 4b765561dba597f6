package vm

import (
	"strings"
	"unicode/utf8"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/heap"
)

// This file holds the checks, and the errors, of strs, lists and maps.

func (t *Task) outOfRange(i, n uint64) uint64 {
	if int64(i) < 0 {
		return t.throw("index", "index %d is negative: count from the start, or use len(xs) - 1 for the last", int64(i))
	}
	return t.throw("index", "index %d is out of range: the length is %d", i, n)
}

func (t *Task) slice(of bytecode.TypeID, r heap.Ref, lo, hi int64) heap.Ref {
	if lo < 0 || hi < 0 {
		return t.throw("index", "the slice bound %d is negative: count from the start", min(lo, hi))
	}
	h := t.heap
	if of != bytecode.Str {
		to := min(uint64(hi), h.Len(r))
		return h.Sublist(&t.meter, r, min(uint64(lo), to), to)
	}
	text := h.Str(r)
	to := min(uint64(hi), uint64(len(text)))
	from := min(uint64(lo), to)
	for _, at := range [...]uint64{from, to} {
		if at < uint64(len(text)) && !utf8.RuneStart(text[at]) {
			return t.insideCharacter(at)
		}
	}
	return h.Substr(r, from, to)
}

func (t *Task) insideCharacter(at uint64) uint64 {
	return t.throw("index", "byte %d is inside a character: a str's indexes count bytes, and chars() gives its characters", at)
}

func (t *Task) strChar(s heap.Ref, i uint64) heap.Ref {
	text := t.heap.Str(s)
	if i >= uint64(len(text)) {
		return t.outOfRange(i, uint64(len(text)))
	}
	if !utf8.RuneStart(text[i]) {
		return t.insideCharacter(i)
	}
	_, size := utf8.DecodeRuneInString(text[i:])
	return t.heap.Substr(s, i, i+uint64(size))
}

func (t *Task) toStr(v heap.Value) heap.Ref {
	if v = t.heap.Dynamic(v); v.Type == bytecode.Str {
		return v.Word
	}
	var text []byte
	if v.Type.IsRef() {
		text, _ = t.heap.AppendLiteral(&t.meter, t.text[:0], v, t.heap.Limit, true)
	} else {
		text = heap.AppendSimpleLiteral(t.text[:0], v)
	}
	if cap(text) <= 256 {
		t.text = text
	}
	return t.heap.NewStr(viewOf(text))
}

// literal spells a value for a message or for inspection, cut short after
// about most bytes.
func (t *Task) literal(v heap.Value, most uint64) string {
	text, whole := t.heap.AppendLiteral(heap.Unmetered(), nil, v, most, false)
	if !whole {
		return strings.ToValidUTF8(string(text[:most]), "") + "…"
	}
	return string(text)
}

// fits checks an element that is bound for a list or bytes.
func (t *Task) fits(list heap.Ref, value uint64) bool {
	if value > 255 && t.heap.TypeOf(list) == bytecode.Bytes {
		t.throw("value", "%d is not a byte: it must be 0 to 255", int64(value))
		return false
	}
	return true
}

func (t *Task) newList(of bytecode.TypeID, elems []uint64) heap.Ref {
	list := t.heap.NewList(of, uint64(len(elems)))
	for i, value := range elems {
		if t.fits(list, value) {
			t.heap.SetElem(list, uint64(i), value)
		}
	}
	return list
}

func (t *Task) listSet(list heap.Ref, i, value uint64) uint64 {
	if n := t.heap.Len(list); i >= n {
		return t.outOfRange(i, n)
	}
	if t.fits(list, value) {
		t.heap.SetElem(list, i, value)
	}
	return 0
}

func (t *Task) listInsert(list heap.Ref, i, value uint64) uint64 {
	if n := t.heap.Len(list); i > n {
		return t.outOfRange(i, n)
	}
	if t.fits(list, value) {
		t.heap.Insert(list, i, value)
	}
	return 0
}

func (t *Task) mapGet(m heap.Ref, key uint64) uint64 {
	if entry := t.heap.Find(m, key); entry != 0 {
		return t.heap.Load(entry + heap.EntryValue)
	}
	return t.missingKey(m, key)
}

func (t *Task) missingKey(m heap.Ref, key uint64) uint64 {
	of := t.prog.code.Types.At(t.heap.TypeOf(m)).Elems[0]
	return t.throw("key", "the map has no key %s", t.literal(heap.Value{Type: of, Word: key}, 200))
}

func (t *Task) changedInLoop() uint64 {
	return t.throw("value", "a key was added or removed during a loop over the map: loop over a list of its keys instead")
}

func (t *Task) cursorPart(cursor heap.Ref, part uint64) uint64 {
	if entry := t.heap.Current(cursor); entry != 0 {
		return t.heap.Load(entry + part)
	}
	return t.changedInLoop()
}
