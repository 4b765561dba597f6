package heap

import (
	"math/bits"
	"unsafe"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// A map keeps its entries in the order they came, and finds them through an
// index that is at most half full and probed linearly. A slot is 0, or holds
// the entry's number plus one in the bits that choose a slot, and the hash's
// own bits above them, so that a wrong guess rarely touches an entry.
const (
	bytesPerEntry = 2*4 + EntrySize
	maxEntries    = 1 << 30

	// HashSeed, HashFactor and HashLive define Mix, which native code repeats.
	HashSeed   = 0x243f6a8885a308d3
	HashFactor = 0x9e3779b97f4a7c15
	HashLive   = 1 << 63
)

// mix folds a word into a hash.
func mix(hash, word uint64) uint64 {
	high, low := bits.Mul64(hash^word, HashFactor)
	return high ^ low
}

func (h *Heap) hashKey(t bytecode.TypeID, key, hash uint64) uint64 {
	switch {
	case !t.IsRef():
		return mix(hash, key)
	case t == bytecode.Str:
		at, n := h.Load(key+StrData), h.Aux(key)
		for ; n >= 8; at, n = at+8, n-8 {
			hash = mix(hash, h.Load(at))
		}
		return mix(hash, h.Load(at)&(1<<(8*n)-1)|n<<56)
	}
	for i, part := range h.shapes[t].fields {
		hash = h.hashKey(part, h.Field(key, i), hash)
	}
	return hash
}

// IsShortKey reports whether a key's work is surely too little to count. It must stay small enough to inline.
func (h *Heap) IsShortKey(of bytecode.TypeID, key uint64) bool {
	return of == bytecode.Str && h.Aux(key) <= ShortStr
}

// KeyUnits returns the work of looking a key up in a map, whether or not it is there.
func (h *Heap) KeyUnits(m Ref, key uint64) int64 {
	return int64(h.keyBytes(h.shapes[h.TypeOf(m)].fields[0], key) / hashedPerUnit)
}

func (h *Heap) keyBytes(t bytecode.TypeID, key uint64) (n uint64) {
	switch {
	case !t.IsRef():
		return 0
	case t == bytecode.Str:
		return h.Aux(key)
	}
	for i, part := range h.shapes[t].fields {
		n += h.keyBytes(part, h.Field(key, i))
	}
	return n
}

func (h *Heap) equalKeys(t bytecode.TypeID, a, b uint64) bool {
	switch {
	case a == b || !t.IsRef():
		return a == b
	case t == bytecode.Str:
		return h.equalStrs(a, b)
	}
	for i, part := range h.shapes[t].fields {
		if !h.equalKeys(part, h.Field(a, i), h.Field(b, i)) {
			return false
		}
	}
	return true
}

func (h *Heap) slot(index, i uint64) uint64 { return h.Load(index+4*i) & (1<<32 - 1) }

func (h *Heap) setSlot(index, i, slot uint64) {
	*(*[4]byte)(unsafe.Add(h.base, index+4*i)) = [4]byte{byte(slot), byte(slot >> 8), byte(slot >> 16), byte(slot >> 24)}
}

// NewMap returns an empty map.
func (h *Heap) NewMap(t bytecode.TypeID) Ref {
	return h.NewObject(Header(t, 0), 0, 0, 0, 0, 0, 0, 0)
}

// probe returns the key's entry, or 0; its slot, or the free one where it
// would go; and its hash.
func (h *Heap) probe(m Ref, key uint64) (entry Ref, i, hash uint64) {
	t := h.shapes[h.TypeOf(m)].fields[0]
	hash = h.hashKey(t, key, HashSeed) | HashLive
	capacity := h.Load(m + MapCap)
	if capacity == 0 {
		return 0, 0, hash
	}
	index, mask := h.Load(m+MapIndex), 2*capacity-1
	for i = hash & mask; ; i = (i + 1) & mask {
		slot := h.slot(index, i)
		if slot == 0 {
			return 0, i, hash
		}
		if uint64(uint32(slot^hash)) <= mask {
			entry = h.Load(m+MapEntries) + (slot&mask-1)*EntrySize
			if h.equalKeys(t, h.Load(entry+EntryKey), key) {
				return entry, i, hash
			}
		}
	}
}

// Find returns the key's entry, or 0.
func (h *Heap) Find(m Ref, key uint64) Ref {
	entry, _, _ := h.probe(m, key)
	return entry
}

// Put sets a key's value.
func (h *Heap) Put(m Ref, key, value uint64) {
	entry, i, hash := h.probe(m, key)
	if entry != 0 {
		h.Store(entry+EntryValue, value)
		return
	}
	if n := h.Len(m); h.Load(m+MapUsed) == h.Load(m+MapCap) {
		h.rebuild(m, n+n/2+1)
		i = hash
	}
	h.appendEntry(m, i, hash, key, value)
	h.Store(m+MapVersion, h.Load(m+MapVersion)+1)
}

// appendEntry adds a key that is absent and has room. Its slot is the first
// free one from i on.
func (h *Heap) appendEntry(m Ref, i, hash, key, value uint64) {
	index, mask, used := h.Load(m+MapIndex), 2*h.Load(m+MapCap)-1, h.Load(m+MapUsed)
	for i &= mask; h.slot(index, i) != 0; {
		i = (i + 1) & mask
	}
	h.setSlot(index, i, hash&^mask|(used+1))
	entry := h.Load(m+MapEntries) + used*EntrySize
	h.Store(entry+EntryHash, hash)
	h.Store(entry+EntryKey, key)
	h.Store(entry+EntryValue, value)
	h.Store(m+MapUsed, used+1)
	h.Store(m+MapLen, h.Len(m)+1)
}

// rebuild moves the live entries to a new block with room for at least n. It yields
// only in an instruction that can be suspended, and those rebuild only maps that they have made.
func (h *Heap) rebuild(m Ref, n uint64) {
	capacity := uint64(1) << bits.Len64(max(n, 4)-1)
	size := h.Afford(capacity, bytesPerEntry)
	if capacity > maxEntries {
		panic(Exhausted{Wanted: size, System: true})
	}
	from, to := h.entryRange(m)
	index := h.alloc(size)
	for at := uint64(0); at < 8*capacity; at += Piece {
		clear(h.bytes(index+at, min(Piece, 8*capacity-at)))
		h.Yield()
	}
	h.setBlock(m, index, capacity)
	for ; from < to; from += EntrySize {
		if hash := h.Load(from + EntryHash); hash != 0 {
			h.appendEntry(m, hash, hash, h.Load(from+EntryKey), h.Load(from+EntryValue))
		}
		h.Yield()
	}
}

// setBlock empties a map, and gives it another block.
func (h *Heap) setBlock(m, index Ref, capacity uint64) {
	h.Store(m+MapLen, 0)
	h.Store(m+MapCap, capacity)
	h.Store(m+MapIndex, index)
	h.Store(m+MapEntries, index+8*capacity)
	h.Store(m+MapUsed, 0)
	h.Store(m+mapFirst, 0)
}

// Delete removes a key, and returns its value if it had one.
func (h *Heap) Delete(m Ref, key uint64) (value uint64, found bool) {
	entry, hole, _ := h.probe(m, key)
	if entry == 0 {
		return 0, false
	}
	value = h.Load(entry + EntryValue)
	clear(h.bytes(entry, EntrySize))

	// Later slots of the same cluster close the hole, so the index needs no tombstones.
	index, entries, capacity := h.Load(m+MapIndex), h.Load(m+MapEntries), h.Load(m+MapCap)
	mask := 2*capacity - 1
	for i := (hole + 1) & mask; h.slot(index, i) != 0; i = (i + 1) & mask {
		slot := h.slot(index, i)
		if home := h.Load(entries + (slot&mask-1)*EntrySize + EntryHash); (i-home)&mask >= (i-hole)&mask {
			h.setSlot(index, hole, slot)
			hole = i
		}
	}
	h.setSlot(index, hole, 0)

	n, first := h.Len(m)-1, h.Load(m+mapFirst)
	for first < h.Load(m+MapUsed) && h.Load(entries+first*EntrySize+EntryHash) == 0 {
		first++
	}
	h.Store(m+MapLen, n)
	h.Store(m+mapFirst, first)
	h.Store(m+MapVersion, h.Load(m+MapVersion)+1)
	if capacity > 64 && n < capacity/16 {
		h.rebuild(m, 2*n)
	}
	return value, true
}

// ClearMap removes every key.
func (h *Heap) ClearMap(m Ref) {
	if h.Len(m) > 0 {
		h.setBlock(m, 0, 0)
		h.Store(m+MapVersion, h.Load(m+MapVersion)+1)
	}
}

// entryRange returns where a map's entries lie, removed ones among them.
func (h *Heap) entryRange(m Ref) (from, to Ref) {
	entries := h.Load(m + MapEntries)
	return entries + h.Load(m+mapFirst)*EntrySize, entries + h.Load(m+MapUsed)*EntrySize
}

// nextEntry returns the first live entry whose number is at least pos, or 0,
// and the position after it.
func (h *Heap) nextEntry(m Ref, pos uint64) (Ref, uint64) {
	entries, used := h.Load(m+MapEntries), h.Load(m+MapUsed)
	for i := max(pos, h.Load(m+mapFirst)); i < used; i++ {
		if entry := entries + i*EntrySize; h.Load(entry+EntryHash) != 0 {
			return entry, i + 1
		}
	}
	return 0, pos
}

// Entries loops over a map's live entries.
func (h *Heap) Entries(m Ref) func(yield func(Ref) bool) {
	return func(yield func(Ref) bool) {
		for entry, pos := h.nextEntry(m, 0); entry != 0 && yield(entry); {
			entry, pos = h.nextEntry(m, pos)
		}
	}
}

// NewCursor returns a cursor that stands before the map's first entry.
func (h *Heap) NewCursor(t bytecode.TypeID, m Ref) Ref {
	return h.NewObject(Header(t, 0), m, 0, h.Load(m+MapVersion))
}

// Stale reports whether a key has come or gone since the cursor was made.
func (h *Heap) Stale(cursor Ref) bool {
	return h.Load(cursor+CursorVersion) != h.Load(h.Load(cursor+CursorMap)+MapVersion)
}

// Advance moves a cursor that is not stale to the next entry, if there is one.
func (h *Heap) Advance(cursor Ref) bool {
	entry, pos := h.nextEntry(h.Load(cursor+CursorMap), h.Load(cursor+CursorPos))
	h.Store(cursor+CursorPos, pos)
	return entry != 0
}

// Current returns the cursor's entry, or 0 if it is stale or has not started.
func (h *Heap) Current(cursor Ref) Ref {
	pos := h.Load(cursor + CursorPos)
	if pos == 0 || h.Stale(cursor) {
		return 0
	}
	return h.Load(h.Load(cursor+CursorMap)+MapEntries) + (pos-1)*EntrySize
}

// portablePos returns 0 for a stale cursor, and otherwise one more than the
// live entries that it has passed.
func (h *Heap) portablePos(cursor Ref) uint64 {
	if h.Stale(cursor) {
		return 0
	}
	passed, current := uint64(1), h.Current(cursor)
	for entry := range h.Entries(h.Load(cursor + CursorMap)) {
		if entry > current {
			break
		}
		passed++
	}
	return passed
}

// placeCursor is the reverse of portablePos, for a map that has no removed entries.
func (h *Heap) placeCursor(cursor Ref, pos uint64) {
	version := h.Load(h.Load(cursor+CursorMap) + MapVersion)
	if pos == 0 {
		pos, version = 1, version-1
	}
	h.Store(cursor+CursorPos, pos-1)
	h.Store(cursor+CursorVersion, version)
}
