// Package table reads tables as people and spreadsheets save them.
package table

import (
	"strings"

	"github.com/godwit-vm/godwit/internal/charset"
)

// A Status says how the text of a row ended.
type Status int

// The statuses.
const (
	Complete Status = iota
	Short           // more of the file is needed
	Unclosed        // the file ends within quotes
)

// Split appends the cells of the row with which data starts, and returns its size
// with its line end. The cells may share data's storage. Last says that the file ends with data.
func Split(cells []string, data string, sep byte, last bool) (_ []string, size int, status Status) {
	for at := 0; ; at++ {
		var quoted string
		opening := at
		for opening < len(data) && data[opening] == ' ' && sep != ' ' {
			opening++
		}
		isQuoted := opening < len(data) && data[opening] == '"'
		if isQuoted {
			closing := closingQuote(data, opening+1)
			if closing < 0 && last {
				return cells, 0, Unclosed
			} else if closing < 0 {
				return cells, 0, Short
			}
			quoted, at = strings.ReplaceAll(data[opening+1:closing], `""`, `"`), closing+1
		}
		start := at
		for at < len(data) && data[at] != sep && data[at] != '\n' && data[at] != '\r' {
			at++
		}
		cell := data[start:at]
		if isQuoted {
			cell = quoted + strings.TrimRight(cell, " ")
		}
		cells = append(cells, charset.OrWindows1252(cell))
		switch {
		case at < len(data) && data[at] == sep:
		case strings.HasPrefix(data[at:], "\r\n"):
			return cells, at + 2, Complete
		case !last && (at == len(data) || data[at:] == "\r"):
			return cells, 0, Short
		default:
			return cells, min(at+1, len(data)), Complete
		}
	}
}

func closingQuote(data string, at int) int {
	for {
		i := strings.IndexByte(data[at:], '"')
		if i < 0 {
			return -1
		}
		if at += i; !strings.HasPrefix(data[at:], `""`) {
			return at
		}
		at += 2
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

// IsEmpty reports whether a row is to be passed over. One that starts with the
// only quotes in it is not: that is how a row of empty values is written.
func IsEmpty(cells []string, text string) bool {
	return Extent(cells) == 0 && (!strings.HasPrefix(text, `"`) || strings.Count(text, `"`) > 2)
}

// AppendCell appends a cell, in quotes if any reader could need them.
func AppendCell(out []byte, cell string, sep byte) []byte {
	if !strings.ContainsAny(cell, "\"\r\n,;\t|") && strings.IndexByte(cell, sep) < 0 && strings.TrimSpace(cell) == cell {
		return append(out, cell...)
	}
	return append(append(append(out, '"'), strings.ReplaceAll(cell, `"`, `""`)...), '"')
}

// Defused returns text that a spreadsheet will not run.
func Defused(cell string) string {
	start := strings.TrimLeft(cell, " ")
	if start == "" || strings.IndexByte("=+-@\t\r", start[0]) < 0 || IsNumber(start) || start == "-" || start == "+" {
		return cell
	}
	return "'" + cell
}
