package chart

import (
	"fmt"
	"slices"
)

const (
	legendPadding = 5
	legendInset   = 6 // from the frame
	swatchWidth   = 20
	entryGap      = 2
)

// A corner is a place for a legend, as shares of the frame's free width and height.
type corner struct {
	name       string
	across, up float64
}

// corners are in the order in which they are tried.
var corners = []corner{
	{"upper right", 1, 1}, {"upper left", 0, 1}, {"lower right", 1, 0}, {"lower left", 0, 0},
	{"center right", 1, 0.5}, {"center left", 0, 0.5}, {"upper center", 0.5, 1}, {"lower center", 0.5, 0},
}

// cornersFor returns the places in the frame that a figure allows its legend.
func cornersFor(place string) ([]corner, error) {
	i := slices.IndexFunc(corners, func(c corner) bool { return c.name == place })
	switch {
	case i >= 0:
		return corners[i : i+1], nil
	case place == "best":
		return corners, nil
	case place == "outside" || place == "none":
		return nil, nil
	}
	return nil, fmt.Errorf(`a legend cannot be at %q; give "best", "outside", "none", or a place such as "upper left"`, place)
}

type entry struct {
	text paragraph
	of   *marks // nil for the count of those that had no room
}

type legend struct {
	entries       []entry
	width, height float64
}

func newLegend(series []*marks, mostWidth, mostHeight float64) legend {
	labelled := slices.DeleteFunc(slices.Clone(series), func(m *marks) bool { return m.Label == "" })
	l := legend{height: 2*legendPadding - entryGap}
	for i, m := range labelled {
		e := entry{wrap(m.Label, tickSize, mostWidth), m}
		needed := e.text.height()
		if i < len(labelled)-1 {
			needed += lineSpacing*tickSize + entryGap
		}
		if l.height+needed+entryGap > mostHeight {
			e = entry{text: wrap(fmt.Sprintf("%d more", len(labelled)-i), tickSize, mostWidth)}
		}
		l.entries = append(l.entries, e)
		l.width = max(l.width, 3*legendPadding+swatchWidth+e.text.width())
		l.height += e.text.height() + entryGap
		if e.of == nil {
			break
		}
	}
	return l
}

// in returns where the legend lies at a corner of an area.
func (l legend) in(area box, c corner) box {
	p := box{area.left, area.bottom, area.right - l.width, area.top - l.height}.at(c.across, c.up)
	return box{p.x, p.y, p.x + l.width, p.y + l.height}
}

func (l legend) paint(s surface, on sheet, place box) {
	place = on.snapBox(place)
	s.fill(place, borderColor)
	s.fill(place.grown(-on.inPoints(1)), paperColor)
	top := point{place.left + legendPadding, place.top - legendPadding}
	for _, e := range l.entries {
		e.text.paint(s, top.plus(point{swatchWidth + legendPadding, 0}), 0, false)
		if e.of != nil {
			swatch(e.of, top.plus(point{swatchWidth / 2, -lineSpacing * tickSize / 2})).paint(s)
		}
		top.y -= e.text.height() + entryGap
	}
}

// swatch returns a sample of a series. Its marker is kept large and solid enough to be seen, and small enough to fit.
func swatch(of *marks, centre point) *marks {
	m := &marks{style: of.style}
	reach := point{swatchWidth / 2, 0}
	if of.Kind == Bars {
		m.bars = []box{{centre.x - reach.x, centre.y - 4, centre.x + reach.x, centre.y + 4}}
		return m
	}
	if m.pen.width > 0 {
		m.path = []point{centre.minus(reach), centre.plus(reach)}
	}
	if len(of.YEnds) > 0 {
		m.errorBars = append(m.errorBars, gap, centre.minus(point{0, 5.5}), centre.plus(point{0, 5.5}))
	}
	if len(of.XEnds) > 0 {
		m.errorBars = append(m.errorBars, gap, centre.minus(point{5.5, 0}), centre.plus(point{5.5, 0}))
	}
	if m.marker.corners != nil {
		solid := m.color
		solid.A = max(solid.A, 160)
		m.marker, _ = newMarker(of.Marker, solid, min(max(times(of.MarkerSize, 0.5), 2), 5)) // The name has been checked.
		m.dots = []point{centre}
	}
	return m
}
