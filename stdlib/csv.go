package stdlib

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/internal/charset"
	"github.com/godwit-vm/godwit/internal/table"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/stdlib/internal/text"
	"github.com/godwit-vm/godwit/stdlib/internal/window"
	"github.com/godwit-vm/godwit/vm"
)

// The fields of the prelude's type _table, after its path.
const (
	tableCoding  = 1 + iota
	tableOffset  // of the next row
	tableRow     // the number of the last that was read
	tableDialect // a table.Dialect, packed
	tableMarks   // table.Marks
	tableNames   // the header's, trimmed
	tableColumns // for each field of a record, its column or -1
	tableLike    // an empty list of the rows' type
	tableSums    // a program that was compiled before totals were known lacks this field
)

// surveyed is how much of a file decides its layout. It is fixed, so that the
// result does not depend on how a host cuts its reads.
const surveyed = 64 << 10

func mistakef(format string, args ...any) error { return mistake(fmt.Sprintf(format, args...)) }

func separator(sep string) (byte, error) {
	if len(sep) != 1 || strings.ContainsAny(sep, "\"\r\n\x00") {
		return 0, mistakef(`%s cannot be the separator; give one ASCII character, such as ";" or "\t"`, text.Quote(sep))
	}
	return sep[0], nil
}

// hints reads the arguments that all signatures of csv.open share.
func (f fileCall) hints() (hints table.Hints, err error) {
	if f.View(1) != "" {
		hints.Sep, err = separator(f.View(1))
	}
	header, decimal := f.Int(2), f.View(3)
	if header < table.NoHeader || header > surveyed || decimal != "" && decimal != "." && decimal != "," {
		return hints, mistake(`header is the number of a row, from 1, or -1 for none, and decimal is "." or ","`)
	}
	hints.Header = int(header)
	return hints, err
}

func csvOpen(f fileCall) error {
	hints, err := f.hints()
	if err != nil {
		return err
	}
	return f.openTable(hints)
}

func csvOpenWithComment(f fileCall) error {
	hints, err := f.hintsWithComment()
	if err != nil {
		return err
	}
	return f.openTable(hints)
}

func (f fileCall) hintsWithComment() (table.Hints, error) {
	hints, err := f.hints()
	if err != nil {
		return hints, err
	}
	hints.HasComment = !f.Arg(4).IsNil()
	if hints.HasComment && f.View(4) != "" {
		comment := f.View(4)
		if len(comment) != 1 || comment[0] <= ' ' || comment == `"` {
			return hints, mistakef(`%s cannot start a comment; give one ASCII character, such as "#" or "%%", or "" for none`, text.Quote(comment))
		}
		hints.Comment = comment[0]
	}
	return hints, nil
}

func (f fileCall) openTable(hints table.Hints) error {
	rowType := f.Types().At(f.Types().At(f.ResultType()).Elems[tableLike]).Elems[0]
	if err := checkRowType(f.Types(), rowType); err != nil {
		return err
	}
	r, err := f.open(f.name(), false)
	if err != nil {
		return err
	}
	record := f.Types().At(rowType)
	hints.Fields = record.Fields
	hints.WantsNumbers = slices.ContainsFunc(record.Elems, func(t bytecode.TypeID) bool { return isNumeric(f.Types(), t) })
	layout, err := f.survey(r, hints)
	if err != nil {
		return err
	}
	nameColumns(layout.Names)
	var columns []int
	switch {
	case layout.Header != table.NoHeader:
		columns, err = matchColumns(f.Types(), record, layout.Names)
		if err != nil {
			return mistakef("row %d: %v", layout.Header, err)
		}
	case len(layout.Names) > 0 && record.Kind == bytecode.KindRecord:
		columns, err = columnsInOrder(f.Types(), record, layout.Names)
		if err != nil {
			return mistake(err.Error())
		}
	}
	f.returnTable(r.Coding(), layout, columns, numericFields(f.Types(), record, columns), hints)
	return nil
}

