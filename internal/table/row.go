package table

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/godwit-vm/godwit/internal/charset"
)

// A Status says what was found at the start of some text.
type Status int

// The statuses.
const (
	Complete Status = iota
	Short           // more of the file is needed
	Unclosed        // the file ends within quotes
	Skipped         // an empty row or a comment
	Doubtful        // a row that may have been switched off with #
)

// A Row is the cells of one line, or of several if a cell in quotes has line ends.
// Its strings may share the storage of the text that it was read from.
type Row struct {
	Cells  []string
	Quoted []bool // for each cell
	Text   string // as it stands in the file, with its line end

	strayQuote bool // a cell goes on after its closing quote
}

// Read reads into row the row with which data starts, in a table of width columns, and reuses
// the slices that row has. Last says that the file ends with data.
func (d Dialect) Read(row *Row, data string, last bool, width int) Status {
	// Such a row is neither a comment nor empty, and most are so.
	startsWithWord := data != "" && data[0] > '#' && data[0] <= 'z' && data[0] != d.Sep && data[0] != d.Comment && data[0] != fence[0]
	if !startsWithWord && d.mayBeComment(data) {
		line, whole := firstLine(data, last)
		if !whole {
			return Short
		}
		if status := d.judgeComment(line, width); status != Complete {
			row.Text = line
			return status
		}
	}
	status := Complete
	if !d.splitSimple(row, data) {
		*row, status = d.split(*row, data, last)
	}
	if status == Complete && !startsWithWord && row.isEmpty() {
		return Skipped
	}
	return status
}

// splitSimple is a quick split for the commonest row: UTF-8, with a separator, and with no quote
// within a cell. It reports whether data starts with the whole of one.
func (d Dialect) splitSimple(row *Row, data string) bool {
	if d.Spacing == Runs {
		return d.splitWords(row, data)
	}
	if d.Spacing != Exact || d.Sep == oneColumn || d.Sep == ' ' {
		return false
	}
	cells, quoted := row.Cells[:0], row.Quoted[:0]
	var bits byte // of all the row's bytes
	for at, sep := 0, d.Sep; at < len(data); at++ {
		isQuoted := data[at] == '"'
		start := at
		if isQuoted {
			for at++; at < len(data) && data[at] != '"'; at++ {
				bits |= data[at]
			}
			if at == len(data) || data[at-1] == '\\' {
				return false
			}
			cells = append(cells, data[start+1:at])
			at++
		} else {
			for ; at < len(data); at++ {
				c := data[at]
				if c == sep || c <= '"' && (c == '"' || isLineEnd(c)) {
					break
				}
				bits |= c
			}
			cells = append(cells, data[start:at])
		}
		quoted = append(quoted, isQuoted)
		switch {
		case at == len(data):
			return false
		case data[at] == sep:
			continue
		case strings.HasPrefix(data[at:], "\r\n"):
			at++
		case data[at] != '\n':
			return false
		}
		row.Cells, row.Quoted, row.Text, row.strayQuote = cells, quoted, data[:at+1], false
		return bits < utf8.RuneSelf || utf8.ValidString(row.Text)
	}
	return false
}

// splitWords is splitSimple where runs of blanks part the cells. It takes only ASCII, with no quote and no remark.
func (d Dialect) splitWords(row *Row, data string) bool {
	cells, quoted := row.Cells[:0], row.Quoted[:0]
	for at := 0; at < len(data); {
		start := at
		for at < len(data) && data[at]-'$' <= '~'-'$' {
			at++
		}
		if at == len(data) || at > start && data[start] == d.Comment {
			return false
		}
		if at > start {
			cells, quoted = append(cells, data[start:at]), append(quoted, false)
		}
		if strings.HasPrefix(data[at:], "\r\n") {
			at++
		}
		if data[at] == '\n' {
			row.Cells, row.Quoted, row.Text, row.strayQuote = cells, quoted, data[:at+1], false
			return true
		}
		if !isBlank(data[at]) {
			return false
		}
		at++
	}
	return false
}

// firstLine returns a line with its end, and whether data holds all of it.
func firstLine(data string, last bool) (line string, whole bool) {
	end := strings.IndexAny(data, "\r\n")
	switch {
	case end < 0 || data[end:] == "\r":
		return data, last
	case strings.HasPrefix(data[end:], "\r\n"):
		return data[:end+2], true
	}
	return data[:end+1], true
}

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

