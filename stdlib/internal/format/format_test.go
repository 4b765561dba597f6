//go:build !race

package format

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/stdlib/internal/pythontest"
)

// apply formats a value that is given as a kind, its text and a spec.
func apply(args []string) (string, error) {
	kind, value, spec := args[0], args[1], args[2]
	switch kind {
	case "int":
		n, _ := strconv.ParseInt(value, 10, 64)
		out, err := Int(nil, n, spec)
		return string(out), err
	case "float":
		x, _ := strconv.ParseFloat(value, 64)
		out, err := Float(nil, x, spec)
		return string(out), err
	}
	kept, padding, err := Str(value, spec)
	return string(padding.Append(nil, kept)), err
}

func TestSpecs(t *testing.T) {
	for _, c := range [][]string{
		{"int", "1234567", ",", "1,234,567"},
		{"int", "1234", "08,", "0,001,234"},
		{"int", "-255", "#010_X", "-0X00_00FF"},
		{"int", "-9223372036854775808", "x", "-8000000000000000"},
		{"int", "233", "·^4c", "·é··"},
		{"int", "3", ".2f", "3.00"},
		{"float", "-3.14159", "08.3f", "-003.142"},
		{"float", "-0.001", "z.1f", "0.0"},
		{"float", "0.256", ".1%", "25.6%"},
		{"float", "100", ".3", "1e+02"},
		{"float", "100", ".3g", "100"},
		{"float", "1e15", ">20", "  1000000000000000.0"},
		{"float", "inf", "+07,F", "+000INF"},
		{"str", "héllo", ">5.2", "   hé"},
	} {
		if got, err := apply(c); err != nil || got != c[3] {
			t.Errorf("%q gives %q, %v", c, got, err)
		}
	}
}

func TestRefusalsSayWhatToTry(t *testing.T) {
	for _, c := range [][]string{
		{"float", "1", "d", "as in .0f"},
		{"float", "1", ".f", "as in .2f"},
		{"int", "1", ".2", "as in .2f"},
		{"int", "1", "5\x1b", `unexpected "\x1b"`},
		{"int", "55296", "c", "not the code of a character"},
		{"str", "a", ".2f", "leave the type out"},
		{"str", "a", "99999999999999999999999", "at most 1000000"},
		{"float", "1", ".1000001f", "at most 1000000"},
	} {
		if _, err := apply(c); err == nil || !strings.Contains(err.Error(), c[3]) {
			t.Errorf("%q gives error %v", c, err)
		}
	}
}

func TestFormattingDoesNotAllocate(t *testing.T) {
	buffer := make([]byte, 0, 64)
	if n := testing.AllocsPerRun(10, func() {
		_, _ = Int(buffer, 1234567, "012,")
		_, _ = Float(buffer, 3.14159, ">10.2f")
		_, _ = Float(buffer, 3.14159, "g")
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestAgainstPython(t *testing.T) {
	g := rand.New(rand.NewPCG(1, 1))
	pick := func(choices string) string {
		list := strings.Split(choices, "|")
		return list[g.IntN(len(list))]
	}
	sometimes := func(oneIn int, choices string) string {
		if g.IntN(oneIn) > 0 {
			return ""
		}
		return pick(choices)
	}
	var cases [][]string
	for range 60_000 {
		kind, value, verbs := "float", "", "||e|E|f|F|g|G|%|n"
		switch g.IntN(8) {
		case 0:
			kind, value, verbs = "str", pick("|a|héllo|😀😀😀|a longer piece of text"), "|s"
		case 1:
			kind, value, verbs = "int", pick("0|1|-1|65|999|1000|128512|-9223372036854775808|9223372036854775807"), "|d|b|c|o|x|X|n|f|%"
		case 2:
			kind, value, verbs = "int", strconv.FormatInt(int64(g.Uint64())>>g.IntN(64), 10), "|d|b|o|x|X|e|g"
		case 3, 4:
			value = pick("0|-0|inf|-inf|nan|0.5|1.5|2.5|-0.04|10|100|999.9996|1e15|1e16|1e22|1e-4|0.00009999999|5e-324|1.7e308")
		default:
			value = strconv.FormatFloat(g.NormFloat64()*math.Pow10(g.IntN(30)-10), 'e', g.IntN(18)-1, 64)
		}
		rare := 3
		if kind == "str" {
			rare = 20
		}
		spec := sometimes(2, "<|>|^|=|*<|é>|0^|0=|0>|<<|x=") + sometimes(rare, "+|-| ") + sometimes(2*rare, "z") +
			sometimes(rare, "#") + sometimes(3, "0") + sometimes(2, "0|1|4|5|6|7|8|9|10|11|12|13|30") + sometimes(rare, ",|_") +
			sometimes(2, ".0|.1|.2|.3|.6|.17|.80") + pick(verbs) + sometimes(40, "d|s|q|<| |+")
		cases = append(cases, []string{kind, value, spec})
	}
	pythontest.Compare(t, "lambda kind, value, spec: format({'int': int, 'float': float, 'str': str}[kind](value), spec)", cases, apply)
}