// nameColumns gives a name to each column that has none.
func nameColumns(names []string) {
	for i, name := range names {
		if name == "" {
			names[i] = fmt.Sprintf("column %d", i+1)
		}
	}
}

// returnTable takes the column of each field, and the fields that take numbers from theirs.
func (f fileCall) returnTable(coding window.Coding, layout table.Layout, columns, numberFields []int, hints table.Hints) {
	numeric := make([]int, len(numberFields))
	for i, field := range numberFields {
		numeric[i] = columns[field]
	}
	if !hints.HasComment && slices.Contains(numeric, 0) {
		layout.Hashes = table.AmongValues
	}
	marks := map[string]table.Marks{".": table.Points, ",": table.Commas}[f.View(3)]
	if marks == 0 {
		marks = layout.Marks(numeric)
	}
	integer := func(n int) vm.Value { return vm.IntValue(int64(n)) }
	parts := f.Types().At(f.ResultType()).Elems
	nameList, columnList := f.NewList(parts[tableNames], len(layout.Names)), f.NewList(parts[tableColumns], len(columns))
	for _, name := range layout.Names {
		nameList.Push(f.NewStr(name))
	}
	for _, column := range columns {
		columnList.Push(integer(column))
	}
	fields := []vm.Value{
		f.Arg(0), vm.IntValue(int64(coding)), integer(layout.Offset), integer(layout.Skipped),
		vm.IntValue(layout.Pack()), vm.IntValue(int64(marks)), nameList, columnList, f.NewList(parts[tableLike], 0),
	}
	if len(parts) > tableSums {
		var summed []int
		if hints.Header != table.NoHeader {
			summed = numberFields[:min(len(numberFields), mostSummed)]
		}
		fields = append(fields, newSums(f.Call, parts[tableSums], summed))
	}
	f.Return(f.NewRecord(f.ResultType(), fields...))
}

// survey looks further only if the usual amount holds few rows, as under a long comment or in a wide table.
func (f fileCall) survey(r *reader, hints table.Hints) (table.Layout, error) {
	for size := int64(surveyed); ; size *= 8 {
		start, err := f.peek(r, 0, size)
		if err != nil {
			return table.Layout{}, err
		}
		last := int64(len(start)) < size
		layout, err := table.Survey(viewOf(start[:min(size, int64(len(start)))]), last, hints)
		if !last && len(layout.Sample) < 7 && size < 1<<25 && !errors.Is(err, table.ErrNotText) {
			continue
		}
		if err != nil {
			err = mistake(err.Error())
		}
		return layout, err
	}
}

func isNumeric(types *bytecode.Types, t bytecode.TypeID) bool {
	return types.Required(t) == bytecode.Int || types.Required(t) == bytecode.Float
}

// numericFields returns the fields of a record that take numbers from a column.
func numericFields(types *bytecode.Types, record *bytecode.Type, columns []int) (fields []int) {
	for field, column := range columns {
		if column >= 0 && isNumeric(types, record.Elems[field]) {
			fields = append(fields, field)
		}
	}
	return fields
}

// A tableReader is a _table within one call.
type tableReader struct {
	fileCall
	state   vm.Value
	source  *reader
	dialect table.Dialect
	names   vm.Value
	width   int

	// These run ahead of the state until commit.
	offset, number int64
	sums           fieldSums
}

// rowAt reads into row the row that starts at an offset. At the end of the file, its Text is empty.
func (t *tableReader) rowAt(row *table.Row, offset int64) (table.Status, error) {
	for want := int64(1); ; {
		data, err := t.peek(t.source, offset, want)
		if err != nil || len(data) == 0 || offset == 0 && charset.TrimMark(viewOf(data)) == "" {
			row.Text = ""
			return table.Skipped, err
		}
		status := t.dialect.Read(row, viewOf(data), int64(len(data)) < want, t.width)
		if status != table.Short {
			return status, nil
		}
		want = 2 * int64(len(data))
	}
}

