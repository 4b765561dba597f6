package heap

import (
	"math"
	"math/bits"
	"runtime"
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/pages"
)

const (
	// A small heap is a Go slice, so that a hundred thousand tasks need no
	// system calls. From this size on it is a mapping.
	mapFrom = 256 << 10
	// Whole words are read and written at the ends of strs, even the last one.
	tailSlack = 16

	firstRoom = 1 << 10
	leastRoom = 2 << 20 // what firstRoom doubles up to
)

// Exhausted is the value of the panic by which a heap says that it has reached
// its limit, or that the system has no more to give. The heap cannot be used
// after it.
type Exhausted struct {
	Wanted uint64 // bytes in all
	System bool
}

// A Heap is one task's memory. Allocation never collects: its owner calls
// Collect, between instructions, when CollectionDue.
type Heap struct {
	base unsafe.Pointer
	end  uint64 // objects fit below this
	*Layout
	Limit uint64 // on live bytes

	// Lent is set while Go code holds views of the memory, which must stay
	// readable until Reclaim even if the heap has to grow.
	Lent bool

	// Steady has a collection leave a little garbage where it is, rather than move all that lies above it.
	// An image of the heap then differs from the last only where the program has written.
	Steady bool

	// OnYield is set while an instruction runs that can be suspended: see Yield.
	OnYield func()
	// At most one of these is set, while a walk that marks headers is under way.
	walk, lifted markingWalk
	replaceMarks func() // of lifted

	pinned uint64 // nothing below this moves, or is freed
	mem    []byte
	mapped *mappings // nil while mem is a Go slice
	room   uint64    // the least that may be allocated between collections

	survived uint64 // the bytes in use after the last full collection
	old      generation
}

// mappings is apart from Heap so that a cleanup can hold it.
type mappings struct {
	current []byte
	retired [][]byte

	// Invariant: every sharing lies within the bytes in use. Pieced says that current has had one, and so cannot be resized.
	sharings []sharing
	pieced   bool
}

func (m *mappings) release() {
	m.dropRetired()
	if m.current != nil {
		pages.Unmap(m.current)
		m.current = nil
	}
	m.sharings, m.pieced = nil, false
}

func (m *mappings) dropRetired() {
	for _, mem := range m.retired {
		pages.Unmap(mem)
	}
	m.retired = nil
}

// New returns an empty heap. A limit of 0 means none.
func New(l *Layout, limit uint64) *Heap {
	h := &Heap{Layout: l, mem: goMemory(l.start + firstRoom + tailSlack)}
	h.Reset(limit)
	return h
}

// Small reports whether the heap has hardly grown, so that it is worth keeping for Reset.
func (h *Heap) Small() bool {
	return h.mapped == nil && h.mem != nil && h.end >= h.start+firstRoom && h.end < h.start+4*firstRoom
}

// Reset empties a heap that is Small.
func (h *Heap) Reset(limit uint64) {
	*h = Heap{Layout: h.Layout, room: firstRoom, mem: h.mem}
	clear(h.mem)
	h.use(h.mem)
	h.Store(TopAt, h.start)
	h.Store(ThresholdAt, h.end)
	h.SetLimit(limit)
}

// Release gives the memory back now, rather than when Go finds the heap dead.
func (h *Heap) Release() {
	if h.mapped != nil {
		h.mapped.release()
	}
	h.base, h.mem, h.end = nil, nil, 0
}

// Reclaim ends a loan: see Lent.
func (h *Heap) Reclaim() {
	h.Lent = false
	if h.mapped != nil && h.mapped.retired != nil {
		h.mapped.dropRetired()
	}
}

// Base returns the address of offset 0. Any allocation may change it, but then
// a collection is due.
func (h *Heap) Base() unsafe.Pointer { return h.base }

// Load reads the word at an offset from base.
func Load(base unsafe.Pointer, at uint64) uint64 {
	return littleEndian(*(*uint64)(unsafe.Add(base, at)))
}

// Store writes the word at an offset from base.
func Store(base unsafe.Pointer, at, word uint64) {
	*(*uint64)(unsafe.Add(base, at)) = littleEndian(word)
}

func littleEndian(word uint64) uint64 {
	if cpu.IsBigEndian {
		return bits.ReverseBytes64(word)
	}
	return word
}

// Load reads a word.
func (h *Heap) Load(at uint64) uint64 { return Load(h.base, at) }

// Store writes a word.
func (h *Heap) Store(at, word uint64) { Store(h.base, at, word) }

// Used returns the bytes in use, garbage included.
func (h *Heap) Used() uint64 { return h.Load(TopAt) }

// CollectionDue reports whether enough has been allocated to collect.
func (h *Heap) CollectionDue() bool { return h.Load(TopAt) > h.Load(ThresholdAt) }

// TypeOf returns the type of an object.
func (h *Heap) TypeOf(r Ref) bytecode.TypeID { return bytecode.TypeID(h.Load(r) & TypeMask) }

// Aux returns a str's length, or a closure's function.
func (h *Heap) Aux(r Ref) uint64 { return h.Load(r) >> AuxShift }

// Field reads a field of a record, tuple, cell, box or closure.
func (h *Heap) Field(r Ref, i int) uint64 { return h.Load(r + FieldAt(i)) }

// alloc returns size bytes, a multiple of 8, with whatever they held before.
func (h *Heap) alloc(size uint64) Ref {
	top := h.Load(TopAt)
	if top+size > h.end {
		h.grow(size)
	}
	h.Store(TopAt, top+size)
	return top
}

