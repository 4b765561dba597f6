package fmath

import "math"

// angle returns the direction of the point (x, y), from 0 to π, for y ≥ 0.
// The larger coordinate must be of moderate size.
func angle(y, x wide) float64 {
	// Reflect into the first octant: the result is origin + sign×atan(y/x).
	origin, sign := wide{}, 1.0
	if x.hi < 0 {
		x, origin, sign = x.neg(), wide{piHi, piLo}, -1
	}
	if y.hi > x.hi {
		x, y, origin, sign = y, x, wide{piHi / 2, piLo / 2}, -sign
	}

	// Turn back by atan c, for a c near y/x that has few bits. Rounding c a
	// little downward keeps y - c·xh exact.
	j := int(mulAdd(y.hi/x.hi, 64, 0.499))
	c, xh, yh := mul(float64(j), 1.0/64), head(x.hi), head(y.hi)
	rise := sum(y.hi-mul(c, xh), y.lo-mul(c, x.hi-xh+x.lo))
	run := orderedSum(x.hi, mul(c, yh))
	run = orderedSum(run.hi, mulAdd(c, y.hi-yh+y.lo, run.lo+x.lo))
	u := rise.div(run)

	u2 := mul(u.hi, u.hi)
	curve := mul(mul(u2, u.hi), mulAdd(mul(u2, u2), mulAdd(u2, 1.0/9, -1.0/7), mulAdd(u2, 1.0/5, -1.0/3)))
	base := orderedSum(origin.hi, mul(sign, atanTable[j].hi))
	total := orderedSum(base.hi, mul(sign, u.hi))
	return total.hi + mulAdd(sign, atanTable[j].lo+u.lo+curve, origin.lo+base.lo+total.lo)
}

// Atan returns the arctangent of x.
func Atan(x float64) float64 {
	size := math.Abs(x)
	switch {
	case !(size >= tinyAngle):
		return x
	case size > 0x1p60:
		return math.Copysign(math.Pi/2, x)
	}
	return math.Copysign(angle(wide{size, 0}, wide{1, 0}), x)
}

// Atan2 returns the direction of the point (x, y), from -π to π, with the
// special cases of C99.
func Atan2(y, x float64) float64 {
	if math.IsNaN(x) || math.IsNaN(y) {
		return math.NaN()
	}
	rise, run := math.Abs(y), math.Abs(x)
	switch {
	case rise == 0 || rise < run*0x1p-70:
		if math.Signbit(x) {
			return math.Copysign(math.Pi, y)
		}
		if rise == 0 {
			return y
		}
		return y / run
	case run < rise*0x1p-70:
		return math.Copysign(math.Pi/2, y)
	case rise == run: // which covers two infinities
		rise, run = 1, 1
	case rise > 0x1p500:
		rise, run = mul(rise, 0x1p-600), mul(run, 0x1p-600)
	case rise < 0x1p-500:
		rise, run = mul(rise, 0x1p600), mul(run, 0x1p600)
	}
	return math.Copysign(angle(wide{rise, 0}, wide{math.Copysign(run, x), 0}), y)
}

// otherLeg returns sqrt(1-x²) for x from 0 to 1.
func otherLeg(x float64) wide {
	if x == 1 {
		return wide{}
	}
	return orderedSum(1, -x).mul(orderedSum(1, x)).sqrt()
}

// Asin returns the arcsine of x.
func Asin(x float64) float64 {
	size := math.Abs(x)
	switch {
	case size < tinyAngle:
		return x
	case !(size <= 1):
		return math.NaN()
	}
	return math.Copysign(angle(wide{size, 0}, otherLeg(size)), x)
}

// Acos returns the arccosine of x.
func Acos(x float64) float64 {
	size := math.Abs(x)
	if !(size <= 1) {
		return math.NaN()
	}
	return angle(otherLeg(size), wide{x, 0})
}
