// Sieves the primes below n, and finds the widest gap between two.

//go:build ignore

package main

import (
	"fmt"
	"os"
	"strconv"
)

func main() {
	n := 30_000_000
	if len(os.Args) > 1 {
		n, _ = strconv.Atoi(os.Args[1])
	}
	composite := make([]bool, n)
	var primes []int
	for i := 2; i < n; i++ {
		if composite[i] {
			continue
		}
		primes = append(primes, i)
		for j := i * i; j < n; j += i {
			composite[j] = true
		}
	}
	widest := 0
	for i := 1; i < len(primes); i++ {
		widest = max(widest, primes[i]-primes[i-1])
	}
	fmt.Println(len(primes), widest)
}
