package update_test

import (
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/vm"
)

// waiting returns a program that fails while a generator with that body has given three items.
func waiting(body string) string {
	return "fn gen() -> generator[int] {\nlet t = 100\n" + body + "\n}\nlet g = gen()\ng.next(); g.next(); g.next()\n«throw \"stop\"¦»\nprint([x for x in g])"
}

func TestAGeneratorThatWaitsGoesOnInTheNewCode(t *testing.T) {
	const a, b = "let a = (x * 2 for x in xs)\n", "let b = (x * 100 for x in xs)\n"
	const xs, rest = "let xs = [1, 2, 3]\n", "a.next(); b.next()\n«throw \"stop\"¦»\nprint([x for x in a], [x for x in b])"
	renamed := strings.ReplaceAll(waiting("for i in 0..3 { yield i; yield t + i }"), "gen(", "«gen¦items»(")
	for source, want := range map[string]string{
		waiting("for i in 0..3 { t += «1¦2»; yield i; yield t }"):           "[102, 2, 104]",
		waiting("for i in 0..3 { t += 1; yield i; yield «t¦-t» }"):          "[-102, 2, -103]",
		waiting("for i in 0..3 { t += 1; yield i; «¦t += 10;» yield t }"):   "[112, 2, 123]",
		waiting("for i in 0..3 { yield i; yield t }\n«¦print(\"end\", t)»"): "end 100\n[100, 2, 100]",
		renamed: "[101, 2, 102]",
		xs + "«" + a + b + "¦" + b + a + "»" + rest:            "[4, 6] [200, 300]",
		xs + "«¦let c = (x + 7 for x in xs)\n»" + a + b + rest: "[4, 6] [200, 300]",
		xs + "let a = (x * «2¦3» for x in xs)\n" + b + rest:    "[6, 9] [200, 300]",
	} {
		old, next := bothSides(t, source)
		j := start(t, old, "")
		j.task.Run(vm.Forever)
		updated, _, err := j.update(next, "")
		if err != nil {
			t.Errorf("%s\ngives %v", source, err)
		} else if got := updated.finish(); !strings.HasPrefix(got, want+"\n") {
			t.Errorf("%s\ngives %s, want %s", source, got, want)
		}
	}
}

func TestAGeneratorThatWouldLoseItsPlaceIsRefused(t *testing.T) {
	for body, want := range map[string]string{
		"for i in 0..3 { yield i; yield t«¦; yield 7» }":                   "its yields",
		"«¦let u = 1»\nfor i in 0..3 { yield i; yield t }":                 "its yields",
		"for i in 0..3 { «yield i; yield t¦yield t; yield i» }":            "has moved",
		"for i in 0..3 { «t += 1; yield i¦yield i; t += 1»; yield t }":     "has moved",
		"for i in 0..3 { yield i; «yield t; print(i)¦print(i); yield t» }": "has moved",
		"for i in «[1, 2]¦[5, 6]» { yield i; yield t }":                    "goes over something else",
	} {
		old, next := bothSides(t, waiting(body))
		_, report, err := pauseAtMark(t, old, "").update(next, "")
		if err == nil || !strings.Contains(err.Error(), want) || hint.Of(err).Hint == "" {
			t.Errorf("%s\ngives %v, and not a refusal with %q\n%v", body, err, want, report)
		}
	}
}
