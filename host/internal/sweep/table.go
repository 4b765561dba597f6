package sweep

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/sweep/points"
	"github.com/godwit-vm/godwit/internal/hint"
	tables "github.com/godwit-vm/godwit/internal/table"
)

// ReadTable reads given points with csv.read itself. For a program, it also matches
// the columns to its params, and reads numbers and bools as csv.decode does.
func ReadTable(ctx context.Context, path string, program *engine.Program) (*points.Table, error) {
	var columns []string
	var table *points.Table
	err := runOver(ctx, path, "for row in csv.read(path) { add(row.keys(), row.values()) }", func(names, cells []string) {
		if table == nil {
			columns, table = names, points.NewTable(names)
		}
		table.Add(cells)
	})
	switch {
	case err != nil:
		return nil, err
	case table == nil:
		return nil, hint.Errorf("%s has no rows", path).Suggest("its first line names the params, and each later one is a point")
	}
	table = unpadded(table, columns)
	if program == nil {
		return table, nil
	}
	params, err := paramsOf(columns, program)
	if err != nil {
		return nil, hint.Errorf("%s: %w", path, err).Suggest("rename that column, or remove it")
	}
	return decode(ctx, path, table, params, program)
}

// unpadded takes the spaces off any column that has them round every cell, as after ", ".
func unpadded(table *points.Table, columns []string) *points.Table {
	exact := make([]bool, len(columns))
	for row := range table.Rows() {
		for i, cell := range table.Row(row) {
			exact[i] = exact[i] || cell != "" && strings.Trim(cell, " ") == cell
		}
	}
	if !slices.Contains(exact, false) {
		return table
	}
	trimmed := points.NewTable(columns)
	for row := range table.Rows() {
		cells := table.Row(row)
		for i := range cells {
			if !exact[i] {
				cells[i] = strings.Trim(cells[i], " ")
			}
		}
		trimmed.Add(cells)
	}
	return trimmed
}

// A cell that a message quotes may have a semicolon too.
var adviceStart = regexp.MustCompile(`; [^"]*("[^"]*"[^"]*)*$`)

// runOver runs source with the table's path, and a function add.
func runOver(ctx context.Context, path, source string, add func(names, cells []string)) error {
	runtime, err := host.NewRuntime(host.Funcs{"add": add})
	if err != nil {
		return err
	}
	program, err := runtime.Compile("param path: str\n" + source)
	if err != nil {
		return err
	}
	if strings.HasPrefix(path, "@") {
		path = "./" + path
	}
	job, err := program.Start(host.Options{Params: map[string]string{"path": path}, Files: host.LocalFiles("")})
	if err != nil {
		return err
	}
	defer job.Close()
	err = job.Run(ctx)
	if failure, ok := errors.AsType[*host.Failure](err); ok {
		// What csv.read advises is for a program that calls it.
		text := failure.Message
		if advice := adviceStart.FindStringIndex(text); advice != nil {
			text = text[:advice[0]]
		}
		return hint.Errorf("%s", text).
			Suggest("--table takes a table whose header names the params; a cell that holds the separator or starts with # needs quotes, a comment starts with # and a space, and a number is safest as 1234.5")
	}
	return err
}

// paramsOf gives a column that is not a param its own name, and no type.
func paramsOf(columns []string, program *engine.Program) (params []engine.Param, err error) {
	all := program.Params()
	for _, column := range columns {
		i := slices.IndexFunc(all, func(p engine.Param) bool { return p.Name == column })
		if i < 0 {
			i = slices.IndexFunc(all, func(p engine.Param) bool { return tables.Key(p.Name) == tables.Key(column) })
		}
		if i < 0 {
			params = append(params, engine.Param{Name: column})
			continue
		} else if slices.Contains(params, all[i]) {
			return nil, fmt.Errorf("%q is a second column for the param %s", column, all[i].Name)
		}
		params = append(params, all[i])
	}
	return params, nil
}

// decode respells a cell only if the program would not take it for what it means.
func decode(ctx context.Context, path string, table *points.Table, params []engine.Param, program *engine.Program) (*points.Table, error) {
	var names, fields, cells []string
	for _, p := range params {
		names = append(names, p.Name)
		if p.Type == "" {
			cells = append(cells, `""`)
		} else {
			fields, cells = append(fields, p.Name+": "+p.Type), append(cells, "str(row."+p.Name+")")
		}
	}
	if len(fields) == 0 {
		return table, nil
	}
	source := fmt.Sprintf("type Point { %s }\nfor row in csv.decode[Point](path) { add([], [%s]) }", strings.Join(fields, ", "), strings.Join(cells, ", "))
	decoded, rows := points.NewTable(names), int64(0)
	err := runOver(ctx, path, source, func(_, meant []string) {
		rows++
		if rows > table.Rows() {
			return
		}
		for i, written := range table.Row(rows - 1) {
			asWritten, _ := program.ParamValue(names[i], written)
			if asMeant, _ := program.ParamValue(names[i], meant[i]); asWritten == asMeant || params[i].Type == "str" {
				meant[i] = written
			}
		}
		decoded.Add(meant)
	})
	if err == nil && rows != table.Rows() {
		err = hint.Errorf("%s gave %d rows and then %d", path, table.Rows(), rows).Suggest("use a regular file, with its header on the first line")
	}
	return decoded, err
}
