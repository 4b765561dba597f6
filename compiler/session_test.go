//go:build !race

package compiler_test

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/godwit-vm/godwit/compiler"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/stdlib/prelude"
	"github.com/godwit-vm/godwit/vm"
)

// Each transcript has entries after "> ", each followed by what it gives.
var transcripts = map[string]string{
	"values print as literals": `
> 1 + 2
3
> "a\n"
"a\n"
> let m = {"a": [1.5]}; m
{"a": [1.5]}
> m.get("b")
nil
> if len(m) > 0 { "some" } else { "none" }
"some"
> []
[]
> print("x")
x`,
	"a task's lost change is refused": `
> let total = 0; fn add(n: int) { }
> fn add(n: int) { total += n }
> let total = 1
> await spawn add(5)
mistake
> add(2); total
3`,
	"two types of one name are told apart": `
> type C { x: int }; let old: any = C(1)
> type C { y: int }
> try { print(old as C) } catch e { print(e.message) }
a value of type C { x } is used where another C { y } is due: two declarations have that name`,
	"the same signature replaces": `
> fn f(x: int) -> int { return x + 1 }
> fn g() -> int { return f(1) }
> fn f(n: int) -> int { return n * 100 }
> g()
100
> [1, 2].map(f)
[100, 200]`,
	"another signature shadows": `
> fn f(x: int) -> int { return x + 1 }; fn g() -> int { return f(1) }
> fn f(x: str) -> str { return x + "!" }
> (g(), f("a"))
(2, "a!")`,
	"generics are replaced for every type": `
> fn pick[T](xs: [T]) -> T { return xs[0] }
> fn g() -> str { return pick(["a", "b"]) }; fn h[U](x: U, y: U) -> U { return pick([x, y]) }
> fn pick[E](xs: [E]) -> E { return xs.last() }
> (g(), h(1.5, 2.5), pick([1, 2]))
("b", 2.5, 2)`,
	"methods come later and again": `
> type P { x: int, _y: int = 7 }
> let p = P(1)
> fn P.size(self) -> int { return self.x + self._y }
> fn show() -> int { return p.size() }
> fn P.size(self) -> int { return -self.x }
> show()
-1
> type P { name: str }
> (p, P("a"))
(P(x=1, _y=7), P(name="a"))`,
	"variables are declared again": `
> let x = 1; const k = 2; fn f() -> int { return x * k }
> let x = x + 10
> const k = 3
> f()
33
> let x = str(x)
> (x, f())
("11", 33)`,
	"errors lose nothing": `
> let x = [1]; fn f() -> int { return 1 }
> fn f() -> int { return nope }
mistake
> let y = 5; x.push(2); let x = "a" + str(1 // 0); fn g() -> str { return x }
error zero
> (x, y, f())
([1, 2], 5, 1)
> let x = "now"
> g()
"now"
> return 1
mistake
> param n: int
mistake`,
	"running out of memory loses nothing": `
> let xs = [[1, 2]]; let m = {1: "a"}
> let big = [0] * 1_000_000_000
error memory
> fn fill() { let own: [str] = []; while true { own.push(str(len(own))) } }; fill()
error memory
> let half = [[0] * 1000 for _ in 0..5000]; copy([xs, half, half[:]]); copy(half)[0][0]; let twice = (copy(half), copy(half))
error memory
> half.clear(); while true { m[len(m) + 1] = "b" }
error memory
> (m[1], m[len(m)], len(half), xs)
("a", "b", 0, [[1, 2]])
> m.clear(); m
{}`,
	"imports run once": `
> import "./lib.gw"
loaded
> import "./absent.gw"
mistake
> import "./lib.gw" as again
> (lib.twice(2), again.twice(3))
(4, 6)
> lib.twice(1); [lib.calls, lib.Tally(9)]
[Tally(n=3), Tally(n=9)]`,
	"records of one name stay apart": `
> type P { next: P?, tags: set[str] }; type Box[T] { it: T }; let old = Box(P(nil, set(["a"])))
> type P { next: P?, tags: set[str] }; let new = Box(P(nil, set(["b"])))
> fn open[T](b: Box[T]) -> T { return b.it }; let held: any = new.it
> old.it.next = open(old); new.it.tags = old.it.tags; open(new)
P(next=nil, tags=set(["a"]))
> held as P == new.it
true
> old = new
mistake`,
	"random goes on": `
> random.seed(1); let a = [random.int(0, 1000) for _ in 0..2]
> random.seed(1); let b = [random.int(0, 1000)]
> b + [random.int(0, 1000)] == a
true`,
}

