package chart

import (
	"errors"
	"math"
)

// This file places the frame and all that stands round it, and paints those.

const (
	border     = 8 // round the whole figure
	frameWidth = 0.8
	tickLength = 3.5
	tickGap    = 3 // between a tick and its label
	labelGap   = 4
	barGap     = 12
	barWidth   = 12
	offsetRow  = lineSpacing * tickSize
)

type layout struct {
	frame                           box // its sides are whole pixels
	xRuler, yRuler, barRuler        ruler
	title, xLabel, yLabel, barLabel paragraph
}

// layOut keeps some width free at the right. The ticks and the lines of text depend on the frame's size, and
// the frame on the room that they take. So it goes round a few times, and lets the margins only grow.
func (d *drawing) layOut(reserved float64) error {
	const rounds, smallest = 4, 20
	free := d.grown(-border)
	free.right -= reserved
	room := free
	for range rounds {
		d.frame = d.snapBox(d.shaped(room))
		d.measure()
		left, bottom, right, top := d.margins()
		room = box{max(room.left, free.left+left), max(room.bottom, free.bottom+bottom), min(room.right, free.right-right), min(room.top, free.top-top)}
		if room.width() < smallest || room.height() < smallest {
			return errors.New("its labels leave no room for the data; give a larger figsize")
		}
	}
	d.frame = d.snapBox(d.shaped(room))
	for _, m := range d.marks {
		m.place(d)
	}
	return nil
}

// shaped gives a heat map's units the same length on both axes, unless that would make it a thin strip.
func (d *drawing) shaped(room box) box {
	const thinnest = 4
	ratio := (d.x.high - d.x.low) / (d.y.high - d.y.low)
	if len(d.heatMaps) == 0 || d.x.isLog || d.y.isLog || !(ratio >= 1.0/thinnest && ratio <= thinnest) {
		return room
	}
	half := point{min(room.width(), room.height()*ratio), min(room.height(), room.width()/ratio)}.scaled(0.5)
	centre := room.at(0.5, 0.5)
	return box{centre.x - half.x, centre.y - half.y, centre.x + half.x, centre.y + half.y}
}

func (d *drawing) measure() {
	const leastAcross, leastUp, betweenLabels = 42, 30, 14
	up := func(number) float64 { return leastUp / d.frame.height() }
	d.xRuler = d.x.ruler(func(n number) float64 { return max(n.width()+betweenLabels, leastAcross) / d.frame.width() })
	d.yRuler = d.y.ruler(up)
	centre := d.frame.at(0.5, 0.5)
	wide, high := 2*(min(centre.x, d.right-centre.x)-border), 2*(min(centre.y, d.top-centre.y)-border)
	d.title = wrap(d.figure.Title, titleSize, wide)
	d.xLabel = wrap(d.figure.X.Label, labelSize, wide)
	d.yLabel = wrap(d.figure.Y.Label, labelSize, high)
	if h := d.barred(); h != nil {
		d.barRuler = h.scale.ruler(up)
		d.barLabel = wrap(h.Colors.Label, labelSize, high)
	}
}

// barred returns the heat map that has the colour bar, or nil.
func (d *drawing) barred() *heatMap {
	if len(d.heatMaps) == 0 {
		return nil
	}
	return d.heatMaps[len(d.heatMaps)-1]
}

// margins returns the room that is needed on each side of the frame.
func (d *drawing) margins() (left, bottom, right, top float64) {
	left = d.yRuler.breadth() + d.yLabel.height()
	bottom = d.belowTicks() + d.xLabel.height()
	top = d.aboveOffsets() + d.title.height()
	if d.barred() != nil {
		right = barGap + max(barWidth+d.barRuler.breadth()+d.barLabel.height(), textWidth(d.barRuler.offset, tickSize))
	}
	for _, t := range d.xRuler.ticks {
		half := times(t.width(), 0.5)
		left = max(left, half-times(t.share, d.frame.width()))
		right = max(right, half-times(1-t.share, d.frame.width()))
	}
	return left, bottom, max(right, labelGap), top
}

// breadth is the room that an upright ruler takes.
func (r ruler) breadth() float64 {
	widest := 0.0
	for _, t := range r.ticks {
		widest = max(widest, t.width())
	}
	return tickLength + tickGap + widest + labelGap
}

func (d *drawing) belowTicks() float64 {
	below := tickLength + tickGap + tickSize + labelGap
	if d.xRuler.offset != "" {
		below += offsetRow
	}
	return below
}

func (d *drawing) aboveOffsets() float64 {
	if d.yRuler.offset != "" || d.barRuler.offset != "" {
		return labelGap + offsetRow
	}
	return labelGap + 1
}

func (d *drawing) paintAround(s surface) {
	f := d.frame
	d.paintOutline(s, f)
	baseline := f.bottom - tickLength - tickGap - 0.9*tickSize
	for _, t := range d.xRuler.ticks {
		foot := f.at(t.share, 0)
		s.fill(d.rule(foot.minus(point{0, t.length()}), foot, t.thickness()), inkColor)
		t.paint(s, point{foot.x - times(t.width(), 0.5), baseline})
	}
	s.text(d.xRuler.offset, tickSize, point{f.right - textWidth(d.xRuler.offset, tickSize), baseline - offsetRow}, false)
	d.paintUpright(s, d.yRuler, f, 0)
	d.title.paint(s, f.at(0.5, 1).plus(point{0, d.aboveOffsets() + d.title.height()}), 0.5, false)
	d.xLabel.paint(s, f.at(0.5, 0).minus(point{0, d.belowTicks()}), 0.5, false)
	d.yLabel.paint(s, f.at(0, 0.5).minus(point{d.yRuler.breadth() + d.yLabel.height(), 0}), 0.5, true)
	if h := d.barred(); h != nil {
		bar := d.snapBox(box{f.right + barGap, f.bottom, f.right + barGap + barWidth, f.top})
		s.image(bar, h.barPicture(d.sheet, bar))
		d.paintOutline(s, bar)
		d.paintUpright(s, d.barRuler, bar, 1)
		d.barLabel.paint(s, bar.at(1, 0.5).plus(point{d.barRuler.breadth(), 0}), 0.5, true)
	}
	if len(d.legend.entries) > 0 {
		d.legend.paint(s, d.sheet, d.legendPlace)
	}
}

func (d *drawing) paintOutline(s surface, b box) {
	for _, side := range [...]float64{0, 1} {
		s.fill(d.rule(b.at(0, side), b.at(1, side), frameWidth), inkColor)
		s.fill(d.rule(b.at(side, 0), b.at(side, 1), frameWidth), inkColor)
	}
}

// paintUpright paints a ruler on the left side of a box, which is side 0, or on its right, which is side 1.
func (d *drawing) paintUpright(s surface, r ruler, b box, side float64) {
	for _, t := range r.ticks {
		foot := b.at(side, t.share)
		tip := foot.x + math.Copysign(t.length(), side-0.5)
		s.fill(d.rule(point{min(foot.x, tip), foot.y}, point{max(foot.x, tip), foot.y}, t.thickness()), inkColor)
		start := tip + tickGap
		if side == 0 {
			start = tip - tickGap - t.width()
		}
		t.paint(s, point{start, foot.y - capitalHeight*tickSize/2})
	}
	s.text(r.offset, tickSize, point{b.left, b.top + labelGap}, false)
}

func (t tick) length() float64 {
	if t.text == "" {
		return 0.55 * tickLength
	}
	return tickLength
}

func (t tick) thickness() float64 {
	if t.text == "" {
		return 0.6 * frameWidth
	}
	return frameWidth
}
