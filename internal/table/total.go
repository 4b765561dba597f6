package table

import (
	"math"
	"strings"
)

// A Total says which row of sums a label can stand for.
type Total int

// A firm or a product may be called Total too, so that label counts only in a table's last row.
const (
	NoTotal Total = iota
	Subtotal
	LastTotal
)

func totalOf(cell string) Total {
	const longest = len(" Grand totals: ")
	if len(cell) < len("sum") || len(cell) > longest {
		return NoTotal
	}
	switch cell[0] | 0x20 {
	case 't', 's', 'g', ' ':
	default:
		return NoTotal
	}
	switch strings.ToLower(strings.Trim(cell, " :")) {
	case "subtotal", "sub-total", "sub total":
		return Subtotal
	case "total", "totals", "grand total", "grand totals", "sum", "summe", "gesamt":
		return LastTotal
	}
	return NoTotal
}

// Total goes by the first cell that is not blank. A label in quotes is data.
func (r *Row) Total() Total {
	for column, cell := range r.Cells {
		switch {
		case strings.TrimSpace(cell) == "":
		case r.Quoted[column]:
			return NoTotal
		default:
			return totalOf(cell)
		}
	}
	return NoTotal
}

// A Sum is what some numbers of a column add up to.
type Sum struct {
	Column int
	Value  float64
	Terms  int64
}

// HasSums reports whether each number that a row has in those columns is the column's sum.
// One must be a sum of several, since any row may repeat the one above.
func (r Row) HasSums(sums []Sum, marks Marks) bool {
	found := false
	for _, sum := range sums {
		cell := strings.TrimSpace(r.Cell(sum.Column))
		x, err := Float(cell, marks)
		if err != nil { // 1.204 may be in doubt as a float, and not as an int.
			var n int64
			n, err = Int(cell, marks)
			x = float64(n)
		}
		switch {
		case err != nil:
		case !isAbout(x, sum.Value):
			return false
		case sum.Terms > 1 && x != 0:
			found = true
		}
	}
	return found
}

// isAbout allows for a spreadsheet, which adds up more decimals than it shows.
func isAbout(x, sum float64) bool {
	if x == math.Trunc(x) && sum == math.Trunc(sum) {
		return x == sum
	}
	return math.Abs(x-sum) <= math.Abs(x)/1000
}
