package table

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// A comma is the likeliest to stand in the text of a cell, so it loses a tie.
const separators = "\t;,|"

// choose returns the reading that suits the file best.
func (s survey) choose() reading {
	switch s.Sep {
	case ' ':
		return best(s.read(' ', Runs), s.read(' ', Exact))
	case 0:
	default:
		return s.read(s.Sep, Exact)
	}
	var cut, aligned []reading
	for _, sep := range []byte(separators) {
		if r := s.read(sep, Exact); r.width > 1 || r.named > 1 || sep == ',' && len(r.names) > 1 {
			cut = append(cut, r)
		}
	}
	single := s.read(oneColumn, Exact)
	for _, spacing := range []Spacing{Runs, Gaps, Exact} {
		if r := s.read(' ', spacing); r.width > 1 && r.named >= single.named && r.looksAligned() {
			aligned = append(aligned, r)
		}
	}
	switch {
	case len(aligned) > 0 && (len(cut) == 0 || best(aligned...).beats(best(cut...))):
		return best(aligned...)
	case len(cut) > 0:
		return s.orOneColumn(best(cut...), single)
	}
	return single
}

// fit scores the rows from an index on: each that has the usual width, and more if it holds only values.
func (r reading) fit(from int) (score int) {
	for _, row := range r.from(from) {
		if row.strayQuote || len(row.Cells) != r.width && (row.index != r.header || len(r.names) != r.width) {
			continue
		}
		score += 2
		if !row.hasWords() {
			score++
		}
		if row.cutsQuotes() {
			score--
		}
	}
	return score
}

// cutsQuotes reports whether a cell without quotes holds one, as when the separator was within them.
func (r Row) cutsQuotes() bool {
	for column, cell := range r.Cells {
		if !r.Quoted[column] && strings.Contains(cell, `"`) {
			return true
		}
	}
	return false
}

// best returns the reading that names the most fields, or else fits best, or else has a header, or else is first.
func best(readings ...reading) reading {
	rank := func(r reading) []int { return []int{r.named, r.fit(0), min(r.header, 0)} }
	return slices.MaxFunc(readings, func(a, b reading) int { return slices.Compare(rank(a), rank(b)) })
}

// beats reports whether an aligned reading is better than one with a separator.
// A title has blanks too, so the rows above the first separator do not count.
func (r reading) beats(cut reading) bool {
	from := 0
	if i := slices.IndexFunc(cut.body, func(l line) bool { return len(l.Cells) > 1 }); i >= 0 {
		from = cut.body[i].index
	}
	if cut.header >= 0 {
		from = cut.header
		isUneven := slices.ContainsFunc(cut.from(cut.first), func(l line) bool { return l.strayQuote || len(l.Cells) != len(cut.names) })
		if !isUneven && len(cut.names) > 1 && !slices.Contains(cut.names[1:], "") && cut.header <= r.header {
			return r.named > cut.named
		}
	}
	return slices.Compare([]int{r.named, r.fit(from), min(r.header, 0)}, []int{cut.named, cut.fit(from), min(cut.header, 0)}) > 0
}

