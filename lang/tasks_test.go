package lang_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/lang"
)

const taskGlobals = `type P { x: int }
fn P.bump(self) { self.x += 1 }
let total = 0
let text = ""
let results: [int] = []
let inputs = [1, 2]
let counts: {str: int} = {}
let groups: {str: [int]} = {}
let grid = [[0], [0]]
let p = P(0)
let ps = [P(0)]
let seen = set([1])
let queue = heap([1])
fn append[T](xs: [T], x: T) { xs.push(x) }
fn twice(f: fn(int)) { f(1); f(2) }
fn plus(a: int, b: int) -> int { return a + b }
`

const printGlobals = "\nprint(total, text, results, counts, groups, grid, p, ps, seen, queue)\n"

func taskWith(body string) string {
	return taskGlobals + "fn work(n: int) -> int {\n" + body + "\nreturn n\n}\nprint(await spawn work(5))" + printGlobals
}

func expectLost(t *testing.T, program, name string) {
	t.Helper()
	var found lang.Diagnostics
	if err := check(program); !errors.As(err, &found) || !strings.Contains(found[0].Message, "change to `"+name+"` is lost") {
		t.Errorf("%s\ngave %v", strings.TrimPrefix(program, taskGlobals), err)
	}
}

func expectLegal(t *testing.T, program string) {
	t.Helper()
	if err := check(program); err != nil {
		t.Errorf("%s\ngave %v", strings.TrimPrefix(program, taskGlobals), err)
	}
}

func TestAChangeThatATaskDoesNotUseIsRefused(t *testing.T) {
	for name, bodies := range map[string][]string{
		"total": {
			"total = n", "total += n", "total = total + n", "total = plus(total, n)", "total = max(total, n)", "if n > total { total = n }",
			"let old = total; total = old + n", "total, n = n, 1", "for i in 0..n { total += i }; print(n)",
			"twice(fn(i) { total += i })", "fn inner() { total += n }; inner()", "try { total += n } catch e { print(e) }",
			"if n > 0 { total += work(n - 1) }", "let unused = [1].map(fn(i: int) -> int { total += i; return i })",
		},
		"text": {`text += f"{n:3}"`, `text = text.upper()`},
		"results": {
			"results.push(n)", "results += [n]", "results = results + [n]", "results[0] = inputs[0]", "append(results, n)", "results.clear()",
			"let mine = results; mine.push(n)", "results.sort()", "results.reverse()", "random.shuffle(results)", "results.pop()",
			"for i in 0..len(results) { results[i] = plus(i, n) }", "for x in inputs { results.push(x) }", "if n not in results { results.push(n) }",
		},
		"counts": {
			`counts["a"] = n`, `counts["a"] += 1`, `counts["a"] = counts.get("a", 0) + 1`, `counts.remove("a")`,
			`if "a" not in counts { counts["a"] = 0 }; counts["a"] += 1`,
		},
		"groups": {`if "a" not in groups { groups["a"] = [] }; groups["a"].push(n)`},
		"grid":   {"grid[0][0] = n", "for row in grid { row[0] = n }"},
		"p":      {"p.x = 1", "p.bump()"},
		"ps":     {"for q in ps { q.bump() }", "ps.push(P(n))", "for (i, q) in enumerate(ps) { q.x = i }"},
		"seen":   {"seen.add(n)"},
		"queue":  {"queue.push(n)"},
	} {
		for _, body := range bodies {
			expectLost(t, taskWith(body), name)
		}
	}
}

