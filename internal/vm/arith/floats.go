package arith

import "math"

// DivModFloat is Python's divmod, with IEEE results where that would throw.
func DivModFloat(x, y float64) (quotient, remainder float64) {
	if y == 0 {
		return x / y, math.NaN()
	}
	remainder = exactRemainder(x, y)
	exact := (x - remainder) / y
	if remainder == 0 {
		remainder = math.Copysign(0, y)
	} else if (remainder < 0) != (y < 0) {
		remainder, exact = remainder+y, exact-1
	}
	if exact == 0 {
		return math.Copysign(0, x/y), remainder
	}
	if quotient = math.Floor(exact); exact-quotient > 0.5 {
		quotient++
	}
	return quotient, remainder
}

// exactRemainder is math.Mod, which takes a step for each bit of the quotient,
// with a short cut for the usual case.
func exactRemainder(x, y float64) float64 {
	size, unit := math.Abs(x), math.Abs(y)
	if size < unit {
		return x
	}
	if whole := math.Floor(size / unit); whole < 1<<52 {
		// The remainder is a float, so one rounding gives it exactly.
		if rest := math.FMA(-whole, unit, size); rest >= 0 {
			return math.Copysign(rest, x)
		}
	}
	return math.Mod(x, y)
}
