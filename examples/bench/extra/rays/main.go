// Shades a picture of spheres, n pixels square, with small records for its vectors.

//go:build ignore

package main

import (
	"fmt"
	"math"
	"os"
	"strconv"
)

var state = 1

func draw(below int) int {
	state = state * 48271 % 2147483647
	return state % below
}

type vec struct{ x, y, z float64 }

type sphere struct {
	centre vec
	radius float64
}

func (v vec) minus(o vec) vec     { return vec{v.x - o.x, v.y - o.y, v.z - o.z} }
func (v vec) times(k float64) vec { return vec{v.x * k, v.y * k, v.z * k} }
func (v vec) dot(o vec) float64   { return v.x*o.x + v.y*o.y + v.z*o.z }
func (v vec) unit() vec           { return v.times(1 / math.Sqrt(v.dot(v))) }

func shade(spheres []sphere, ray vec) float64 {
	nearest, light := math.Inf(1), 0.0
	for _, s := range spheres {
		along := s.centre.dot(ray)
		aside := s.centre.minus(ray.times(along))
		inside := s.radius*s.radius - aside.dot(aside)
		if inside > 0 && along-math.Sqrt(inside) < nearest {
			nearest = along - math.Sqrt(inside)
			light = -ray.times(nearest).minus(s.centre).unit().dot(ray)
		}
	}
	return light
}

func main() {
	n := 1_500
	if len(os.Args) > 1 {
		n, _ = strconv.Atoi(os.Args[1])
	}
	spheres := make([]sphere, 30)
	for i := range spheres {
		spheres[i] = sphere{vec{float64(draw(20) - 10), float64(draw(20) - 10), float64(draw(10) + 20)}, 2.5}
	}
	total, side := 0.0, float64(n)
	for y := range n {
		for x := range n {
			total += shade(spheres, vec{float64(x)/side - 0.5, float64(y)/side - 0.5, 1}.unit())
		}
	}
	fmt.Printf("%.6f\n", total/(side*side))
}
