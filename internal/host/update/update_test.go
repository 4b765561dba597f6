package update_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/host/update"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

const work = "let total = 0\nfor i in 0..40 { total += random.int(0, 9) * i }\n"

// In each, the old program fails.
var mends = map[string]string{
	"a wrong key after a loop": work + `let r = {"total": total}; print("done"); print(r[«"totl"¦"total"»])`,
	"an index three calls deep": `
fn inner(xs: [int], k: int) -> int {
    let sum = 0
    for i in 0..len(xs) { print("at", i); sum += xs[«i + k¦(i + k) % len(xs)»] }
    return sum
}
fn middle(xs: [int]) -> int { let a = random.int(0, 99); return a + inner(xs, 2) * 2 }
fn outer() { for n in 4..7 { print(n, middle([j * j for j in 0..n])) } }
outer()`,
	"the line before":              work + `fn show(xs: [int]) { let j = «len(xs)¦len(xs) - 1»; let k = j * 1; print(xs[k]) }` + "\nshow([total, 2])",
	"a top-level line before":      work + "let xs = [total, 2]\nlet j = «2¦1»\nlet k = j\nprint(xs[k])",
	"a guard":                      "let xs = [1, 2, 3]; let sum = 0\nfor i in 0..5 { print(i)\n«¦if i >= len(xs) { continue }»\nsum += xs[i] }\nprint(sum)",
	"an if round it":               "let xs = [1, 2, 3]; let sum = 0\nfor i in 0..5 { print(i); «¦if i < 3 {» sum += xs[i] «¦}» }\nprint(sum)",
	"a try round it":               "let xs = [1, 2, 3]\nfor i in 0..5 { print(i); «¦try {» print(xs[i]) «¦} catch e { print(e.kind) }» }",
	"a try round its caller":       "fn f(i: int) -> int { print(i); return 6 // i }\nfor i in -2..3 { «¦try {» print(f(i)) «¦} catch e { print(e.kind) }» }",
	"the end of the range":         "let xs = [1, 2, 3]; let sum = 0\nfor i in «0..=¦0..»len(xs) { sum += xs[i] }\nprint(sum)",
	"the bound of the range":       "fn f(xs: [int]) { for i in 0..len(xs)«¦ - 1» { xs[i] = xs[i + 1] } }\nlet ys = [1, 2, 3]; f(ys); print(ys)",
	"the start of the range":       work + "let xs = [1, 4, total]\nfor i in «0¦1»..3 { print(xs[i] - xs[i - 1]) }",
	"the test of a while":          "let xs = [1, 2, 3]; let i = 0\nwhile i «<=¦<» len(xs) { print(xs[i]); i += 1 }\nprint(i)",
	"the statement is removed":     work + "print(total)\n«print([1][total])¦»\nprint(\"end\")",
	"the statement is rewritten":   work + "let m = {1: 2}; print(total)\n«print(m[7])¦let v = m.get(7) ?? 0\nprint(v, total)»",
	"two lines in a row":           work + "let m = {1: 2}\nprint(«total¦total + 0»)\nprint(m[«7¦1»])",
	"a call before it":             "fn sim() -> [int] { print(\"slow\"); return [random.int(0, 99)] }\nprint(sim()[«1¦0»])",
	"a caller's argument":          work + "fn get(m: {str: int}, k: str) -> int { return m[k] }\nlet r = {\"a\": total}\nprint(get(r, «\"b\"¦\"a\"»))",
	"a list passed to a loop":      work + "fn sum3(xs: [int]) -> int { let s = 0; for i in 0..3 { s += xs[i] }; return s }\nlet a = [1, 2]; let b = [1, 2, total]\nprint(sum3(«a¦b»))",
	"a helper that was called":     work + "fn last(xs: [int]) -> int { return len(xs)«¦ - 1» }\nlet xs = [total]\nlet j = last(xs)\nprint(xs[j])",
	"inside the library":           work + "let xs: [int] = []\nprint(«max(xs)¦max(xs + [total])»)",
	"a key of a sort":              work + "let rows = [[3, total], [1, 5], [2]]\nprint(sorted(rows, key=fn(r: [int]) => r[«1¦0»]))",
	"a comprehension":              work + "let rows = [[3, total], [1, 5], [2]]\nprint([r[«1¦0»] for r in rows])",
	"a dead variable":              "fn f() { let best = random.int(0, 99); print(best); let xs = [1]; print(«xs[1]¦xs[0] + best») }\nf()",
	"a new local":                  "fn f(n: int) { «¦let scale = n * 2;» let xs = [n]; print(xs); print(«xs[1]¦xs[0] * scale») }\nf(4)",
	"a new local that is not due":  "fn f(n: int) { «¦let unused = random.int(0, 9);» print(n); print([n][«1¦0»]) }\nf(4)",
	"an overflow":                  "let h = 1\nfor i in 0..30 { h = h «*¦*%» 31337 }\nprint(h)",
	"operands the other way round": work + "let k = 3\nprint(total)\nprint([1, 2, 3][«1 - k¦k - 1»])",
	"a recursion that never ends":  "fn total(n: int) -> int {\nif n «==¦<=» 0 { return 0 }\nreturn n + total(n - 2) }\nprint(total(5))",
	"a loop's names swapped":       "let xs = [5, 6]\nfor «(x, i)¦(i, x)» in enumerate(xs) { print(xs[i], x) }",
	"parameters swapped":           "fn div(«a: int, b: int¦b: int, a: int») -> int { return a // b }\nprint(div(6, 0))",
	"a throw":                      work + "fn check(n: int) { print(n); if n «>¦<» 0 { throw \"bad\" } }\ncheck(total); print(\"fine\")",
	"an assert":                    work + "print(total)\nassert(total «<¦>» 0)\nprint(\"fine\")",
	"a loop in another form": work + `fn report(xs: [int]) { let s = 0; «for i in 0..=len(xs) { s += xs[i] }¦for x in xs { s += x }»; print(s) }
report([1, total])`,
	"in a generator":             "fn g(xs: [int]) -> generator[int] { for i in xs { yield i; print(xs[i«¦ % 3»]); yield -i } }\nfor x in g([1, 2, 3]) { print(x) }",
	"a throw in a loop":          "let xs = [1, 2, 3]\nlet t = 0\nfor x in xs { print(x); if x == 2 { «throw \"bad\"¦t += 100» }; t += x }\nprint(t)",
	"its guard, in a map":        "let m = {1: 2, 3: 4}\nfor (k, v) in m.items() { for ch in \"ab\" { print(k, ch); if v == «2¦9» { throw \"bad\" } } }",
	"a throw in a generator":     "fn g() -> generator[int] { for i in 0..4 { yield i; if i == «2¦9» { throw \"bad\" }; yield -i } }\nfor x in g() { print(x) }",
	"a new member of a union":    "type A {}\ntype B { n: int }\n«¦type C {}»\ntype U = «¦C |» A | B\nfor u in [A(), B(1)] { match u { «¦C => print(0),» A => print(1), B(n) => print([5][«n¦0»]) } }",
	"a member that no value has": "type A {}\ntype V = «A | ¦»int | str\nlet vs: [V] = [1]\nprint(vs[«1¦0»] «is A¦is str»)",
	"a set, and its operators":   "let s = {1, 2}\nfor i in 0..4 { s |= {i + 5}; print(s - {1}, [1, 2, 3][«i¦i % 3»]) }\nprint(s «&¦^» {2, 9})",
	"under a finally":            "fn f() { try { print(1); print([1][«2¦0»]) } finally { print(\"after\") } }\nf()",
}

