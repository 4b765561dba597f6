package table

import (
	"slices"
	"strings"
	"unicode"
)

// Key returns what is left of a name when case, spaces and punctuation do not count.
func Key(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// findHeader sets the header, and where the data starts.
func (r *reading) findHeader(hints Hints) {
	switch {
	case hints.Header == NoHeader || hints.Header > len(r.lines):
		return
	case hints.Header > 0:
		r.takeHeader(hints.Header - 1)
	case len(r.body) == 0:
		r.first = len(r.lines)
		return
	default:
		r.guessHeader(hints.Fields)
	}
	if r.header >= 0 {
		r.named = countNamed(r.names, hints.Fields)
		r.skipUnits()
		if r.hasRowNames(r.lines[r.header].Row, len(r.names), r.from(r.first)) {
			r.names = append([]string{""}, r.names...)
		}
	}
}

func (r *reading) takeHeader(index int) {
	l := r.lines[index]
	r.header, r.first, r.names, r.doubt = index, index+1, l.Cells, nil
	if !l.comment {
		r.names = r.namesOn(l)
		return
	}
	r.names = r.namesIn(l, r.width)
	if r.names == nil {
		row, _ := r.split(Row{}, strings.TrimLeft(l.Text, " "+string(r.Comment)), true)
		r.names = row.Cells
	}
}

// namesOn returns a header's cells. In an aligned table, names may hold single spaces though the rows do not.
func (r *reading) namesOn(l line) []string {
	if r.Spacing == Runs && len(l.Cells) > r.width {
		row, _ := Dialect{Sep: ' ', Spacing: Gaps}.split(Row{}, l.Text, true)
		if len(row.Cells) == r.width {
			return row.Cells
		}
	}
	return l.Cells
}

func countNamed(names, fields []string) (count int) {
	if len(fields) == 0 {
		return 0
	}
	keys := map[string]bool{}
	for _, name := range names {
		keys[Key(name)] = true
	}
	for _, field := range fields {
		if keys[Key(field)] {
			count++
		}
	}
	return count
}

// guessHeader takes the row that names the most fields, or else goes by the shape of the table.
func (r *reading) guessHeader(fields []string) {
	top := r.top()
	row, below := r.body[top], r.body[top+1:]
	isData := !differs(row.Row, below) && row.has(kind.isValue) && !r.hasRowNames(row.Row, len(row.Cells), below)
	if isData {
		isData, r.doubt = r.numbersAreData(row, below)
	}
	isData = isData || row.isAllMissing()
	r.first = row.index
	if !isData {
		r.takeHeader(row.index)
	}
	if isData || !differs(row.Row, below) && (len(fields) > 0 || !isUsualName(row.Cell(0))) {
		r.tryComments(row, isData, fields)
	}
	most := countNamed(r.names, fields)
	for _, l := range r.body {
		if named := countNamed(l.Cells, fields); named > most && (!r.Aligned() || len(l.Cells) <= r.width) {
			most = named
			r.takeHeader(l.index)
		}
	}
	if most > 0 {
		r.doubt = nil
	}
}

// tryComments looks for the header in the comments above the table's first row, as NumPy and gnuplot write it.
func (r *reading) tryComments(first line, isData bool, fields []string) {
	for _, l := range slices.Backward(r.lines[:first.index]) {
		if !l.comment || fenceLine().MatchString(l.Text) || isRule(strings.TrimLeft(l.Text, " #")) {
			continue
		}
		names := r.namesIn(l, r.width)
		if r.Sep == ' ' && len(names) > 0 && names[0] == "#" && first.Cell(0) != "1" {
			names = nil // The sign heads no column of row numbers.
		}
		isProse := len(names) < 2 || r.Aligned() || strings.HasPrefix(names[1], " ") && !strings.HasPrefix(first.Cell(1), " ")
		switch {
		case names == nil && isData, isData && r.isUnits(Row{Cells: names}, r.from(first.index)) && r.hasCommentAbove(l):
			continue
		case names == nil:
		case countNamed(names, fields) > countNamed(r.names, fields):
			r.takeHeader(l.index)
		case isData && (isRemark(names, first.Row) || len(fields) > 0 && !resembles(names, fields)):
			continue
		case isData && (r.width > 1 || !strings.Contains(strings.TrimSpace(names[0]), " ")):
			r.takeHeader(l.index)
		case !isData && !isProse && countNamed(r.names, fields) == 0:
			r.takeHeader(l.index)
		}
		return
	}
}

// isRemark reports whether a comment reads as one, though it has a word for each cell of a row.
func isRemark(words []string, row Row) bool {
	for column, word := range words {
		if strings.Contains(word+" ", ": ") || len(words) > 1 && remarkWord().MatchString(word) && isNumber(row.Cell(column)) {
			return true
		}
	}
	return false
}

var remarkWord = lazyRegexp(`^(?i:notes?|comments?|results|file|the|of|for|with|generated|created|written)$`)

func (r *reading) hasCommentAbove(l line) bool {
	return l.index > 0 && r.lines[l.index-1].comment && r.namesIn(r.lines[l.index-1], r.width) != nil
}

// resembles reports whether a name starts as a field does, as "t" and "time(s)" do for time.
func resembles(names, fields []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return slices.ContainsFunc(fields, func(field string) bool {
			word := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) })
			return len(word) > 0 && (strings.HasPrefix(Key(field), Key(word[0])) || len(field) > 1 && strings.HasPrefix(Key(name), Key(field)))
		})
	})
}
