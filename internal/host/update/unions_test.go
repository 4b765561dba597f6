package update_test

import (
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/vm"
)

// Each program fails while it holds the value X in a place that becomes a union of A and B.
var unionPlaces = map[string]string{
	"a variable":      "let u: U = A(); u = get()\nstop()\nshow(u)",
	"a local":         "fn f() { let u: U = A(); u = get(); stop(); show(u) }\nf()",
	"a parameter":     "fn f(u: U) { print(); stop(); show(u) }\nf(get())",
	"a list":          "let us: [U] = []; us.push(get())\nstop()\nshow(us[0])",
	"a map of tuples": "let m: {str: (int, U)} = {}; m[\"a\"] = (1, get())\nstop()\nshow(m[\"a\"].1)",
	"a field":         "type Box { u: U }\nlet held: any = Box(get())\nstop()\nshow((held as Box).u)",
	"a capture":       "fn make(u: U) -> fn() { return fn() { show(u) } }\nlet f = make(get())\nstop()\nf()",
	"a cell":          "fn make() -> fn() { let u: U = A(); let f = fn() { show(u) }; u = get(); return f }\nlet f = make()\nstop()\nf()",
	"a loop's list":   "for u in [get(), get()][:1] { stop(); show(u) }",
	"an operand":      "fn both(u: U, n: int) { show(u) }\nboth(get(), stop())",
	"a generator":     "fn g() -> generator[int] { let u = get(); yield 1; show(u) }\nlet it = g(); it.next()\nstop()\nit.next()",
	"a list in it":    "type T = int | [T] | {str: U}\nlet ts: [T] = []; ts.push(ts); ts.push({\"a\": get()})\nstop()\nmatch ts[1] { m is {str: U} => show(m[\"a\"]), _ => print() }",
}

var narrowings = map[string]string{
	"a lost member":      "type U = A | B« | int¦»",
	"of a generic union": "type G[T] = T | B« | int¦»\ntype U = G[A]",
	"another argument":   "type G[T] = T | A | B\ntype U = G[«int¦str»]",
	"from any":           "type V = A | B\ntype U = «any¦V»",
	"from another union": "type V = A | B\ntype W = A | B | int\ntype U = «W¦V»",
}

func updateWith(t *testing.T, declaration, value, place string) (*job, error) {
	source := "type A {}\ntype B {}\n" + declaration + "\nfn get() -> U { print(); return «" + value + "¦B()» }\n" +
		"fn show(u: U) { match u { A => print(\"an A\"), _ => print(\"a B\") } }\nfn stop() -> int { print(); «throw \"stop\"¦return 0» }\n" + place
	old, next := bothSides(t, source)
	j := start(t, old, "")
	defer j.task.Close()
	j.task.Run(vm.Forever)
	updated, _, err := j.update(next, "")
	return updated, err
}

func TestAValueThatIsNoMemberNowIsRefused(t *testing.T) {
	for edit, declaration := range narrowings {
		for name, place := range unionPlaces {
			_, err := updateWith(t, declaration, "7", place)
			// A generator's record is named by the types of its variables.
			if name == "a generator" && err != nil && strings.Contains(err.Error(), "its yields") {
				continue
			}
			if err == nil || !strings.Contains(err.Error(), "type int, which is not a member of") || hint.Of(err).Hint == "" {
				t.Errorf("%s, in %s: got %v", edit, name, err)
			}
		}
	}
}

func TestAUnionMayLoseAMemberThatItDoesNotHold(t *testing.T) {
	for name, place := range unionPlaces {
		updated, err := updateWith(t, narrowings["of a generic union"], "A()", place)
		if err != nil {
			t.Errorf("in %s: %v", name, err)
		} else if got := updated.finish(); !strings.Contains(got, "an A\n") {
			t.Errorf("in %s: got %s", name, got)
		}
	}
}

func TestALostNilIsRefused(t *testing.T) {
	for _, name := range []string{"a variable", "a list", "a field", "a generator"} {
		_, err := updateWith(t, "type U = A | B« | nil¦»", "nil", unionPlaces[name])
		if err == nil || !strings.Contains(err.Error(), "nil, which is not a member of U") {
			t.Errorf("in %s: got %v", name, err)
		}
	}
}

func TestAFunctionThatGivesMoreThanItsPlaceAllowsIsRefused(t *testing.T) {
	const place = "fn loose() -> any { return 7 }\nlet fs: [fn() -> «any¦U»] = []; fs.push(«loose¦get»); print(loose)\nstop()\nshow(fs[0]())"
	if _, err := updateWith(t, "type U = A | B", "A()", place); err == nil || !strings.Contains(err.Error(), "`loose`, which is not a fn() -> U") {
		t.Errorf("got %v", err)
	}
}
