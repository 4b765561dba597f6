// Sums the edit distances between all pairs of n strings.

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

func distance(a, b string) int {
	above := make([]int, len(b)+1)
	for j := range above {
		above[j] = j
	}
	for i := range len(a) {
		row := make([]int, len(b)+1)
		row[0] = i + 1
		for j := range len(b) {
			cost := 1
			if a[i] == b[j] {
				cost = 0
			}
			row[j+1] = min(above[j+1]+1, row[j]+1, above[j]+cost)
		}
		above = row
	}
	return above[len(b)]
}

func main() {
	n := 200
	if len(os.Args) > 1 {
		n, _ = strconv.Atoi(os.Args[1])
	}
	words := make([]string, n)
	for i := range words {
		for range 40 {
			words[i] += string("acgt"[draw(4)])
		}
	}
	total := 0
	for _, a := range words {
		for _, b := range words {
			total += distance(a, b)
		}
	}
	fmt.Println(total)
}
