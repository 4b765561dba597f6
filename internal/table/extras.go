package table

import (
	"math"
	"strings"

	"github.com/godwit-vm/godwit/internal/charset"
)

// This file knows the rows that belong to a table but are not data: rules, units, totals and repeated headers.

var ruleLine = lazyRegexp(`^[-=+|: \t]*(---|===)[-=+|: \t]*\s*$`)

func isRule(text string) bool { return ruleLine().MatchString(text) }

const oneUnit = `([pnuµμmcdhkMGT]?(m|g|s|A|K|mol|Hz|N|Pa|J|W|Wh|V|C|F|T|S|[ΩΩ]|[oO]hm|[lL]|M|eV|B|bar|rad|t)|` +
	`°[CF]?|deg ?[CF]?|[%‰$€£¥Å℃]|USD|EUR|GBP|h|hr|min|sec|d|yr|in|ft|mi|lb|oz|psi|atm|ppm|ppb|rpm|mph|dB|pcs|(second|minute|hour|day|year|unit|count|piece)s?)(\^?-?\d|[²³])?`

var unit = lazyRegexp(`^([\[(].*[\])]|(1/)?` + oneUnit + `([/·*. ]` + oneUnit + `)*)$`)

// isUnits reports whether a row has units above numbers, and nothing else.
func (r *reading) isUnits(row Row, below []line) bool {
	found := false
	for column, cell := range row.Cells {
		cell = strings.TrimSpace(cell)
		isBracketed := strings.HasPrefix(cell, "[") || strings.HasPrefix(cell, "(")
		switch {
		case cell == "" || cell == "-":
		case !unit().MatchString(cell) || isNumber(cell):
			return false
		case columnKind(below, column) == number:
			found = true
		case !isBracketed:
			return false
		}
	}
	return found && len(row.Cells) > 1
}

// skipUnits moves the start of the data past any rule or row of units.
func (r *reading) skipUnits() {
	for {
		data := r.from(r.first)
		if len(data) == 0 {
			return
		}
		drawsRule := (r.Sep == '|' || r.Sep == ' ') && isRule(data[0].Text)
		if !drawsRule && !r.isUnits(data[0].Row, data[1:]) {
			return
		}
		r.first = data[0].index + 1
	}
}

// Repeats reports whether a row is the header of a table with width columns, as where two files were joined.
func (r Row) Repeats(width int, name func(column int) string) bool {
	absent := width - Extent(r.Cells) // The header of row names has no cell for them.
	if absent < 0 || absent > 1 || absent == width || isPlainNumber(r.Cells[0]) {
		return false
	}
	for column := width - 1; column >= absent; column-- {
		cell := strings.TrimSpace(charset.TrimMark(r.Cells[column-absent]))
		if cell != name(column) && (cell != "" || column > 0) {
			return false
		}
	}
	return r.hasWords()
}

// mostSummed limits the columns by which a row of totals is known, and so the work for each row.
const mostSummed = 4

// isTotalLabel reports whether a cell reads like "Total", "Subtotal" or "North total".
func isTotalLabel(cell string) bool {
	if len(cell) < 3 || len(cell) > 60 || cell[0]-'0' <= 9 || !strings.ContainsAny(cell, "oOuUsSl") {
		return false
	}
	cell = strings.ToLower(strings.Trim(cell, " :"))
	return cell == "sum" || cell == "summe" || cell == "gesamt" || cell == "all" ||
		strings.HasPrefix(cell, "total") || strings.HasSuffix(cell, "total") || strings.HasSuffix(cell, "totals")
}

// A Sum is what a column adds up to so far.
type Sum struct {
	Column int
	All    float64
	Closed float64 // what All was at the last row of totals
}

// Tally reports whether a row holds totals: it is labelled so, and a number in it is the
// sum of those above. A label in quotes is data. Any other row is added to the sums.
func Tally(sums []Sum, row Row, marks Marks) (isTotal bool) {
	var numbers [mostSummed]float64
	sums = sums[:min(len(sums), mostSummed)]
	for i, sum := range sums {
		x, err := Float(strings.TrimSpace(row.Cell(sum.Column)), marks)
		if err == nil && !math.IsNaN(x) {
			numbers[i] = x
			isTotal = isTotal || isAbout(x, sum.All) || isAbout(x, sum.All-sum.Closed)
		}
	}
	isTotal = isTotal && row.hasTotalLabel()
	for i := range sums {
		if isTotal {
			sums[i].Closed = sums[i].All
		} else {
			sums[i].All += numbers[i]
		}
	}
	return isTotal
}

// isAbout allows for a spreadsheet, which adds up more digits than it shows.
func isAbout(x, sum float64) bool {
	return sum != 0 && !math.IsInf(sum, 0) && math.Abs(x-sum) <= math.Abs(sum)/1000
}

// hasTotalLabel looks at the first cell that is not blank.
func (r Row) hasTotalLabel() bool {
	for column, cell := range r.Cells {
		if strings.TrimSpace(cell) != "" {
			return !r.Quoted[column] && isTotalLabel(cell)
		}
	}
	return false
}
