package table

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/godwit-vm/godwit/internal/charset"
)

// A Row is one of those at the start of a file.
type Row struct {
	Cells []string
	End   int // the offset of the next
}

// A Layout is what the start of a file says about the rest.
type Layout struct {
	Sep    byte
	Rows   []Row // row 1 first
	Header int   // an index in Rows, or -1 if the file holds nothing
}

// The header must be among this many rows, which also decide the separator.
const leadingRows = 100

// Key returns what is left of a name when case, spaces and punctuation do not count.
func Key(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// Survey finds the layout of a file from its start, which is all of it if last
// is set. A sep or header of 0 is to be found. Fields are names to look for.
func Survey(start string, last bool, sep byte, header int, fields []string) (Layout, error) {
	if strings.HasPrefix(start, "PK\x03\x04") || strings.HasPrefix(start, "\xd0\xcf\x11\xe0") {
		return Layout{}, errors.New("it is a workbook or an archive, not text; save the sheet as CSV")
	} else if strings.IndexByte(start, 0) >= 0 {
		return Layout{}, errors.New("it holds zero bytes, so it is not text, or is UTF-16 without a byte order mark; save it as UTF-8")
	}
	at := charset.MarkSize(start)
	// A spreadsheet neither shows nor counts this line.
	if cells, size, _ := Split(nil, start[at:], 0, true); size > 0 && len(cells[0]) >= 5 && strings.EqualFold(cells[0][:4], "sep=") {
		if at += size; sep == 0 {
			sep = cells[0][4]
		}
	}
	candidates := []byte{sep}
	if sep == 0 {
		candidates = []byte("\t;,|") // A comma is the likeliest to stand in the text of a cell.
	}
	var best Layout
	bestScore := -1
	for _, candidate := range candidates {
		l := Layout{Sep: candidate, Rows: rowsOf(start, at, candidate, last), Header: header - 1}
		width, score := commonest(l.leading(), func(cells []string) int { return len(cells) })
		if width < 2 {
			if score = 0; candidate == ',' {
				score = 1
			}
		} else {
			score = 2 * score
		}
		if header == 0 {
			l.Header = l.headerByShape(width)
		}
		if row, named := l.headerByNames(fields); named > 0 {
			if score += 4 * leadingRows * named; header == 0 {
				l.Header = row
			}
		}
		if score > bestScore {
			best, bestScore = l, score
		}
	}
	if best.Header >= len(best.Rows) {
		return best, fmt.Errorf("it has no row %d to be its header", header)
	}
	return best, nil
}

func rowsOf(data string, at int, sep byte, last bool) (rows []Row) {
	for at < len(data) {
		cells, size, status := Split(nil, data[at:], sep, last)
		if status != Complete {
			break
		}
		at += size
		rows = append(rows, Row{cells, at})
	}
	return rows
}

func (l Layout) leading() []Row { return l.Rows[:min(len(l.Rows), leadingRows)] }

// commonest returns the measure that most rows have, and how many do. Of two, it takes the larger.
func commonest(rows []Row, measure func([]string) int) (value, count int) {
	counts := map[int]int{}
	for _, row := range rows {
		if Extent(row.Cells) > 0 {
			m := measure(row.Cells)
			if counts[m]++; counts[m] > count || counts[m] == count && m > value {
				value, count = m, counts[m]
			}
		}
	}
	return value, count
}

// headerByNames returns the first row that names the most fields, and how many.
func (l Layout) headerByNames(fields []string) (header, most int) {
	if len(fields) == 0 {
		return 0, 0
	}
	wanted := map[string]bool{}
	for _, field := range fields {
		wanted[Key(field)] = true
	}
	for i, row := range l.leading() {
		named := map[string]bool{}
		for _, cell := range row.Cells {
			if key := Key(cell); wanted[key] {
				named[key] = true
			}
		}
		if len(named) > most {
			header, most = i, len(named)
		}
	}
	return header, most
}

// headerByShape returns the first row that is neither empty nor part of a title.
// A row that may be a header with too few names is kept, so that the fault shows.
func (l Layout) headerByShape(width int) int {
	rows := l.leading()
	usual, _ := commonest(rows, Extent)
	first := slices.IndexFunc(rows, func(r Row) bool { return Extent(r.Cells) > 0 })
	for i, row := range rows {
		cells, extent := row.Cells, Extent(row.Cells)
		gap := slices.IndexFunc(rows[i:], func(r Row) bool { return Extent(r.Cells) == 0 || Extent(r.Cells) >= usual })
		setApart := gap > 0 && Extent(rows[i+gap].Cells) == 0
		switch {
		case extent == 0:
		case width < 2 && len(rows) > i+2 && Extent(rows[i+1].Cells) == 0 && strings.Contains(strings.TrimSpace(cells[0]), " "):
		case width < 2:
			return i
		case extent == 1:
		case extent < usual && (setApart || len(cells) >= width && i+1 < len(rows) && !slices.ContainsFunc(rows[i+1].Cells, IsNumber) || cells[1] != "" && cells[1][0] == ' ' || strings.HasPrefix(cells[0], "#")):
		default:
			return i
		}
	}
	return first
}
