package chart

import (
	"image"
	"image/color"

	"gonum.org/v1/plot/vg"
)

// A surface is what a drawing is painted on. Nothing is painted for an empty path, list or text.
type surface interface {
	fill(b box, c color.NRGBA)
	stroke(path []point, p pen)
	dots(centres []point, m marker)
	// text takes the start of the baseline. Turned text reads upwards.
	text(text string, size float64, at point, isTurned bool)
	// image takes a box whose sides are whole pixels, and a picture of just that size.
	image(b box, picture *image.RGBA)
}

// pixels returns a box as an image counts, from the top.
func (s sheet) pixels(b box) image.Rectangle {
	height := s.pixel(s.top)
	return image.Rect(s.pixel(b.left), height-s.pixel(b.top), s.pixel(b.right), height-s.pixel(b.bottom))
}

func (s sheet) newPicture(b box) *image.RGBA {
	return image.NewRGBA(image.Rectangle{Max: s.pixels(b).Size()})
}

func (p point) vg() vg.Point { return vg.Point{X: vg.Length(p.x), Y: vg.Length(p.y)} }

func (b box) vg() vg.Rectangle {
	return vg.Rectangle{Min: point{b.left, b.bottom}.vg(), Max: point{b.right, b.top}.vg()}
}

// appendPolygon adds one whose corners are given from an origin.
func appendPolygon(path vg.Path, origin point, corners ...point) vg.Path {
	path.Move(origin.plus(corners[0]).vg())
	for _, corner := range corners[1:] {
		path.Line(origin.plus(corner).vg())
	}
	path.Close()
	return path
}
