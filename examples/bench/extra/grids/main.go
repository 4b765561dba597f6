// Breadth-first searches of an n by n maze, with a list as the queue, at top level and inside try.

//go:build ignore

package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
)

type cell struct{ row, column int }

var moves = []cell{{0, 1}, {1, 0}, {0, -1}, {-1, 0}}

var seed int64 = 42

func randBelow(limit int) int {
	seed = seed * 48271 % 2147483647
	return int(seed) % limit
}

func search(walls [][]bool, start cell) (reached, farthest int, err error) {
	if walls[start.row][start.column] {
		return 0, 0, errors.New("in a wall")
	}
	n := len(walls)
	dist := make([][]int, n)
	for row := range dist {
		dist[row] = slices.Repeat([]int{-1}, n)
	}
	dist[start.row][start.column] = 0
	queue := []cell{start}
	for len(queue) > 0 {
		at := queue[0]
		queue = queue[1:]
		reached++
		farthest = dist[at.row][at.column]
		for _, move := range moves {
			r, c := at.row+move.row, at.column+move.column
			if r >= 0 && r < n && c >= 0 && c < n && !walls[r][c] && dist[r][c] < 0 {
				dist[r][c] = farthest + 1
				queue = append(queue, cell{r, c})
			}
		}
	}
	return reached, farthest, nil
}

func main() {
	n := 800
	if len(os.Args) > 1 {
		n, _ = strconv.Atoi(os.Args[1])
	}
	walls := make([][]bool, n)
	for row := range walls {
		walls[row] = make([]bool, n)
		for column := range n {
			walls[row][column] = randBelow(100) < 25
		}
	}
	for range 12 {
		start := cell{randBelow(n), randBelow(n)}
		if reached, farthest, err := search(walls, start); err != nil {
			fmt.Printf("from %d,%d: %v\n", start.row, start.column, err)
		} else {
			fmt.Printf("from %d,%d: reached %d, farthest %d\n", start.row, start.column, reached, farthest)
		}
	}
}
