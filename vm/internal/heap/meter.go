package heap

import (
	"math"
	"slices"
)

// A Meter counts the work of one instruction, in units of about a nanosecond.
//
// The count must follow from the values alone: never from capacities, removed
// keys or addresses, which differ once a task has been restored.
type Meter struct {
	Left  int64 // units that may be spent before Owner is called
	Owner MeterOwner
}

// A MeterOwner may suspend the instruction in either method, or abandon it by a
// panic. So an instruction calls them before it changes what a program can see.
type MeterOwner interface {
	// Refill is called when Left is below 0, and raises it.
	Refill()
	// ExpectLong says that much work follows which cannot be counted.
	ExpectLong()
}

// Unmetered returns a meter that never runs out.
func Unmetered() *Meter { return &Meter{Left: math.MaxInt64} }

// Spend counts work.
func (m *Meter) Spend(units int64) {
	m.Left -= units
	if m.Left < 0 {
		m.Owner.Refill()
	}
}

// SpendBytes counts a copy or a comparison of that many bytes.
func (m *Meter) SpendBytes(n uint64) { m.Spend(int64(n / bytesPerUnit)) }

const (
	bytesPerUnit = 16
	// What a walk spends on each part of a container.
	compareUnits = 8
	copyUnits    = 32
	printUnits   = 64
	// hashedPerUnit is the bytes of a key that are hashed and compared in a unit.
	hashedPerUnit = 4
	// ShortStr is the longest str that native code hashes or compares by itself. So it is soon back at a
	// safe point, and that work is always too little to cost a step on another engine.
	ShortStr = 2048
	// Piece is the most bytes that are copied or scanned between two calls of Yield.
	Piece = 1 << 20
)

// Yield lets an instruction that can be suspended stop here. It counts no work.
func (h *Heap) Yield() {
	if h.OnYield != nil {
		h.OnYield()
	}
}

// CopyBytes is copy for slices that do not overlap. It yields between pieces.
func (h *Heap) CopyBytes(to, from []byte) {
	for len(from) > Piece && h.OnYield != nil {
		copy(to, from[:Piece])
		to, from = to[Piece:], from[Piece:]
		h.OnYield()
	}
	copy(to, from)
}

// growHuge is slices.Grow for what is already huge. It grows by half at least, and yields
// while it copies. Append's small steps would take five times the address space.
func growHuge[T any](h *Heap, s []T, extra int) []T {
	if extra <= cap(s)-len(s) {
		return s
	}
	grown := make([]T, 0, len(s)+max(extra, len(s)/2))
	for piece := range slices.Chunk(s, Piece/16) {
		grown = append(grown, piece...)
		h.Yield()
	}
	return grown
}

// A markingWalk keeps marks in objects' headers, even while it is suspended.
type markingWalk interface {
	// liftMarks makes the headers as they were, and returns what marks them again.
	liftMarks() (replace func())
}

// track notes a walk that may be suspended, until the function that it returns is called.
func (h *Heap) track(walk markingWalk) (untrack func()) {
	h.walk = walk
	return func() { h.walk = nil }
}

// liftMarks lets another walk use the headers. A suspended walk mostly goes on
// with none in between, so its marks are lifted only when that is needed.
func (h *Heap) liftMarks() {
	if h.walk != nil {
		h.replaceMarks = h.walk.liftMarks()
		h.lifted, h.walk = h.walk, nil
	}
}

// ReplaceMarks must be called before a suspended instruction goes on, or is abandoned.
func (h *Heap) ReplaceMarks() {
	if h.lifted != nil {
		h.replaceMarks()
		h.walk, h.lifted, h.replaceMarks = h.lifted, nil, nil
	}
}
