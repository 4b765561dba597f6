package chart

import "math"

// times is a product that no compiler may fuse with a sum.
func times(a, b float64) float64 { return float64(a * b) }

// between returns what lies a share of the way from a to b.
func between(a, b, share float64) float64 { return a + times(share, b-a) }

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

type point struct{ x, y float64 }

// gap parts the lines of a path.
var gap = point{math.NaN(), math.NaN()}

func (p point) isGap() bool { return math.IsNaN(p.x) || math.IsNaN(p.y) }

func (p point) plus(q point) point { return point{p.x + q.x, p.y + q.y} }

func (p point) minus(q point) point { return point{p.x - q.x, p.y - q.y} }

func (p point) scaled(by float64) point { return point{times(p.x, by), times(p.y, by)} }

func (p point) toward(q point, share float64) point {
	return point{between(p.x, q.x, share), between(p.y, q.y, share)}
}

func (p point) distance(q point) float64 {
	d := q.minus(p)
	return math.Sqrt(times(d.x, d.x) + times(d.y, d.y))
}

// lines yields the stretches of a path between its gaps.
func lines(path []point) func(yield func([]point) bool) {
	return func(yield func([]point) bool) {
		start := 0
		for end := 0; end <= len(path); end++ {
			if end < len(path) && !path[end].isGap() {
				continue
			}
			if end > start && !yield(path[start:end]) {
				return
			}
			start = end + 1
		}
	}
}

func lengthOf(path []point) (length float64) {
	for line := range lines(path) {
		for i := 1; i < len(line); i++ {
			length += line[i-1].distance(line[i])
		}
	}
	return length
}

type box struct{ left, bottom, right, top float64 }

func (b box) width() float64 { return b.right - b.left }

func (b box) height() float64 { return b.top - b.bottom }

// at returns the point that is a share of the width and of the height from the lower left corner.
func (b box) at(across, up float64) point {
	return point{between(b.left, b.right, across), between(b.bottom, b.top, up)}
}

func (b box) grown(by float64) box { return box{b.left - by, b.bottom - by, b.right + by, b.top + by} }

func (b box) holds(p point) bool {
	return b.left <= p.x && p.x <= b.right && b.bottom <= p.y && p.y <= b.top
}

func (b box) meets(c box) bool {
	return b.left < c.right && c.left < b.right && b.bottom < c.top && c.bottom < b.top
}

// clip returns the part of a segment that lies in the box, by Liang and Barsky's method. An end that is inside stays as it is.
func (b box) clip(p, q point) (from, to point, ok bool) {
	if b.holds(p) && b.holds(q) {
		return p, q, true
	}
	enter, leave := 0.0, 1.0
	d := q.minus(p)
	for _, side := range [...]struct{ speed, room float64 }{{-d.x, p.x - b.left}, {d.x, b.right - p.x}, {-d.y, p.y - b.bottom}, {d.y, b.top - p.y}} {
		switch {
		case side.speed < 0:
			enter = max(enter, side.room/side.speed)
		case side.speed > 0:
			leave = min(leave, side.room/side.speed)
		case side.room < 0:
			return p, q, false
		}
	}
	return p.toward(q, enter), q.toward(p, 1-leave), enter < leave
}

// A sheet is the whole figure. Its sides are whole pixels.
type sheet struct {
	box
	dpi int
}

func newSheet(f *Figure) sheet {
	s := sheet{dpi: f.DPI}
	s.box = s.snapBox(box{0, 0, f.Width * pointsPerInch, f.Height * pointsPerInch})
	return s
}

func (s sheet) inPixels(length float64) float64 { return length * float64(s.dpi) / pointsPerInch }

func (s sheet) inPoints(pixels float64) float64 { return pixels * pointsPerInch / float64(s.dpi) }

// pixel returns the nearest edge between pixels.
func (s sheet) pixel(at float64) int { return int(math.Round(s.inPixels(at))) }

func (s sheet) snap(at float64) float64 { return s.inPoints(float64(s.pixel(at))) }

func (s sheet) snapBox(b box) box {
	return box{s.snap(b.left), s.snap(b.bottom), s.snap(b.right), s.snap(b.top)}
}

// rule returns a crisp horizontal or vertical line, which starts at its lower left end, as a box.
func (s sheet) rule(from, to point, width float64) box {
	thickness := s.inPoints(float64(max(s.pixel(width), 1)))
	half := times(thickness, 0.5)
	return box{s.snap(from.x - half), s.snap(from.y - half), s.snap(to.x-half) + thickness, s.snap(to.y-half) + thickness}
}
