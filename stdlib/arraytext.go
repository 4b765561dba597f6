package stdlib

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/internal/table"
	"github.com/godwit-vm/godwit/internal/vm/strided"
	"github.com/godwit-vm/godwit/stdlib/internal/format"
	"github.com/godwit-vm/godwit/stdlib/internal/text"
	"github.com/godwit-vm/godwit/vm"
)

// This file binds array.loadtxt and array.savetxt. The reader is csv.decode's, with a field for each column that is wanted.

const (
	unitsPerCellRead    = 64
	unitsPerCellSpelled = 128

	// mostBytesRead ends a piece early if its rows are long, or are comments.
	mostBytesRead = 1 << 20
)

// withNumPysNames makes the table reader's advice name the arguments of array.loadtxt.
func withNumPysNames(read func(fileCall) error) func(fileCall) error {
	return func(f fileCall) error {
		err := read(f)
		if m, ok := errors.AsType[mistake](err); ok {
			return mistake(strings.NewReplacer(" sep=", " delimiter=", " comment=", " comments=").Replace(string(m)))
		}
		return err
	}
}

// openNumbers takes the arguments of csv.decode, and then the wanted columns by number or by name, and the lines to skip.
// With no columns, all are wanted.
func openNumbers(f fileCall) error {
	hints, err := f.hintsWithComment()
	if err != nil {
		return err
	}
	hints.WantsNumbers, hints.Skip = true, int(min(max(f.Int(7), 0), math.MaxInt32))
	for i := range f.Arg(6).Len() {
		hints.Fields = append(hints.Fields, f.Arg(6).Index(i).Str())
	}
	r, err := f.open(f.name(), false)
	if err != nil {
		return err
	}
	layout, err := f.survey(r, hints)
	if err != nil {
		return err
	}
	nameColumns(layout.Names)
	var columns []int
	if len(hints.Fields) > 0 {
		columns, err = columnsByName(layout, hints.Fields)
	} else {
		columns, err = columnsByNumber(len(layout.Names), f.Arg(5))
	}
	if err != nil {
		return err
	}
	f.returnTable(r.Coding(), layout, columns, indexes(len(columns)), hints)
	return nil
}

func indexes(count int) []int {
	all := make([]int, count)
	for i := range all {
		all[i] = i
	}
	return all
}

func columnsByNumber(width int, numbers vm.Value) ([]int, error) {
	if numbers.Len() == 0 {
		return indexes(width), nil
	}
	columns := make([]int, numbers.Len())
	for i := range columns {
		n := numbers.Index(i).Int()
		switch {
		case width == 0: // There is no row to read.
		case n < -int64(width) || n >= int64(width):
			return nil, mistakef("usecols has %d, and the table has %d columns, which count from 0; if it should have more, give delimiter=", n, width)
		default:
			columns[i] = (int(n) + width) % width
		}
	}
	return columns, nil
}

func columnsByName(layout table.Layout, wanted []string) (columns []int, err error) {
	if layout.Header == table.NoHeader {
		return nil, mistakef("no header names the column %s; give usecols as numbers from 0, or header= with the number of its row", text.Quote(wanted[0]))
	}
	keys := make([]string, len(layout.Names))
	for i, name := range layout.Names {
		keys[i] = table.Key(name)
	}
	for _, name := range wanted {
		among, key := layout.Names, name
		if !slices.Contains(among, name) && table.Key(name) != "" {
			among, key = keys, table.Key(name)
		}
		column := slices.Index(among, key)
		if column < 0 {
			return nil, mistakef("row %d: the header has no column %s; it has %.20q", layout.Header, text.Quote(name), layout.Names[:min(len(keys), 30)])
		}
		if slices.Contains(among[column+1:], key) {
			return nil, mistakef("row %d: several columns are named %s; give usecols as numbers from 0", layout.Header, text.Quote(name))
		}
		columns = append(columns, column)
	}
	return columns, nil
}