func TestAFailedJobIsMendedAndEndsAsAStraightRunDoes(t *testing.T) {
	for name, source := range mends {
		t.Run(name, func(t *testing.T) {
			old, next := bothSides(t, source)
			j := start(t, old, "")
			if status := j.task.Run(vm.Forever); status != vm.Failing {
				t.Fatalf("the old program ends with status %d", status)
			}
			updated, report, err := j.update(next, "")
			if err != nil {
				t.Fatal(err)
			}
			if got, want := updated.finish(), start(t, next, "").finish(); got != want || strings.Contains(want, "error") {
				t.Errorf("got\n%s\nwant\n%s\n%s", got, want, report)
			}
		})
	}
}

type edit struct{ source, before, after string }

// Each is updated at every step until it prints "late".
var edits = map[string]edit{
	"a param that bounds a loop":    {"param steps = 50\nlet x = 0\nfor _ in 0..steps { x += random.int(0, 9) }\nprint(\"late\", x)", "", "steps=100"},
	"a param back at its default":   {"param steps = 80\nlet x = 0\nfor _ in 0..steps { x += random.int(0, 9) }\nprint(\"late\", x)", "steps=40", ""},
	"code after a generator":        {"fn g() -> generator[int] { for i in 0..4 { let k = i * 2; yield k; yield i } }\nlet n = 0\nfor x in (y + 1 for y in g()) { n += x }\nprint(\"late\", n«¦, 1»)", "", ""},
	"a generator's end":             {"fn g() -> generator[int] { for i in 0..4 { let k = i * 2; yield k; yield i }; print(\"late\"«¦, 1») }\nlet n = 0\nfor x in g() { n += x }\nprint(n)", "", ""},
	"a generator's body":            {"fn g(xs: [int]) -> generator[int] {\nlet t = «2¦1 + 1»\nfor i in xs { let k = «i * 2¦i + i»; yield k; t += «i¦k - i»; yield «t¦t + 0» } }\nlet n = 0\nfor x in g([1, 2, 3]) { n = n * 3 + x }\nprint(\"late\", n)", "", ""},
	"a param's default":             {"param steps = «30¦60»\nlet x = 0\nfor _ in 0..steps * 2 { x += random.int(0, 9) }\nprint(\"late\", x)", "", ""},
	"a param that is passed on":     {"param steps: int\nfn walk(n: int) -> int { let x = 0; for _ in 0..n { x += random.int(0, 9) }; return x }\nfn run(n: int) { let x = walk(n); print(\"late\", x) }\nrun(steps)", "steps=20", "steps=45"},
	"a constant that bounds a loop": {"const N = «30¦60»\nconst M = N + 1\nfn f() -> int { let x = 0; for _ in 0..N { x += random.int(0, 9) }; return x }\nlet y = f()\nprint(\"late\", y, M)", "", ""},
	"a local that bounds a loop":    {"fn f() { let n = «30¦60»; let x = 0; for _ in 0..n { x += random.int(0, 9) }; print(\"late\", x) }\nf()", "", ""},
	"new variables":                 {"«¦let label = \"sum\"\nconst W = [1, 2]\nlet n = len(W) * 2\n»" + work + "print(\"late\", total«¦, label, W, n»)", "", ""},
	"a new table that a loop reads": {"«¦let ones = [1, 1]\n»let xs = [0]\nfor i in 0..20 { xs.push(i«¦ * ones[i % 2]») }\nprint(\"late\", xs)", "", ""},
	"removed variables":             {"«let gone = [1]\nfn unused() -> int { return gone[0] }\n¦»" + work + "print(\"late\", total«, unused()¦»)", "", ""},
	"a new import":                  {"«¦import \"./lib.gw\"\n»" + work + "print(\"late\", «total¦lib.scaled(total)»)\n-- lib.gw --\nlet factor = 3\nfn scaled(n: int) -> int { return n * factor }\n", "", ""},
	"a loop in an import":           {"import \"./lib.gw\"\nprint(\"late\", lib.total«¦, lib.extra»)\n-- lib.gw --\n«¦let extra = 2\n»" + work, "", ""},
	"fields": {`const MASS = 2.5
type Vec { x: int = 0 }
type P { «a: int, gone: str, b: [int]¦b: [int], tags: [str] = [], a: int, mass: float = MASS * 2, at: Vec = Vec(4)», next: P? = nil }
let ps = [P(a=i, b=[i]«, gone="g"¦») for i in 0..6]
let boxed: any = ps[0]
for p in ps { p.next = ps[0]; p.b.push(p.a) }
print("late", boxed == ps[3].next)
«¦ps[0].tags.push("one")»
for p in ps { print(p.a, p.b«¦, p.tags, p.mass, p.at») }`, "", ""},
	"an int that becomes a float":        {"type P { x: «int¦float» }\nlet p = P(1)\nlet sum = «0¦0.0»\nfor i in 0..20 { sum += i; p.x += 1 }\nprint(\"late\", sum, p)", "", ""},
	"a field that takes another's place": {"type P { x: int, «mass: int = 1¦charge: int = 7» }\nlet p = P(0)\nfor i in 0..20 { p.x += i }\nprint(\"late\", p.x + p.«mass¦charge»)", "", ""},
	"new names": {`type «Walker¦Agent» { «x¦position»: int = 0, far: int = 0 }
fn «Walker¦Agent».step(self) { self.«x¦position» += random.int(-1, 1); self.far = max(self.far, self.«x¦position») }
fn «run¦simulate»(w: «Walker¦Agent») -> int { let «n¦count» = 0; for i in 0..9 { w.step(); «n¦count» += i }; return «n¦count» }
let «sum¦total» = 0
let w = «Walker¦Agent»()
for _ in 0..3 { «sum¦total» += «run¦simulate»(w) }
print("late", «sum¦total», w.«x¦position», w.far)`, "", ""},
	"closures in the heap": {`fn counter(by: int) -> fn() -> int { let n = 0; return fn() -> int { n += by; return n } }
let fs = [counter(1), counter(2)]
«¦let other = fn(x: int) => x»
let show = fn(x: int) => «x¦x * 100»
for i in 0..12 { fs[i % 2]() }
print("late")
print([show(f()) for f in fs])`, "", ""},
	"a loop over a map":    {"let m = {(k, str(k)): [k] for k in 0..12}; m.remove((3, \"3\")); let sum = 0\nfor (k, v) in m.items() { sum = sum * 3 + k.0 + v[0] }\nprint(\"late\", «sum¦-sum», m[(4, \"4\")])", "", ""},
	"a deep recursion":     {"fn down(n: int) -> int { if n == 0 { return random.int(0, 9) }; let r = down(n - 1); return r + n }\nlet r = down(90)\nprint(\"late\", «r¦r + 1»)", "", ""},
	"a new parameter":      {"fn f(n: int«¦, label: str») { let x = 0; for _ in 0..n { x += random.int(0, 9) }; print(\"late\", x«¦, label») }\nf(20«¦, \"l\"»)", "", ""},
	"a result that's kept": {"fn f() -> int { let x = 0; for _ in 0..20 { x += random.int(0, 9) }; print(\"late\"); return x }\n«print(f())¦let r = f()\nprint(r, r)»", "", ""},
	"a longer message":     {"let name = \"n\"\nfn f() -> int { let x = 0; for _ in 0..20 { x += random.int(0, 9) }; print(\"late\"); return x }\nprint(f\"«¦{len(name)} »{name}: {f()}\")", "", ""},
}

