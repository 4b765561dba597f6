package chart

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/png"

	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgimg"
)

// A raster is a surface that becomes PNG. It asks its canvas only to fill outlines, which that does in
// whole numbers. The canvas's own strokes, dashes and text go through floats that some CPUs fuse.
type raster struct {
	sheet
	canvas  *vgimg.Canvas
	picture *image.RGBA
}

// More marks than these are stamped, since outlines would take too long.
const (
	mostOutlinedDots     = 20_000
	mostOutlinedVertices = 50_000
	mostOutlinedPixels   = 3_000_000 // of a path's length
)

func newRaster(s sheet) raster {
	canvas := vgimg.NewWith(vgimg.UseWH(vg.Length(s.right), vg.Length(s.top)), vgimg.UseDPI(s.dpi))
	return raster{s, canvas, canvas.Image().(*image.RGBA)}
}

func (r raster) fill(b box, c color.NRGBA) {
	draw.Draw(r.picture, r.pixels(b), image.NewUniform(c), image.Point{}, draw.Over)
}

func (r raster) image(b box, picture *image.RGBA) {
	draw.Draw(r.picture, r.pixels(b), picture, image.Point{}, draw.Over)
}

func (r raster) crop(b box) *image.RGBA { return r.picture.SubImage(r.pixels(b)).(*image.RGBA) }

func (r raster) dots(centres []point, m marker) {
	if len(centres) > mostOutlinedDots {
		r.stampDots(centres, m)
		return
	}
	r.canvas.SetColor(m.color)
	for _, centre := range centres {
		r.canvas.Fill(appendPolygon(nil, centre, m.corners...))
	}
}

func (r raster) stroke(path []point, p pen) {
	if len(path) > mostOutlinedVertices || r.inPixels(lengthOf(path)) > mostOutlinedPixels {
		r.stampPath(path, p)
		return
	}
	if p.dashes != nil {
		path = dashed(path, p.dashes)
	}
	r.canvas.SetColor(p.color)
	// The time of one fill grows with the square of its edges, so a line goes in parts. They overlap, to leave no seam.
	const part = 32
	for line := range lines(path) {
		for start := 0; start < len(line)-1; start += part {
			r.canvas.Fill(outline(line[max(start-1, 0):min(start+part+1, len(line))], times(p.width, 0.5)))
		}
	}
}

// outline returns a band along each segment, and a wedge on the outside of each bend. All go anticlockwise, so none cancels another.
func outline(line []point, reach float64) (path vg.Path) {
	var last point // to the left of the segment before
	for i := 1; i < len(line); i++ {
		from, along, length := line[i-1], line[i].minus(line[i-1]), line[i-1].distance(line[i])
		if length < 1e-9 {
			continue
		}
		left := point{-along.y, along.x}.scaled(reach / length)
		right := left.scaled(-1)
		path = appendPolygon(path, from, left, right, along.plus(right), along.plus(left))
		turn := times(last.x, left.y) - times(last.y, left.x)
		if turn > 0 {
			path = appendPolygon(path, from, point{}, last.scaled(-1), right)
		} else if turn < 0 {
			path = appendPolygon(path, from, point{}, left, last)
		}
		last = left
	}
	return path
}

// dashed cuts a path into its dashes.
func dashed(path []point, dashes []float64) (cut []point) {
	for line := range lines(path) {
		cut = append(cut, gap, line[0])
		dash, left := 0, dashes[0]
		for i := 1; i < len(line); i++ {
			length, done := line[i-1].distance(line[i]), 0.0
			for length-done > left {
				done += left
				if dash%2 == 1 {
					cut = append(cut, gap)
				}
				cut = append(cut, line[i-1].toward(line[i], done/length))
				dash = (dash + 1) % len(dashes)
				left = dashes[dash]
			}
			left -= length - done
			if dash%2 == 0 {
				cut = append(cut, line[i])
			}
		}
	}
	return cut
}

func (r raster) text(text string, size float64, at point, isTurned bool) {
	at = point{r.snap(at.x), r.snap(at.y)}
	r.canvas.SetColor(inkColor)
	var buffer sfnt.Buffer
	glyphs(text, func(glyph sfnt.GlyphIndex, start fixed.Int26_6) {
		place := func(p fixed.Point26_6) vg.Point {
			offset := point{float64(start + p.X), float64(-p.Y)}.scaled(size / float64(unitsPerEm))
			if isTurned {
				offset = point{-offset.y, offset.x}
			}
			return at.plus(offset).vg()
		}
		segments, _ := typeface().LoadGlyph(&buffer, glyph, unitsPerEm, nil) // The index is the typeface's own.
		var path vg.Path
		for _, s := range segments {
			switch s.Op {
			case sfnt.SegmentOpMoveTo:
				path.Move(place(s.Args[0]))
			case sfnt.SegmentOpLineTo:
				path.Line(place(s.Args[0]))
			default: // TrueType has no cubic curves.
				path.QuadTo(place(s.Args[0]), place(s.Args[1]))
			}
		}
		r.canvas.Fill(path)
	})
}

func (r raster) encode() ([]byte, error) {
	var out bytes.Buffer
	err := png.Encode(&out, r.picture)
	return out.Bytes(), err
}