func TestALostChangeIsFoundHoweverTheTaskStarts(t *testing.T) {
	for _, program := range []string{
		"let total = 0; fn add(n: int) { total += n }; await spawn add(5)",
		"let total = 0; fn add(n: int) { total += n }; add(1); await spawn add(5); print(total)",
		"let total = 0; let add = fn(n: int) { total += n }; await spawn add(5); print(total)",
		"let total = 0; fn run(f: fn()) { f() }; let other = fn() { }; await spawn run(fn() { total += 1 }); print(total)",
		"let total = 0; fn add() { total += 1 }; fn outer() { await spawn add() }; await spawn outer(); print(total)",
		"let total = 0; fn add() { total += 1 }; let tasks = [spawn add() for _ in 0..3]; print(total)",
		"let total = 0; fn add() { total += 1 }; fn show() { print(total) }; await spawn add(); await spawn show()",
		"fn sum_up() -> int { let total = 0; fn add() { total += 1 }; await spawn add(); return total }",
		`import "./lib/tally.gw"; await spawn tally.add(1); print(tally.total)`,
	} {
		expectLost(t, program, "total")
	}
}

func TestATasksOwnCacheOrCounterIsLegal(t *testing.T) {
	for _, body := range []string{
		"total += 1; n = total", "total += 1; print(total)", "total += 1; if total % 10 == 0 { print(n) }", "total += 1; assert(total < 9)",
		"total += 1; if total > 9 { return 0 }", "while total < 9 { total += 1; n *= 2 }", "total += 1; sleep(total)",
		"total += 1; let mine = [0]; mine[0] = total; n = mine[0]", "total += 1; let mine = [0]; append(mine, total); n = mine[1]",
		"total += 1; let mine = set([0]); mine.add(total); n = len(mine)", "total += 1; twice(fn(i) { print(total) })",
		"total += 1; n = await spawn plus(total, 1)", "total += 1; fn show() { print(total) }; await spawn show()",
		"total += 1; let mine = [1, 2]; mine.sort(key=fn(i) => i * total); n = mine[0]",
		"total += 1; let fs = [fn() => total, fn() => 1]; n = fs[n]()",
		"let last = 0; for i in 0..3 { n = last; last = total; total += 1 }",
		"for i in 0..3 { n += 1; total += 1; if total > 2 { break } }",
		`if "a" not in counts { counts["a"] = n }; n = counts["a"]`, `try { counts.remove("a") } catch e { n = 0 }`,
		"if n in seen { return 0 }; seen.add(n)", "try { seen.remove(n) } catch e { n = 0 }",
		"results.push(n); n = sum(results)", "results.push(n); n = sorted(results)[0]", "n = results.pop()", "queue.push(n); n = queue.pop()",
		`results.push(n); fs.write("out", json.encode(results))`, "p.bump(); n = p.x", "p.bump(); n = ps[0].x",
		"let mine = results[:]; mine.push(n)", "let mine = copy(grid); mine[0][0] = n", "let mine = [0]; append(mine, n)",
		"let count = 0; twice(fn(i) { count += i })",
	} {
		expectLegal(t, taskWith(body))
	}
}

func TestCodeThatTheMainTaskSharesIsLegalIfNothingIsMissed(t *testing.T) {
	for _, program := range []string{
		"let log = [0]; fn fill(xs: [int]) { xs.push(1) }; fill(log); await spawn fill([0]); print(log)",
		"let log = [0]; fn step(keep: bool) { if keep { log.push(1) } }; step(true); await spawn step(false); print(log)",
		"let log = [0]; fn step(keep: bool = false) { if not keep { return }; log.push(1) }; step(true); await spawn step(); print(log)",
		"let calls = 0; fn f() -> int { calls += 1; return 1 }; f(); print(calls); print(await spawn f())",
		"let n = 0; fn one() -> int { n += 1; return 1 }; fn id(x: int) -> int { return x }; await spawn id(one()); print(n)",
		"let n = 0; fn make() -> fn() { return fn() { n += 1 } }; (await spawn make())(); print(n)",
		"let a = [0]; let b = a; fn f() -> int { a.push(1); return len(b) }; print(await spawn f(), a)",
		"let a = [0]; fn f(xs: [int]) -> int { a.push(1); return len(xs) }; print(await spawn f(a), a)",
		"let xs = [0]; fn f(mine: [int]) { mine.push(1) }; await spawn f(xs); print(xs)",
		`import "./lib/tally.gw"; await spawn tally.add(1)`,
	} {
		expectLegal(t, program)
	}
}
