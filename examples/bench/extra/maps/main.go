// Maps under churn, n steps each: counts by int key, a sliding window of keys, and a walk that toggles tuple keys.

//go:build ignore

package main

import (
	"fmt"
	"os"
	"strconv"
)

var seed int64 = 42

func randBelow(limit int) int {
	seed = seed * 48271 % 2147483647
	return int(seed) % limit
}

func countKeys(n int) {
	counts := map[int]int{}
	for range n {
		counts[randBelow(100_000)*1024]++
	}
	squares := 0
	for _, count := range counts {
		squares += count * count
	}
	fmt.Println(len(counts), squares)
}

func slideWindow(n int) {
	window := map[int]int{}
	dropped := 0
	for i := range n {
		window[i*7] = randBelow(1000)
		if i >= 5000 {
			oldest := (i - 5000) * 7
			dropped += window[oldest]
			delete(window, oldest)
		}
	}
	fmt.Println(len(window), dropped)
}

type cell struct{ x, y int }

func toggleCells(n int) {
	lit := map[cell]int{}
	var at cell
	for i := range n {
		at.x += randBelow(3) - 1
		at.y += randBelow(3) - 1
		if _, ok := lit[at]; ok {
			delete(lit, at)
		} else {
			lit[at] = i
		}
	}
	spread := 0
	for c := range lit {
		spread += max(c.x, -c.x) + max(c.y, -c.y)
	}
	fmt.Println(len(lit), spread)
}

func main() {
	n := 1_000_000
	if len(os.Args) > 1 {
		n, _ = strconv.Atoi(os.Args[1])
	}
	countKeys(n)
	slideWindow(n)
	toggleCells(n)
}