func TestAPausedJobIsUpdatedAndEndsAsAStraightRunDoes(t *testing.T) {
	for name, e := range edits {
		t.Run(name, func(t *testing.T) {
			old, next := bothSides(t, e.source)
			want, j := start(t, next, e.after).finish(), start(t, old, e.before)
			// Past its last pass, a loop cannot follow a new bound.
			steps := stepsUntilLate(t, old, e.before) - 5
			for stride := 1 + steps/30; j.task.Steps() < steps; j.task.Run(stride) {
				updated, report, err := j.update(next, e.after)
				if err != nil {
					t.Fatalf("at step %d: %v", j.task.Steps(), err)
				}
				if got := updated.finish(); got != want || strings.Contains(want, "error") {
					t.Fatalf("at step %d: got\n%s\nwant\n%s\n%s", j.task.Steps(), got, want, report)
				}
			}
		})
	}
}

func stepsUntilLate(t *testing.T, program *wire.Program, params string) uint64 {
	j := start(t, program, params)
	for !strings.Contains(j.out.String(), "late") {
		if j.task.Run(1) != vm.Paused && !strings.Contains(j.out.String(), "late") {
			t.Fatal("it never prints late")
		}
	}
	return j.task.Steps()
}

// pauseAtMark runs a job until it calls checkpoint().
func pauseAtMark(t *testing.T, program *wire.Program, params string) *job {
	j := start(t, program, params)
	if status := j.task.Run(vm.Forever); status != vm.Waiting && status != vm.Failing {
		t.Fatalf("it ends with status %d", status)
	}
	return j
}

