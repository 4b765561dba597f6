package sweep

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/godwit-vm/godwit/internal/table"
)

// This file spells a sweep's rows as CSV or as JSON Lines.

const (
	status = "status"
	result = "result"
)

var afterResult = []string{"host", "seconds", "cost", "error"}

// A Param is one of the columns that say which point a row is.
type Param struct {
	Name string
	// JSON spells a value of it.
	JSON func(text string) json.RawMessage
}

// A Sheet knows the columns. It is for one goroutine.
type Sheet struct {
	params   []Param
	fields   []string
	extras   []extra
	defaults defaults
	columns  []string
	csv      *table.Writer
}

// NewSheet lays out columns for the params, and for the fields that results have.
// A name that is taken gets "param." or "result." before it, or "sweep." if it is an extra's.
func NewSheet(params []Param, fields []string, more extras, defaults defaults) *Sheet {
	if len(fields) == 0 {
		fields = []string{""}
	}
	s := &Sheet{params: params, fields: fields, extras: more.columns(), defaults: defaults, csv: table.NewWriter(',')}
	add := func(name, prefix string) {
		for name == status || name == result || slices.Contains(afterResult, name) || slices.Contains(s.columns, name) {
			if name == result && prefix == result && !slices.Contains(fields, "") && !slices.Contains(s.columns, name) {
				break
			}
			name = prefix + "." + name
		}
		s.columns = append(s.columns, name)
	}
	for _, p := range params {
		add(p.Name, "param")
	}
	s.columns = append(s.columns, status)
	for _, field := range fields {
		if field == "" {
			s.columns = append(s.columns, result)
		} else {
			add(field, result)
		}
	}
	s.columns = append(s.columns, afterResult...)
	for _, e := range s.extras {
		add(e.name, "sweep")
	}
	return s
}

// Params returns the names of the params' columns.
func (s *Sheet) Params() []string { return s.columns[:len(s.params)] }

// Results returns the names of the results' columns.
func (s *Sheet) Results() []string { return s.columns[len(s.params)+1:][:len(s.fields)] }

// outcome returns the cells that follow the params.
func (s *Sheet) outcome(row Row) []json.RawMessage {
	cells := append(make([]json.RawMessage, 0, len(s.columns)), json.RawMessage(`"ok"`))
	if row.Failed {
		cells[0] = json.RawMessage(`"failed"`)
	} else if row.Paused {
		cells[0] = json.RawMessage(`"paused"`)
	}
	for n, name := range s.fields {
		if n >= len(row.Result) || row.Result[n].Name != name {
			n = slices.IndexFunc(row.Result, func(f Field) bool { return f.Name == name })
		}
		if n >= 0 {
			cells = append(cells, row.Result[n].Value)
		} else {
			cells = append(cells, null)
		}
	}
	cells = append(cells, FieldText(row.Host), strconv.AppendFloat(nil, row.Seconds, 'f', -1, 64), strconv.AppendFloat(nil, row.Cost, 'f', -1, 64), FieldText(row.Error))
	for _, e := range s.extras {
		cells = append(cells, e.cell(row))
	}
	return cells
}

// value reports false if the row's value of a param is not known.
func (s *Sheet) value(row Row, param Param) (string, bool) {
	if i := slices.Index(row.Names, param.Name); i >= 0 {
		return row.Values[i], true
	}
	value, known := s.defaults.of(row.Point)[param.Name]
	return value, known
}

// AppendJSON adds a row as an object on one line.
func (s *Sheet) AppendJSON(out []byte, row Row) []byte {
	cells := make([]json.RawMessage, len(s.params), len(s.columns))
	for i, param := range s.params {
		cells[i] = null
		if value, known := s.value(row, param); known {
			cells[i] = param.JSON(value)
		}
	}
	before := byte('{')
	for i, cell := range append(cells, s.outcome(row)...) {
		out = append(append(append(append(out, before), FieldText(s.columns[i])...), ':'), cell...)
		before = ','
	}
	return append(out, "}\n"...)
}

// AppendHeader adds the first line of a CSV file.
func (s *Sheet) AppendHeader(out []byte) []byte { return s.csv.AppendHeader(out, s.columns) }

// AppendCSV adds a row as a line of CSV.
func (s *Sheet) AppendCSV(out []byte, row Row) []byte {
	cells := make([]string, len(s.params), len(s.columns))
	for i, param := range s.params {
		cells[i], _ = s.value(row, param)
		// To a spreadsheet, 100_000 is text.
		if strings.Contains(cells[i], "_") && IsNumber(string(param.JSON(cells[i]))) {
			cells[i] = strings.ReplaceAll(cells[i], "_", "")
		}
	}
	for _, cell := range s.outcome(row) {
		text := string(cell)
		switch {
		case text == "null":
			text = ""
		case !strings.HasPrefix(text, `"`):
		case !strings.Contains(text, `\`):
			text = text[1 : len(text)-1]
		default:
			_ = json.Unmarshal(cell, &text) // The journal has checked it.
		}
		cells = append(cells, text)
	}
	return s.csv.AppendRow(out, cells)
}

// FieldText spells a string as JSON. Bytes that are not UTF-8 become U+FFFD.
func FieldText(text string) json.RawMessage {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return json.RawMessage(`"` + text + `"`)
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // No string can fail to encode.
	// It ends a line for str.lines, and is the only such character that the encoder leaves.
	return bytes.ReplaceAll(bytes.TrimSuffix(out.Bytes(), []byte("\n")), []byte("\u0085"), []byte(`\u0085`))
}

// IsNumber reports whether text is a number as JSON spells them, and one that an int or a float can hold.
func IsNumber(text string) bool {
	_, err := strconv.ParseInt(text, 10, 64)
	if strings.ContainsAny(text, ".eE") {
		_, err = strconv.ParseFloat(text, 64)
	}
	return err == nil && json.Valid([]byte(text))
}
