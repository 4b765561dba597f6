package table

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

func TestNoCellRuns(t *testing.T) {
	for cell, want := range map[string]string{
		"=1+1": "'=1+1", "+1+1": "'+1+1", "-2+3": "'-2+3", "@SUM(A1)": "'@SUM(A1)", "＝1+1": "'＝1+1", "－A1": "'－A1", "-0x1p2": "'-0x1p2", "-D1": "'-D1",
		"\n=1+1": "\"'\n=1+1\"", " =1": "' =1", "\t1": "\"'\t1\"", "\ufeff=1": "'\ufeff=1", "a;=1": `"a;=1"`, `a,"b"`: `"a,""b"""`,
		"-1": "-1", "-1.5e-07": "-1.5e-07", "+3": "+3", "-1,5": `"-1,5"`, "-inf": "-inf", "-": "-", "a=1": "a=1", "": "",
	} {
		if got := string(NewWriter(',').AppendRow(nil, []string{"a", cell})); got != "a,"+want+"\n" {
			t.Errorf("%q gives %q, not %q", cell, got, want)
		}
	}
}

// readAll returns the names and then the rows. It gives Read as little as it can at a time.
func readAll(t *testing.T, text string) [][]string {
	layout, err := Survey(text, true, Hints{})
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	rows := [][]string{layout.Names}
	for rest, size := text[layout.Offset:], 1; rest != ""; {
		var row Row
		status := layout.Read(&row, rest[:min(size, len(rest))], size > len(rest), len(layout.Names))
		switch status {
		case Short:
			size++
			continue
		case Complete:
			rows = append(rows, row.Cells)
		case Unclosed, Doubtful:
			t.Fatalf("%q: status %d at %q", text, status, rest)
		}
		rest, size = rest[len(row.Text):], 1
	}
	return rows
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	names := []string{"name", "in stock", "x", "T", "2020", "0", "#", "# of parts", "a;b", "t (s)"}
	cells := []string{"", "1", "2.5", "-3", "2021", "bolt", "hex nut", "1 2", "#3", "#go", "# no", "a;b", "1,5", "a\tb", " a", "a\nb", `5"`, `C:\`, `a,\`, "NA", "Total", "true", "|"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		want := [][]string{nil}
		for _, i := range random.Perm(len(names))[:1+random.IntN(3)] {
			want[0] = append(want[0], names[i])
		}
		w := NewWriter(",;\t"[random.IntN(3)])
		text := w.AppendHeader(nil, want[0])
		for range 1 + random.IntN(4) {
			var row []string
			for range want[0] {
				row = append(row, cells[random.IntN(len(cells))])
			}
			want, text = append(want, row), w.AppendRow(text, row)
		}
		if got := readAll(t, string(text)); !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %q", text, got)
		}
	}
}

// No text may make a reader panic or stand still.
func FuzzSurvey(f *testing.F) {
	for _, text := range []string{"# x y\n1 2\n", "\"a\"\n\"1\" \"b\\\"\"\n", "T\n\na;b\n#c;1\nTotal;1", "```\n|a|\n|---|\n", "a\n1,2\n"} {
		f.Add(text, int8(0), byte(0))
	}
	f.Fuzz(func(t *testing.T, text string, header int8, sep byte) {
		hints := Hints{Header: max(int(header)%4, NoHeader), Sep: "\x00\x00\x00 ,"[sep%5]}
		if sep > 128 {
			hints.Fields = strings.Fields("a b")
		}
		layout, err := Survey(text, true, hints)
		for rest := text[layout.Offset:]; err == nil && rest != ""; {
			var row Row
			status := layout.Read(&row, rest, true, len(layout.Names))
			if status == Unclosed {
				return
			}
			if status == Short || row.Text == "" {
				t.Fatalf("status %d at %q", status, rest)
			}
			rest = rest[len(row.Text):]
		}
	})
}
