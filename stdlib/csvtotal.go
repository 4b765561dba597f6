package stdlib

import (
	"strings"

	"github.com/godwit-vm/godwit/internal/table"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm"
)

// This file adds up the numbers that csv.decode gives, so as to know a row of totals.

// The fields of the prelude's type _field_sum.
const (
	sumField = iota // its place in the record
	sumAll
	sumTerms
	sumClosed // sumAll as it was at the last subtotal
)

// mostSummed limits the work for each row.
const mostSummed = 4

// summedFields returns the first fields of a record that take numbers from a column.
func summedFields(types *bytecode.Types, record *bytecode.Type, columns []int) (fields []int) {
	for field, column := range columns {
		if column >= 0 && isNumeric(types, record.Elems[field]) && len(fields) < mostSummed {
			fields = append(fields, field)
		}
	}
	return fields
}

func newSums(c *vm.Call, list bytecode.TypeID, fields []int) vm.Value {
	sums := c.NewList(list, len(fields))
	for _, field := range fields {
		sums.Push(c.NewRecord(c.Types().At(list).Elems[0], vm.IntValue(int64(field)), vm.FloatValue(0), vm.IntValue(0), vm.FloatValue(0)))
	}
	return sums
}

// fieldSums is a _table's list of sums. The list is not there if count is 0.
type fieldSums struct {
	list  vm.Value
	count int
}

func sumsOf(c *vm.Call, state vm.Value) fieldSums {
	if len(c.Types().At(state.Type()).Elems) <= tableSums {
		return fieldSums{}
	}
	list := state.Field(tableSums)
	return fieldSums{list, list.Len()}
}

func (s fieldSums) add(record vm.Value) {
	for i := range s.count {
		sum := s.list.Index(i)
		var x float64
		switch cell := record.Field(int(sum.Field(sumField).Int())); cell.Type() {
		case bytecode.Int:
			x = float64(cell.Int())
		case bytecode.Float:
			x = cell.Float()
		default:
			continue
		}
		sum.SetField(sumAll, vm.FloatValue(sum.Field(sumAll).Float()+x))
		sum.SetField(sumTerms, vm.IntValue(sum.Field(sumTerms).Int()+1))
	}
}

// isTotal reports whether a row, which ends at an offset, holds the sums of those above it.
func (t *tableReader) isTotal(sums fieldSums, row *table.Row, end int64) (bool, error) {
	label := row.Total()
	if label == table.NoTotal {
		return false, nil
	}
	var all, open []table.Sum
	for i := range sums.count {
		sum := sums.list.Index(i)
		column := int(t.state.Field(tableColumns).Index(int(sum.Field(sumField).Int())).Int())
		value, terms := sum.Field(sumAll).Float(), sum.Field(sumTerms).Int()
		all = append(all, table.Sum{Column: column, Value: value, Terms: terms})
		// The label of a subtotal is sure, so one row above it is as good as several.
		open = append(open, table.Sum{Column: column, Value: value - sum.Field(sumClosed).Float(), Terms: terms + 1})
	}
	marks := table.Marks(t.state.Field(tableMarks).Int())
	switch {
	case label == table.LastTotal && row.HasSums(all, marks):
		return t.isLast(row, end)
	case label == table.Subtotal && row.HasSums(open, marks):
		for i := range sums.count {
			sums.list.Index(i).SetField(sumClosed, sums.list.Index(i).Field(sumAll))
		}
		return true, nil
	}
	return false, nil
}

// isLast reports whether only empty rows and comments follow a row, which ends at an offset.
func (t *tableReader) isLast(row *table.Row, end int64) (bool, error) {
	for i, cell := range row.Cells {
		row.Cells[i] = strings.Clone(cell) // Reading on may move the text.
	}
	size := int64(len(row.Text))
	data, err := t.peek(t.source, end-size, size+surveyed)
	if err != nil || int64(len(data)) >= size+surveyed || int64(len(data)) < size {
		return false, err
	}
	var next table.Row
	for rest := viewOf(data[size:]); rest != ""; rest = rest[len(next.Text):] {
		if t.dialect.Read(&next, rest, true, t.width) != table.Skipped {
			return false, nil
		}
	}
	return true, nil
}
