package stdlib

import (
	"github.com/godwit-vm/godwit/internal/table"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm"
)

// eachCell visits the cells of a row, and reports whether it is a record or a map with str keys.
func eachCell(types *bytecode.Types, row vm.Value, visit func(name string, cell vm.Value)) bool {
	switch of := types.At(row.Type()); {
	case of.Kind == bytecode.KindRecord && !of.Wraps:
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
	names := c.Types().At(c.Types().At(rows.Type()).Elems[0]).Fields
	names = names[:len(names):len(names)]
	for _, name := range names {
		seen[name] = true
	}
	for i := range rows.Len() {
		var nested bytecode.TypeID
		isRow := eachCell(c.Types(), rows.Index(i), func(name string, cell vm.Value) {
			if !seen[name] {
				seen[name], names = true, append(names, name)
			}
			if cell.Type() > bytecode.Str {
				nested = cell.Type()
			}
		})
		if !isRow {
			c.Throw("value", "csv.write takes records, or maps with str keys, and element %d is neither", i)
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
	var out []byte
	writer := table.NewWriter(sep)
	for i := c.Int(3); i < min(c.Int(4), int64(rows.Len())) && len(cells) > 0; i++ {
		if i < 0 {
			out = writer.AppendHeader(out, cells)
			continue
		}
		clear(cells)
		size := int64(len(out))
		eachCell(c.Types(), rows.Index(int(i)), func(name string, cell vm.Value) {
			if cell.Type() == bytecode.Str {
				cells[columns[name]] = cell.View()
			} else if !cell.IsNil() {
				cells[columns[name]] = cell.String()
			}
			size += int64(len(cells[columns[name]])) + 1
		})
		c.Afford(size, 1)
		out = writer.AppendRow(out, cells)
	}
	c.ReturnStr(viewOf(out))
}