// skipBlanks passes over the blanks that cannot be separators of empty cells.
func (d Dialect) skipBlanks(data string, at int) int {
	for at < len(data) && (data[at] == ' ' && d.Sep != ' ' || d.Aligned() && isBlank(data[at])) {
		at++
	}
	return at
}

// cellEnd returns where the cell ends that goes on, outside quotes, at an offset.
func (d Dialect) cellEnd(data string, at int) int {
	if !d.Aligned() {
		for at < len(data) && data[at] != d.Sep && !isLineEnd(data[at]) {
			at++
		}
		return at
	}
	for ; at < len(data) && data[at] != '\t' && !isLineEnd(data[at]); at++ {
		if data[at] == ' ' && (d.Spacing == Runs || at+1 == len(data) || data[at+1] <= ' ') {
			break
		}
	}
	return at
}

// split is Read without regard to comments and empty rows.
func (d Dialect) split(row Row, data string, last bool) (Row, Status) {
	row = Row{Cells: row.Cells[:0], Quoted: row.Quoted[:0]}
	at := 0
	for {
		start := d.skipBlanks(data, at)
		if d.Aligned() && (start == len(data) || isLineEnd(data[start]) || at > 0 && d.startsRemark(data[start:])) {
			break
		}
		isQuoted := start < len(data) && data[start] == '"'
		var cell string
		if isQuoted {
			inside, size, status := d.unquote(data[start+1:], last)
			if status != Complete {
				return row, status
			}
			start += 1 + size
			at = d.cellEnd(data, start)
			after := strings.TrimRight(data[start:at], " ")
			row.strayQuote = row.strayQuote || after != ""
			cell = inside + after
		} else {
			end := d.cellEnd(data, start)
			cell = data[at:end]
			if d.Spacing != Exact {
				cell = strings.TrimRight(data[start:end], " ")
			}
			at = end
		}
		row.Cells, row.Quoted = append(row.Cells, charset.OrWindows1252(cell)), append(row.Quoted, isQuoted)
		if at == len(data) || isLineEnd(data[at]) {
			break
		}
		at++
	}
	rest, whole := firstLine(data[at:], last)
	if !whole {
		return row, Short
	}
	row.Text = data[:at+len(rest)]
	return row, Complete
}

// unquote reads what follows an opening quote, and returns its size with the closing one.
func (d Dialect) unquote(data string, last bool) (cell string, size int, status Status) {
	escape := `""`
	if d.Backslash {
		escape = `\"`
	}
	// The start of the file may have held no quote within quotes to tell the dialect by.
	if first := strings.IndexByte(data, '"'); first > 0 && data[first-1] == '\\' {
		line, whole := firstLine(data, last)
		if !whole {
			return "", 0, Short
		}
		for _, other := range [...]string{escape, `\"`, `""`} {
			closing := closingQuote(line, other)
			if closing >= 0 && d.cellEnd(line, closing+1) == closing+1 {
				escape = other
				break
			}
		}
	}
	closing := closingQuote(data, escape)
	switch {
	case closing >= 0:
		return strings.ReplaceAll(data[:closing], escape, `"`), closing + 1, Complete
	case last:
		return "", 0, Unclosed
	}
	return "", 0, Short
}

func closingQuote(data, escape string) int {
	for at := 0; ; {
		i := strings.IndexByte(data[at:], '"')
		if i < 0 {
			return -1
		}
		at += i
		switch {
		case escape == `""` && strings.HasPrefix(data[at:], escape):
			at += 2
		case escape == `\"` && strings.HasSuffix(data[:at+1], escape):
			at++
		default:
			return at
		}
	}
}

// Extent returns the number of cells up to the last that is not blank.
func Extent(cells []string) int {
	n := len(cells)
	for n > 0 && strings.TrimSpace(cells[n-1]) == "" {
		n--
	}
	return n
}

// isEmpty reports whether a row is to be passed over. One whose first cell alone is
// in quotes is not: that is how a row of empty values is written.
func (r *Row) isEmpty() bool {
	return Extent(r.Cells) == 0 && (len(r.Cells) == 0 || !r.Quoted[0] || slices.Contains(r.Quoted[1:], true))
}

// Cell returns a cell's text, which is empty for a column that the row lacks.
func (r *Row) Cell(column int) string {
	if column < 0 || column >= len(r.Cells) {
		return ""
	}
	return r.Cells[column]
}

// IsQuoted reports whether the row has a cell in quotes in that column.
func (r *Row) IsQuoted(column int) bool {
	return column >= 0 && column < len(r.Quoted) && r.Quoted[column]
}
