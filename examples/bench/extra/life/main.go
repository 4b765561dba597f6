// Plays n generations of Life on a torus.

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

func empty(size int) [][]bool {
	grid := make([][]bool, size)
	for y := range grid {
		grid[y] = make([]bool, size)
	}
	return grid
}

func step(grid [][]bool) [][]bool {
	size := len(grid)
	next := empty(size)
	for y := range size {
		for x := range size {
			near := 0
			for dy := -1; dy <= 1; dy++ {
				for dx := -1; dx <= 1; dx++ {
					if (dx != 0 || dy != 0) && grid[(y+dy+size)%size][(x+dx+size)%size] {
						near++
					}
				}
			}
			next[y][x] = near == 3 || near == 2 && grid[y][x]
		}
	}
	return next
}

func main() {
	n := 600
	if len(os.Args) > 1 {
		n, _ = strconv.Atoi(os.Args[1])
	}
	grid := empty(96)
	for _, row := range grid {
		for x := range row {
			row[x] = draw(3) == 0
		}
	}
	for range n {
		grid = step(grid)
	}
	alive := 0
	for _, cell := range slices.Concat(grid...) {
		if cell {
			alive++
		}
	}
	fmt.Println(alive)
}