// looksAligned tells columns that are parted by blanks from lines of text.
func (r reading) looksAligned() bool {
	data := r.from(r.first)
	even, wordy := 0, 0
	for _, row := range data {
		if len(row.Cells) == r.width {
			even++
		}
		if row.hasWords() {
			wordy++
		}
	}
	// The blanks of "a, b" only follow its separators.
	hasSeparator := func(cell string) bool { return strings.TrimRight(cell, separators) != cell }
	if len(data) > 0 && len(data[0].Cells) > 0 && !data[0].Quoted[0] && slices.ContainsFunc(data[0].Cells[:min(2, len(data[0].Cells))], hasSeparator) {
		return false
	}
	hasTitle := r.header < 0 && len(data) < len(r.body)
	switch {
	case r.Spacing == Exact && (r.header < 0 || even < len(data) || len(r.names) != r.width || slices.Contains(r.names[1:], "")):
		return false // Two spaces stand for an empty cell only if all bears that out.
	case r.named > 1:
		return true
	case len(data) == 0:
		return len(r.body) > 0 && r.body[0].quotesNeedlessly()
	case hasTitle && !slices.ContainsFunc(data, func(l line) bool { return !isNumber(l.Text) && !r.isCode(l) }):
		return false // It is one column of numbers such as 1 234.
	case r.header >= 0 && wordy > 0 && r.isOneName(data):
		return false
	case 2*wordy < len(data) && (wordy == 0 && even > 0 || 2*even > len(data) && columnKind(data, 0) == number):
		return r.header < 0 && !hasTitle || !slices.ContainsFunc(data, func(l line) bool { return kindOf(l.Text) == moment })
	case hasTitle || r.header >= 0 && len(r.names) != r.width:
		return false
	case 10*even < 9*len(data):
		return r.header >= 0 && 2*even >= len(data) && columnKind(data, r.width-1) == number && r.width > 2
	}
	for column := range r.width {
		if k := columnKind(data, column); k == number || k == truth {
			return true
		}
	}
	return r.Spacing == Gaps || !data[0].strayQuote && slices.Contains(data[0].Quoted, true)
}

var (
	digitGroups = lazyRegexp(`^\+?\d+( \d+)* \d{3,}\s*$`)
	phrase      = lazyRegexp(`^([A-Z][a-z]{2,} [a-z]{3,}|\w{3,} (?i:address|description))\s*$`)
)

// isCode reports whether a row is like a phone number, under one word that may name it.
func (r reading) isCode(l line) bool {
	return r.first == 1 && len(r.lines[0].Cells) == 1 && r.lines[0].hasWords() && digitGroups().MatchString(l.Text)
}

// isOneName reports whether a header of two words names one column, as "product name" does above "Pixel 7".
func (r reading) isOneName(data []line) bool {
	text := r.lines[r.header].Text
	if len(r.names) != 2 || !strings.HasPrefix(text, r.names[0]+" "+r.names[1]) {
		return false
	}
	return phrase().MatchString(text) || Key(r.names[1]) == "name" && columnKind(data, 1) == number
}

// orOneColumn decides whether a first row with no separator is a title, or heads a single column whose text has separators.
func (s survey) orOneColumn(cut, single reading) reading {
	if len(cut.body) < 2 || s.Header == NoHeader {
		return cut
	}
	top, rest := cut.body[0], cut.body[1:]
	switch {
	case cut.header >= 0 && len(cut.names) == 1 && len(cut.lines[cut.header].Cells) <= 1:
		return single
	case s.Header > 0 || len(top.Cells) > 1 || cut.named > 0 || cut.header >= 0 && cut.header <= top.index:
		return cut
	case single.named > 0 || !slices.ContainsFunc(rest, func(l line) bool { return !isNumber(l.Text) }):
		return single
	case cut.header >= 0 && differs(cut.lines[cut.header].Row, cut.from(cut.first)):
		return cut
	}
	data := cut.from(max(cut.header, cut.first-1, top.index+1))
	isUneven := slices.ContainsFunc(data, func(l line) bool { return len(l.Cells) != cut.width })
	isProse := strings.HasPrefix(data[0].Cell(1), " ") && data[0].hasWords()
	name := strings.TrimSpace(top.Cells[0])
	isWord := !strings.Contains(name, " ")
	switch {
	case slices.ContainsFunc(cut.lines[top.index:data[0].index], func(l line) bool { return l.isEmpty() && !l.comment }):
		return cut
	case isUneven || isProse || len(data) == 1 || !strings.ContainsFunc(name, unicode.IsUpper) && isWord:
		return single
	case isWord && cut.doubt == nil:
		cut.doubt = fmt.Errorf("row %d, %q, may be a title, or the header of one column whose cells hold %q; give header=%[1]d for one column, or sep=%[3]q for several",
			top.index+1, name, string(cut.Sep))
	}
	return cut
}
