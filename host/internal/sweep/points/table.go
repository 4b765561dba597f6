package points

import "io"

// A Table is given rows. Their cells share one buffer, since there may be millions.
type Table struct {
	columns []string
	text    []byte
	ends    []int
	rows    map[string]int64 // By their cells. It is made when locate first needs it.
}

// NewTable returns a table that must be given at least one row.
func NewTable(columns []string) *Table { return &Table{columns: columns} }

// Add appends a row, which has a cell for each column.
func (t *Table) Add(cells []string) {
	for _, cell := range cells {
		t.text = append(t.text, cell...)
		t.ends = append(t.ends, len(t.text))
	}
}

// Rows returns how many have been added.
func (t *Table) Rows() int64 { return t.size() }

// Row returns the cells of one.
func (t *Table) Row(i int64) []string { return t.appendValues(nil, i) }

func (t *Table) names() []string { return t.columns }

// Head returns a table of the first rows.
func (t *Table) Head(rows int64) *Table {
	return &Table{columns: t.columns, text: t.text, ends: t.ends[:min(rows, t.size())*int64(len(t.columns))]}
}

func (t *Table) size() int64 { return int64(len(t.ends) / len(t.columns)) }

func (t *Table) appendValues(to []string, i int64) []string {
	first, start := int(i)*len(t.columns), 0
	if first > 0 {
		start = t.ends[first-1]
	}
	for _, end := range t.ends[first : first+len(t.columns)] {
		to, start = append(to, string(t.text[start:end])), end
	}
	return to
}

func (t *Table) witnesses(yield func(int64) bool) {
	for i := int64(0); i < t.size() && yield(i); i++ {
	}
}

func (t *Table) identify(digest io.Writer) {
	for i := range t.size() {
		write(digest, "%q\n", t.Row(i))
	}
}
