package compiler_test

import (
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/compiler"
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
(4, 6)`,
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
				playSession(t, engine, transcript)
			}
		})
	}
}

func playSession(t *testing.T, engine vm.Engine, transcript string) {
	options := compiler.Options{Library: prelude.FS(), ReadFile: func(path string) ([]byte, error) {
		if path != "lib.gw" {
			return nil, fs.ErrNotExist
		}
		return []byte(`print("loaded"); fn twice(x: int) -> int { return 2 * x }`), nil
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
	for _, exchange := range strings.Split(transcript, "\n> ")[1:] {
		entry, want, _ := strings.Cut(exchange, "\n")
		w.printed.Reset()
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
	again, err := compiler.NewSession(session.Entries(), compiler.Options{Library: prelude.FS()})
	if err != nil || !reflect.DeepEqual(again.Units(), session.Units()) {
		t.Errorf("the same entries give other units (error %v)", err)
	}
}
