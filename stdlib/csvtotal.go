package stdlib

import (
	"strings"

	"github.com/godwit-vm/godwit/internal/table"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm"
)

// This file adds up the numbers that csv.decode and array.loadtxt give, so as to know a row of totals.

// The fields of the prelude's type _field_sum.
const (
	sumField = iota // its place in the record
	sumAll
	sumTerms
	sumClosed // sumAll as it was at the last subtotal
)

// mostSummed limits the work for each row.
const mostSummed = 4

func newSums(c *vm.Call, list bytecode.TypeID, fields []int) vm.Value {
	sums := c.NewList(list, len(fields))
	for _, field := range fields {
		sums.Push(c.NewRecord(c.Types().At(list).Elems[0], vm.IntValue(int64(field)), vm.FloatValue(0), vm.IntValue(0), vm.FloatValue(0)))
	}
	return sums
}

// A fieldSum is a copy of a _field_sum.
type fieldSum struct {
	field       int
	all, closed float64
	terms       int64
}

func (s *fieldSum) add(x float64) {
	s.all += x
	s.terms++
}

// fieldSums is a copy of a _table's list of sums. The list may not be there if count is 0.
type fieldSums struct {
	each  [mostSummed]fieldSum
	count int
}

func (s *fieldSums) load(c *vm.Call, state vm.Value) {
	if len(c.Types().At(state.Type()).Elems) <= tableSums {
		return
	}
	list := state.Field(tableSums)
	s.count = min(list.Len(), mostSummed)
	for i := range s.count {
		sum := list.Index(i)
		s.each[i] = fieldSum{int(sum.Field(sumField).Int()), sum.Field(sumAll).Float(), sum.Field(sumClosed).Float(), sum.Field(sumTerms).Int()}
	}
}

func (s *fieldSums) store(state vm.Value) {
	for i, own := range s.each[:s.count] {
		sum := state.Field(tableSums).Index(i)
		sum.SetField(sumAll, vm.FloatValue(own.all))
		sum.SetField(sumClosed, vm.FloatValue(own.closed))
		sum.SetField(sumTerms, vm.IntValue(own.terms))
	}
}

func (s *fieldSums) addRecord(record vm.Value) {
	for i := range s.count {
		sum := &s.each[i]
		switch cell := record.Field(sum.field); cell.Type() {
		case bytecode.Int:
			sum.add(float64(cell.Int()))
		case bytecode.Float:
			sum.add(cell.Float())
		}
	}
}

// isTotal reports whether the row that has just been read holds the sums of those above it.
func (t *tableReader) isTotal(row *table.Row) (bool, error) {
	label := row.Total()
	if label == table.NoTotal {
		return false, nil
	}
	sums := t.sums.each[:t.sums.count]
	var all, open []table.Sum
	for _, sum := range sums {
		column := int(t.state.Field(tableColumns).Index(sum.field).Int())
		all = append(all, table.Sum{Column: column, Value: sum.all, Terms: sum.terms})
		// The label of a subtotal is sure, so one row above it is as good as several.
		open = append(open, table.Sum{Column: column, Value: sum.all - sum.closed, Terms: sum.terms + 1})
	}
	marks := table.Marks(t.state.Field(tableMarks).Int())
	switch {
	case label == table.LastTotal && row.HasSums(all, marks):
		return t.isLast(row, t.offset)
	case label == table.Subtotal && row.HasSums(open, marks):
		for i := range sums {
			sums[i].closed = sums[i].all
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
