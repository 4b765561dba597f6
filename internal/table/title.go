package table

import (
	"slices"
	"strings"
)

// top returns the place in the body of the first row that is not part of a title.
// A row that may be a header with too few names is kept, so that the fault shows.
func (r *reading) top() int {
	if r.Sep == ' ' {
		return r.alignedTop()
	}
	usual := commonest(r.body, func(l line) int { return Extent(l.Cells) })
	for i, row := range r.body {
		cells, extent, below := row.Cells, Extent(row.Cells), r.body[i+1:]
		lines := r.lines[row.index:]
		gap := slices.IndexFunc(lines, func(l line) bool { return !l.comment && (Extent(l.Cells) == 0 || Extent(l.Cells) >= usual) })
		setApart := gap > 0 && Extent(lines[gap].Cells) == 0
		switch {
		case extent == 0 || r.Sep == '|' && isRule(row.Text):
		case r.width < 2 && len(below) > 1 && !lines[1].comment && lines[1].isEmpty() && strings.Contains(strings.TrimSpace(cells[0]), " "):
		case r.width < 2 || r.hasRowNames(row.Row, len(cells), below) || !row.hasWords() && row.has(kind.isValue):
			return i
		case extent == 1 && usual > 1:
		case extent < usual && (setApart || len(cells) >= r.width && len(below) > 0 && !below[0].has(kind.isValue) || strings.HasPrefix(row.Cell(1), " ")):
		default:
			return i
		}
	}
	return 0
}

// alignedTop is top for a table in which a title may have as many words as a row has cells.
func (r *reading) alignedTop() int {
	fits := func(l line) bool { return len(l.Cells) == r.width && !isRule(l.Text) }
	data := -1
	for i, row := range r.body {
		if r.hasRowNames(row.Row, len(row.Cells), r.body[i+1:]) {
			return i
		}
		if fits(row) && row.has(kind.isValue) && !differs(row.Row, r.body[i+1:]) {
			data = i
			break
		}
	}
	if data < 0 {
		data = min(len(r.body), 1+max(0, slices.IndexFunc(r.body, func(l line) bool { return len(l.Cells) >= r.width-1 })))
	}
	// Rows of numbers that do not fit are data too, and their fault must show.
	for data > 0 && !r.body[data-1].hasWords() && r.body[data-1].has(kind.isValue) && !differs(r.body[data-1].Row, r.body[data:]) {
		data--
	}
	above := data - 1
	for above > 0 && (isRule(r.body[above].Text) || fits(r.body[above-1]) && r.isUnits(r.body[above].Row, r.body[data:]) && !r.hasGapAbove(r.body[above])) {
		above--
	}
	for above > 0 && fits(r.body[above]) && fits(r.body[above-1]) && !r.hasGapAbove(r.body[above]) && !namesValues(r.body[above].Row, r.body[data:]) {
		above--
	}
	if above >= 0 && (len(r.namesOn(r.body[above])) == r.width || r.hasRowNames(r.body[above].Row, len(r.body[above].Cells), r.body[data:])) {
		return r.firstFault(above)
	}
	return r.firstFault(min(data, len(r.body)-1))
}

// namesValues reports whether a row has a word above a column that holds only values.
func namesValues(row Row, below []line) bool {
	for column, cell := range row.Cells {
		hasWords := func(l line) bool { return kindOf(l.Cell(column)) == words }
		if kindOf(cell) == words && columnKind(below, column).isValue() && !slices.ContainsFunc(below, hasWords) {
			return true
		}
	}
	return false
}

// firstFault goes up from a row, over any that hold values and stand right below a header. They
// are rows of the table that do not fit it, and to take them for a title would lose them.
func (r *reading) firstFault(top int) int {
	for i := top; i > 0 && !r.hasGapAbove(r.body[i]) && r.body[i].has(kind.isValue); i-- {
		above := r.body[i-1]
		if len(above.Cells) == r.width && !above.has(kind.isValue) {
			return i - 1
		}
	}
	return top
}

func (r *reading) hasGapAbove(l line) bool {
	return l.index > 0 && !r.lines[l.index-1].comment && r.lines[l.index-1].isEmpty()
}
