// Finds the first n ways to fill an empty sudoku, by backtracking.

//go:build ignore

package main

import (
	"fmt"
	"os"
	"strconv"
)

func fits(grid [][]int, row, column, digit int) bool {
	for i := range 9 {
		if grid[row][i] == digit || grid[i][column] == digit {
			return false
		}
		if grid[row-row%3+i/3][column-column%3+i%3] == digit {
			return false
		}
	}
	return true
}

func solve(grid [][]int, cell, wanted int) int {
	if cell == 81 {
		return 1
	}
	row, column, found := cell/9, cell%9, 0
	for digit := 1; digit <= 9; digit++ {
		if !fits(grid, row, column, digit) {
			continue
		}
		grid[row][column] = digit
		found += solve(grid, cell+1, wanted-found)
		if found == wanted {
			break
		}
		grid[row][column] = 0
	}
	return found
}

func main() {
	n := 100_000
	if len(os.Args) > 1 {
		n, _ = strconv.Atoi(os.Args[1])
	}
	grid := make([][]int, 9)
	for i := range grid {
		grid[i] = make([]int, 9)
	}
	found := solve(grid, 0, n)
	fmt.Println(found, grid[8][0], grid[8][8])
}
