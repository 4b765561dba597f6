// Ranks n pages that link to each other at random.

//go:build ignore

package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
)

var state = 1

func draw(below int) int {
	state = state * 48271 % 2147483647
	return state % below
}

func main() {
	n := 50_000
	if len(os.Args) > 1 {
		n, _ = strconv.Atoi(os.Args[1])
	}
	links := make([][]int, n)
	for page := range links {
		for range 1 + draw(12) {
			links[page] = append(links[page], draw(1+draw(n)))
		}
	}
	ranks := slices.Repeat([]float64{1 / float64(n)}, n)
	for range 300 {
		next := slices.Repeat([]float64{0.15 / float64(n)}, n)
		for page, targets := range links {
			share := 0.85 * ranks[page] / float64(len(targets))
			for _, target := range targets {
				next[target] += share
			}
		}
		ranks = next
	}
	fmt.Printf("%d %.6f\n", slices.Index(ranks, slices.Max(ranks)), slices.Max(ranks))
}
