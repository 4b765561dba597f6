//go:build !race

package number

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/stdlib/internal/pythontest"
)

func bits(x float64, err error) (string, error) {
	if math.IsNaN(x) {
		return "nan", err
	}
	return fmt.Sprintf("%016x", math.Float64bits(x)), err
}

func numerals() (cases [][]string) {
	g := rand.New(rand.NewPCG(1, 1))
	parts := strings.Split("0|1|7|42|00|9223372036854775807|9223372036854775808|999|_|_|.|.|e|E|-|+| |\n|\u00a0|٣|𝟡|x|0x|p|inf|Infinity|NaN|,|²", "|")
	for range 40_000 {
		s := ""
		for range g.IntN(6) {
			s += parts[g.IntN(len(parts))]
		}
		cases = append(cases, []string{s})
	}
	return append(cases, []string{"0x1p3"}, []string{"-0X1p3"})
}

func TestParseIntAgainstPython(t *testing.T) {
	pythontest.Compare(t, "lambda s: int(s) if -2**63 <= int(s) < 2**63 else int('')", numerals(), func(args []string) (string, error) {
		n, err := ParseInt(args[0])
		return fmt.Sprint(n), err
	})
}

func TestParseFloatAgainstPython(t *testing.T) {
	pythontest.Compare(t, "lambda s: bits(float(s))", numerals(), func(args []string) (string, error) {
		return bits(ParseFloat(args[0]))
	})
}

func TestParseIntSaysWhatToTry(t *testing.T) {
	for s, want := range map[string]string{
		"1.5":                   "int(float(text))",
		"9223372036854775808":   "does not fit",
		"\x1b[2J":               `"\x1b[2J" as an int: write a whole number`,
		strings.Repeat("x", 99): `x"... as an int`,
	} {
		if _, err := ParseInt(s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseInt(%q) gives error %v, want %q in it", s, err, want)
		}
	}
}

func TestRoundAgainstPython(t *testing.T) {
	var cases [][]string
	for _, x := range strings.Fields("0 -0 0.5 1.5 2.5 2.675 -0.125 5 5.5 15 25 25.01 50 50.5 -500 499 950 inf nan 5e-324 1.7e308 5e307 1e23") {
		for _, places := range []int64{math.MinInt64, -309, -308, -23, -3, -2, -1, 0, 1, 2, 22, 23, 323, 324, math.MaxInt64} {
			cases = append(cases, []string{x, fmt.Sprint(places)})
		}
	}
	g := rand.New(rand.NewPCG(1, 1))
	for range 40_000 {
		x := strconv.FormatFloat(g.NormFloat64()*math.Pow10(g.IntN(24)-8), 'e', g.IntN(18)-1, 64)
		cases = append(cases, []string{x, fmt.Sprint(g.IntN(36) - 12)})
	}
	pythontest.Compare(t, "lambda x, places: bits(round(float(x), int(places)))", cases, func(args []string) (string, error) {
		x, _ := strconv.ParseFloat(args[0], 64)
		places, _ := strconv.ParseInt(args[1], 10, 64)
		return bits(Round(x, places))
	})
}
