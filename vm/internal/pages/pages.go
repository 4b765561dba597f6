// Package pages takes memory straight from the system: for large heaps, which
// must grow without a copy and shrink at once, and for machine code.
package pages

// Size is a multiple of the page size on every system that Godwit runs on.
const Size = 64 << 10

// RoundUp returns the least multiple of [Size] that is at least n.
func RoundUp(n uint64) uint64 { return (n + Size - 1) &^ (Size - 1) }
