package stdlib

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/stdlib/internal/text"
	"github.com/godwit-vm/godwit/vm"
)

// randomText joins parts until it has that many bytes.
func randomText(random *rand.Rand, size int, parts ...string) string {
	var b strings.Builder
	for b.Len() < size {
		b.WriteString(parts[random.IntN(len(parts))])
	}
	return b.String()
}

func resultOf(t *testing.T, name string, args ...any) vm.Value {
	t.Helper()
	task := start(t, vm.Options{}, name, args...)
	t.Cleanup(task.Close)
	if task.Run(vm.Forever) != vm.Done {
		t.Fatalf("%s: %v", name, task.Err())
	}
	return task.Result()
}

func strsOf(list vm.Value) (strs []string) {
	for i := range list.Len() {
		strs = append(strs, list.Index(i).Str())
	}
	return strs
}

func TestLongSearchesFindWhatPackageRegexpDoes(t *testing.T) {
	// The second part never matches. It makes the program so large that even a short text counts as long.
	const heavy = `(?:z{1000})?`
	random := rand.New(rand.NewPCG(1, 1))
	for _, source := range []string{
		``, `a*`, `a*?`, `\b`, `\B`, `^a`, `(?m)^\w*`, `(?m)$`, `\bab\b`, `a*b|a`, `ab`, `a(b)?(é)?`, `ab.*c`, `éa+`, `(?i)A|$`,
		`(?P<x>a)|(?P<x>b)`, `(?s).`, `(?U)a+ ?`, `ab\z`, `\Ab`, `b\Qa`,
	} {
		for _, size := range []int{0, 1, 30, 300, 1500} {
			pattern, s := source+heavy, randomText(random, size, "a", "a", "b", "é", " ", "\n", "c")
			if strings.Contains(source, `\Q`) {
				pattern = heavy + source
			}
			re := regexp.MustCompile(pattern)
			expect := func(name string, same bool) {
				t.Helper()
				if !same {
					t.Errorf("%s differs for %q in %d bytes", name, source, size)
				}
			}
			expect("matches", resultOf(t, "re.matches", pattern, s).Bool() == re.MatchString(s))
			expect("find_all", slices.Equal(strsOf(resultOf(t, "re.find_all", pattern, s)), re.FindAllString(s, -1)))
			expect("split", slices.Equal(strsOf(resultOf(t, "re.split", pattern, s)), re.Split(s, -1)))
			replaced := resultOf(t, "re.replace", pattern, `<$0\1$2x${x}${1}${01}${}$$\\$USD${x`, s).Str()
			expect("replace", replaced == re.ReplaceAllString(s, `<${0}${1}${2}x${x}${1}${01}${}$$\$$USD${x`))
		}
	}
}

func TestStrMethodsAreRightAcrossPieces(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for shift := range 6 {
		// Whatever stands at the end of a piece is moved across it, a byte at a time.
		lead := strings.Repeat("x", pieceSize-shift)
		spaces := strings.Repeat("\u2003", pieceSize/2)
		for _, s := range []string{
			lead + "\r\nab€ \u2028y",
			lead + "ΑΣ'Α ΑΣ. Σ",
			spaces + lead + "é" + spaces + strings.Repeat(" ", shift),
			randomText(random, 2*pieceSize, "ab", "a", "Σ", "Ⱥ", "'", "\u0301", "€", " ", "\r\n"),
		} {
			expect := func(name string, got, want any) {
				t.Helper()
				if fmt.Sprintf("%#v", got) != fmt.Sprintf("%#v", want) {
					t.Errorf("%s is wrong for a text that ends in %q, shifted by %d", name, s[len(s)-12:], shift)
				}
			}
			for _, part := range []string{"ab", "a", "€ ", "\r\na", "", lead + "\r"} {
				expect("find", resultOf(t, "str.find", s, part).Int(), strings.Index(s, part))
				expect("count", resultOf(t, "str.count", s, part).Int(), strings.Count(s, part))
				expect("replace", resultOf(t, "str.replace", s, part, "-").Str() == strings.ReplaceAll(s, part, "-"), true)
			}
			lines := strings.Split(strings.TrimSuffix(strings.NewReplacer("\r\n", "\n", "\u2028", "\n").Replace(s), "\n"), "\n")
			expect("lines", slices.Equal(strsOf(resultOf(t, "str.lines", s)), lines), true)
			expect("words", slices.Equal(strsOf(resultOf(t, "str.words", s)), strings.Fields(s)), true)
			expect("trim", resultOf(t, "str.trim", s).Str() == strings.TrimSpace(s), true)
			expect("lower", resultOf(t, "str.lower", s).Str() == text.Lower(s), true)
			expect("upper", resultOf(t, "str.upper", s).Str() == text.Upper(s), true)
		}
	}
}
