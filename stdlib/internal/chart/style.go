package chart

import (
	"fmt"
	"image/color"
	"math"

	"github.com/godwit-vm/godwit/stdlib/internal/fmath"
)

// A pen with no width draws nothing.
type pen struct {
	color  color.NRGBA
	width  float64
	dashes []float64 // the lengths that are drawn and left out in turn
}

// A marker with no corners draws nothing.
type marker struct {
	color   color.NRGBA
	radius  float64
	corners []point // of a convex polygon round the origin
	isRound bool
}

// A style is how one series is drawn.
type style struct {
	color  color.NRGBA
	pen    pen
	marker marker
}

// newStyle takes the colour and the opacity that serve if the series names none.
func newStyle(s *Series, own color.NRGBA, alpha float64) (st style, err error) {
	if s.Color != "" {
		own, err = parseColor(s.Color)
		if err != nil {
			return st, err
		}
	}
	if s.Alpha != nil {
		alpha = *s.Alpha
	}
	switch {
	case !(alpha >= 0 && alpha <= 1):
		return st, fmt.Errorf("alpha is from 0 to 1, and not %g", alpha)
	case !(s.LineWidth >= 0 && s.LineWidth <= 20):
		return st, fmt.Errorf("linewidth is in points, from 0 to 20, and not %g", s.LineWidth)
	case !(s.MarkerSize >= 0 && s.MarkerSize <= 50):
		return st, fmt.Errorf("a marker is from 0 to 50 points across, and not %g; the s of scatter is the square of that", s.MarkerSize)
	}
	st.color = own
	st.color.A = byte(math.Round(255 * alpha))
	st.pen, err = newPen(s.LineStyle, own, s.LineWidth)
	if err != nil {
		return st, err
	}
	st.marker, err = newMarker(s.Marker, st.color, times(s.MarkerSize, 0.5))
	return st, err
}

func newPen(lineStyle string, c color.NRGBA, width float64) (pen, error) {
	p := pen{color: c, width: width}
	switch lineStyle {
	case "-", "solid":
	case "", "none":
		p.width = 0
	case "--", "dashed":
		p.dashes = []float64{3.7, 1.6}
	case ":", "dotted":
		p.dashes = []float64{1, 1.65}
	case "-.", "dashdot":
		p.dashes = []float64{6.4, 1.6, 1, 1.6}
	default:
		return p, fmt.Errorf(`there is no linestyle %q; there are "-", "--", ":", "-." and "" for none`, lineStyle)
	}
	for i := range p.dashes {
		p.dashes[i] *= max(width, 1)
	}
	return p, nil
}

func newMarker(name string, c color.NRGBA, radius float64) (marker, error) {
	m := marker{color: c, radius: radius}
	switch name {
	case "", "none":
	case "o":
		return roundMarker(c, radius), nil
	case ".":
		return roundMarker(c, times(radius, 0.5)), nil
	case "s":
		m.corners = []point{{-0.9, -0.9}, {0.9, -0.9}, {0.9, 0.9}, {-0.9, 0.9}}
	case "D":
		m.corners = []point{{0, -1.2}, {1.2, 0}, {0, 1.2}, {-1.2, 0}}
	case "^":
		m.corners = []point{{-1.15, -0.8}, {1.15, -0.8}, {0, 1.2}}
	case "v":
		m.corners = []point{{-1.15, 0.8}, {0, -1.2}, {1.15, 0.8}}
	default:
		return m, fmt.Errorf(`there is no marker %q; there are "o", ".", "s", "D", "^", "v" and "" for none`, name)
	}
	for i, corner := range m.corners {
		m.corners[i] = corner.scaled(radius)
	}
	return m, nil
}

func roundMarker(c color.NRGBA, radius float64) marker {
	const sides = 24
	m := marker{color: c, radius: radius, isRound: true}
	for i := range sides {
		angle := float64(i) * (2 * math.Pi / sides)
		m.corners = append(m.corners, point{fmath.Cos(angle), fmath.Sin(angle)}.scaled(radius))
	}
	return m
}
