package syntax

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/lang/source"
)

func parseInRuns(text string, length int) (*File, source.Diagnostics) {
	defer func(usual int) { runLength = usual }(runLength)
	runLength = length
	return Parse(source.NewFile("test.gw", "test.gw", []byte(text)))
}

func TestFoldedBracketsGiveTheSameTree(t *testing.T) {
	texts := []string{
		"let m: {str: [(int, int)]} = {\n  'a': [(1, 2), (3, 4),],\n  'b': [],\n}",
		"f(1, 2, size=[x for x, (y, z) in zip(a, b) if x], g=fn(a: int, b: [int]) => (a,))[1:][:2][1, 2]",
		"spawn f(1, 2) with (on='a', after=[b, c]); f'{[1, 2, 3]}'",
	}
	for _, pattern := range []string{"../../../stdlib/prelude/*.gw", "../../../host/testdata/cases/*.gw"} {
		paths, _ := filepath.Glob(pattern)
		if len(paths) == 0 {
			t.Fatalf("nothing matches %s", pattern)
		}
		for _, path := range paths {
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			texts = append(texts, string(data))
		}
	}
	for _, text := range texts {
		want := parse(t, text)
		for _, length := range []int{2, 9} {
			if got, found := parseInRuns(text, length); found != nil || !reflect.DeepEqual(got.Stmts, want.Stmts) {
				t.Errorf("in runs of %d, this gives another tree, or %v:\n%.200s", length, found, text)
			}
		}
	}
}

func TestAMistakeInALongBracketIsReportedAsInAShortOne(t *testing.T) {
	for _, shape := range []struct{ start, item, mistake, end string }{
		{"[", "1, ", "1 2, ", "]"}, {"[", "1, ", ", ", "]"}, {"[", "1, ", "1 +, ", "]"}, {"[", "1, ", "1: 2, ", "]"},
		{"{", "1: 2, ", "3, ", "}"}, {"{", "1: 2, ", "3: 4 5, ", "}"}, {"f(", "1, ", "a && b, ", ")"}, {"f(", "1, ", "a=1, ", ")"},
	} {
		items := strings.Repeat(shape.item, 1000)
		for _, middle := range []string{shape.mistake + items, items + shape.mistake + items} {
			text := "let x = " + shape.start + middle + shape.end
			_, want := parseInRuns(text, len(text))
			_, got := parseInRuns(text, runLength)
			if len(want) == 0 || !reflect.DeepEqual(got, want) {
				t.Errorf("%+v gives %.300v, and not %.300v", shape, got, want)
			}
		}
	}
}
