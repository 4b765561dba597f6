// Inserts n random keys into a balanced tree.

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

type node struct {
	key, height int
	left, right *node
}

func height(t *node) int {
	if t == nil {
		return 0
	}
	return t.height
}

func measured(t *node) *node {
	t.height = 1 + max(height(t.left), height(t.right))
	return t
}

func turnRight(t *node) *node {
	top := t.left
	t.left = top.right
	top.right = measured(t)
	return measured(top)
}

func turnLeft(t *node) *node {
	top := t.right
	t.right = top.left
	top.left = measured(t)
	return measured(top)
}

func insert(t *node, key int) *node {
	if t == nil {
		return &node{key: key, height: 1}
	}
	if key < t.key {
		t.left = insert(t.left, key)
	}
	if key > t.key {
		t.right = insert(t.right, key)
	}
	lean := height(t.left) - height(t.right)
	if lean > 1 {
		if key > t.left.key {
			t.left = turnLeft(t.left)
		}
		return turnRight(t)
	}
	if lean < -1 {
		if key < t.right.key {
			t.right = turnRight(t.right)
		}
		return turnLeft(t)
	}
	return measured(t)
}

func main() {
	n := 1_000_000
	if len(os.Args) > 1 {
		n, _ = strconv.Atoi(os.Args[1])
	}
	var root *node
	for range n {
		root = insert(root, draw(100_000))
	}
	fmt.Println(root.key, root.height)
}