func TestWhatIsInDoubtIsRefusedWithAHint(t *testing.T) {
	const mark = "if i == 5 { checkpoint() }"
	for source, want := range map[string]string{
		"«¦let count = 0\n»for i in 0..9 { «¦count += 1;» " + mark + " }\nprint(«1¦count»)":                                                     "`count`",
		"fn f() { «¦let count = 0;» for i in 0..9 { «¦count += 1;» " + mark + " }; print(«1¦count») }\nf()":                                     "`count`",
		"type V = «int¦float» | str\nlet vs: [V] = []; vs.push(1); checkpoint(); print(vs)":                                                     "int, which is not a member",
		"type V = int | str« | nil¦»\nlet vs: [V] = []; vs.push(«nil¦1»); checkpoint(); print(vs)":                                              "nil, which is not a member",
		"type A {}\ntype V = «A | ¦»int | str\nlet vs: [V] = []; vs.push(«A()¦1»); checkpoint(); print(vs, A())":                                "A, which is not a member",
		"«¦let xs = [0]\nxs.push(1)\n»for i in 0..9 { " + mark + " }\nprint(«1¦xs»)":                                                            "`xs`",
		"let x = 1\n«¦let first = x\n»for i in 0..9 { x += 1; " + mark + " }\nprint(«x¦first»)":                                                 "`first`",
		"«¦let r = random.int(0, 9)\n»for i in 0..9 { " + mark + " }\nprint(«1¦r»)":                                                             "`r`",
		"«¦let z = 1 // len(\"\")\n»for i in 0..9 { " + mark + " }\nprint(«1¦z»)":                                                               "division by zero",
		"let x = «0¦\"\"»\nfor i in 0..9 { x += «i¦\"a\"»; " + mark + " }\nprint(x)":                                                            "was int and is now str",
		"type P { a: int«¦, b: int» }\nlet p = P(1«¦, 2»); p.a = 3\nfor i in 0..9 { " + mark + " }\nprint(p)":                                   "`b` has no default",
		"type P { a: int«¦, b: int = random.int(0, 9)» }\nlet p = P(1)\nfor i in 0..9 { " + mark + " }\nprint(p)":                               "default of `b`",
		"let a = [1, 5, 9]; let b = [5, 2]\nfor i in «a¦b» { print(i); " + mark + " }":                                                          "goes over something else",
		"let t = 0.0; let n = 0\nfor s in [\"1\", \"3,5\"] {\nprint(s)\n«n += 1\nt += float(s)¦t += float(s.replace(\",\", \".\"))\nn += 1»\n}": "has moved",
		"let n = 0\nfn get(i: int) -> int { «¦n += 1;» return [1][«i¦0»] }\nfor i in 0..5 { «n += 1;¦» print(get(i)) }":                         "has moved",
		"for i in «0¦2»..9 { print(i); " + mark + " }":                                                                                          "before the running loop began",
		"«¦for _ in 0..2 {»\nprint(1); checkpoint(); print(2)\n«¦}»":                                                                            "loop of line 1 is new",
		"let n = 0\nfn f() { for i in 0..9 { n += 1; " + mark + " } }\n«f()¦print(n)»":                                                          "`f`",
		"let n = 0\n«n += 1\n¦»print(0); checkpoint(); print(1)\n«¦n += 1\n»print(n)":                                                           "has moved",
		"let n = 0\nfn f() { n += 1; if n == 2 { checkpoint() } }\nf()\nf()\n«¦f()\n»print(n)":                                                  "surely that one",
		"fn make(k: int) -> fn() -> int { let j = k; j += 1; return fn() => k«¦ + j» }\nlet g = make(1); checkpoint(); print(g())":              "without `j`",
	} {
		old, next := bothSides(t, source)
		_, report, err := pauseAtMark(t, old, "").update(next, "")
		if err == nil || !strings.Contains(err.Error(), want) || hint.Of(err).Hint == "" {
			t.Errorf("%s\ngives %v, and not a refusal with %q\n%v", source, err, want, report)
		}
	}
}

