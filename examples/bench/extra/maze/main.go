// Searches a random maze of n by n cells breadth first, with tuples for places.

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

type place struct{ x, y int }

func main() {
	n := 1_000
	if len(os.Args) > 1 {
		n, _ = strconv.Atoi(os.Args[1])
	}
	walls := make([][]bool, n)
	for y := range walls {
		for range n {
			walls[y] = append(walls[y], draw(5) == 0)
		}
	}
	start := place{n / 2, n / 2}
	steps := map[place]int{start: 0}
	for queue := []place{start}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		for _, d := range []place{{1, 0}, {0, 1}, {-1, 0}, {0, -1}} {
			next := place{at.x + d.x, at.y + d.y}
			if next.x < 0 || next.x >= n || next.y < 0 || next.y >= n || walls[next.y][next.x] {
				continue
			}
			if _, seen := steps[next]; !seen {
				steps[next] = steps[at] + 1
				queue = append(queue, next)
			}
		}
	}
	farthest := 0
	for _, count := range steps {
		farthest = max(farthest, count)
	}
	fmt.Println(len(steps), farthest)
}
