package fmath

import "math"

// A logEntry describes a number c close to a range of mantissas.
type logEntry struct {
	inverse    uint64  // 512/c, exactly
	head, rest float64 // log c, split as ln2Head and ln2Rest are
}

// isPositiveNormal is false for zeros, subnormals, infinities and NaNs.
func isPositiveNormal(bits uint64) bool { return bits>>52-1 < 0x7fe }

// positiveBits returns the bits of a positive finite x. Those of a subnormal
// are made normal, with an exponent field that wraps below zero.
func positiveBits(x float64) uint64 {
	if x < minNormal {
		return math.Float64bits(x*0x1p52) - 52<<52
	}
	return math.Float64bits(x)
}

// reduceLog returns base and r with log x = base + log(1+r) and |r| < 1/256.
// Both r and base.hi are free of rounding, so near x = 1 nothing is lost.
func reduceLog(bits uint64) (base wide, r float64) {
	k := float64(int32(bits>>32)>>20 - 1023)
	entry := &logTable[uint8(bits>>44)]
	r = mul(float64(int64((bits&mantissaMask|1<<52)*entry.inverse-1<<61)), 0x1p-61)
	return wide{mul(k, ln2Head) + entry.head, mul(k, ln2Rest) + entry.rest}, r
}

// logAtEdge returns any logarithm of an x that is not positive and finite.
func logAtEdge(x float64) float64 {
	switch {
	case x == 0:
		return math.Inf(-1)
	case x < 0:
		return math.NaN()
	}
	return x
}

func isPositiveFinite(x float64) bool { return x > 0 && x <= math.MaxFloat64 }

// Log returns the natural logarithm of x.
func Log(x float64) float64 {
	bits := math.Float64bits(x)
	if !isPositiveNormal(bits) {
		if !isPositiveFinite(x) {
			return logAtEdge(x)
		}
		bits = positiveBits(x)
	}
	base, r := reduceLog(bits)
	s, r2 := orderedSum(base.hi, r), mul(r, r)
	high := mulAdd(r2, mulAdd(r2, -1.0/8, mulAdd(r, 1.0/7, -1.0/6)), mulAdd(r, 1.0/5, -1.0/4))
	return s.hi + (mulAdd(r2, mulAdd(r, 1.0/3, -0.5), s.lo+base.lo) + mul(mul(r2, r2), high))
}

// wideLog returns the logarithm of a positive finite x, to about 68 bits.
func wideLog(x float64) wide {
	base, r := reduceLog(positiveBits(x))
	rh, r2 := head(r), mul(r, r)
	linear := orderedSum(base.hi, r)
	quadratic := orderedSum(linear.hi, mul(-0.5*rh, rh))
	high := mulAdd(r2, mulAdd(r2, 1.0/9, mulAdd(r, -1.0/8, 1.0/7)), mulAdd(r, -1.0/6, 1.0/5))
	cubic := mul(mul(r2, r), mulAdd(r2, high, mulAdd(r, -1.0/4, 1.0/3)))
	return orderedSum(quadratic.hi, mulAdd(0.5*(rh-r), rh+r, base.lo+linear.lo+quadratic.lo)+cubic)
}

// Log2 returns the logarithm of x to base 2.
func Log2(x float64) float64 {
	if !isPositiveFinite(x) {
		return logAtEdge(x)
	}
	return wideLog(x).mul(wide{log2eHi, log2eLo}).round()
}

// Log10 returns the logarithm of x to base 10.
func Log10(x float64) float64 {
	if !isPositiveFinite(x) {
		return logAtEdge(x)
	}
	return wideLog(x).mul(wide{log10eHi, log10eLo}).round()
}

// Pow returns xʸ, with the special cases of C99.
func Pow(x, y float64) float64 {
	switch {
	case y == 2:
		return mul(x, x)
	case !isPositiveFinite(x) || !(math.Abs(y) < 0x1p64):
		return powAtEdge(x, y)
	case y == 0.5:
		return math.Sqrt(x)
	}
	log := wideLog(x)
	yh, lh := head(y), head(log.hi)
	return expOfWide(wide{mul(yh, lh), mul(y-yh, lh) + mul(y, log.hi-lh+log.lo)})
}

// powAtEdge is Pow where x is not positive and finite, or y is huge or NaN.
func powAtEdge(x, y float64) float64 {
	switch {
	case y == 0 || x == 1:
		return 1
	case math.IsNaN(x) || math.IsNaN(y):
		return math.NaN()
	case math.Signbit(x):
		whole := y == math.Floor(y)
		if whole && math.Abs(y) < 0x1p53 && int64(y)&1 == 1 {
			return -Pow(-x, y)
		}
		if !whole && isPositiveFinite(-x) {
			return math.NaN()
		}
		return Pow(-x, y)
	case (x > 1) == (y > 0):
		return math.Inf(1)
	}
	return 0
}
