package sweep

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestNoTwoColumnsHaveOneName(t *testing.T) {
	for fields, want := range map[string]string{
		"":              "n,param.cost,status,result,host,seconds,cost,error",
		"n,result,cost": "n,param.cost,status,result.n,result,result.cost,host,seconds,cost,error",
		"result,":       "n,param.cost,status,result.result,result,host,seconds,cost,error",
	} {
		if got := string(NewSheet([]Param{{Name: "n"}, {Name: "cost"}}, strings.Split(fields, ","), extras{}, nil).AppendHeader(nil)); got != want+"\n" {
			t.Errorf("%q gives %s", fields, got)
		}
	}
}

func TestAnExtraColumnLeavesItsNameToTheUser(t *testing.T) {
	header := NewSheet([]Param{{Name: "repeat"}}, []string{"code"}, extras{seed: true, repeat: true, code: true}, nil).AppendHeader(nil)
	if string(header) != "repeat,status,code,host,seconds,cost,error,run_seed,sweep.repeat,sweep.code\n" {
		t.Errorf("%s", header)
	}
}

func TestOutputFields(t *testing.T) {
	for output, want := range map[string]string{
		"12":                             `="12"`,
		"{\"b\": [1,\n 2], \"a\": 1.50}": `b=[1,2] a=1.50`,
		"begun\r\n{\"loss\": 3}":         `loss=3 ="begun\r\n{\"loss\": 3}"`,
		`{"a": 1, "a": 2}`:               `="{\"a\": 1, \"a\": 2}"`,
		`{"": 1}`:                        `="{\"\": 1}"`,
		`{"a": NaN, "b": -Infinity, "NaN": "\"NaN"}`: `a="nan" b="-inf" NaN="\"NaN"`,
		`{a}`: `="{a}"`,
		`{}`:  `="{}"`,
	} {
		var got []string
		for _, field := range outputFields(output) {
			got = append(got, field.Name+"="+string(field.Value))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q gives %s", output, got)
		}
	}
}

func FuzzAnyTextIsKeptAndNeverRuns(f *testing.F) {
	for _, text := range []string{"=1+1", "a b;touch made", "$(touch made)", "-5", "null", "\"\n=2", "<é>\\"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || strings.Contains(text, "\r") { // Go's CSV reader changes line ends.
			return
		}
		s := NewSheet([]Param{{Name: "=" + text, JSON: FieldText}}, nil, extras{}, nil)
		row := Row{Point: Point{Names: []string{"=" + text}, Values: []string{text}}, Result: []Field{{Value: FieldText(text)}}, Host: text, Error: text}
		var object map[string]any
		if err := json.Unmarshal(s.AppendJSON(nil, row), &object); err != nil || object["="+text] != text || object["result"] != text || object["error"] != text {
			t.Errorf("JSON has %v (%v)", object, err)
		}
		lines, err := csv.NewReader(bytes.NewReader(s.AppendCSV(s.AppendHeader(nil), row))).ReadAll()
		if err != nil || len(lines) != 2 || lines[1][2] != text && lines[1][2] != "'"+text {
			t.Fatalf("CSV has %q (%v)", lines, err)
		}
		for _, cell := range append(lines[0], lines[1]...) {
			if _, err := strconv.ParseFloat(cell, 64); err != nil && strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0 {
				t.Errorf("%q would run", cell)
			}
		}
	})
}
