package points

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func all(t *testing.T, spec Spec) (rows []string) {
	t.Helper()
	set, err := New(spec)
	if err != nil {
		t.Fatal(err)
	}
	for i := range set.Size() {
		rows = append(rows, strings.Join(set.At(i), "|"))
	}
	return rows
}

func TestValues(t *testing.T) {
	for arg, want := range map[string]string{
		"x=1..=3":                "1 2 3",
		"x=0..3":                 "0 1 2",
		"x=0..10:4":              "0 4 8",
		"x=3..=1:-1":             "3 2 1",
		"x=5..=5":                "5",
		"x=0.1..=0.5:0.1":        "0.1 0.2 0.3 0.4 0.5",
		"x=0..=1:0.25":           "0.0 0.25 0.5 0.75 1.0",
		"x=-0.1..0.1:0.05":       "-0.1 -0.05 0.0 0.05",
		"x=1e-3..=3e-3:1e-3":     "0.001 0.002 0.003",
		"x=1_000..=3e3:1e3":      "1000 2000 3000",
		"x=1..=2,10,fast":        "1 2 10 fast",
		`x=a\,b,,007,=1+1`:       "a,b  007 =1+1",
		"x=../in,a..b,1.50,1e10": "../in a..b 1.50 1e10",
		"x=9223372036854775806..=9223372036854775807": "9223372036854775806 9223372036854775807",
	} {
		if got := strings.Join(all(t, Spec{Args: []string{arg}}), " "); got != want {
			t.Errorf("%s gives %q, not %q", arg, got, want)
		}
	}
}

func TestMistakes(t *testing.T) {
	for args, want := range map[string]string{
		"":                        "nothing to vary",
		"x":                       "NAME=",
		"=1":                      "NAME=",
		"x=1 x=2":                 "twice",
		"x=3..1":                  "empty",
		"x=1..1":                  "empty",
		"x=1..=3:0":               "step is 0",
		"x=0.1..=0.9":             "no step",
		"x=1..":                   "not a range",
		"x=1...5":                 "not a range",
		"x=1..=n":                 "not a range",
		"x=1..=5:":                "not a range",
		"x=0..1e300":              "too many",
		"x=0..1e9999999":          "not a range",
		"x=0..100000 y=0..100000": "--sample",
		"x=0..=1:x10":             "above 0",
		"x=1..=9:x1":              "factor is 1",
		"x=9..=1:x2":              "empty",
		"x=1..=9:log":             "number of values",
		"x=1..=1e300:x1.001":      "too many",
		"x=\xff":                  "UTF-8",
	} {
		if _, err := New(Spec{Args: strings.Fields(args)}); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "\nhint: ") {
			t.Errorf("%q gives %v", args, err)
		}
	}
}

func TestTheFirstParamVariesSlowest(t *testing.T) {
	table := NewTable([]string{"a", "b"})
	table.Add([]string{"1", ""})
	table.Add([]string{"2", "two"})
	want := []string{"1||x|0", "1||x|1", "1||y|0", "1||y|1", "2|two|x|0", "2|two|x|1", "2|two|y|0", "2|two|y|1"}
	if got := all(t, Spec{Table: table, Args: []string{"c=x,y", "d=0..2"}}); !slices.Equal(got, want) {
		t.Error(got)
	}
}

func TestASampleHasOnePointInEachStratum(t *testing.T) {
	for _, n := range []int64{1, 2, 7, 100, 1234} {
		set, err := New(Spec{Args: []string{"a=0.0..1.0", "b=0..=1", "c=0..1000000", "d=x,y"}, Sample: n, Floats: []string{"b"}})
		if err != nil {
			t.Fatal(err)
		}
		strata, xs, alike := map[[2]int64]bool{}, int64(0), int64(0)
		for i := range n {
			values := set.At(i)
			for axis, width := range []float64{1, 1, 1e6} {
				x, _ := strconv.ParseFloat(values[axis], 64)
				stratum := int64(x/width*float64(n) + 1e-9)
				if strata[[2]int64{int64(axis), stratum}] = true; axis > 0 && stratum == i {
					alike++
				}
			}
			if values[3] == "x" {
				xs++
			}
		}
		if int64(len(strata)) != 3*n || xs < n/2 || xs > (n+1)/2 || alike > 10 {
			t.Errorf("%d points are in %d strata, %d have x, and %d are on a diagonal", n, len(strata), xs, alike)
		}
	}
}

// Journals that exist name their points by number, and their sweeps by digest.
func TestSamplesAndDigestsNeverChange(t *testing.T) {
	spec := Spec{Args: []string{"a=0.0..1.0", "b=1..=100", "c=x,y"}, Sample: 4, Seed: 7}
	set, _ := New(spec)
	if got := fmt.Sprintf("%v %.8x", all(t, spec), set.Digest()); got != "[0.1107|70|x 0.3368|18|y 0.5002|43|y 0.8904|85|x] bc5cac4771620992" {
		t.Error(got)
	}
}

