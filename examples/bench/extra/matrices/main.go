// Multiplies two matrices of n rows, as lists of lists.

//go:build ignore

package main

import (
	"fmt"
	"os"
	"strconv"
)

var state = 1

func draw(below int) int {
	state = state * 48271 % 2147483647
	return state % below
}

func multiply(a, b [][]float64) [][]float64 {
	c := make([][]float64, len(a))
	for i, row := range a {
		c[i] = make([]float64, len(b[0]))
		for j := range c[i] {
			total := 0.0
			for k := range b {
				total += row[k] * b[k][j]
			}
			c[i][j] = total
		}
	}
	return c
}

func main() {
	n := 500
	if len(os.Args) > 1 {
		n, _ = strconv.Atoi(os.Args[1])
	}
	a := make([][]float64, n)
	for i := range a {
		for range n {
			a[i] = append(a[i], float64(draw(16))/4)
		}
	}
	trace := 0.0
	for i, row := range multiply(a, a) {
		trace += row[i]
	}
	fmt.Printf("%.4f\n", trace)
}
