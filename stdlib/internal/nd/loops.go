package nd

import (
	"math"

	"github.com/godwit-vm/godwit/internal/vm/strided"
)

// This file holds the operations that are too cheap for a call on each element.

type ordered interface{ int64 | float64 }

type bitwise interface{ flag | int64 }

func flagOf(holds bool) flag {
	if holds {
		return 1
	}
	return 0
}

func negate(out, a []float64) {
	for i, x := range a {
		out[i] = -x
	}
}

func dropSigns(out, a []float64) {
	for i, x := range a {
		out[i] = math.Abs(x)
	}
}

// sign leaves a NaN as it is.
func sign[T ordered](x T) T {
	switch {
	case x > 0:
		return 1
	case x < 0:
		return -1
	case x == 0:
		return 0
	}
	return x
}

// least gives a NaN if either is one, as NumPy's minimum does.
func least[T ordered](out, a, b []T) {
	for i, x := range a {
		out[i] = min(x, b[i])
	}
}

func greatest[T ordered](out, a, b []T) {
	for i, x := range a {
		out[i] = max(x, b[i])
	}
}

func and[T bitwise](out, a, b []T) {
	for i, x := range a {
		out[i] = x & b[i]
	}
}

func or[T bitwise](out, a, b []T) {
	for i, x := range a {
		out[i] = x | b[i]
	}
}

func xor[T bitwise](out, a, b []T) {
	for i, x := range a {
		out[i] = x ^ b[i]
	}
}

func equal[T strided.Plain](out []flag, a, b []T) {
	for i, x := range a {
		out[i] = flagOf(x == b[i])
	}
}

func unequal[T strided.Plain](out []flag, a, b []T) {
	for i, x := range a {
		out[i] = flagOf(x != b[i])
	}
}

func below[T ordered](out []flag, a, b []T) {
	for i, x := range a {
		out[i] = flagOf(x < b[i])
	}
}

func atMost[T ordered](out []flag, a, b []T) {
	for i, x := range a {
		out[i] = flagOf(x <= b[i])
	}
}

func swapped[T ordered](compare func(out []flag, a, b []T)) func(out []flag, a, b []T) {
	return func(out []flag, a, b []T) { compare(out, b, a) }
}

func convert[R ordered, T bitwise](out []R, a []T) {
	for i, x := range a {
		out[i] = R(x)
	}
}
