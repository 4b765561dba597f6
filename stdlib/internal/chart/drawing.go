package chart

import (
	"slices"
)

// A drawing is a figure whose every part has its place.
type drawing struct {
	sheet
	figure   *Figure
	x, y     *scale
	marks    []*marks
	heatMaps []*heatMap // the last has the colour bar

	layout
	legend      legend
	legendPlace box
}

func newDrawing(f *Figure) (*drawing, error) {
	if _, err := f.Pixels(); err != nil {
		return nil, err
	}
	d := &drawing{sheet: newSheet(f), figure: f}
	if err := d.styleSeries(); err != nil {
		return nil, err
	}
	if err := d.fitAxes(); err != nil {
		return nil, err
	}
	return d, d.arrange()
}

func (d *drawing) styleSeries() error {
	all := d.figure.Series
	histograms, coloured := 0, 0
	for _, s := range all {
		if s.Kind == Bars {
			histograms++
		}
	}
	for i := range all {
		s := &all[i]
		if err := s.check(); err != nil {
			return err
		}
		if s.Kind == Image {
			h, err := newHeatMap(s)
			if err != nil {
				return err
			}
			d.heatMaps = append(d.heatMaps, h)
			continue
		}
		alpha := 1.0
		if s.Kind == Bars && histograms > 1 { // Or one would hide another.
			alpha = 0.6
		}
		st, err := newStyle(s, cycleColor(coloured), alpha)
		if err != nil {
			return err
		}
		if s.Color == "" {
			coloured++
		}
		d.marks = append(d.marks, &marks{Series: s, style: st})
	}
	return nil
}

func (d *drawing) fitAxes() error {
	const margin = 0.05
	x, err := newFitting("x", d.figure.X)
	if err != nil {
		return err
	}
	y, err := newFitting("y", d.figure.Y)
	if err != nil {
		return err
	}
	for _, h := range d.heatMaps {
		x.addSide(h.X, h.Columns)
		y.addSide(h.Y, h.rows())
	}
	for _, m := range d.marks {
		if m.Kind == Bars {
			x.add(m.X...)
			y.add(m.Y...)
			y.addEdges(0)
			continue
		}
		for i := range m.X {
			if x.takes(m.X[i]) && y.takes(m.Y[i]) {
				x.addPoint(m.X, m.XEnds, i)
				y.addPoint(m.Y, m.YEnds, i)
			}
		}
	}
	d.x, d.y = x.settle(margin), y.settle(margin)
	return nil
}

func (f *fitting) addSide(ends []float64, cells int) {
	f.addEdges(ends...)
	f.isFlipped = ends[0] > ends[1]
	f.countsCells = min(ends[0], ends[1]) == -0.5 && max(ends[0], ends[1]) == float64(cells)-0.5
}

func (f *fitting) addPoint(values, ends []float64, i int) {
	f.add(values[i])
	if len(ends) > 0 {
		f.add(ends[i], ends[len(values)+i])
	}
}

// arrange puts the legend at the first corner where it hides nothing, and otherwise beside the frame.
func (d *drawing) arrange() error {
	allowed, err := cornersFor(d.figure.Legend)
	if err != nil {
		return err
	}
	if err := d.layOut(0); err != nil {
		return err
	}
	if d.figure.Legend != "none" {
		d.legend = newLegend(d.marks, d.width()*0.3, d.frame.height()-2*legendInset)
	}
	if len(d.legend.entries) == 0 {
		return nil
	}
	for _, c := range allowed {
		d.legendPlace = d.legend.in(d.frame.grown(-legendInset), c)
		if len(allowed) == 1 || d.isFree(d.legendPlace.grown(2)) {
			return nil
		}
	}
	if err := d.layOut(d.legend.width + legendInset); err != nil {
		return err
	}
	beside := d.grown(-border)
	beside.top = max(d.frame.top, beside.bottom+d.legend.height)
	d.legendPlace = d.legend.in(beside, corners[0])
	return nil
}

func (d *drawing) isFree(b box) bool {
	return len(d.heatMaps) == 0 && b.width() < d.frame.width() && !slices.ContainsFunc(d.marks, func(m *marks) bool { return m.meet(b) })
}

// isCrowded reports whether the data would make an SVG file large, and slow to show.
func (d *drawing) isCrowded() bool {
	const mostBytes, perVertex, perShape = 1 << 20, 14, 160
	size := 0
	for _, m := range d.marks {
		size += perVertex*(len(m.path)+len(m.errorBars)) + perShape*(1+len(m.dots)+len(m.alone)+len(m.bars))
	}
	return size > mostBytes || len(d.heatMaps) > 1
}

func (d *drawing) paintData(s surface) {
	const gridWidth = 0.5
	if d.figure.Grid && len(d.heatMaps) == 0 {
		for _, t := range labelled(d.xRuler) {
			s.fill(d.rule(d.frame.at(t.share, 0), d.frame.at(t.share, 1), gridWidth), gridColor)
		}
		for _, t := range labelled(d.yRuler) {
			s.fill(d.rule(d.frame.at(0, t.share), d.frame.at(1, t.share), gridWidth), gridColor)
		}
	}
	for _, h := range d.heatMaps {
		s.image(d.frame, h.picture(d))
	}
	for _, m := range d.marks {
		m.paint(s)
	}
}

func labelled(r ruler) []tick {
	return slices.DeleteFunc(slices.Clone(r.ticks), func(t tick) bool { return t.text == "" })
}
