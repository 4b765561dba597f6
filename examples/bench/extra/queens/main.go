// Counts the ways to place n queens, by recursion with backtracking, on each board up to n.

//go:build ignore

package main

import (
	"fmt"
	"os"
	"strconv"
)

type board struct {
	size                     int
	columns, rising, falling []bool
}

func (b *board) mark(row, column int, taken bool) {
	b.columns[column] = taken
	b.rising[row+column] = taken
	b.falling[row-column+b.size] = taken
}

func (b *board) solutions(row int) int {
	if row == b.size {
		return 1
	}
	found := 0
	for column := range b.size {
		if b.columns[column] || b.rising[row+column] || b.falling[row-column+b.size] {
			continue
		}
		b.mark(row, column, true)
		found += b.solutions(row + 1)
		b.mark(row, column, false)
	}
	return found
}

func main() {
	n := 13
	if len(os.Args) > 1 {
		n, _ = strconv.Atoi(os.Args[1])
	}
	for size := 1; size <= n; size++ {
		b := board{size, make([]bool, size), make([]bool, 2*size), make([]bool, 2*size)}
		fmt.Println(size, b.solutions(0))
	}
}
