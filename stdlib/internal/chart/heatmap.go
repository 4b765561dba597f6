package chart

import (
	"image"
	"math"
)

// A heatMap is a series of the kind Image, with the scale of its colours.
type heatMap struct {
	*Series
	scale  *scale
	colors colormap
}

func newHeatMap(s *Series) (*heatMap, error) {
	colors, err := parseColormap(s.Colormap)
	if err != nil {
		return nil, err
	}
	values, err := newFitting("the colors", s.Colors)
	if err != nil {
		return nil, err
	}
	values.add(s.Cells...)
	return &heatMap{s, values.settle(0), colors}, nil
}

func (h *heatMap) rows() int { return len(h.Cells) / h.Columns }

// A span is the cells from..to along one axis.
type span struct{ from, to int }

// spans returns, for each pixel along an axis, the cell that it lies in, or else the cells that lie in it.
func spans(s *scale, ends []float64, cells, pixels int) []span {
	edge := func(cell int) float64 {
		share := float64(cell) / float64(cells)
		return min(max(times(s.reach(times(ends[0], 1-share)+times(ends[1], share)), float64(pixels)), -1), float64(pixels+1))
	}
	all := make([]span, pixels)
	for cell := range cells {
		start, end := edge(cell), edge(cell+1)
		first, last := int(math.Round(min(start, end))), int(math.Round(max(start, end)))
		if first == last {
			first = int(math.Floor(between(start, end, 0.5)))
			last = first + 1
		}
		for pixel := max(first, 0); pixel < min(last, pixels); pixel++ {
			if all[pixel].to == 0 {
				all[pixel].from = cell
			}
			all[pixel].to = cell + 1
		}
	}
	return all
}

// picture has a pixel for each of the frame's. It is clear where there is no value.
func (h *heatMap) picture(d *drawing) *image.RGBA {
	made := d.newPicture(d.frame)
	size := made.Rect.Size()
	across, up := spans(d.x, h.X, h.Columns, size.X), spans(d.y, h.Y, h.rows(), size.Y)
	for y, rows := range up {
		for x, columns := range across {
			if share := h.mean(rows, columns); !math.IsNaN(share) {
				made.SetRGBA(x, size.Y-1-y, h.colors.at(share))
			}
		}
	}
	return made
}

// mean returns the mean place of some cells on the colour bar, or nan if none has a value.
func (h *heatMap) mean(rows, columns span) float64 {
	sum, count := 0.0, 0.0
	for row := rows.from; row < rows.to; row++ {
		for _, v := range h.Cells[row*h.Columns:][columns.from:columns.to] {
			if share := h.scale.share(v); !math.IsNaN(share) {
				sum += min(max(share, 0), 1)
				count++
			}
		}
	}
	return sum / count
}

func (h *heatMap) barPicture(s sheet, bar box) *image.RGBA {
	made := s.newPicture(bar)
	size := made.Rect.Size()
	for y := range size.Y {
		for x := range size.X {
			made.SetRGBA(x, y, h.colors.at(1-(float64(y)+0.5)/float64(size.Y)))
		}
	}
	return made
}
