package table

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/internal/charset"
)

// NoHeader is the Header of a table that has none.
const NoHeader = -1

// Hints are what a program says of a table. What is zero is to be found.
type Hints struct {
	Sep    byte
	Header int // the number of a row, from 1, or NoHeader
	Skip   int // how many lines to pass over unread. Header counts from the next
	// Comment starts every comment, if HasComment is set. It is then 0 for a file with none.
	Comment    byte
	HasComment bool
	Fields     []string // names to look for
	// WantsNumbers says that a row of units cannot be read as data.
	WantsNumbers bool
}

// A Layout is what the start of a file says about the rest.
type Layout struct {
	Dialect
	Names  []string // one for each column, trimmed, and "" for a column that has none
	Header int      // the number of the header's row, or NoHeader
	// Offset and Skipped give the bytes and the rows that come before the data.
	Offset, Skipped int
	Sample          []Row // the first rows of data
}

// The header must be among this many rows, comments apart, which also decide the separator.
const leadingRows = 100

// A line is one of the rows at the start of a file.
type line struct {
	Row
	index   int  // from 0
	end     int  // the offset of the next
	comment bool // or, above the table, it may be one
}

// A reading is the start of a file, cut up in one dialect.
//
// Invariant: lines[i].index is i, and body holds in order those lines that are neither empty nor comments.
type reading struct {
	Dialect
	lines, body []line
	width       int // the number of cells that most rows have

	names  []string // nil if there is no header
	header int      // the header's index, or -1
	first  int      // the index at which the data starts
	units  int      // how many lines of units stand before first
	named  int      // how many of the fields the header names
	doubt  error    // why the header could as well be another
}

// ErrNotText is what more of the file cannot mend.
var ErrNotText = errors.New("it is not text")

// Survey finds the layout of a file from its start, which is all of it if last is set.
func Survey(start string, last bool, hints Hints) (Layout, error) {
	switch {
	case strings.HasPrefix(start, "PK\x03\x04") || strings.HasPrefix(start, "\xd0\xcf\x11\xe0"):
		return Layout{}, fmt.Errorf("%w, but a workbook or an archive; save the sheet as CSV", ErrNotText)
	case strings.HasPrefix(start, "\x1f\x8b"):
		return Layout{}, fmt.Errorf("%w, but packed with gzip; end its name in .gz", ErrNotText)
	case strings.IndexByte(start, 0) >= 0:
		return Layout{}, fmt.Errorf("%w, since it holds zero bytes, or is UTF-16 without a byte order mark; save it as UTF-8", ErrNotText)
	}
	s := survey{Hints: hints, text: start, at: charset.MarkSize(start), last: last}
	for range hints.Skip {
		skipped, whole := firstLine(start[s.at:], last)
		if !whole {
			return Layout{}, fmt.Errorf("its first %d lines are too long to pass over; read them too, and slice the result", hints.Skip)
		}
		if skipped == "" {
			break
		}
		s.at += len(skipped)
	}
	// A spreadsheet neither shows nor counts this line.
	first, _ := firstLine(start[s.at:], true)
	if said := strings.Trim(first, "\"\r\n"); len(said) >= 5 && strings.EqualFold(said[:4], "sep=") {
		s.at += len(first)
		if s.Sep == 0 {
			s.Sep = said[4]
		}
	}
	r := s.choose()
	if s.Header > len(r.lines) {
		return Layout{}, fmt.Errorf("it has no row %d to be its header", s.Header)
	}
	return s.layout(r), r.doubt
}

type survey struct {
	Hints
	text string
	at   int // where row 1 starts
	last bool
}

// cut reads the lines of a dialect until it has enough that are neither empty nor comments.
func (s survey) cut(d Dialect, enough int) reading {
	r := reading{Dialect: d, header: -1}
	var undecided []line
	for at := s.at; at < len(s.text) && (len(r.body) < enough || len(r.lines) <= s.Header); {
		var row Row
		status := d.Read(&row, s.text[at:], s.last, 0)
		if status == Short || status == Unclosed {
			break
		}
		if status == Doubtful {
			row, _ = d.split(Row{}, row.Text, true)
			row.Text, _ = firstLine(s.text[at:], true)
		}
		at += len(row.Text)
		l := line{Row: row, index: len(r.lines), end: at}
		switch {
		case status == Skipped:
			l.comment = d.mayBeComment(row.Text)
		case status == Doubtful && len(r.body) == 0:
			undecided = append(undecided, l)
			l.comment = true
		default:
			r.body = append(r.body, l)
		}
		r.lines = append(r.lines, l)
	}
	if len(r.body) == 0 && len(undecided) > 1 { // Every row starts with #.
		r.body = undecided
		for _, l := range undecided {
			r.lines[l.index].comment = false
		}
	}
	r.width = commonest(r.body, func(l line) int { return len(l.Cells) })
	return r
}