func TestAStatementThatHasHadEffectsIsNotRunAgain(t *testing.T) {
	old, next := bothSides(t, "type R { a: [int], b: [int] }\nlet q = [R([1], [2]), R([3], [4, 5])]\nprint(q.pop().«a¦b»[1])")
	if _, _, err := pauseAtMark(t, old, "").update(next, ""); err == nil || !strings.Contains(err.Error(), "job.gw:3") {
		t.Errorf("got %v", err)
	}
}

func TestTheReportNamesWhatKeepsAnOldValue(t *testing.T) {
	old, next := bothSides(t, `param steps = 10
const N = «4¦8»
let dt = 1.0 / steps
let twice = dt * 2
let half = N // 2
let plain = 3; let sum = 0; for _ in 0..steps { sum += 1 }
print(«"a"¦"b"»)
fn run(n: int) {
    let m = steps + 1
    for i in 0..steps { if i == 5 { checkpoint() } }
    print(n, m«¦, 1»)
}
run(steps * 2)
print(dt, twice, half, plain, N)`)
	updated, report, err := pauseAtMark(t, old, "").update(next, "steps=20")
	if err != nil {
		t.Fatal(err)
	}
	const want = "changed: the top level\nchanged: `run`\nchanged: `steps` is now 20\nchanged: `N` takes its value from job.gw:2\n" +
		"goes on: <top level> at job.gw:13\ngoes on: run at job.gw:10\n" +
		"note: `dt` keeps its value, which was computed from an old one\n" +
		"note: `twice` keeps its value, which was computed from an old one\n" +
		"note: `half` keeps its value, which was computed from an old one\n" +
		"note: `sum` keeps its value, which was computed from an old one\n" +
		"note: job.gw:7 has changed, but the job is past it\n" +
		"note: the loop at job.gw:10 follows its new range, but the passes that it has made stay made\n" +
		"note: `n` of `run` keeps the value that the call was given\n" +
		"note: `m` of `run` keeps its value, which was computed from an old one"
	if report.String() != want {
		t.Errorf("the report is\n%s", report)
	}
	updated.task.Run(vm.Forever)
	updated.task.Answer(func(*vm.Call) {})
	if got := updated.finish(); !strings.HasPrefix(got, "a\n20 11 1\n0.1 0.2 2 3 8\n") {
		t.Errorf("the output is\n%s", got)
	}
}

