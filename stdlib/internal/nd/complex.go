package nd

import (
	"math"

	"github.com/godwit-vm/godwit/stdlib/internal/fmath"
)

// This file spells out what Go's complex operators would do with fused products on some CPUs.
// The prelude's complex.gw repeats multiply and divide for single numbers.

func multiply(x, y complex128) complex128 {
	return complex(float64(real(x)*real(y))-float64(imag(x)*imag(y)), float64(real(x)*imag(y))+float64(imag(x)*real(y)))
}

func multiplyEach(out, a, b []complex128) {
	for i, x := range a {
		out[i] = multiply(x, b[i])
	}
}

// divide is Smith's method, which does not overflow on the way.
func divide(x, y complex128) complex128 {
	a, b, c, d := real(x), imag(x), real(y), imag(y)
	if y == 0 {
		return complex(a/math.Abs(c), b/math.Abs(c))
	}
	if math.Abs(c) >= math.Abs(d) {
		ratio := d / c
		scale := c + float64(d*ratio)
		return complex((a+float64(b*ratio))/scale, (b-float64(a*ratio))/scale)
	}
	ratio := c / d
	scale := float64(c*ratio) + d
	return complex((float64(a*ratio)+b)/scale, (float64(b*ratio)-a)/scale)
}

func modulus(z complex128) float64 { return fmath.Hypot(real(z), imag(z)) }

func angle(z complex128) float64 { return fmath.Atan2(imag(z), real(z)) }

func complexSqrt(z complex128) complex128 {
	x, y := real(z), imag(z)
	switch {
	case z == 0:
		return complex(0, y)
	case math.IsInf(y, 0):
		return complex(math.Inf(1), y)
	}
	// The scale is a power of two that keeps the sum below from overflow and underflow.
	scale := 0x1p-1
	if max(math.Abs(x), math.Abs(y)) < 1 {
		scale = 0x1p54
	}
	sx, sy := float64(x*scale*scale), float64(y*scale*scale)
	larger := math.Sqrt((math.Abs(sx)+fmath.Hypot(sx, sy))/2) / scale
	smaller := math.Abs(y) / (2 * larger)
	if x >= 0 {
		return complex(larger, math.Copysign(smaller, signOf(y)))
	}
	return complex(smaller, math.Copysign(larger, signOf(y)))
}

// signOf keeps a NaN's sign, on which CPUs disagree, from reaching a number.
func signOf(x float64) float64 {
	if math.IsNaN(x) {
		return 1
	}
	return x
}

func complexExp(z complex128) complex128 {
	size := fmath.Exp(real(z))
	if imag(z) == 0 {
		return complex(size, imag(z))
	}
	return complex(size*fmath.Cos(imag(z)), size*fmath.Sin(imag(z)))
}

func complexLog(z complex128) complex128 { return complex(fmath.Log(modulus(z)), angle(z)) }

// complexPow multiplies for a small whole exponent, as Python and NumPy do, so that 1j ** 2 is exactly -1.
func complexPow(x, y complex128) complex128 {
	const mostMultiplied = 100
	n := real(y)
	if imag(y) != 0 || n != math.Floor(n) || math.Abs(n) > mostMultiplied {
		if x == 0 && n > 0 {
			return 0
		}
		return complexExp(multiply(y, complexLog(x)))
	}
	result := complex(1, 0)
	for bits := int(math.Abs(n)); bits > 0; bits >>= 1 {
		if bits&1 != 0 {
			result = multiply(result, x)
		}
		x = multiply(x, x)
	}
	if n < 0 {
		return divide(1, result)
	}
	return result
}
