// Package chart turns a figure into SVG or PNG, on the canvases of gonum.org/v1/plot.
//
// It does not use that module's root package, which parses twelve fonts whenever a process starts, links
// the back ends for PDF, EPS and TeX, and places its ticks with arithmetic that differs between CPUs.
//
// Invariant: a figure gives the same bytes on every CPU, since a job that recovers elsewhere must repeat
// its writes. So logarithms come from fmath, and a product is rounded by [times] before anything is added to it.
//
// Lengths are in points, with y going up.
package chart

import (
	"errors"
	"fmt"
)

// A Figure is one pair of axes and what is drawn on them. Its names are Matplotlib's.
type Figure struct {
	Title         string
	X, Y          Axis
	Width, Height float64 // in inches
	DPI           int
	Grid          bool
	Legend        string // where it goes
	Series        []Series
}

// An Axis says how numbers are spread along a side of the frame, or over colours.
type Axis struct {
	Label    string
	Scale    string   // "linear" or "log"
	From, To *float64 // nil to fit the data
}

// The kinds of series.
const (
	Points = "points" // joined or not, with or without error bars
	Bars   = "bars"   // X has their edges, and so one more element than Y
	Image  = "image"  // X has the left and right edges, and Y the bottom and top
)

// A Series is some data and its style.
type Series struct {
	Kind                     string
	Label                    string
	Color, Marker, LineStyle string
	LineWidth, MarkerSize    float64
	Alpha                    *float64
	X, Y                     []float64
	// XEnds and YEnds are empty, or have the lower end of each error bar and then the upper end of each.
	XEnds, YEnds []float64

	Cells    []float64 // an image's rows, from the bottom
	Columns  int
	Colormap string
	Colors   Axis
}

const (
	pointsPerInch = 72
	mostPixels    = 1 << 25
)

// Pixels returns how many the figure has as a PNG, or why it cannot be drawn at that size.
func (f *Figure) Pixels() (int, error) {
	if !(f.Width >= 1 && f.Height >= 1 && f.Width <= 100 && f.Height <= 100) {
		return 0, fmt.Errorf("figsize is in inches, from 1 to 100, and not (%g, %g); the default is (6.4, 4.8)", f.Width, f.Height)
	}
	pixels := f.Width * f.Height * float64(f.DPI) * float64(f.DPI)
	if f.DPI < 36 || pixels > mostPixels {
		return 0, fmt.Errorf("dpi must be 36 or more, and give at most 33 million pixels, which %d does not; the default is 144", f.DPI)
	}
	return int(pixels), nil
}

// Render returns the figure as "svg" or "png".
func (f *Figure) Render(format string) ([]byte, error) {
	if format != "svg" && format != "png" {
		return nil, fmt.Errorf(`a figure can be "svg" or "png", and not %q`, format)
	}
	d, err := newDrawing(f)
	if err != nil {
		return nil, err
	}
	if format == "png" {
		s := newRaster(d.sheet)
		d.paintData(s)
		d.paintAround(s)
		return s.encode()
	}
	s := newVector(d.sheet)
	if d.isCrowded() {
		data := newRaster(d.sheet)
		d.paintData(data)
		s.image(d.frame, data.crop(d.frame))
	} else {
		d.paintData(s)
	}
	d.paintAround(s)
	return s.encode()
}

// check is for what the prelude makes sure of, but a stranger's program may not.
func (s *Series) check() error {
	endsFit := func(ends []float64) bool { return len(ends) == 0 || len(ends) == 2*len(s.X) }
	switch {
	case s.Kind == Points && len(s.X) == len(s.Y) && endsFit(s.XEnds) && endsFit(s.YEnds):
	case s.Kind == Bars && len(s.X) == len(s.Y)+1:
	case s.Kind == Image && len(s.X) == 2 && len(s.Y) == 2 && s.Columns > 0 && len(s.Cells)%s.Columns == 0:
	default:
		return errors.New("the parts of a series do not fit each other")
	}
	return nil
}
