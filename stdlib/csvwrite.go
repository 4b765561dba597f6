package stdlib

import (
	"slices"

	"github.com/godwit-vm/godwit/internal/table"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm"
)

// eachCell visits the cells of a row, and reports whether it is a record or a map with str keys.
func eachCell(types *bytecode.Types, row vm.Value, visit func(name string, cell vm.Value)) bool {
	switch of := types.At(row.Type()); {
	case of.Kind == bytecode.KindRecord && !of.Wraps && !of.IsArray():
		for i, name := range of.Fields {
			visit(name, row.Field(i))
		}
	case of.Kind == bytecode.KindMap && of.Elems[0] == bytecode.Str:
		for name, cell := range row.Entries {
			visit(name.View(), cell)
		}
	default:
		return false
	}
	return true
}

// tableNamesOf gives the header for some rows, and checks them all before a file is emptied.
func tableNamesOf(c *vm.Call) {
	rows, seen := c.Arg(0), map[string]bool{}
	rowType := c.Types().At(c.Types().At(rows.Type()).Elems[0])
	names := slices.Clip(rowType.Fields)
	mayNest := func(t bytecode.TypeID) bool {
		return c.Types().Required(t) < bytecode.Int || c.Types().Required(t) > bytecode.Str
	}
	if rowType.Kind == bytecode.KindRecord && !rowType.Wraps && !slices.ContainsFunc(rowType.Elems, mayNest) {
		returnStrs(c, names)
		return
	}
	for _, name := range names {
		seen[name] = true
	}
	for i := range rows.Len() {
		c.Spend(unitsPerPart)
		var nested bytecode.TypeID
		isRow := eachCell(c.Types(), rows.Index(i), func(name string, cell vm.Value) {
			c.Spend(unitsPerPart + int64(len(name)/bytesSearchedPerUnit))
			if !seen[name] {
				seen[name], names = true, append(names, name)
			}
			if cell.Type() > bytecode.Str {
				nested = cell.Type()
			}
		})
		if !isRow {
			c.Throw("value", "csv.write takes records, lists, or maps with str keys, and element %d is none of those", i)
			return
		} else if nested != bytecode.Void {
			c.Throw("value", "a cell cannot be %s, as one of element %d is; make it a str, as with json.encode", c.Types().Name(nested), i)
			return
		}
	}
	returnStrs(c, names)
}

// tableSpell gives the text of some rows. The header is row -1.
func tableSpell(c *vm.Call) {
	rows, names := c.Arg(0), c.Arg(1)
	sep, err := separator(c.View(2))
	if threw(c, err) {
		return
	}
	columns, cells := map[string]int{}, make([]string, names.Len())
	for i := range cells {
		columns[names.Index(i).View()], cells[i] = i, names.Index(i).View()
	}
	header := slices.Clone(cells)
	out := textBuilder{call: c}
	var line []byte
	writer := table.NewWriter(sep)
	for i := c.Int(3); i < min(c.Int(4), int64(rows.Len())) && len(cells) > 0; i++ {
		if i < 0 {
			out.add(viewOf(writer.AppendHeader(nil, cells)))
			continue
		}
		clear(cells)
		size, next := 0, 0
		put := func(column int, cell vm.Value) {
			if cell.Type() == bytecode.Str {
				cells[column] = cell.View()
			} else if !cell.IsNil() {
				cells[column] = cell.String()
			}
			size, next = size+len(cells[column]), column+1
		}
		row := rows.Index(int(i))
		isNamed := eachCell(c.Types(), row, func(name string, cell vm.Value) {
			column := next
			if column == len(header) || header[column] != name {
				column = columns[name]
			}
			put(column, cell)
		})
		for column := 0; !isNamed && column < len(cells); column++ { // It is a list.
			put(column, row.Index(column))
		}
		c.Spend(int64(size) + unitsPerPart*int64(len(cells)))
		if size > pieceSize {
			out.add(spellLongRow(c, sep, cells, size))
			continue
		}
		line = writer.AppendRow(line[:0], cells)
		out.add(viewOf(line))
	}
	out.finish()
}

// spellLongRow works in the background, on copies, since a writer cannot be stopped within a cell.
func spellLongRow(c *vm.Call, sep byte, cells []string, size int) string {
	c.Afford(int64(size), 1)
	copies := make([]string, len(cells))
	for i, cell := range cells {
		copies[i] = cloneText(c, cell)
	}
	var line []byte
	c.Background(func() { line = table.NewWriter(sep).AppendRow(nil, copies) })
	return viewOf(line)
}
