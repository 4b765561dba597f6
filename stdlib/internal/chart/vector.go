package chart

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"math"
	"strings"

	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgsvg"
)

// A vector is a surface that becomes SVG.
type vector struct {
	canvas *vgsvg.Canvas
	fits   []string // for each text, the attributes that make it as wide as was planned in any font
}

func newVector(s sheet) *vector {
	v := &vector{canvas: vgsvg.New(vg.Length(s.right), vg.Length(s.top))}
	v.fill(s.box, paperColor)
	return v
}

func (v *vector) fill(b box, c color.NRGBA) {
	v.canvas.SetColor(c)
	v.canvas.Fill(b.vg().Path())
}

func (v *vector) stroke(path []point, p pen) {
	if len(path) == 0 {
		return
	}
	var outline vg.Path
	for line := range lines(path) {
		outline.Move(line[0].vg())
		for _, next := range line[1:] {
			outline.Line(next.vg())
		}
	}
	var dashes []vg.Length
	for _, length := range p.dashes {
		dashes = append(dashes, vg.Length(length))
	}
	v.canvas.SetColor(p.color)
	v.canvas.SetLineWidth(vg.Length(p.width))
	v.canvas.SetLineDash(dashes, 0)
	v.canvas.Stroke(outline)
}

func (v *vector) dots(centres []point, m marker) {
	v.canvas.SetColor(m.color)
	for _, centre := range centres {
		if !m.isRound {
			v.canvas.Fill(appendPolygon(nil, centre, m.corners...))
			continue
		}
		var circle vg.Path
		circle.Move(centre.plus(point{m.radius, 0}).vg())
		circle.Arc(centre.vg(), vg.Length(m.radius), 0, 2*math.Pi)
		v.canvas.Fill(circle)
	}
}

func (v *vector) text(text string, size float64, at point, isTurned bool) {
	if text == "" {
		return
	}
	v.fits = append(v.fits, fit(text, size))
	v.canvas.Push()
	defer v.canvas.Pop()
	if isTurned {
		v.canvas.Translate(at.vg())
		v.canvas.Rotate(math.Pi / 2)
		at = point{}
	}
	v.canvas.SetColor(inkColor)
	v.canvas.FillString(font.Face{Font: font.Font{Variant: "Sans", Size: vg.Length(size)}, Face: typeface()}, at.vg(), text)
}

// fit gives nothing for a text with a character that the typeface lacks, whose width is only a guess.
func fit(text string, size float64) string {
	isKnown := true
	glyphs(text, func(glyph sfnt.GlyphIndex, _ fixed.Int26_6) { isKnown = isKnown && glyph != 0 })
	if !isKnown {
		return ""
	}
	return fmt.Sprintf(`textLength="%.2f" lengthAdjust="spacingAndGlyphs" `, textWidth(text, size))
}

func (v *vector) image(b box, picture *image.RGBA) { v.canvas.DrawImage(b.vg(), picture) }

// encode mends what vgsvg has no setting for. Each pattern has a quote or a bracket, which a user's text has only in escaped form.
func (v *vector) encode() ([]byte, error) {
	var out bytes.Buffer
	_, err := v.canvas.WriteTo(&out)
	mended := strings.NewReplacer(
		`<svg `, `<svg stroke-linejoin="round" xml:space="preserve" `,
		`"font-family:Liberation Sans;font-variant:normal;font-weight:normal;font-style:normal;`, `"font-family:Liberation Sans,Arial,Helvetica,sans-serif;`,
		`"data:image/jpg;`, `"data:image/png;`,
	).Replace(out.String())
	parts := strings.SplitAfter(mended, "<text ")
	for i, attributes := range v.fits {
		parts[i] += attributes
	}
	return []byte(strings.Join(parts, "")), err
}