// NewObject returns a record, tuple, cell, box or closure.
func (h *Heap) NewObject(header uint64, fields ...uint64) Ref {
	r := h.alloc(FieldAt(len(fields)))
	h.Store(r, header)
	for i, word := range fields {
		h.Store(r+FieldAt(i), word)
	}
	return r
}

// Afford returns count×size, or panics with Exhausted if that many bytes could
// never be live.
func (h *Heap) Afford(count, size uint64) uint64 {
	over, n := bits.Mul64(count, size)
	if over != 0 {
		n = math.MaxUint64
	}
	if n > h.Limit {
		panic(Exhausted{Wanted: n})
	}
	return n
}

func (h *Heap) grow(size uint64) {
	need := h.Used() + h.Afford(size, 1)
	// Up to the threshold all may be garbage, so only what one instruction has
	// allocated beyond it is certain to be live.
	if beyond := need - min(need, h.Load(ThresholdAt)); beyond > 2*h.Limit {
		panic(Exhausted{Wanted: beyond})
	}
	h.resize(need)
}

// resize makes room for need bytes and half as many again. Pages that are
// never touched cost nothing.
func (h *Heap) resize(need uint64) {
	if !h.tryResize(need+need/2) && need > h.end && !h.tryResize(need) {
		panic(Exhausted{Wanted: need, System: true})
	}
}

func (h *Heap) tryResize(size uint64) bool {
	used := int(h.Used())
	if size < mapFrom && h.mapped == nil {
		mem := goMemory(size + tailSlack)
		copy(mem, h.mem[:used])
		h.use(mem)
		return true
	}
	if size = pages.RoundUp(size + tailSlack); size > math.MaxInt {
		return false
	}
	var mem []byte
	var err error
	if h.mapped != nil && !h.Lent && !h.mapped.pieced {
		mem, err = pages.Resize(h.mem, int(size), used)
	} else if mem, err = pages.Map(int(size)); err == nil {
		h.copyToMapping(mem, used)
		if h.mapped == nil {
			h.mapped = &mappings{}
			runtime.AddCleanup(h, (*mappings).release, h.mapped)
		} else {
			h.mapped.retired = append(h.mapped.retired, h.mem)
		}
	}
	if err != nil {
		return false
	}
	pages.AdviseHuge(mem)
	h.mapped.current = mem
	h.mapped.pieced = len(h.mapped.sharings) > 0
	if !h.Lent {
		h.mapped.dropRetired()
	}
	h.use(mem)
	return true
}

// copyToMapping fills new memory, and frees it if the instruction is abandoned meanwhile.
func (h *Heap) copyToMapping(mem []byte, used int) {
	copied := false
	defer func() {
		if !copied {
			pages.Unmap(mem)
		}
	}()
	pages.AdviseHuge(mem)
	h.copySharing(mem, uint64(used))
	copied = true
}

func (h *Heap) use(mem []byte) {
	h.mem, h.base, h.end = mem, unsafe.Pointer(unsafe.SliceData(mem)), uint64(len(mem))-tailSlack
}

func goMemory(size uint64) []byte {
	words := make([]uint64, (size+7)/8)
	return unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), 8*len(words))
}

// Pace sets the next threshold, taking all that is in use to be live, with
// stack bytes outside the heap. The room that it leaves is in proportion to
// the live data, so a collection costs a constant for each byte allocated.
func (h *Heap) Pace(stack uint64) {
	live := h.Used() + stack
	if live > h.Limit {
		panic(Exhausted{Wanted: live})
	}
	shared := h.sharedBytes() // It takes the collector hardly any time, and must not buy each task room for garbage.
	own := live - shared
	room := max(h.room, min(2*own, 64<<20), own/2, shared/32)
	room = min(room, max(h.Limit-live, h.Limit/8))
	h.room = min(4*h.room, leastRoom)
	threshold := h.Used() + room
	switch {
	case threshold > h.end:
		// Short of address space, collect more often rather than fail.
		for !h.tryResize(threshold+threshold/4) && threshold > h.end {
			if room /= 2; room < own/16 || room == 0 {
				panic(Exhausted{Wanted: live, System: true})
			}
			threshold = h.Used() + room
		}
	case h.mapped != nil && threshold < h.end/3:
		h.resize(threshold)
	}
	h.Store(ThresholdAt, threshold)
}

// Shrink gives back all but a little room. It is for a heap that has just been
// collected, and may not be used for a long time.
func (h *Heap) Shrink() {
	h.room = firstRoom
	size := h.Used() + firstRoom
	if size+tailSlack < mapFrom && size < h.end/2 {
		mem := goMemory(size + tailSlack)
		copy(mem, h.mem[:h.Used()])
		h.Release()
		h.mapped = nil
		h.use(mem)
	} else if h.mapped != nil {
		h.tryResize(size)
	}
	h.Store(ThresholdAt, min(size, h.end))
}

// SetLimit changes the limit on live bytes. A limit of 0 means none.
func (h *Heap) SetLimit(limit uint64) {
	if h.Limit = limit; limit == 0 || limit > maxLen {
		h.Limit = maxLen
	}
	h.Store(ThresholdAt, min(h.Load(ThresholdAt), h.Limit+h.Limit/8))
}

func (h *Heap) bytes(at, n uint64) []byte { return h.mem[at : at+n : at+n] }

func (h *Heap) move(to, from, n uint64) { copy(h.mem[to:to+n], h.mem[from:from+n]) }

// copyBlock is move for blocks that do not overlap, of which the program cannot yet see the new one.
func (h *Heap) copyBlock(to, from, n uint64) {
	if n <= Piece {
		h.move(to, from, n)
	} else {
		h.CopyBytes(h.bytes(to, n), h.bytes(from, n))
	}
}

func wholeWords(n uint64) uint64 { return (n + 7) &^ 7 }
