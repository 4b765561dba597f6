// Evaluates a random tree of a union's records at n points.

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

type (
	expr     interface{ isExpr() }
	number   struct{ value int }
	variable struct{}
	sum      struct{ left, right expr }
	product  struct{ left, right expr }
)

func (*number) isExpr()   {}
func (*variable) isExpr() {}
func (*sum) isExpr()      {}
func (*product) isExpr()  {}

func grow(depth int) expr {
	switch first := draw(2) == 0; {
	case depth == 0 && first:
		return &number{draw(100)}
	case depth == 0:
		return &variable{}
	case first:
		return &sum{grow(depth - 1), grow(depth - 1)}
	}
	return &product{grow(depth - 1), grow(depth - 1)}
}

func evaluate(e expr, x int) int {
	switch e := e.(type) {
	case *number:
		return e.value
	case *sum:
		return (evaluate(e.left, x) + evaluate(e.right, x)) % 1_000_003
	case *product:
		return evaluate(e.left, x) * evaluate(e.right, x) % 1_000_003
	}
	return x
}

func main() {
	n := 20_000
	if len(os.Args) > 1 {
		n, _ = strconv.Atoi(os.Args[1])
	}
	tree, total := grow(10), 0
	for x := range n {
		total += evaluate(tree, x)
	}
	fmt.Println(total)
}
