package table

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

func TestTheQuickSplitAgreesWithTheFullOne(t *testing.T) {
	parts := []string{"a", "1", " ", ",", ",", ";", "\t", `"`, `"a,b"`, `""`, `\`, "é", "\xe9", "\n", "\r\n", "\r", "#", "%"}
	random := rand.New(rand.NewPCG(3, 4))
	taken := 0
	for range 80_000 {
		var text strings.Builder
		for range 1 + random.IntN(8) {
			text.WriteString(parts[random.IntN(len(parts))])
		}
		d := Dialect{Sep: ",;\t"[random.IntN(3)], Backslash: random.IntN(2) == 0}
		if random.IntN(4) == 0 {
			d = Dialect{Sep: ' ', Spacing: Runs, Comment: "#%"[random.IntN(2)]}
		}
		var got Row
		if !d.splitSimple(&got, text.String()) {
			continue
		}
		taken++
		want, status := d.split(Row{}, text.String(), random.IntN(2) == 0)
		if status != Complete || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q gives %+v, not %+v", text.String(), got, want)
		}
	}
	if taken < 1000 {
		t.Errorf("only %d rows were simple", taken)
	}
}