// read finds the header too.
func (s survey) read(sep byte, spacing Spacing) reading {
	d := Dialect{Sep: sep, Spacing: spacing, Comment: '#', Hashes: AmongText}
	if s.HasComment {
		d.Comment, d.Hashes = s.Comment, AllAreComments
	}
	r := s.cut(d, leadingRows)
	if strings.Contains(s.text, `\"`) {
		d.Backslash = true
		if escaped := s.cut(d, leadingRows); escaped.fit(0) > r.fit(0) {
			r = escaped
		}
	}
	r.findHeader(s.Hints)
	return r
}

// commonest returns the measure that most rows have. Of two, it takes the larger.
func commonest(rows []line, measure func(line) int) (value int) {
	counts, most := map[int]int{}, 0
	for _, row := range rows {
		m := measure(row)
		counts[m]++
		if counts[m] > most || counts[m] == most && m > value {
			value, most = m, counts[m]
		}
	}
	return value
}

// from returns the body from the line with an index on.
func (r reading) from(index int) []line {
	i, _ := slices.BinarySearchFunc(r.body, index, func(l line, index int) int { return l.index - index })
	return r.body[i:]
}

// layout looks at all that was surveyed, in the dialect that has been chosen.
func (s survey) layout(r reading) Layout {
	l := Layout{Dialect: r.Dialect, Header: NoHeader, Offset: s.at, Skipped: r.first}
	if !s.WantsNumbers {
		l.Skipped -= r.units
	}
	if l.Skipped > 0 {
		l.Offset = r.lines[l.Skipped-1].end
	}
	data := r.from(r.first)
	l.Skipped += s.Skip
	if r.header >= 0 {
		l.Header = s.Skip + r.header + 1
		for _, name := range r.names[:Extent(r.names)] {
			l.Names = append(l.Names, strings.TrimSpace(name))
		}
		l.QuotesText = r.lines[r.header].quotesNeedlessly()
	} else {
		for _, row := range data {
			if !r.Aligned() || len(row.Cells) == r.width {
				l.Names = append(l.Names, make([]string, max(0, Extent(row.Cells)-len(l.Names)))...)
			}
		}
	}
	if r.Spacing == Exact && r.isPadded() {
		l.Spacing = Padded
	}
	all := s.cut(r.Dialect, len(s.text))
	if !s.HasComment {
		hasComments := slices.ContainsFunc(r.lines[:r.first], func(l line) bool { return l.comment && l.index != r.header })
		l.Hashes = r.hashRule(all.lines[r.first:], len(l.Names), hasComments)
	}
	for _, row := range all.from(r.first) {
		l.Sample = append(l.Sample, row.Row)
	}
	for column := range l.Names {
		l.SkipsHeaders = l.SkipsHeaders || r.header >= 0 && columnKind(data, column) == number
	}
	return l
}

// quotesNeedlessly reports whether a header is all in quotes, though one name is a plain word.
func (r Row) quotesNeedlessly() bool {
	isPlain := func(name string) bool {
		return name != "" && Key(name) == strings.ToLower(name) && kindOf(name) == words
	}
	return !slices.Contains(r.Quoted, false) && slices.ContainsFunc(r.Cells, isPlain)
}

// isPadded reports whether there is a space after every separator: in the header, or in rows that hold values.
// One column is padded if every row starts with a space.
func (r reading) isPadded() bool {
	isTight := func(l line) bool {
		for column := 1; column < Extent(l.Cells); column++ {
			if l.Quoted[column] || !strings.HasPrefix(l.Cells[column], " ") {
				return true
			}
		}
		return Extent(l.Cells) < 2
	}
	data := r.from(r.first)
	if r.Sep == oneColumn {
		return !slices.ContainsFunc(data, func(l line) bool { return l.Text[0] != ' ' })
	}
	inHeader := r.header >= 0 && !isTight(r.lines[r.header])
	inData := len(data) > 0 && data[0].has(kind.isValue) && !slices.ContainsFunc(data, isTight)
	return r.Sep != ' ' && (inHeader || inData)
}
