package stdlib

import (
	"fmt"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/internal/charset"
	"github.com/godwit-vm/godwit/stdlib/internal/json"
	"github.com/godwit-vm/godwit/stdlib/internal/table"
	"github.com/godwit-vm/godwit/stdlib/internal/text"
	"github.com/godwit-vm/godwit/stdlib/internal/window"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/vm/bytecode"
)

// The fields of the prelude's type _table, after its path.
const (
	tableCoding  = 1 + iota
	tableOffset  // of the next row
	tableRow     // the number of the last that was read
	tableSep     // a byte
	tableMarks   // table.Marks
	tableNames   // the header's, trimmed
	tableColumns // for each field of a record, its column or -1
	tableLike    // an empty list of the rows' type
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

func csvOpen(f fileCall) (err error) {
	parts := f.Types().At(f.ResultType()).Elems
	rowType := f.Types().At(parts[tableLike]).Elems[0]
	record, decimal := f.Types().At(rowType), f.View(3)
	var sep byte
	if f.View(1) != "" {
		if sep, err = separator(f.View(1)); err != nil {
			return err
		}
	}
	if f.Int(2) < 0 || f.Int(2) > surveyed || decimal != "" && decimal != "." && decimal != "," {
		return mistake(`header is the number of a row, from 1, and decimal is "." or ","`)
	}
	if err := checkRowType(f.Types(), rowType); err != nil {
		return err
	}
	r, err := f.open(f.name(), false)
	if err != nil {
		return err
	}
	layout, err := f.survey(r, sep, int(f.Int(2)), record.Fields)
	if err != nil {
		return err
	}
	var names []string
	var columns []int
	var offset int
	if layout.Header >= 0 {
		header := layout.Rows[layout.Header]
		offset = header.End
		for _, name := range header.Cells[:table.Extent(header.Cells)] {
			names = append(names, text.Trim(name))
		}
		if columns, err = matchColumns(f.Types(), record, names); err != nil {
			return mistakef("row %d: %v", layout.Header+1, err)
		}
	}
	marks := map[string]table.Marks{".": table.Points, ",": table.Commas}[decimal]
	if marks == 0 {
		marks = table.MarksOf(layout.Sep, numericCells(f.Types(), record, columns, layout.Rows[layout.Header+1:]))
	}
	nameList, columnList := f.NewList(parts[tableNames], len(names)), f.NewList(parts[tableColumns], len(columns))
	for _, name := range names {
		nameList.Push(f.NewStr(name))
	}
	for _, column := range columns {
		columnList.Push(vm.IntValue(int64(column)))
	}
	f.Return(f.NewRecord(f.ResultType(), f.Arg(0), vm.IntValue(int64(r.Coding())), vm.IntValue(int64(offset)), vm.IntValue(int64(layout.Header+1)),
		vm.IntValue(int64(layout.Sep)), vm.IntValue(int64(marks)), nameList, columnList, f.NewList(parts[tableLike], 0)))
	return nil
}

// survey looks further only for a table so wide that the usual amount holds few rows.
func (f fileCall) survey(r *reader, sep byte, header int, fields []string) (table.Layout, error) {
	for size := int64(surveyed); ; size *= 8 {
		start, err := f.peek(r, 0, size)
		if err != nil {
			return table.Layout{}, err
		}
		last := int64(len(start)) < size
		layout, err := table.Survey(viewOf(start[:min(size, int64(len(start)))]), last, sep, header, fields)
		if !last && len(layout.Rows) < max(header, 8) && size < 1<<25 && layout.Sep != 0 {
			continue
		}
		if err != nil {
			err = mistake(err.Error())
		}
		return layout, err
	}
}

func checkRowType(types *bytecode.Types, t bytecode.TypeID) error {
	of := types.At(t)
	if of.Kind == bytecode.KindMap && of.Elems[0] == bytecode.Str && of.Elems[1] == bytecode.Str {
		return nil
	} else if of.Kind != bytecode.KindRecord || of.Wraps {
		return mistakef("a row cannot be %s; declare a record with a field for each column", types.Name(t))
	}
	for i, field := range of.Elems {
		if plain := types.Required(field); plain < bytecode.Int || plain > bytecode.Str {
			return mistakef("a cell cannot be %s, as %s.%s is; declare it an int, float, bool or str", types.Name(field), of.Name, of.Fields[i])
		}
	}
	return nil
}

// matchColumns finds the column of each field of a record. For a map, it names the nameless columns.
func matchColumns(types *bytecode.Types, record *bytecode.Type, names []string) (columns []int, err error) {
	twice := func(a, b int) error {
		return fmt.Errorf("columns %d and %d are both named %s; rename one, or if this row is not the header, give header=", a+1, b+1, text.Quote(names[b]))
	}
	if record.Kind == bytecode.KindMap {
		seen := map[string]int{}
		for i := range names {
			if names[i] == "" {
				names[i] = fmt.Sprintf("column %d", i+1)
			}
			if first, ok := seen[names[i]]; ok {
				return nil, twice(first, i)
			}
			seen[names[i]] = i
		}
		return nil, nil
	}
	keys := make([]string, len(names))
	for i, name := range names {
		keys[i] = table.Key(name)
	}
	for i, field := range record.Fields {
		among, wanted := names, field
		// A loose match is no match for a column that another field names exactly.
		if !slices.Contains(names, field) {
			among, wanted = slices.Clone(keys), table.Key(field)
			for column, name := range names {
				if slices.Contains(record.Fields, name) {
					among[column] = " "
				}
			}
		}
		column := slices.Index(among, wanted)
		if column < 0 && !types.Nullable(record.Elems[i]) && record.Default(i) == "" {
			return nil, fmt.Errorf("the header has no column %q, which %s needs; it has %.20q", field, record.Name, names[:min(len(names), 30)])
		} else if other := slices.Index(among[column+1:], wanted); other >= 0 {
			return nil, twice(column, column+1+other)
		}
		columns = append(columns, column)
	}
	if len(columns) > 0 && slices.Max(columns) < 0 {
		return nil, fmt.Errorf("the header names no field of %s; it has %.20q", record.Name, names[:min(len(names), 30)])
	}
	return columns, nil
}

func numericCells(types *bytecode.Types, record *bytecode.Type, columns []int, rows []table.Row) (cells []string) {
	for i, column := range columns {
		if t := types.Required(record.Elems[i]); column >= 0 && (t == bytecode.Int || t == bytecode.Float) {
			for _, row := range rows {
				if column < len(row.Cells) {
					cells = append(cells, row.Cells[column])
				}
			}
		}
	}
	return cells
}

func csvNext(f fileCall) error {
	state := f.Arg(0)
	offset, row, names := max(state.Field(tableOffset).Int(), 0), state.Field(tableRow).Int(), state.Field(tableNames)
	r := f.reader(f.path, window.Coding(state.Field(tableCoding).Int()), offset)
	for want := int64(1); ; {
		data, err := f.peek(r, offset, want)
		if err != nil {
			return err
		}
		if len(data) == 0 || offset == 0 && charset.TrimMark(viewOf(data)) == "" {
			f.Return(vm.Value{})
			return fsClose(f)
		}
		cells, size, status := table.Split(r.cells[:0], viewOf(data), byte(state.Field(tableSep).Int()), int64(len(data)) < want)
		switch r.cells = cells; status {
		case table.Short:
			want = 2 * int64(len(data))
			continue
		case table.Unclosed:
			return mistakef(`row %d, column %d: a quote is never closed; within quotes, write one as ""`, row+1, len(cells)+1)
		}
		if offset, row, want = offset+int64(size), row+1, 1; table.IsEmpty(cells, viewOf(data[:size])) {
			continue
		}
		if extent := table.Extent(cells); extent > names.Len() {
			return mistakef("row %d, column %d: %s stands beyond the header's %d columns; put quotes round a cell that holds the separator, or give sep= or header=",
				row, extent, text.Quote(cells[extent-1]), names.Len())
		}
		value, err := rowValue(f.Call, state, cells)
		if err != nil {
			return mistakef("row %d, %v", row, err)
		}
		state.SetField(tableOffset, vm.IntValue(offset))
		state.SetField(tableRow, vm.IntValue(row))
		f.Return(value)
		return nil
	}
}

func rowValue(c *vm.Call, state vm.Value, cells []string) (vm.Value, error) {
	cell := func(column int) string {
		if column < 0 || column >= len(cells) {
			return ""
		}
		return cells[column]
	}
	t, names := c.Types().Required(c.ResultType()), state.Field(tableNames)
	if c.Types().Kind(t) == bytecode.KindMap {
		row := c.NewMap(t)
		for i := range names.Len() {
			row.Put(names.Index(i), c.NewStr(cell(i)))
		}
		return row, nil
	}
	columns, marks := state.Field(tableColumns), table.Marks(state.Field(tableMarks).Int())
	fields := make([]vm.Value, 0, 16)
	for i, due := range c.Types().At(t).Elems {
		column := int(columns.Index(i).Int())
		if fallback := c.Types().At(t).Default(i); fallback != "" && (column < 0 || text.Trim(cell(column)) == "" && due != bytecode.Str && !c.Types().Nullable(due)) {
			field, err := json.Decode(c, fallback, due, bytecode.Void, bytecode.Void)
			if err != nil {
				return field, err
			}
			fields = append(fields, field)
			continue
		}
		field, err := cellValue(c, cell(column), due, marks)
		if err != nil {
			return field, fmt.Errorf("column %d (%s): %s %w", column+1, text.Quote(names.Index(column).View()), text.Quote(cell(column)), err)
		}
		fields = append(fields, field)
	}
	return c.NewRecord(t, fields...), nil
}

func cellValue(c *vm.Call, cell string, due bytecode.TypeID, marks table.Marks) (vm.Value, error) {
	t := c.Types().Required(due)
	switch cell = text.Trim(cell); {
	case t != due && (cell == "" || t != bytecode.Str && slices.Contains([]string{"NA", "N/A", "n/a", "#N/A", "null", "NULL", "-"}, cell)):
		return vm.Value{}, nil
	case t == bytecode.Str:
		return c.NewStr(cell), nil
	case cell == "":
		return vm.Value{}, fmt.Errorf("is empty; declare the field %s? if it may be", c.Types().Name(t))
	case t == bytecode.Int:
		n, err := table.Int(cell, marks)
		return vm.IntValue(n), err
	case t == bytecode.Float:
		x, err := table.Float(cell, marks)
		return vm.FloatValue(x), err
	}
	b, err := table.Bool(cell)
	return vm.BoolValue(b), err
}
