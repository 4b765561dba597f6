package table

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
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
	r.first = row.index
	if !isData {
		r.takeHeader(row.index)
	}
	if isData || !differs(row.Row, below) {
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
		if !l.comment || fenceLine.MatchString(l.Text) || isRule(strings.TrimLeft(l.Text, " #")) {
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
		case isData && len(fields) > 0 && !resembles(names, fields):
			continue
		case isData && (r.width > 1 || !strings.Contains(strings.TrimSpace(names[0]), " ")):
			r.takeHeader(l.index)
		case !isData && !isProse && countNamed(r.names, fields) == 0:
			r.takeHeader(l.index)
		}
		return
	}
}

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
	isScale := len(own) > 2 && slices.IsSorted(own) && own[0] < own[len(own)-1] && !slices.IsSorted(next)
	switch {
	case areYears(own) && !slices.ContainsFunc(next, isYear) && len(own) > 1, areYears(own) && hasCorner && !areYears(next):
		return false, nil
	case r.Sep == ' ' && !hasCorner:
		return true, nil
	case counts && (row.Cell(0) == "" || len(own) > 2 && !haveOneStep(next) && strings.Count(below[0].Text, ".") >= len(own)):
		return false, nil
	case isScale && hasCorner && haveOneStep(own):
		return false, nil
	case isScale && hasCorner, counts && !hasCorner && !(len(own) > 2 && haveOneStep(next)) && r.Sep == ',':
		return true, fmt.Errorf("row %d may be data, or a header whose names are numbers; give header=%[1]d, or header=-1 if there is none", row.index+1)
	}
	return true, nil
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
		maySplitNumber = maySplitNumber && splitNumber.MatchString(row.Text)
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
var splitNumber = regexp.MustCompile(`(^|,)-?\d+,\d+(,|\s*$)`)
