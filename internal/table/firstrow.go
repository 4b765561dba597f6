package table

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// This file tells a row of names from a row of data.

// differs reports whether a row is unlike those below it, as names are unlike numbers.
func differs(row Row, below []line) bool {
	unlike, alike := 0, 0
	for column, cell := range row.Cells {
		own := kindOf(cell)
		if own == missing {
			continue
		}
		usual := columnKind(below, column)
		switch {
		case row.quotesValue(column) && !slices.ContainsFunc(below, func(l line) bool { return l.quotesValue(column) }):
			return true
		case own == words && usual.isValue() && column == 0:
			return true
		case own != usual && usual != missing:
			unlike++
		case own.isValue():
			alike++
		}
	}
	return unlike > 0 && unlike >= alike
}

// quotesValue reports whether a cell is a value in quotes that it does not need.
func (r Row) quotesValue(column int) bool {
	return r.IsQuoted(column) && !strings.ContainsAny(r.Cells[column], ", ") && kindOf(r.Cells[column]).isValue()
}

// numbersAreData decides about a first row that has numbers above numbers. They may
// still be names: years, the 0, 1, 2 of pandas, or the points of a scale.
func (r *reading) numbersAreData(row line, below []line) (isData bool, doubt error) {
	own := numbersOf(row.Row)
	if len(below) == 0 {
		return !row.hasWords() || len(own) > 0 && !areYears(own), nil
	}
	next := numbersOf(below[0].Row)
	hasCorner := row.hasWords() || strings.TrimSpace(row.Cell(0)) == ""
	counts := len(own) > 1 && own[0] == 0 && own[1] == 1 && haveOneStep(own) && !strings.Contains(row.Text, ".")
	isScale := len(own) > 2 && rises(own) && !slices.IsSorted(next)
	switch {
	case isUsualName(row.Cell(0)) && !slices.ContainsFunc(below, func(l line) bool { return isUsualName(l.Cell(0)) }):
		return false, nil
	case areSuccessiveYears(own) && !areSuccessiveYears(next):
		return false, nil
	case areYears(own) && !slices.ContainsFunc(next, isYear) && len(own) > 1, areYears(own) && hasCorner && !areYears(next):
		return false, nil
	case r.Sep == ' ' && !hasCorner:
		return true, nil
	case counts && (row.Cell(0) == "" || len(own) > 2 && !haveOneStep(next) && strings.Count(below[0].Text, ".") >= len(own)):
		return false, nil
	case isScale && hasCorner && haveOneStep(own):
		return false, nil
	case hasCorner && len(own) > 1 && (rises(own) || falls(own)) && len(below) > 1 && isSpelledApart(row.Row, below):
		return false, nil
	case isScale && hasCorner, counts && !hasCorner && (len(own) == 2 || !haveOneStep(next)) && r.Sep == ',':
		return true, fmt.Errorf("row %d may be data, or a header whose names are numbers; give header=%[1]d, or header=-1 if there is none", row.index+1)
	}
	return true, nil
}

// usualName matches what often heads a table's first column, and is seldom found in it.
var usualName = lazyRegexp(`^\s*(?i:(\w+[ _])?(name|id)|country|region|state|city|sample|gene|item|product|category|group|label|student|species|date|year|month)\s*$`)

func isUsualName(cell string) bool { return usualName().MatchString(cell) }

// isSpelledApart reports whether each number of a row is written unlike all below it: 400 above 0.25, or 10% above 3.
func isSpelledApart(row Row, below []line) bool {
	for column, cell := range row.Cells {
		isAlike := func(l line) bool { return isNumber(l.Cell(column)) && spelling(l.Cell(column)) == spelling(cell) }
		if isNumber(cell) && slices.ContainsFunc(below, isAlike) {
			return false
		}
	}
	return true
}

// spelling returns whether a number has a fraction, and whether it is a percentage.
func spelling(cell string) [2]bool {
	return [2]bool{strings.ContainsAny(cell, ".,"), strings.Contains(cell, "%")}
}

// isAllMissing reports whether a row has only marks such as NA. The word "missing" is as likely a name.
func (r Row) isAllMissing() bool {
	return Extent(r.Cells) > 0 && !slices.Contains(r.Quoted, true) && !slices.ContainsFunc(r.Cells, func(cell string) bool {
		return !IsMissing(strings.TrimSpace(cell)) || cell == "missing"
	})
}

func numbersOf(row Row) (numbers []float64) {
	for _, cell := range row.Cells {
		if x, err := Float(strings.TrimSpace(cell), Points); err == nil {
			numbers = append(numbers, x)
		}
	}
	return numbers
}

func isYear(x float64) bool { return x >= 1800 && x <= 2200 && x == float64(int(x)) }

func areYears(numbers []float64) bool {
	return len(numbers) > 0 && !slices.ContainsFunc(numbers, func(x float64) bool { return !isYear(x) })
}

func areSuccessiveYears(numbers []float64) bool {
	return len(numbers) > 1 && areYears(numbers) && haveOneStep(numbers) && numbers[0] != numbers[1] &&
		(len(numbers) > 2 || math.Abs(numbers[1]-numbers[0]) == 1)
}

func rises(numbers []float64) bool {
	return slices.IsSorted(numbers) && numbers[0] < numbers[len(numbers)-1]
}

func falls(numbers []float64) bool {
	reversed := slices.Clone(numbers)
	slices.Reverse(reversed)
	return rises(reversed)
}

func haveOneStep(numbers []float64) bool {
	for i := 2; i < len(numbers); i++ {
		if numbers[i]-numbers[i-1] != numbers[1]-numbers[0] {
			return false
		}
	}
	return true
}

// hasRowNames reports whether a header is one name short because each row starts with a name of its own,
// as R writes them. A separator in the text of every row would look the same, so it takes more than the count.
func (r *reading) hasRowNames(header Row, names int, data []line) bool {
	seen := map[string]bool{}
	quoted, numbered, matrix := !slices.Contains(header.Quoted, false) && len(header.Quoted) > 0, true, true
	filled, maySplitNumber := false, r.Sep == ','
	for i, row := range data {
		if len(row.Cells) != names+1 || seen[row.Cells[0]] {
			return false
		}
		seen[row.Cells[0]] = true
		filled = filled || Extent(row.Cells) > names
		quoted = quoted && row.Quoted[0]
		numbered = numbered && (row.Cells[0] == strconv.Itoa(i+1) || row.Cells[0] == strconv.Itoa(i))
		matrix = matrix && !Row{Cells: row.Cells[1:]}.hasWords()
		maySplitNumber = maySplitNumber && splitNumber().MatchString(row.Text)
	}
	switch {
	case !filled || !data[0].has(kind.isValue) && !quoted && r.Sep != '\t':
		return false
	case quoted:
		return true
	case maySplitNumber || header.has(kind.isValue) && !header.hasWords():
		return false
	case names == 1:
		return numbered && matrix && len(data) > 1 && !isNumber(data[0].Text)
	case r.Sep == '\t':
		return len(data) > 1 || data[0].has(kind.isValue)
	}
	return numbered && (len(data) > 1 || !matrix || r.Sep == ' ') || matrix && kindOf(data[0].Cells[0]) == words
}

// splitNumber matches a row in which a comma may be a decimal mark, or stand between thousands.
var splitNumber = lazyRegexp(`(^|,)-?\d+,\d+(,|\s*$)`)