func TestSessions(t *testing.T) {
	many := "\n> let xs = [str(i) for i in 0..50000]"
	for i := range 150 {
		many += fmt.Sprintf("\n> let a%d = \"a%[1]d\"; let b%[1]d = xs", i)
	}
	transcripts["the heap outgrows its room"] = many + "\n> xs.push(a3); (b149.last(), len(b0))\n(\"a3\", 50001)"
	for name, transcript := range transcripts {
		t.Run(name, func(t *testing.T) {
			for _, engine := range []vm.Engine{vm.EngineInterp, vm.EngineEager} {
				playSession(t, engine, transcript, false)
			}
			if len(transcript) < len(many) {
				playSession(t, vm.EngineInterp, transcript, true)
			}
		})
	}
}

// otherLibrary is that of a release whose code has other types, strs and functions.
func otherLibrary(t *testing.T) fs.FS {
	library := fstest.MapFS{}
	names, _ := fs.Glob(prelude.FS(), "*")
	for _, name := range names {
		text, _ := fs.ReadFile(prelude.FS(), name)
		library[name] = &fstest.MapFile{Data: text}
	}
	const literal = "fn _literal[T](x: T) -> str {\n"
	library["core.gw"].Data = []byte(strings.Replace(string(library["core.gw"].Data), literal,
		"type _noted[T] { value: T, notes: {str: [float]} }\n"+literal+"    let noted = _noted(x, {\"extra\": [0.5]})\n", 1))
	var units [2][]*bytecode.Unit
	for i, files := range []fs.FS{library, prelude.FS()} {
		session, err := compiler.NewSession([]compiler.Entry{{Text: "1"}}, compiler.Options{Library: files})
		if err != nil {
			t.Fatal(err)
		}
		units[i] = session.Units()
	}
	if len(units[0][1].Types) == len(units[1][1].Types) {
		t.Fatal("the two libraries give the same types")
	}
	return library
}

// playSession may pass the session between two releases at every entry.
func playSession(t *testing.T, engine vm.Engine, transcript string, betweenReleases bool) {
	libraries := []fs.FS{otherLibrary(t), prelude.FS()}
	options := compiler.Options{Library: prelude.FS(), ReadFile: func(path string) ([]byte, error) {
		if path != "lib.gw" {
			return nil, fs.ErrNotExist
		}
		return []byte(`print("loaded"); type Tally { n: int }; let calls = Tally(0); fn twice(x: int) -> int { calls.n += 1; return 2 * x }`), nil
	}}
	session, err := compiler.NewSession([]compiler.Entry{{}}, options)
	if err != nil {
		t.Fatal(err)
	}
	load := func() *vm.Program {
		program, err := vm.Load(session.Units(), append(stdlib.Funcs(), vm.Func{Name: compiler.Rest, Signature: "fn(int)"}))
		if err != nil {
			t.Fatal(err)
		}
		return program
	}
	w := &world{}
	task := load().NewTask(vm.Options{Env: w, Engine: engine, Memory: 64 << 20})
	task.Survive()
	enter := func() error {
		program := load()
		units := program.Code().Units
		return errors.Join(task.Begin(units[0].Main, nil), task.Grow(program), task.Begin(units[len(units)-1].Main, nil))
	}
	for i, exchange := range strings.Split(transcript, "\n> ")[1:] {
		entry, want, _ := strings.Cut(exchange, "\n")
		if w.printed.Reset(); betweenReleases {
			options.Library = libraries[i%2]
			if session, err = compiler.RestoreSession(session.Entries(), session.Units(), options); err != nil {
				t.Fatal(err)
			}
		}
		problem := session.Add(entry, "")
		if problem != nil {
			w.printed.WriteString("mistake")
		} else if err := enter(); err != nil {
			t.Fatal(err)
		} else if task.Run(vm.Forever) == vm.Failed {
			w.printed.WriteString("error " + task.Err().Kind)
			session.Withdraw(task.IsSet)
		}
		if got := strings.TrimSpace(w.printed.String()); got != want {
			t.Fatalf("%s\ngives %q (%v), want %q", entry, got, problem, want)
		}
	}
}

func TestLinksThatDoNotFitAreRefused(t *testing.T) {
	options := compiler.Options{Library: prelude.FS()}
	for _, number := range []int64{-1, 1, 1 << 40} {
		session, err := compiler.NewSession([]compiler.Entry{{Text: `let a = 1; let b = "b"`}}, options)
		if err != nil {
			t.Fatal(err)
		}
		entries := session.Entries()
		entries[0].Links["0:a"] = number
		if _, err := compiler.RestoreSession(entries, session.Units(), options); err == nil || !strings.Contains(err.Error(), "`a`") {
			t.Errorf("global %d gives the error %v", number, err)
		}
	}
}
