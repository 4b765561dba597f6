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

	isOrdinary [256]bool // for each byte, whether it calls for no quotes
}

// NewWriter takes a separator that is ASCII, and neither a quote nor a line end.
func NewWriter(sep byte) *Writer {
	w := &Writer{sep: sep}
	w.csv = csv.NewWriter(&w.spelled)
	for c := byte(' '); c <= '~'; c++ {
		w.isOrdinary[c] = c != sep && c != '"' && strings.IndexByte(separators, c) < 0
	}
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
		if !isHeader && w.isSimple(cell, len(cells)) && (!leading || totalOf(cell) == NoTotal) {
			out, leading = append(out, cell...), false
			continue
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
			leading && (strings.HasPrefix(cell, "#") || strings.HasPrefix(cell, fence) || totalOf(cell) != NoTotal),
			isHeader && kindOf(cell).isValue():
			out = w.appendCell(out, cell, firstDelimiter(cell))
		default:
			out = w.appendCell(out, cell, rune(w.sep))
		}
		leading = leading && cell == ""
	}
	return append(out, '\n')
}

// isSimple reports whether a cell, in a row of that width, is sure to need neither quotes nor a guard. Most are.
func (w *Writer) isSimple(cell string, width int) bool {
	if cell == "" || cell[len(cell)-1] == ' ' || width == 1 && strings.Contains(cell, " ") {
		return false
	}
	for i := range len(cell) {
		if !w.isOrdinary[cell[i]] {
			return false
		}
	}
	return cell[0]-'0' <= 9 || cell[0]|0x20-'a' < 26 || isPlainNumber(cell)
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