func TestFill(t *testing.T) {
	names, values := []string{"n", "two words"}, []string{"{two words}", "$(x)"}
	for word, want := range map[string]string{
		"--size={n}":       "--size={two words}",
		"{two words}{x}{}": "$(x){x}{}",
		"{print {n}}":      "{print {two words}}",
		"{{n}} }{":         "{n} }{",
		`{"a":{"b":1}}`:    `{"a":{"b":1}}`,
	} {
		if got := Fill([]string{word}, names, values)[0]; got != want {
			t.Errorf("%s gives %s, not %s", word, got, want)
		}
	}
}

func TestCheckCommand(t *testing.T) {
	for command, want := range map[string]string{"a {n} ${HOME} {}": "", "a": "", "a -x{m}": "error", "a {n} {m}": "error", "a {n} /x/{print}": "warning", "a {{m}}": ""} {
		got := ""
		if warning, err := CheckCommand(strings.Fields(command), []string{"n"}); err != nil {
			got = "error"
		} else if warning != "" {
			got = "warning"
		}
		if got != want {
			t.Errorf("%s gives %q, not %q", command, got, want)
		}
	}
}

func FuzzSpec(f *testing.F) {
	for _, arg := range []string{"x=1..=10", "x=0.1..0.9:0.05,a", "x=-1e3..=1e-3", `x=a\,b`, "x=1e300..1e301", "x=1..=1e3:x10", "x=0.1..9:log", "x=1..=9:log4"} {
		f.Add(arg, uint16(0))
		f.Add(arg, uint16(9))
	}
	f.Fuzz(func(t *testing.T, arg string, sample uint16) {
		set, err := New(Spec{Args: []string{arg}, Sample: int64(sample)})
		if err != nil {
			return
		}
		for _, i := range []int64{0, set.Size() / 2, set.Size() - 1} {
			values := set.At(i)
			if len(values) != 1 || !strings.Contains(arg, "..") && !strings.Contains(strings.ReplaceAll(arg, `\,`, ","), values[0]) {
				t.Errorf("point %d is %q", i, values)
			}
			Fill([]string{arg}, set.Names(), values)
		}
	})
}

func TestLogarithmicRanges(t *testing.T) {
	for arg, want := range map[string]string{
		"x=1e-4..=0.1:x10":  "0.0001 0.001 0.01 0.1",
		"x=1..16:x2":        "1 2 4 8",
		"x=1..=0.25:x0.5":   "1.0 0.5 0.25",
		"x=0,1..=100:x10":   "0 1 10 100",
		"x=0.01..=1:log5":   "0.01 0.0316228 0.1 0.316228 1.0",
		"x=1..1000:log3":    "1 10 100",
		"x=1..=4:log9":      "1 2 3 4",
		"x=1000..=1.0:log4": "1000.0 100.0 10.0 1.0",
	} {
		if got := strings.Join(all(t, Spec{Args: []string{arg}}), " "); got != want {
			t.Errorf("%s gives %q, not %q", arg, got, want)
		}
	}
	for i, text := range all(t, Spec{Args: []string{"x=1e-6..1:log"}, Sample: 6}) {
		if x, _ := strconv.ParseFloat(text, 64); math.Floor(math.Log10(x)+1e-9) != float64(i-6) {
			t.Errorf("point %d of the sample is %s", i, text)
		}
	}
}

func TestTextKeepsItsSpelling(t *testing.T) {
	for arg, want := range map[string]string{
		"x=008..=010":          "008 009 010",
		"x=0.10..=0.20:0.05":   "0.10 0.15 0.20",
		"x=0.05..=0.20:0.05":   "0.05 0.10 0.15 0.20",
		"x=0..=1:0.5":          "0 0.5 1",
		"x=1.0..=2.0:0.25":     "1.0 1.25 1.5 1.75 2.0",
		"x=-1e-3..=2e-3:1e-3":  "-1e-3 0 1e-3 2e-3",
		"x=1.5E3..=3.5E3:1000": "1.5E3 2.5E3 3.5E3",
		"x=1e-5..=1e-3:x10":    "1e-5 1e-4 1e-3",
		"x=1.10,007,1_000":     "1.10 007 1_000",
	} {
		if got := strings.Join(all(t, Spec{Args: []string{arg}, AsText: func(string) bool { return true }}), " "); got != want {
			t.Errorf("%s gives %q, not %q", arg, got, want)
		}
	}
}

func TestLocateUndoesValuesAt(t *testing.T) {
	set, err := New(Spec{Args: []string{"a=-1.0..1.0", "b=9..=1:-2", "c=x,y,3", "d=1e-5..1:log"}, Sample: 50})
	if err != nil {
		t.Fatal(err)
	}
	if _, ordered := set.Axes(); !slices.Equal(ordered, []bool{true, true, false, true}) {
		t.Error(ordered)
	}
	for i := range set.Size() {
		if positions, found := set.Locate(set.At(i)); !found || !slices.Equal(set.ValuesAt(positions), set.At(i)) {
			t.Errorf("%q is at %v", set.At(i), positions)
		}
	}
	for _, outside := range []string{"1.5 3 x 0.1", "0 4 x 0.1", "0 3 z 0.1", "0 3 x 0"} {
		if positions, found := set.Locate(strings.Fields(outside)); found {
			t.Errorf("%s is at %v", outside, positions)
		}
	}
}