// nextNumbers gives a matrix of at most so many more rows, or nil at the end of the file. The last argument lets a float be missing.
func nextNumbers(f fileCall) error {
	t, arrayType := f.readTable(), f.Types().Required(f.ResultType())
	cells := numberReader{element: f.ElementOf(arrayType), marks: table.Marks(t.state.Field(tableMarks).Int()), allowsMissing: f.Bool(2)}
	columns := make([]int, t.state.Field(tableColumns).Len())
	for i := range columns {
		columns[i] = int(t.state.Field(tableColumns).Index(i).Int())
	}
	most := int(min(max(f.Int(1), 1), mostBytesRead))
	// This comes first because Spend may begin the call again, and a packed file cannot go back.
	f.Spend(int64(most) * int64(len(columns)) * unitsPerCellRead)
	f.Afford(int64(most)*int64(len(columns)), 8)
	words := make([]uint64, 0, most*len(columns))
	row, start, rows := &t.source.row, t.offset, 0
	for rows < most && t.offset-start < mostBytesRead {
		isData, err := t.advance(row)
		if err != nil {
			return err
		}
		if !isData && row.Text == "" {
			break
		}
		if !isData {
			continue
		}
		for field, column := range columns {
			word, x, err := cells.read(text.Trim(row.Cell(column)))
			if err != nil {
				return mistakef("row %d, column %d (%s): %s %v", t.number, column+1, text.Quote(t.names.Index(column).View()), text.Quote(row.Cell(column)), err)
			}
			if field < t.sums.count && !math.IsNaN(x) {
				t.sums.each[field].add(x)
			}
			words = append(words, word)
		}
		rows++
	}
	if t.offset == start {
		f.Return(vm.Value{})
		return fsClose(f)
	}
	made, out := f.NewArray(arrayType, []int{rows, len(columns)})
	out.Layout = out.Merged()
	out.Write(cells.block(words), 0)
	f.Return(made)
	t.commit()
	return nil
}

// A numberReader turns cells into the elements of an array.
type numberReader struct {
	element       strided.Element
	marks         table.Marks
	allowsMissing bool
}

// read returns the bits of a trimmed cell's element, and its value for a row of totals.
func (n numberReader) read(cell string) (word uint64, x float64, err error) {
	switch n.element {
	case strided.Float:
		x, err = table.Float(cell, n.marks)
		if err != nil && n.allowsMissing && (table.IsMissing(cell) || table.Lost(cell) != "") {
			x, err = math.NaN(), nil
		}
		word = math.Float64bits(x)
	case strided.Int:
		var whole int64
		whole, err = table.Int(cell, n.marks)
		word, x = uint64(whole), float64(whole)
	case strided.Bool:
		var isSet bool
		isSet, err = table.Bool(cell)
		if isSet {
			word, x = 1, 1
		}
	default:
		return 0, 0, errors.New("cannot be read as complex; load the real and imaginary parts as floats")
	}
	if err != nil {
		return 0, 0, n.explain(cell, err)
	}
	return word, x, nil
}

// explain replaces advice that is about a record's fields.
func (n numberReader) explain(cell string, err error) error {
	const toGetNaN = "array.genfromtxt gives nan for such cells"
	_, asFloat := table.Float(cell, n.marks)
	switch {
	case table.IsMissing(cell):
		return errors.New("is a missing value; " + toGetNaN)
	case table.Lost(cell) != "":
		return fmt.Errorf("%s; %s", table.Lost(cell), toGetNaN)
	case n.element == strided.Bool:
		return errors.New("is not true, false, yes, no, 1 or 0; leave its column out with usecols=")
	case errors.Is(asFloat, table.ErrNotNumber):
		return errors.New("is not a number; mend it, leave its column out with usecols=, or pass over the lines above the table with skiprows=")
	case asFloat == nil:
		return errors.New("is not an exact int of 64 bits; read it with array.loadtxt[float]")
	}
	return err
}

// block returns elements in the form that Write takes.
func (n numberReader) block(words []uint64) []byte {
	if n.element != strided.Bool {
		return strided.BytesOf(words)
	}
	flags := make([]byte, len(words))
	for i, word := range words {
		flags[i] = byte(word)
	}
	return flags
}

// spellNumbers gives a line for each row of a matrix of ints or floats. It takes a format spec, and what parts the cells.
func spellNumbers(c *vm.Call) {
	a, spec, delimiter := c.Arg(0).Array(), c.View(1), c.View(2)
	out := textBuilder{call: c}
	var cell []byte
	var err error
	for i := range a.Shape[0] {
		row := a.Row(i)
		for column := range row.Shape[0] {
			c.Spend(unitsPerCellSpelled)
			element, end := row.Row(column), delimiter
			if a.Element == strided.Int {
				cell, err = format.Int(cell[:0], element.Int(), spec)
			} else {
				cell, err = format.Float(cell[:0], element.Float(), spec)
			}
			if threw(c, err) {
				return
			}
			if column == row.Shape[0]-1 {
				end = "\n"
			}
			cell = append(cell, end...)
			out.add(viewOf(cell))
		}
	}
	out.finish()
}
