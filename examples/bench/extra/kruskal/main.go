// Finds the lightest spanning forest of a random graph with n nodes.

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

type edge struct{ from, to, weight int }

func root(parent []int, node int) int {
	for parent[node] != node {
		parent[node] = parent[parent[node]]
		node = parent[node]
	}
	return node
}

func main() {
	n := 100_000
	if len(os.Args) > 1 {
		n, _ = strconv.Atoi(os.Args[1])
	}
	edges, parent := make([]edge, 6*n), make([]int, n)
	for i := range edges {
		edges[i] = edge{draw(n), draw(n), draw(1_000_000)}
	}
	for i := range parent {
		parent[i] = i
	}
	slices.SortFunc(edges, func(a, b edge) int { return a.weight - b.weight })
	total := 0
	for _, e := range edges {
		if a, b := root(parent, e.from), root(parent, e.to); a != b {
			parent[a] = b
			total += e.weight
		}
	}
	fmt.Println(total)
}
