package table

import (
	"bytes"
	"encoding/csv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Writer spells rows of CSV that no spreadsheet will run, and that Survey reads back as they were.
type Writer struct {
	sep     byte
	spelled bytes.Buffer
	csv     *csv.Writer
}

// NewWriter takes a separator that is ASCII, and neither a quote nor a line end.
func NewWriter(sep byte) *Writer {
	w := &Writer{sep: sep}
	w.csv = csv.NewWriter(&w.spelled)
	return w
}

// AppendHeader adds the row of names.
func (w *Writer) AppendHeader(out []byte, names []string) []byte { return w.append(out, names, true) }

// AppendRow adds a row of data.
func (w *Writer) AppendRow(out []byte, cells []string) []byte { return w.append(out, cells, false) }

func (w *Writer) append(out []byte, cells []string, isHeader bool) []byte {
	leading := true // All cells before this one are empty.
	for column, cell := range cells {
		if column > 0 {
			out = append(out, w.sep)
		}
		if isFormula(cell) {
			cell = "'" + cell
		}
		switch {
		case cell == "" && (column == 0 && Extent(cells) == 0 || w.sep == ' ' && Extent(cells) > 0):
			out = append(out, `""`...) // Or the row, or the cell, would be passed over.
		case strings.ContainsAny(cell, separators), // A reader may take any of them for the separator.
			strings.TrimSpace(cell) != cell,
			len(cells) == 1 && strings.Contains(cell, " "),
			leading && (strings.HasPrefix(cell, "#") || strings.HasPrefix(cell, fence) || isTotalLabel(cell)),
			isHeader && kindOf(cell).isValue():
			out = w.appendCell(out, cell, firstDelimiter(cell))
		default:
			out = w.appendCell(out, cell, rune(w.sep))
		}
		leading = leading && cell == ""
	}
	return append(out, '\n')
}

// appendCell spells one cell. A csv.Writer cannot be told to quote, but does so for a cell that holds its Comma.
func (w *Writer) appendCell(out []byte, cell string, comma rune) []byte {
	w.spelled.Reset()
	w.csv.Comma = comma
	_ = w.csv.Write([]string{cell}) // The Comma is valid, and a Buffer takes all.
	w.csv.Flush()
	return append(out, bytes.TrimSuffix(w.spelled.Bytes(), []byte("\n"))...)
}

// firstDelimiter returns a character of the cell that may be a Comma. A cell with none has quotes or line ends.
func firstDelimiter(cell string) rune {
	for _, r := range cell {
		if !strings.ContainsRune("\x00\"\r\n", r) && r != utf8.RuneError {
			return r
		}
	}
	return ','
}

// harmless matches what starts with a sign but can name no cell or function.
var harmless = lazyRegexp(`^ *[-+]([\d.,' ]*\d\.?([eE][-+]?\d+)?|inf)? *$`)

// isFormula reports whether a spreadsheet might run a cell. Some trim it first, and
// some take the wide forms of the signs for the plain ones.
func isFormula(cell string) bool {
	rest := strings.TrimLeftFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) })
	first, _ := utf8.DecodeRuneInString(rest)
	if strings.ContainsRune("=+-@＝＋－＠", first) {
		return !isPlainNumber(cell) && !harmless().MatchString(cell)
	}
	return strings.HasPrefix(cell, "\t") || strings.HasPrefix(cell, "\r")
}
