// Packs the most valuable of n items into a sack, by dynamic programming.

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

type item struct{ weight, value int }

func mostValue(items []item, capacity int) int {
	best := make([]int, capacity+1)
	for _, it := range items {
		for room := capacity; room >= it.weight; room-- {
			best[room] = max(best[room], best[room-it.weight]+it.value)
		}
	}
	return best[capacity]
}

func main() {
	n := 8_000
	if len(os.Args) > 1 {
		n, _ = strconv.Atoi(os.Args[1])
	}
	items := make([]item, n)
	for i := range items {
		items[i] = item{1 + draw(300), draw(1000)}
	}
	fmt.Println(mostValue(items, 5*n+400))
}
