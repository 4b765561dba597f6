// Package table reads tables as people, their programs and their spreadsheets
// save them, and writes CSV.
package table

// Spacing says what blanks mean. Saved tasks hold these numbers.
type Spacing uint8

// With Runs and Gaps the table is aligned, and no cell can be empty without quotes.
const (
	Exact  Spacing = iota // they are part of a cell
	Padded                // those round a cell are not
	Runs                  // any number of them part two cells
	Gaps                  // a tab, or two or more, part two cells
)

// oneColumn stands for the separator of a table that has none.
const oneColumn = '\n'

// A Dialect says how to cut a file into rows and cells.
type Dialect struct {
	Sep     byte
	Spacing Spacing
	Comment byte // what a comment starts with, or 0 if there are none
	Hashes  HashRule
	// Backslash says that a quote within quotes is \" rather than "".
	Backslash bool
	// QuotesText says that all text is in quotes, so that a bare NA is not text.
	QuotesText bool
	// SkipsHeaders says that a row which repeats the header is not data, since the table holds numbers.
	SkipsHeaders bool
}

// Aligned reports whether blanks part the cells.
func (d Dialect) Aligned() bool { return d.Spacing == Runs || d.Spacing == Gaps }

const (
	backslashBit = 1 << (32 + iota)
	quotesTextBit
	skipsHeadersBit
)

// Pack returns the number that a saved task holds. In tasks from before there were
// dialects it is the bare separator, so zero in any other field must keep its meaning.
func (d Dialect) Pack() int64 {
	n := int64(d.Sep) | int64(d.Spacing)<<8 | int64(d.Comment)<<16 | int64(d.Hashes)<<24
	if d.Backslash {
		n |= backslashBit
	}
	if d.QuotesText {
		n |= quotesTextBit
	}
	if d.SkipsHeaders {
		n |= skipsHeadersBit
	}
	return n
}

// Unpack undoes Pack.
func Unpack(n int64) Dialect {
	return Dialect{
		Sep: byte(n), Spacing: Spacing(n >> 8), Comment: byte(n >> 16), Hashes: HashRule(n >> 24),
		Backslash: n&backslashBit != 0, QuotesText: n&quotesTextBit != 0, SkipsHeaders: n&skipsHeadersBit != 0,
	}
}