// readTable takes up the _table that is the call's first argument.
func (f fileCall) readTable() tableReader {
	state := f.Arg(0)
	t := tableReader{
		fileCall: f, state: state, names: state.Field(tableNames), dialect: table.Unpack(state.Field(tableDialect).Int()),
		offset: max(state.Field(tableOffset).Int(), 0), number: state.Field(tableRow).Int(),
	}
	t.width = t.names.Len()
	t.source = f.reader(f.path, window.Coding(state.Field(tableCoding).Int()), t.offset)
	if f.Types().Kind(f.Types().Required(f.ResultType())) != bytecode.KindMap {
		t.sums.load(f.Call, state)
	}
	return t
}

// commit puts in the _table what has been read. Until then, the call can be made again.
func (t *tableReader) commit() {
	t.state.SetField(tableOffset, vm.IntValue(t.offset))
	t.state.SetField(tableRow, vm.IntValue(t.number))
	t.sums.store(t.state)
}

// advance reads one row, and reports whether it is data. At the end of the file, its Text is empty.
func (t *tableReader) advance(row *table.Row) (isData bool, err error) {
	status, err := t.rowAt(row, t.offset)
	if err != nil || status == table.Skipped && row.Text == "" {
		return false, err
	}
	t.offset += int64(len(row.Text))
	t.number++
	if status != table.Complete || len(row.Cells) > t.width {
		if err := checkRow(t.dialect, row, status, t.width); err != nil {
			return false, mistakef("row %d, %v", t.number, err)
		}
	}
	if status != table.Complete || t.dialect.SkipsHeaders && row.Repeats(t.width, func(column int) string { return t.names.Index(column).View() }) {
		return false, nil
	}
	if t.sums.count > 0 {
		isTotal, err := t.isTotal(row)
		if err != nil || isTotal {
			return false, err
		}
	}
	if t.dialect.Aligned() && len(row.Cells) < t.width {
		return false, mistakef("row %d has %d of the %d columns, and blanks cannot show which are empty; write NA in those, and put a space between numbers that touch",
			t.number, len(row.Cells), t.width)
	}
	return true, nil
}

func csvNext(f fileCall) error {
	t := f.readTable()
	row, rowType := &t.source.row, f.Types().Required(f.ResultType())
	for {
		isData, err := t.advance(row)
		if err != nil {
			return err
		}
		if isData {
			break
		}
		if row.Text == "" {
			f.Return(vm.Value{})
			return fsClose(f)
		}
		t.commit()
	}
	if f.Types().Kind(rowType) == bytecode.KindMap {
		f.Return(mapOf(f.Call, rowType, t.names, row))
	} else {
		record, err := recordOf(f.Call, rowType, t.state, t.dialect, row)
		if err != nil {
			return mistakef("row %d, %v", t.number, err)
		}
		t.sums.addRecord(record)
		f.Return(record)
	}
	t.commit()
	return nil
}

func checkRow(dialect table.Dialect, row *table.Row, status table.Status, width int) error {
	switch extent := table.Extent(row.Cells); {
	case status == table.Unclosed:
		return fmt.Errorf(`column %d: a quote is never closed; within quotes, write one as ""`, len(row.Cells)+1)
	case status == table.Doubtful:
		return fmt.Errorf(`%s, may be data, or a row that is switched off; give comment="#" to pass over such rows or comment="" to keep them, `+
			`or put a space after the # or quotes round the cell`, text.Quote(strings.TrimSpace(row.Text)))
	case status == table.Complete && extent > width:
		advice := "put quotes round a cell that holds the separator, or give sep= or header="
		if dialect.Aligned() {
			advice = "put quotes round a cell that holds a space, or give sep= or header="
		}
		if extent == width+1 {
			advice += "; if each row starts with its name, give that column a name too"
		}
		return fmt.Errorf("column %d: %s stands beyond the header's %d columns; %s", extent, text.Quote(row.Cells[extent-1]), width, advice)
	}
	return nil
}
