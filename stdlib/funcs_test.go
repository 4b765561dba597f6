package stdlib

import (
	"encoding/hex"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/stdlib/internal/pythontest"
	"github.com/godwit-vm/godwit/vm"
)

func TestPureFunctions(t *testing.T) {
	// A wanted outcome that ends in "…" is a prefix.
	check := func(want, name string, args ...any) {
		t.Helper()
		got := outcome(start(t, vm.Options{}, name, args...))
		if prefix, cut := strings.CutSuffix(want, "…"); got != want && (!cut || !strings.HasPrefix(got, prefix)) {
			t.Errorf("%s%q = %s, want %s", name, args, got, want)
		}
	}
	for name, want := range map[string]string{
		"cbrt": "0.7937005259840998", "exp": "1.6487212707001282", "log": "-0.6931471805599453", "log2": "-1.0",
		"log10": "-0.3010299956639812", "sin": "0.479425538604203", "cos": "0.8775825618903728", "tan": "0.5463024898437905",
		"asin": "0.5235987755982989", "acos": "1.0471975511965979", "atan": "0.4636476090008061", "sinh": "0.5210953054937474",
		"cosh": "1.1276259652063807", "tanh": "0.46211715726000974", "erf": "0.5204998778130465", "gamma": "1.772453850905516",
	} {
		check(want, "math."+name, 0.5)
	}
	check("1024.0", "math.pow", 2.0, 10.0)
	check("1.5707963267948966", "math.atan2", 1.0, 0.0)
	check("5.0", "math.hypot", 3.0, -4.0)

	check("2.67", "round", 2.675, 2)
	check("1200.0", "round", 1250.0, -2)
	check("value: round(1.7e+308, -308) is too large…", "round", 1.7e308, -308)
	check("-1000", "parse.int", " -1_000\n")
	check(`value: cannot read "x" as an int…`, "parse.int", "x")
	check("-inf", "parse.float", "-Infinity")
	check(`value: cannot read "" as a float…`, "parse.float", "")
	check(`"  1,234"`, "format.int", 1234, "7,")
	check(`"3.14"`, "format.float", math.Pi, ".2f")
	check(`"··é··"`, "format.str", "é", "·^5")
	check(`"hé"`, "format.str", "héllo", ".2")
	check(`value: bad format spec "q"…`, "format.int", 1, "q")
	check(`value: bad format spec "d"…`, "format.float", 1.0, "d")
	check(`value: bad format spec "9999999999"…`, "format.str", "", "9999999999")
	check("128512", "ord", "😀")
	check("65533", "ord", "\ufffd")
	check("value: ord takes one character…", "ord", "")
	check("value: ord takes one character…", "ord", "ab")
	check(`"é"`, "chr", 233)
	for _, code := range []int64{-1, 0xd800, 0x110000, 1<<32 + 65} {
		check("value: …", "chr", code)
	}

	check(`["a", "", "b", ""]`, "str.split", "a,,b,", ",")
	check("value: cannot split at an empty separator…", "str.split", "a", "")
	check(`["a", "b"]`, "str.words", " a\u00a0 b\n")
	check(`["a", "", "b"]`, "str.lines", "a\r\n\rb\n")
	check(`"a, b"`, "str.join", ", ", []string{"a", "b"})
	check(`""`, "str.join", ", ", []string{})
	check(`"STRASSE"`, "str.upper", "straße")
	check(`"-é-a-"`, "str.replace", "éa", "", "-")
	check("2", "str.find", "éa", "a")
	check(`"é"`, "bytes.str", []byte("é"))
	check("value: the bytes are not UTF-8 at index 3 (0xff)…", "bytes.str", []byte("\ufffd\xff"))
	check(`"00ff"`, "bytes.hex", []byte{0, 255})
}

func TestHugeResultsEndOnlyTheTask(t *testing.T) {
	long := strings.Repeat("a", 1<<20)
	for _, memory := range []uint64{64 << 20, 0} {
		if got := outcome(start(t, vm.Options{Memory: memory}, "str.replace", long, "a", long)); !strings.HasPrefix(got, "memory: ") {
			t.Errorf("replace gives %.80s", got)
		}
	}
	if got := outcome(start(t, vm.Options{Memory: 64 << 20}, "str.join", long, make([]string, 200))); !strings.HasPrefix(got, "memory: ") {
		t.Errorf("join gives %.80s", got)
	}
}

// The heap moves as it grows, while split is still reading from it.
func TestSplitWhileTheHeapGrows(t *testing.T) {
	const count = 200_000
	task := start(t, vm.Options{}, "str.words", strings.Repeat("é1 ", count))
	if task.Run(vm.Forever) != vm.Done {
		t.Fatal(task.Err())
	}
	if words := task.Result(); words.Len() != count || words.Index(count-1).View() != "é1" {
		t.Errorf("got %d words, the last %v", words.Len(), words.Index(words.Len()-1))
	}
}

const pythonStrMethods = `lambda name, s, a, b: (lambda r:
	"".join(part + "|" for part in r) if isinstance(r, list) else r if isinstance(r, str) else str(r).lower()
)({
	"split": lambda: s.split(a), "words": s.split, "lines": s.splitlines, "chars": lambda: list(s),
	"join": lambda: a.join(s.split("a")), "trim": s.strip, "upper": s.upper, "lower": s.lower,
	"starts_with": lambda: s.startswith(a), "ends_with": lambda: s.endswith(a), "contains": lambda: a in s,
	"find": lambda: s.encode().find(a.encode()), "count": lambda: s.count(a), "replace": lambda: s.replace(a, b),
	"bytes": lambda: s.encode().hex(),
}[name]())`

func TestStrMethodsAgainstPython(t *testing.T) {
	arity := map[string]int{"split": 2, "starts_with": 2, "ends_with": 2, "contains": 2, "find": 2, "count": 2, "replace": 3}
	g := rand.New(rand.NewPCG(1, 1))
	alphabets := [][]rune{[]rune("ab "), []rune("azAZ@[`{"), []rune("aΣ é😀ßİǆﬁ'"), []rune("a \t\n\r\v\f\x1c\x1e\x1f\u0085\u00a0\u2028\u2029\u3000\u200b")}
	var cases [][]string
	for _, name := range strings.Fields("split words lines chars join trim upper lower starts_with ends_with contains find count replace bytes") {
		for i := range 600 {
			alphabet := alphabets[i%len(alphabets)]
			draw := func(most int) (s string) {
				for range g.IntN(most + 1) {
					s += string(alphabet[g.IntN(len(alphabet))])
				}
				return s
			}
			cases = append(cases, []string{name, draw(8), draw(2), draw(2)})
		}
	}
	pythontest.Compare(t, pythonStrMethods, cases, func(c []string) (string, error) {
		args := []any{c[1], c[2], c[3]}[:max(arity[c[0]], 1)]
		if c[0] == "join" {
			args = []any{c[2], strings.Split(c[1], "a")}
		}
		task := start(t, vm.Options{}, "str."+c[0], args...)
		defer task.Close()
		if task.Run(vm.Forever) != vm.Done {
			return "", task.Err()
		}
		return spellAsPython(task.Result()), nil
	})
}

func spellAsPython(v vm.Value) (spelled string) {
	switch v.Type() {
	case bytecode.Str:
		return v.Str()
	case bytecode.Bytes:
		return hex.EncodeToString([]byte(v.View()))
	case bytecode.Int, bytecode.Bool:
		return v.String()
	}
	for i := range v.Len() {
		spelled += v.Index(i).Str() + "|"
	}
	return spelled
}
