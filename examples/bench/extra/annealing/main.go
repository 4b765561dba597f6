// Simulated annealing, n steps, on a bumpy surface in 40 dimensions: random numbers with exp, log, sin, cos and pow.

//go:build ignore

package main

import (
	"fmt"
	"math"
	"math/bits"
	"os"
	"strconv"
)

const dimensions = 40

// xoshiro is the generator xoshiro256**, as in Godwit's random module.
type xoshiro [4]uint64

func newXoshiro(seed uint64) *xoshiro {
	var s xoshiro
	for i := range s {
		seed += 0x9e3779b97f4a7c15
		z := (seed ^ seed>>30) * 0xbf58476d1ce4e5b9
		z = (z ^ z>>27) * 0x94d049bb133111eb
		s[i] = z ^ z>>31
	}
	return &s
}

func (s *xoshiro) float() float64 {
	a, b, c, d := s[0], s[1], s[2], s[3]
	s[0], s[1], s[2], s[3] = a^b^d, a^b^c, a^c^b<<17, bits.RotateLeft64(b^d, 45)
	return float64(bits.RotateLeft64(b*5, 7)*9>>11) / (1 << 53)
}

func (s *xoshiro) gaussian() float64 {
	radius := math.Sqrt(-2 * math.Log(1-s.float()))
	return radius * math.Sin(2*math.Pi*s.float())
}

func height(x float64) float64 { return x*x + 10 - 10*math.Cos(2*math.Pi*x) }

func main() {
	n := 1_500_000
	if len(os.Args) > 1 {
		n, _ = strconv.Atoi(os.Args[1])
	}
	random := newXoshiro(42)
	point, heights := make([]float64, dimensions), make([]float64, dimensions)
	for i := range point {
		point[i] = 10*random.float() - 5
		heights[i] = height(point[i])
	}
	accepted := 0
	for step := 1; step <= n; step++ {
		temperature := 20 * math.Pow(0.001, float64(step)/float64(n))
		i := int(random.float() * dimensions)
		x := point[i] + 0.5*random.gaussian()
		h := height(x)
		if h <= heights[i] || random.float() < math.Exp((heights[i]-h)/temperature) {
			point[i], heights[i] = x, h
			accepted++
		}
		if step%(n/5) == 0 {
			energy := 0.0
			for _, h := range heights {
				energy += h
			}
			fmt.Printf("step %d: energy %.4f, accepted %d\n", step, energy, accepted)
		}
	}
}
