// Package fmath holds math functions that give the same bits on every CPU,
// and nearly always the correctly rounded ones.
//
// They use only operations that IEEE 754 defines exactly. Go may fuse a
// product with a later sum, even across statements and inlined calls, unless
// a conversion rounds it first; so every product that feeds a sum goes through
// mul or mulAdd. Results are part of a task's state: a change to any of them
// changes what saved programs compute.
package fmath

import "math"

//go:generate go run ./internal/gen tables.go

const (
	signBit      = 1 << 63
	mantissaMask = 1<<52 - 1
	minNormal    = 0x1p-1022

	// Adding rounder to a small number rounds it to an integer, and leaves that
	// integer in the low bits of the sum.
	rounder = 0x1.8p52
)

func mul(a, b float64) float64 { return float64(a * b) }

func mulAdd(a, b, c float64) float64 { return float64(a*b) + c }

// horner evaluates a polynomial whose constant coefficient comes first.
func horner(x float64, coefficients []float64) float64 {
	last := len(coefficients) - 1
	sum := coefficients[last]
	for i := last - 1; i >= 0; i-- {
		sum = mulAdd(sum, x, coefficients[i])
	}
	return sum
}

// powerOfTwo returns 2ⁿ, for n from -1022 to 1023.
func powerOfTwo(n int) float64 { return math.Float64frombits(uint64(n+1023) << 52) }

// exponent returns floor(log2 x) for a positive normal x.
func exponent(x float64) int { return int(math.Float64bits(x)>>52) - 1023 }

// head returns the leading 26 bits of x. The product of two heads is exact,
// and so is that of a head and x-head(x).
func head(x float64) float64 { return math.Float64frombits(math.Float64bits(x) &^ (1<<27 - 1)) }

// A wide is the unrounded sum hi+lo, where lo is much the smaller.
type wide struct{ hi, lo float64 }

// sum returns a+b exactly.
func sum(a, b float64) wide {
	s := a + b
	fromB := s - a
	return wide{s, (a - (s - fromB)) + (b - fromB)}
}

// orderedSum returns a+b exactly, if a is zero or no smaller than b.
func orderedSum(a, b float64) wide {
	s := a + b
	return wide{s, (a - s) + b}
}

// product returns a×b to about 100 bits.
func product(a, b float64) wide {
	p := mul(a, b)
	ah, bh := head(a), head(b)
	al, bl := a-ah, b-bh
	return wide{p, mul(ah, bh) - p + mul(ah, bl) + mul(al, bh) + mul(al, bl)}
}

func (a wide) round() float64 { return a.hi + a.lo }

// tidy moves all that it can from lo to hi.
func (a wide) tidy() wide { return orderedSum(a.hi, a.lo) }

func (a wide) neg() wide { return wide{-a.hi, -a.lo} }

func (a wide) add(b wide) wide {
	s := sum(a.hi, b.hi)
	return orderedSum(s.hi, s.lo+(a.lo+b.lo))
}

// mul, div and sqrt need tidy operands.
func (a wide) mul(b wide) wide {
	p := product(a.hi, b.hi)
	return wide{p.hi, p.lo + (mul(a.hi, b.lo) + mul(a.lo, b.hi))}
}

func (a wide) div(b wide) wide {
	inverse := 1 / b.hi
	q, bh := head(mul(a.hi, inverse)), head(b.hi)
	remainder := (a.hi - mul(q, bh) - mul(q, b.hi-bh)) + (a.lo - mul(q, b.lo))
	return orderedSum(q, mul(remainder, inverse))
}

func (a wide) sqrt() wide {
	root := math.Sqrt(a.hi)
	square := product(root, root)
	return wide{root, (a.hi - square.hi - square.lo + a.lo) / (root + root)}
}

// scaled returns a×2ⁿ rounded once, even when that is subnormal. The size of
// a must be within 2^±400, and that of n at most 1500.
func (a wide) scaled(n int) float64 {
	a = a.tidy()
	if size := math.Abs(a.hi); exponent(size)+n >= -1022 {
		return mul(a.hi*powerOfTwo(n/2), powerOfTwo(n-n/2))
	}
	// Numbers from 1 to 2 are spaced as the subnormals are, times 2^1022.
	factor, one := powerOfTwo(n+1022), math.Copysign(1, a.hi)
	s := orderedSum(one, mul(a.hi, factor))
	rounded := s.hi + mulAdd(a.lo, factor, s.lo)
	return math.Copysign((rounded-one)*minNormal, one)
}
