// Sends the Collatz sequences of 1 to n through generators.

//go:build ignore

package main

import (
	"fmt"
	"iter"
	"os"
	"strconv"
)

func collatz(x int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for x != 1 && yield(x) {
			if x%2 == 0 {
				x /= 2
			} else {
				x = 3*x + 1
			}
		}
	}
}

func odd(items iter.Seq[int]) iter.Seq[int] {
	return func(yield func(int) bool) {
		for x := range items {
			if x%2 == 1 && !yield(x) {
				return
			}
		}
	}
}

func main() {
	n := 300_000
	if len(os.Args) > 1 {
		n, _ = strconv.Atoi(os.Args[1])
	}
	total := 0
	for start := 1; start <= n; start++ {
		for x := range odd(collatz(start)) {
			total += x % 1000
		}
	}
	fmt.Println(total)
}
