package chart

import (
	"image"
	"image/draw"
	"math"
)

// This file draws very many marks, without smoothing their edges. It counts the marks at each
// pixel, and then stamps each pixel once, so the time for a mark does not grow with its size.

// A tally has a count for each pixel of a picture.
type tally struct {
	image.Point // the size
	counts      []int32
}

func newTally(size image.Point) tally { return tally{size, make([]int32, size.X*size.Y)} }

func (r raster) pixelOf(p point) image.Point {
	size := r.picture.Rect.Size()
	return image.Pt(min(max(int(r.inPixels(p.x)), 0), size.X-1), min(max(int(r.inPixels(r.top-p.y)), 0), size.Y-1))
}

func (r raster) stampDots(centres []point, m marker) {
	t := newTally(r.picture.Rect.Size())
	for _, centre := range centres {
		p := r.pixelOf(centre)
		t.counts[p.Y*t.X+p.X]++
	}
	r.stamp(t, m)
}

// stampPath leaves out the dashes, which such a tangle would hide.
func (r raster) stampPath(path []point, p pen) {
	t := newTally(r.picture.Rect.Size())
	for line := range lines(path) {
		for i := 1; i < len(line); i++ {
			t.mark(r.pixelOf(line[i-1]), r.pixelOf(line[i]))
		}
	}
	r.stamp(t, roundMarker(p.color, times(p.width, 0.5)))
}

// mark sets the pixels along a segment. It steps in numbers with 32 bits after the point.
func (t tally) mark(from, to image.Point) {
	d := to.Sub(from)
	steps := int64(max(d.X, -d.X, d.Y, -d.Y, 1))
	x, y := int64(from.X)<<32+1<<31, int64(from.Y)<<32+1<<31
	dx, dy := int64(d.X)<<32/steps, int64(d.Y)<<32/steps
	for range steps + 1 {
		t.counts[int(y>>32)*t.X+int(x>>32)] = 1
		x, y = x+dx, y+dy
	}
}

// A run is the pixels from..to of one row of a marker, counted from its centre.
type run struct{ row, from, to int }

// runsOf cuts a marker into rows.
func (r raster) runsOf(m marker) (runs []run) {
	reach := r.pixel(2 * m.radius)
	for row := -reach; row <= reach; row++ {
		y := r.inPoints(float64(-row))
		left, right := math.Inf(1), math.Inf(-1)
		for i, p := range m.corners {
			q := m.corners[(i+1)%len(m.corners)]
			if (p.y < y) != (q.y < y) {
				x := between(p.x, q.x, (y-p.y)/(q.y-p.y))
				left, right = min(left, x), max(right, x)
			}
		}
		if left <= right {
			runs = append(runs, run{row, int(math.Ceil(r.inPixels(left))), int(math.Floor(r.inPixels(right))) + 1})
		}
	}
	return runs
}

func (r raster) stamp(centres tally, m marker) {
	// Each run adds at its start and takes away at its end, so the sum along a row is the number of marks over a pixel.
	changes := newTally(centres.Add(image.Pt(1, 0)))
	runs := r.runsOf(m)
	for at, count := range centres.counts {
		if count == 0 {
			continue
		}
		x, y := at%centres.X, at/centres.X
		for _, run := range runs {
			if row := y + run.row; row >= 0 && row < centres.Y {
				changes.counts[row*changes.X+min(max(x+run.from, 0), centres.X)] += count
				changes.counts[row*changes.X+min(max(x+run.to, 0), centres.X)] -= count
			}
		}
	}
	cover, mask := coverOfLayers(m.color.A), image.NewAlpha(r.picture.Rect)
	for y := range centres.Y {
		layers := int32(0)
		for x := range centres.X {
			layers += changes.counts[y*changes.X+x]
			mask.Pix[y*mask.Stride+x] = cover[min(max(int(layers), 0), len(cover)-1)]
		}
	}
	solid := m.color
	solid.A = 255
	draw.DrawMask(r.picture, r.picture.Rect, image.NewUniform(solid), image.Point{}, mask, image.Point{}, draw.Over)
}

// coverOfLayers returns the opacity of each number of layers. With the last, even the faintest colour is solid.
func coverOfLayers(alpha byte) []byte {
	cover, showing := make([]byte, 2048), 1.0
	for layers := range cover {
		cover[layers] = byte(math.Round(255 * (1 - showing)))
		showing = times(showing, 1-float64(alpha)/255)
	}
	return cover
}
