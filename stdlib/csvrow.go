package stdlib

import (
	"fmt"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/internal/table"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/stdlib/internal/json"
	"github.com/godwit-vm/godwit/stdlib/internal/text"
	"github.com/godwit-vm/godwit/vm"
)

func checkRowType(types *bytecode.Types, t bytecode.TypeID) error {
	of := types.At(t)
	if of.Kind == bytecode.KindMap && of.Elems[0] == bytecode.Str && of.Elems[1] == bytecode.Str {
		return nil
	} else if of.Kind != bytecode.KindRecord || of.Wraps || of.IsArray() {
		return mistakef("a row cannot be %s; declare a record with a field for each column", types.Name(t))
	}
	for i, field := range of.Elems {
		if plain := types.Required(field); plain < bytecode.Int || plain > bytecode.Str {
			return mistakef("a cell cannot be %s, as %s.%s is; declare it an int, float, bool or str", types.Name(field), of.Name, of.Fields[i])
		}
	}
	return nil
}

// matchColumns finds the column of each field of a record. For a map, it checks that no name stands twice.
func matchColumns(types *bytecode.Types, record *bytecode.Type, names []string) (columns []int, err error) {
	twice := func(a, b int) error {
		return fmt.Errorf("columns %d and %d are both named %s; rename one, or if this row is not the header, give header=", a+1, b+1, text.Quote(names[b]))
	}
	if record.Kind == bytecode.KindMap {
		seen := map[string]int{}
		for i := range names {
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

// columnsInOrder is matchColumns for a record and a table with no header.
func columnsInOrder(types *bytecode.Types, record *bytecode.Type, names []string) ([]int, error) {
	if slices.ContainsFunc(record.Fields, func(field string) bool { return strings.HasPrefix(field, "column_") }) {
		return matchColumns(types, record, names)
	}
	if len(record.Fields) != len(names) {
		return nil, fmt.Errorf("no header names the fields of %s, and it has %d fields for %d columns; "+
			"declare a field for each column in order, or name fields like column_2, or give header=", record.Name, len(record.Fields), len(names))
	}
	columns := make([]int, len(names))
	for i := range columns {
		columns[i] = i
	}
	return columns, nil
}

func mapOf(c *vm.Call, t bytecode.TypeID, names vm.Value, row *table.Row) vm.Value {
	cells := c.NewMap(t)
	for i := range names.Len() {
		cells.Put(names.Index(i), c.NewStr(row.Cell(i)))
	}
	return cells
}

func recordOf(c *vm.Call, t bytecode.TypeID, state vm.Value, dialect table.Dialect, row *table.Row) (vm.Value, error) {
	record := c.Types().At(t)
	columns, marks := state.Field(tableColumns), table.Marks(state.Field(tableMarks).Int())
	fields := make([]vm.Value, 0, 16)
	for i, due := range record.Elems {
		column := int(columns.Index(i).Int())
		cell, plain := text.Trim(row.Cell(column)), c.Types().Required(due)
		isOptional := plain != due
		var isMissing bool
		switch {
		case !isOptional && record.Default(i) == "": // Nothing can stand in for the value.
		case plain == bytecode.Str:
			isMissing = cell == "" || cell == "NA" && dialect.QuotesText && !row.IsQuoted(column)
		default:
			isMissing = table.IsMissing(cell) || plain != bytecode.Float && table.IsNaN(cell)
		}
		var field vm.Value
		var err error
		switch {
		case record.Default(i) != "" && (column < 0 || isMissing && plain != bytecode.Str && !isOptional):
			field, err = json.Decode(c, record.Default(i), due, bytecode.Void, bytecode.Void)
			if err != nil {
				return field, err
			}
		case isOptional && (isMissing || plain != bytecode.Str && table.Lost(cell) != ""):
		case plain == bytecode.Str:
			field = c.NewStr(cell)
		default:
			field, err = cellValue(c.Types(), cell, plain, marks)
		}
		if err != nil {
			return field, fmt.Errorf("column %d (%s): %s %w", column+1, text.Quote(state.Field(tableNames).Index(column).View()), text.Quote(row.Cell(column)), err)
		}
		fields = append(fields, field)
	}
	return c.NewRecord(t, fields...), nil
}

// cellValue reads a trimmed cell as an int, a float or a bool.
func cellValue(types *bytecode.Types, cell string, t bytecode.TypeID, marks table.Marks) (vm.Value, error) {
	switch lost := table.Lost(cell); {
	case cell == "":
		return vm.Value{}, fmt.Errorf("is empty; declare the field %s? if it may be", types.Name(t))
	case table.IsMissing(cell):
		return vm.Value{}, fmt.Errorf("stands for a missing value; declare the field %s? to get nil", types.Name(t))
	case lost != "":
		return vm.Value{}, fmt.Errorf("%s; make the file again, or declare the field %s? to get nil", lost, types.Name(t))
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
