package table

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A kind is what a cell seems to hold. It serves only to find a file's layout.
type kind int

const (
	missing kind = iota // or it tells nothing
	words
	number
	moment // a date, or a time of day
	truth
	kinds
)

func (k kind) isValue() bool { return k > words }

var (
	spreadsheetError = lazyRegexp(`^(#(N/A|NV|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|CALC!|ERROR!|##+)|Err:\d+)$`)
	dateOrTime       = lazyRegexp(`^(\d+[-/.]\d+[-/.]\d+|\d+:\d\d)[-+:.,TZ\d ]*$`)
)

// IsMissing reports whether a trimmed cell is how some program writes that there is no value.
func IsMissing(cell string) bool {
	switch cell {
	case "", "NA", "N/A", "n/a", "na", "#N/A", "#NV", "<NA>", "NaT", "None", "null", "NULL", "nil", `\N`, "missing", "-", "--", "–", "—", ".", "?":
		return true
	}
	return false
}

// Lost says why a trimmed cell lacks the value that it was meant to have, or returns "".
func Lost(cell string) string {
	switch {
	case strings.HasPrefix(cell, "*") && strings.Trim(cell, "*") == "":
		return "is what Fortran writes for a number too wide for its format"
	case (strings.HasPrefix(cell, "#") || strings.HasPrefix(cell, "Err:")) && spreadsheetError().MatchString(cell):
		return "is a spreadsheet's error"
	}
	return ""
}

func kindOf(cell string) kind {
	cell = strings.TrimSpace(cell)
	switch {
	case IsMissing(cell) || Lost(cell) != "":
		return missing
	case cell[0] == '#' && isNumber(cell[1:]): // It may be a label, or a number that is switched off.
		return missing
	case cell == "T" || cell == "F": // They are Fortran's bools, and the names of a temperature and a force.
		return missing
	case isNumber(cell):
		return number
	case cell[0]-'0' <= 9 && dateOrTime().MatchString(cell):
		return moment
	case strings.EqualFold(cell, "true") || strings.EqualFold(cell, "false"):
		return truth
	}
	return words
}

// columnKind returns the kind that most cells of a column have, among the first that are not missing.
func columnKind(rows []line, column int) kind {
	const enough = 20
	var counts [kinds]int
	seen := 0
	for _, row := range rows[:min(len(rows), leadingRows)] {
		if k := kindOf(row.Cell(column)); k != missing {
			counts[k]++
			seen++
		}
		if seen == enough {
			break
		}
	}
	if seen == 0 {
		return missing
	}
	most := slices.Max(counts[:])
	if counts[number] == most {
		return number
	}
	return kind(slices.Index(counts[:], most))
}

func (r Row) has(test func(kind) bool) bool {
	return slices.ContainsFunc(r.Cells, func(cell string) bool { return test(kindOf(cell)) })
}

// hasWords reports whether any cell is neither a value nor missing.
func (r Row) hasWords() bool { return r.has(func(k kind) bool { return k == words }) }

// lazyRegexp compiles on first use, so that a program which has no need of it starts no later.
func lazyRegexp(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
