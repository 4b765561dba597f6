package heap

import "math/bits"

// SeedRandom sets the generator's state.
func (h *Heap) SeedRandom(seed uint64) {
	for i, word := range RandomState(seed) {
		h.Store(RandomAt+8*uint64(i), word)
	}
}

// RandomState returns the first four outputs of splitmix64.
func RandomState(seed uint64) (state [4]uint64) {
	for i := range state {
		seed += 0x9e3779b97f4a7c15
		z := (seed ^ seed>>30) * 0xbf58476d1ce4e5b9
		z = (z ^ z>>27) * 0x94d049bb133111eb
		state[i] = z ^ z>>31
	}
	return state
}

// NextRandom returns the next output of xoshiro256**.
func (h *Heap) NextRandom() uint64 {
	a, b, c, d := h.Load(RandomAt), h.Load(RandomAt+8), h.Load(RandomAt+16), h.Load(RandomAt+24)
	c, d = c^a, d^b
	h.Store(RandomAt, a^d)
	h.Store(RandomAt+8, b^c)
	h.Store(RandomAt+16, c^b<<17)
	h.Store(RandomAt+24, bits.RotateLeft64(d, 45))
	return bits.RotateLeft64(b*5, 7) * 9
}
