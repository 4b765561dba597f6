package table

import (
	"strings"

	"github.com/godwit-vm/godwit/internal/charset"
)

// This file knows the rows that belong to a table but are not data: rules, units and repeated headers.

var ruleLine = lazyRegexp(`^[-=+|: \t]*(---|===)[-=+|: \t]*\s*$`)

func isRule(text string) bool { return ruleLine().MatchString(text) }

const oneUnit = `([pnuµμmcdhkMGT]?(m|g|s|A|K|mol|Hz|N|Pa|J|W|Wh|V|C|F|T|S|[ΩΩ]|[oO]hm|[lL]|M|eV|B|bar|rad|t)|` +
	`°[CF]?|deg ?[CF]?|[%‰$€£¥Å℃]|USD|EUR|GBP|h|hr|min|sec|d|yr|in|ft|mi|lb|oz|psi|atm|ppm|ppb|rpm|mph|dB|pcs|(second|minute|hour|day|year|unit|count|piece)s?)(\^?-?\d|[²³])?`

var unit = lazyRegexp(`^(\[.*\]|\(?(1/)?` + oneUnit + `([/·*. ]` + oneUnit + `)*\)?)$`)

// isUnits reports whether a row has units above numbers, and nothing else.
func (r *reading) isUnits(row Row, below []line) bool {
	found := false
	for column, cell := range row.Cells {
		cell = strings.TrimSpace(cell)
		isBracketed := strings.HasPrefix(cell, "[") || strings.HasPrefix(cell, "(")
		switch {
		case cell == "" || cell == "-":
		case isNumber(strings.Trim(cell, "()")):
			return false
		case unit().MatchString(cell) && columnKind(below, column) == number:
			found = found || cell != "T" // It may be true, or a trace of rain.
		case !isBracketed:
			return false
		}
	}
	return found && len(row.Cells) > 1
}

// skipUnits moves the start of the data past any rule or row of units. Units above a rule belong to the header.
func (r *reading) skipUnits() {
	for {
		data := r.from(r.first)
		switch {
		case len(data) == 0:
			return
		case (r.Sep == '|' || r.Sep == ' ') && isRule(data[0].Text):
			r.units = 0
		case r.isUnits(data[0].Row, data[1:]):
			r.units += data[0].index + 1 - r.first
		default:
			return
		}
		r.first = data[0].index + 1
	}
}

// Repeats reports whether a row is the header of a table with width columns, as where two files were joined.
func (r *Row) Repeats(width int, name func(column int) string) bool {
	if len(r.Cells) == 0 || isPlainNumber(r.Cells[0]) {
		return false
	}
	absent := width - Extent(r.Cells) // The header of row names has no cell for them.
	if absent < 0 || absent > 1 || absent == width {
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
