package chart

import (
	"math"
	"slices"
)

// marks are a series as it lies in the frame.
//
// Invariant: all lie within the frame, but for rounding.
type marks struct {
	*Series
	style
	path      []point
	errorBars []point
	dots      []point
	alone     []point // points of a line with a gap on each side, which would otherwise not show
	bars      []box
}

func (m *marks) place(d *drawing) {
	*m = marks{Series: m.Series, style: m.style}
	if m.Kind == Bars {
		m.placeBars(d)
		return
	}
	all := make([]point, len(m.X))
	for i := range all {
		all[i] = d.frame.at(d.x.share(m.X[i]), d.y.share(m.Y[i]))
	}
	inside := d.frame.grown(1e-6)
	for line := range lines(all) {
		switch {
		case m.pen.width == 0:
		case len(line) > 1:
			m.path = appendClipped(m.path, inside, thinned(line, d.sheet)...)
		case inside.holds(line[0]) && m.marker.corners == nil:
			m.alone = append(m.alone, line[0])
		}
	}
	m.placeErrorBars(d, all)
	if m.marker.corners != nil {
		m.dots = slices.DeleteFunc(all, func(p point) bool { return !inside.holds(p) })
	}
}

// thinned keeps, of each run of points in one column of pixels, the first, the lowest, the highest and the last.
// Those draw the same line, so a series along x needs a few points for each column however long it is.
func thinned(line []point, s sheet) []point {
	if len(line) < 100 {
		return line
	}
	var kept []point
	for start := 0; start < len(line); {
		column := math.Floor(s.inPixels(line[start].x))
		lowest, highest, end := start, start, start
		for ; end < len(line) && math.Floor(s.inPixels(line[end].x)) == column; end++ {
			if line[end].y < line[lowest].y {
				lowest = end
			}
			if line[end].y > line[highest].y {
				highest = end
			}
		}
		for _, i := range slices.Compact([]int{start, min(lowest, highest), max(lowest, highest), end - 1}) {
			kept = append(kept, line[i])
		}
		start = end
	}
	return kept
}

// appendClipped adds to a path the parts of a line that are in a box.
func appendClipped(path []point, b box, line ...point) []point {
	goesOn := false
	for i := 1; i < len(line); i++ {
		from, to, ok := b.clip(line[i-1], line[i])
		if ok && !goesOn {
			path = append(path, gap, from)
		}
		if ok {
			path = append(path, to)
		}
		goesOn = ok && to == line[i]
	}
	return path
}

func (m *marks) placeErrorBars(d *drawing, centres []point) {
	const capReach, mostCapped = 2.5, 100
	add := func(from, to, across point) {
		if from.isGap() || to.isGap() {
			return
		}
		m.errorBars = appendClipped(m.errorBars, d.frame, from, to)
		if len(centres) <= mostCapped {
			m.errorBars = appendClipped(m.errorBars, d.frame, from.minus(across), from.plus(across))
			m.errorBars = appendClipped(m.errorBars, d.frame, to.minus(across), to.plus(across))
		}
	}
	across := func(v float64) float64 { return d.frame.at(d.x.reach(v), 0).x }
	up := func(v float64) float64 { return d.frame.at(0, d.y.reach(v)).y }
	for i, p := range centres {
		if len(m.XEnds) > 0 && !p.isGap() {
			add(point{across(m.XEnds[i]), p.y}, point{across(m.XEnds[len(centres)+i]), p.y}, point{0, capReach})
		}
		if len(m.YEnds) > 0 && !p.isGap() {
			add(point{p.x, up(m.YEnds[i])}, point{p.x, up(m.YEnds[len(centres)+i])}, point{capReach, 0})
		}
	}
}

// placeBars makes one bar of all that share a column of pixels, as high as the highest.
func (m *marks) placeBars(d *drawing) {
	corner := func(x, y float64) point {
		return d.frame.at(min(max(d.x.reach(x), 0), 1), min(max(d.y.reach(y), 0), 1))
	}
	pixel := d.inPoints(1)
	for i, height := range m.Y {
		p, q := corner(m.X[i], 0), corner(m.X[i+1], height)
		if p.isGap() || q.isGap() || p.x == q.x || p.y == q.y {
			continue
		}
		bar := d.snapBox(box{min(p.x, q.x), min(p.y, q.y), max(p.x, q.x), max(p.y, q.y)})
		if bar.width() > 6 { // Wide bars are easier to count with a line between them.
			bar.right -= pixel
		}
		bar.right, bar.top = max(bar.right, bar.left+pixel), max(bar.top, bar.bottom+pixel)
		last := len(m.bars) - 1
		if last >= 0 && m.bars[last].left == bar.left {
			other := m.bars[last]
			m.bars[last] = box{bar.left, min(bar.bottom, other.bottom), max(bar.right, other.right), max(bar.top, other.top)}
		} else {
			m.bars = append(m.bars, bar)
		}
	}
}

func (m *marks) errorPen() pen { return pen{color: m.pen.color, width: 1} }

func (m *marks) paint(s surface) {
	for _, bar := range m.bars {
		s.fill(bar, m.color)
	}
	s.stroke(m.errorBars, m.errorPen())
	s.stroke(m.path, m.pen)
	s.dots(m.alone, roundMarker(m.pen.color, m.pen.width))
	s.dots(m.dots, m.marker)
}

// meet reports whether any of the marks lies in a box.
func (m *marks) meet(b box) bool {
	for _, path := range [][]point{m.path, m.errorBars} {
		for line := range lines(path) {
			for i := 1; i < len(line); i++ {
				if _, _, crosses := b.clip(line[i-1], line[i]); crosses {
					return true
				}
			}
		}
	}
	return slices.ContainsFunc(m.dots, b.grown(m.marker.radius).holds) || slices.ContainsFunc(m.alone, b.holds) || slices.ContainsFunc(m.bars, b.meets)
}
