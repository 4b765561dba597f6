// Codes n random symbols by Huffman's method, and decodes them again.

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

type node struct {
	weight, symbol int
	left, right    *node
}

func assign(at *node, path []bool, codes [][]bool) {
	if at.symbol >= 0 {
		codes[at.symbol] = path
		return
	}
	assign(at.left, append(slices.Clip(path), false), codes)
	assign(at.right, append(slices.Clip(path), true), codes)
}

func main() {
	n := 4_000_000
	if len(os.Args) > 1 {
		n, _ = strconv.Atoi(os.Args[1])
	}
	text, nodes := make([]int, n), make([]*node, 64)
	for i := range text {
		text[i] = draw(1 + draw(64))
	}
	for symbol := range nodes {
		nodes[symbol] = &node{symbol: symbol}
	}
	for _, symbol := range text {
		nodes[symbol].weight++
	}
	for len(nodes) > 1 {
		slices.SortStableFunc(nodes, func(a, b *node) int { return a.weight - b.weight })
		nodes = append(nodes[2:], &node{nodes[0].weight + nodes[1].weight, -1, nodes[0], nodes[1]})
	}
	codes := make([][]bool, 64)
	assign(nodes[0], nil, codes)

	var bits []bool
	for _, symbol := range text {
		bits = append(bits, codes[symbol]...)
	}
	var decoded []int
	at := nodes[0]
	for _, bit := range bits {
		if bit {
			at = at.right
		} else {
			at = at.left
		}
		if at.symbol >= 0 {
			decoded = append(decoded, at.symbol)
			at = nodes[0]
		}
	}
	fmt.Println(len(bits), slices.Equal(decoded, text))
}
