// Groups n points of eight dimensions round twelve centres.

//go:build ignore

package main

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
)

var state = 1

func draw(below int) int {
	state = state * 48271 % 2147483647
	return state % below
}

func distance(a, b []float64) float64 {
	total := 0.0
	for i := range a {
		d := a[i] - b[i]
		total += float64(d * d)
	}
	return total
}

func table(rows int) [][]float64 {
	t := make([][]float64, rows)
	for i := range t {
		t[i] = make([]float64, 8)
	}
	return t
}

func main() {
	n := 40_000
	if len(os.Args) > 1 {
		n, _ = strconv.Atoi(os.Args[1])
	}
	points, centres := table(n), table(12)
	for _, p := range points {
		for i := range p {
			p[i] = float64(draw(1000)) / 10
		}
	}
	for k := range centres {
		copy(centres[k], points[k])
	}
	var sizes []int
	for range 40 {
		sums := table(12)
		sizes = make([]int, 12)
		for _, p := range points {
			best, least := 0, math.Inf(1)
			for k, centre := range centres {
				if d := distance(p, centre); d < least {
					best, least = k, d
				}
			}
			sizes[best]++
			for i, x := range p {
				sums[best][i] += x
			}
		}
		for k, sum := range sums {
			for i := range sum {
				sum[i] /= float64(max(sizes[k], 1))
			}
		}
		centres = sums
	}
	fmt.Println(slices.Min(sizes), slices.Max(sizes))
}
