// Finds the convex hulls of n sets of 2,000 random points.

//go:build ignore

package main

import (
	"cmp"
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

type point struct{ x, y float64 }

func cross(o, a, b point) float64 { return (a.x-o.x)*(b.y-o.y) - (a.y-o.y)*(b.x-o.x) }

func halfHull(points []point) []point {
	var hull []point
	for _, p := range points {
		for len(hull) >= 2 && cross(hull[len(hull)-2], hull[len(hull)-1], p) <= 0 {
			hull = hull[:len(hull)-1]
		}
		hull = append(hull, p)
	}
	return hull[:len(hull)-1]
}

func main() {
	n := 800
	if len(os.Args) > 1 {
		n, _ = strconv.Atoi(os.Args[1])
	}
	corners := 0
	for range n {
		points := make([]point, 2000)
		for i := range points {
			points[i] = point{float64(draw(100_000)) / 8, float64(draw(100_000)) / 8}
		}
		slices.SortFunc(points, func(a, b point) int { return cmp.Or(cmp.Compare(a.x, b.x), cmp.Compare(a.y, b.y)) })
		corners += len(halfHull(points))
		slices.Reverse(points)
		corners += len(halfHull(points))
	}
	fmt.Println(corners)
}