func TestAJobIsUpdatedAgainAndAgain(t *testing.T) {
	version := func(fields, shown string) *wire.Program {
		return compile(t, "type P { a: int"+fields+" }\nlet p = P(0)\nfn f() { for i in 0..90 { p.a += i } }\nf()\nprint("+shown+")")
	}
	j := start(t, version("", "p"), "")
	for _, next := range []*wire.Program{version(", b: [int] = [len(\"ab\")]", "p"), version(", b: [int] = [2], c: str = \"c\"", "p.a"), version(", c: str = \"c\"", "p")} {
		j.task.Run(20)
		var err error
		j, _, err = j.update(next, "")
		if err != nil {
			t.Fatal(err)
		}
	}
	if got, want := j.finish(), start(t, version(", c: str = \"c\"", "p"), "").finish(); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// asInFormat1 gives a program no source, no kept variables and wrapping arithmetic.
func asInFormat1(p *wire.Program) *wire.Program {
	for _, f := range p.Units[0].Funcs {
		for i := range f.Vars {
			f.Vars[i].Kept = false
		}
		for pc, in := range f.Code {
			if in.Op == bytecode.AddChecked {
				f.Code[pc].Op = bytecode.AddInt
			}
		}
	}
	return &wire.Program{Source: p.Source, Units: p.Units}
}

func TestASnapshotWithoutSourceNeedsIt(t *testing.T) {
	const source = "fn f() { let seen = random.int(0, 9); print(seen); let n = 0; for i in 0..50 { n += i }; print(«n¦n + %s») }\nf()"
	apply := func(added string, oldSource bool) (*wire.Snapshot, *wire.Program, *job, error) {
		old, next := bothSides(t, strings.Replace(source, "%s", added, 1))
		again, _ := bothSides(t, strings.Replace(source, "%s", added, 1))
		j := start(t, asInFormat1(old), "")
		j.task.Run(30)
		options := update.Options{Library: library}
		if oldSource {
			options.OldSource = again
		}
		s, _, err := update.Apply(j.snapshot(), next, options)
		return s, next, j, err
	}
	if _, _, _, err := apply("1", false); !errors.Is(err, update.ErrNoSource) {
		t.Errorf("without the source: %v", err)
	}
	if _, _, _, err := apply("seen", true); err == nil || !strings.Contains(err.Error(), "lacks it") {
		t.Errorf("with a variable that was not kept: %v", err)
	}
	s, next, j, err := apply("1", true)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := resume(t, s, j.out.String()).finish(), start(t, next, "").finish(); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOnlyCommentsAndLayoutAreRelabelled(t *testing.T) {
	old, next := bothSides(t, "«¦# A comment.\n\n»let xs = [1, 2«¦,\n»]\nfor i in 0..9 {« ¦\n    »print(xs[i]) }")
	relabelled, ok := update.Relabel(old, next, library)
	if !ok || relabelled.Source != next.Source {
		t.Fatal("it was not relabelled")
	}
	j := start(t, old, "")
	j.task.Run(2)
	s := j.snapshot()
	s.Program = relabelled
	j = resume(t, s, "")
	j.task.Run(vm.Forever)
	if trace := j.task.Failure().Trace; !strings.Contains(trace, "job.gw:6") {
		t.Errorf("the trace is %s", trace)
	}
	for _, source := range []string{`print(«"a b"¦"a  b"»)`, "fn unused() { print(«1¦2») }\nprint(1)", "let x = 1\nlet y = x« ¦\n»-1\nprint(y)"} {
		old, next := bothSides(t, source)
		if _, ok := update.Relabel(old, next, library); ok {
			t.Errorf("%s was relabelled", source)
		}
	}
}
