package fmath

import (
	"math"
	"math/bits"
)

// Angles are reduced to a whole number of steps of π/128, so that a turn wraps
// as a uint8 does, and a remainder of at most half a step.
const quarterTurn = 64

// Below tinyAngle, sin x, tan x, asin x and atan x all round to x.
const tinyAngle = 0x1p-27

// reduceAngle reduces x quickly. The remainder is good if reducedWell says so.
func reduceAngle(x float64) (steps uint8, r wide) {
	shifted := float64(x*(128/math.Pi)) + rounder
	k := shifted - rounder
	return uint8(math.Float64bits(shifted)), wide{x - float64(k*sinStep1) - float64(k*sinStep2), float64(k * -sinStep3)}
}

// reducedWell reports whether x is small enough for reduceAngle's products to
// be exact, and far enough from a whole step for three parts of π to suffice.
func reducedWell(x float64, r wide) bool {
	size := math.Abs(x)
	return size < 0x1p20 && math.Abs(r.hi) >= size*0x1p-42
}

// reduceAnyAngle reduces an x of at least half a step, by the method of Payne
// and Hanek: of all the bits of 1/2π, it multiplies by the 192 that give
// neither whole turns nor a negligible amount.
func reduceAnyAngle(x float64) (steps uint8, r wide) {
	if !isPositiveFinite(math.Abs(x)) {
		return 0, wide{math.NaN(), 0}
	}
	mantissa := math.Float64bits(x)&mantissaMask | 1<<52
	first := uint(exponent(math.Abs(x)) - 52 + 64)
	words, shift := turnsPerRadian[first/64:], first%64
	window := func(i int) uint64 { return words[i]<<shift | words[i+1]>>(64-shift) }

	fromLow, low := bits.Mul64(mantissa, window(2))
	fromMiddle, middle := bits.Mul64(mantissa, window(1))
	middle, carry := bits.Add64(middle, fromLow, 0)
	top := mantissa*window(0) + fromMiddle + carry

	// The top byte counts steps. Read as signed, the rest is the way to the nearest.
	steps = uint8((top + 1<<55) >> 56)
	top, middle = top<<8|middle>>56, middle<<8|low>>56
	fraction := sum(mul(float64(int64(top)>>16), 0x1p-48), mul(float64(int64(top&0xffff<<32|middle>>32)), 0x1p-96))
	fraction = orderedSum(fraction.hi, mulAdd(float64(uint32(middle)), 0x1p-128, fraction.lo))
	r = fraction.mul(wide{piHi / 128, piLo / 128})
	if x < 0 {
		return -steps, r.neg()
	}
	return steps, r
}

// sine returns the sine of a reduced angle, to about 64 bits and not tidy.
func sine(steps uint8, reduced wide) wide {
	s, c := sinTable[steps], sinTable[steps+quarterTurn]
	r, rh := reduced.round(), head(reduced.hi)
	r2 := mul(r, r)
	cosCurve := mulAdd(r2, mulAdd(r2, -1.0/720, 1.0/24), -0.5)
	sinCurve := mulAdd(r2, mulAdd(r2, -1.0/5040, 1.0/120), -1.0/6)
	linear := orderedSum(s.hi, mul(c.hi, rh))
	small := mulAdd(c.hi, reduced.hi-rh+reduced.lo, mulAdd(c.lo, r, s.lo)) + linear.lo
	curve := mul(s.round(), cosCurve) + mul(mul(c.round(), r), sinCurve)
	return wide{linear.hi, mulAdd(r2, curve, small)}
}

// Sin returns the sine of x radians.
func Sin(x float64) float64 {
	if math.Abs(x) < tinyAngle {
		return x
	}
	steps, r := reduceAngle(x)
	if !reducedWell(x, r) {
		steps, r = reduceAnyAngle(x)
	}
	return sine(steps, r).round()
}

// Cos returns the cosine of x radians.
func Cos(x float64) float64 {
	steps, r := reduceAngle(x)
	if !reducedWell(x, r) {
		steps, r = reduceAnyAngle(x)
	}
	return sine(steps+quarterTurn, r).round()
}

// Tan returns the tangent of x radians.
func Tan(x float64) float64 {
	if math.Abs(x) < tinyAngle {
		return x
	}
	steps, r := reduceAngle(x)
	if !reducedWell(x, r) {
		steps, r = reduceAnyAngle(x)
	}
	return sine(steps, r).tidy().div(sine(steps+quarterTurn, r).tidy()).hi
}
