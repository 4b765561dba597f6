package points

import "math/bits"

// A sample is a Latin hypercube: each axis is cut into as many strata as there are
// points, and each stratum gets one. The same command must go on with the same points,
// so what this file draws for a seed must never change.

// draw returns the position on an axis for a point. The first axis goes in order.
func (s *Set) draw(axis int, point int64) int64 {
	key := mix(s.seed + mix(uint64(axis)))
	stratum, strata, size := uint64(point), uint64(s.size), uint64(s.axes[axis].size())
	if axis > 0 {
		stratum = shuffle(stratum, strata, key)
	}
	if size < strata {
		return int64(stratum * size / strata)
	}
	from, to := boundary(stratum, strata, size), boundary(stratum+1, strata, size)
	return int64(from + mix(^key+stratum)%(to-from))
}

// boundary is stratum × size / strata, rounded up.
func boundary(stratum, strata, size uint64) uint64 {
	high, low := bits.Mul64(stratum, size)
	whole, rest := bits.Div64(high, low, strata)
	return whole + min(rest, 1)
}

// shuffle is a permutation of 0..n that needs no table: a Feistel network permutes
// a power of four, and is applied until the result is in range.
func shuffle(i, n, key uint64) uint64 {
	half := max(2, (bits.Len64(n)+1)/2)
	mask := uint64(1)<<half - 1
	for {
		left, right := i>>half, i&mask
		for round := range uint64(8) {
			left, right = right, left^mix(key+round<<32+right)&mask
		}
		i = left<<half | right
		if i < n {
			return i
		}
	}
}

// mix is one output of splitmix64.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
