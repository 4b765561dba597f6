package host_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/vm"
)

type Link struct {
	Value    float32
	HTTPCode uint8
	Tags     map[string][]byte
	Next     *Link
	Hidden   int `godwit:"-"`
}

func embedded(t *testing.T, funcs host.Funcs, source string, options host.Options) (*host.Runtime, *host.Job) {
	t.Helper()
	runtime, err := host.NewRuntime(funcs)
	if err != nil {
		t.Fatal(err)
	}
	program, err := runtime.Compile(source)
	if err != nil {
		t.Fatal(err)
	}
	job, err := program.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(job.Close)
	return runtime, job
}

func expect[T any](got T, err error) func(*testing.T, T) {
	return func(t *testing.T, want T) {
		t.Helper()
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %#v, error %v; want %#v", got, err, want)
		}
	}
}

func refused[T any](got T, err error) func(*testing.T, string) {
	return func(t *testing.T, want string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, error %v; want an error with %q", got, err, want)
		}
	}
}

func TestBoundFunctions(t *testing.T) {
	loop := &Link{}
	loop.Next = loop
	funcs := host.Funcs{
		"same":     func(l Link) Link { return l },
		"split":    func(s string, n int8) (string, []int, error) { return s[:n], nil, nil },
		"plain":    func(x any) any { return x },
		"ages":     func() map[int]bool { return map[int]bool{3: true, -1: false, 2: true} },
		"huge":     func() uint64 { return math.MaxUint64 },
		"loop":     func() *Link { return loop },
		"half":     func(x float64) float64 { return x / 2 },
		"boom":     func(i int) int { return []int{1}[i] },
		"slow.die": func(context.Context) { panic("oh") },
		"fail":     func(kind string) error { return fmt.Errorf("no: %w", &host.Failure{Kind: kind, Message: "never"}) },
		"late":     func(context.Context) (int, error) { return 0, context.DeadlineExceeded },
		"ask":      func() error { return host.ErrWaiting },
	}
	for code, want := range map[string]string{
		`same(Link(1.5, 200, {"k": "v".bytes()}, Link(2, 0, {}))).next.value`: "2.0",
		`same(Link(1, 300, {}))`:                "value: argument 1 of same: in the field http_code, 300 does not fit a Go uint8",
		`split("abc", 2)`:                       `("ab", [])`,
		`plain((1, [2.5], {"a": nil}))`:         `[1, [2.5], {"a": nil}]`,
		`plain(set([3, 1]))`:                    `[3, 1]`,
		`plain(fn() => 1)`:                      "value: argument 1 of plain: a value of type fn() -> int does not fit a Go interface {}",
		`plain(cycle())`:                        "value: argument 1 of plain: the value contains itself, or is nested more than 10000 deep",
		`plain(doubled())`:                      "value: argument 1 of plain: the value shares so many of its parts that a copy would be too large",
		`ages()`:                                "{-1: false, 2: true, 3: true}",
		`huge()`:                                "value: the result of huge: 18446744073709551615 is too large for an int",
		`loop()`:                                "value: the result of loop: the value contains itself, or is nested more than 10000 deep",
		`sum([1.0, 3.0].map(half))`:             "2.0",
		`sum([boom(i // 500) for i in 0..999])`: "error: the Go function boom failed: runtime error: index out of range [1] with length 1",
		`done(fn() { slow.die() })`:             "error: the Go function slow.die failed: oh",
		`done(fn() { fail("mine") })`:           "mine: no: never",
		`late()`:                                "timeout: context deadline exceeded",
		`await spawn done(fn() { ask() })`:      "task: ask has to wait for an answer, which only the main task may do",
		`fs.read("embed_test.go")`:              "denied",
	} {
		_, job := embedded(t, funcs, `
			fn cycle() -> any { let xs: [any] = []; xs.push(xs); return xs }
			fn doubled() -> any { let x: any = "a" * 100_000; for _ in 0..60 { x = [x, x] }; return x }
			fn done(f: fn()) -> str { f(); return "done" }
			try { return str(`+code+`) } catch e { return if e.kind == "denied" { e.kind } else { f"{e.kind}: {e.message}" } }`, host.Options{})
		expect(host.Result[string](t.Context(), job))(t, want)
	}
}

func TestWhatCannotBeBound(t *testing.T) {
	type Bad struct{ In int }
	type Nest []Nest
	for want, funcs := range map[string]host.Funcs{
		"is not a function":      {"f": 3},
		"variadic":               {"f": fmt.Sprint},
		"name int is taken":      {"int": func() {}},
		"name a is taken":        {"a": func() {}, "a.b": func() {}},
		"is no keyword":          {"for": func() {}},
		"no Godwit type matches": {"f": func(chan int) {}},
		"no exported fields":     {"f": time.Now},
		"needs a plain name":     {"f": func(struct{ X int }) {}},
		"name it with a tag":     {"f": func(Bad) {}},
		"contains itself":        {"f": func(Nest) {}},
		"keys of":                {"f": func(map[float64]int) {}},
	} {
		refused(host.NewRuntime(funcs))(t, want)
	}
	refused(must(host.NewRuntime(host.Funcs{"f": func(int) {}})).Compile(`f("x")`))(t, "main.gw:1:3")
}

const calls = `
let count = 0
fn double(n: int) -> int { return 2 * n }
let worker = spawn double(21)
fn add(n: int) -> int { count += n; return count }
fn spin(n: int) -> int { for _ in 0..n { count += 1 }; return count }
fn fail() { count += 1; throw error("no", kind="mine") }
fn nap() { sleep(1e6) }
fn stuck() -> int { return await spawn nap_then(1) }
fn nap_then(n: int) -> int { sleep(0.05); return n }
fn joined() -> int { return await worker + await spawn nap_then(2) }
fn keys(m: {str: float}, pair: (int, str?)) -> [str] { return m.keys() + [pair.1 ?? "none"] }
fn say(text: str) { print(text) }
fn first[T](xs: [T]) -> T { return xs[0] }
`

func TestCalls(t *testing.T) {
	var out strings.Builder
	ctx := t.Context()
	runtime, job := embedded(t, nil, calls, host.Options{Stdout: &out})
	for i := 1; i <= 3000; i++ {
		expect(host.Call[int](ctx, job, "add", 1))(t, i)
	}
	expect(host.Call[float64](ctx, job, "spin", 100_000))(t, 103_000)
	expect(host.Call[[]string](ctx, job, "keys", map[string]int{"b": 1, "a": 2}, []any{1, nil}))(t, []string{"a", "b", "none"})
	expect(host.Call[any](ctx, job, "say", "hi"))(t, nil)
	expect(out.String(), nil)(t, "hi\n")

	refused(host.Call[int](ctx, job, "first", []int{1}))(t, `no top-level function "first"`)
	refused(host.Call[int](ctx, job, "add"))(t, "it is a fn(int) -> int")
	refused(host.Call[int](ctx, job, "add", "1"))(t, "argument 1 of add: a Go string is given where int is due")
	refused(host.Call[string](ctx, job, "add", 0))(t, "int does not fit a Go string")
	if _, err := host.Call[any](ctx, job, "fail"); !strings.Contains(fmt.Sprintf("%#v", err), `Kind:"mine"`) {
		t.Errorf("a throw gives %#v", err)
	}
	for _, args := range [][]any{{"nap"}, {"stuck"}, {"spin", int64(math.MaxInt64)}} {
		brief, cancel := context.WithTimeout(ctx, 5*time.Millisecond)
		if _, err := host.Call[any](brief, job, args[0].(string), args[1:]...); err != nil && !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%v gives %v", args, err)
		}
		cancel()
		expect(host.Call[int](ctx, job, "joined"))(t, 44)
	}

	count := must(host.Call[int64](ctx, job, "add", 0))
	resumed := must(runtime.Resume(must(job.Save()), host.Options{}))
	defer resumed.Close()
	expect(host.Result[int64](ctx, job))(t, count)
	expect(host.Call[int64](ctx, resumed, "add", 5))(t, count+5)
	expect(host.Call[int](ctx, resumed, "joined"))(t, 44)
}

func TestLimitsSpanCalls(t *testing.T) {
	ctx := t.Context()
	_, job := embedded(t, nil, "fn spin() { for _ in 0..100 { } }", host.Options{MaxSteps: 1050})
	made := 0
	var err error
	for ; err == nil && made < 100; made++ {
		_, err = host.Call[any](ctx, job, "spin")
	}
	if failure, _ := errors.AsType[*host.Failure](err); failure == nil || failure.Kind != host.KindSteps || made != 11 {
		t.Errorf("call %d gives %v", made, err)
	}
	refused(host.Call[any](ctx, job, "spin"))(t, "out of steps")

	_, job = embedded(t, nil, "fn size(s: str) -> int { return len(s) }", host.Options{MaxMemory: 1 << 20})
	for range 100 {
		expect(host.Call[int](ctx, job, "size", strings.Repeat("a", 100_000)))(t, 100_000)
	}
	_, err = host.Call[int](ctx, job, "size", strings.Repeat("a", 2<<20))
	if failure, _ := errors.AsType[*host.Failure](err); failure == nil || failure.Kind != vm.KindMemory {
		t.Errorf("too large an argument gives %v", err)
	}

	_, job = embedded(t, nil, `fn f() { }; throw "at the top"`, host.Options{})
	for range 2 {
		refused(host.Call[any](ctx, job, "f"))(t, "at the top")
	}
}

func TestWaitingAcrossRestarts(t *testing.T) {
	ctx, asked := t.Context(), 0
	funcs := host.Funcs{"ask": func(l Link) (int, string, error) { asked++; return 0, "", host.ErrWaiting }}
	runtime, job := embedded(t, funcs, `fn flow() -> str {
		let (n, s) = ask(Link(1, 2, {}))
		try { ask(Link(n, 0, {})) } catch e { return s + e.message }
		return "no error"
	}`, host.Options{})
	refused(host.Call[string](ctx, job, "flow"))(t, host.ErrWaiting.Error())
	refused(host.Call[string](ctx, job, "flow"))(t, "must come before another call")
	snapshot := must(job.Save())
	refused(host.Resume(snapshot, host.Options{}))(t, `"ask" as "fn(Link) -> (int, str)"`)

	job = must(runtime.Resume(snapshot, host.Options{}))
	defer job.Close()
	refused(host.Result[string](ctx, job))(t, host.ErrWaiting.Error())
	refused(0, job.Answer(3))(t, "cannot answer ask")
	expect(0, job.Answer([]any{3, "a"}))(t, 0)
	refused(0, job.Answer(nil))(t, "not waiting")
	refused(host.Result[string](ctx, job))(t, host.ErrWaiting.Error())
	link := map[string]any{"value": 3.0, "http_code": int64(0), "tags": map[string]any{}, "next": nil}
	expect(job.Request())(t, host.Request{Name: "ask", Args: []any{link}})
	expect(0, job.Answer(errors.New("b")))(t, 0)
	expect(host.Result[string](ctx, job))(t, "ab")
	expect(asked, nil)(t, 2)
}

func TestACallThatTheContextCutsShortIsMadeAgain(t *testing.T) {
	type key struct{}
	ctx, cancel := context.WithCancel(t.Context())
	runtime, job := embedded(t, host.Funcs{"fetch": func(ctx context.Context) (any, error) {
		cancel()
		return ctx.Value(key{}), ctx.Err()
	}}, "return await spawn get(); fn get() -> any { return fetch() }", host.Options{})
	refused(host.Result[int](ctx, job))(t, "canceled")
	resumed := must(runtime.Resume(must(job.Save()), host.Options{}))
	defer resumed.Close()
	expect(host.Result[int](context.WithValue(t.Context(), key{}, 7), resumed))(t, 7)
}

func TestNoCallingBack(t *testing.T) {
	var job *host.Job
	_, job = embedded(t, host.Funcs{"back": func(ctx context.Context) (int, error) { return host.Call[int](ctx, job, "f") }},
		"fn f() -> int { return back() }", host.Options{})
	refused(host.Call[int](t.Context(), job, "f"))(t, "cannot call back")
}

func TestImportsStayInTheGivenFiles(t *testing.T) {
	files := fstest.MapFS{
		"app/main.gw": {Data: []byte(`import "../lib.gw"; return lib.n`)}, "lib.gw": {Data: []byte("let n = 3")},
		"out.gw": {Data: []byte(`import "../examples/tour.gw"`)},
	}
	runtime := new(host.Runtime)
	job := must(must(runtime.Load(must(runtime.CompileFS(files, "app/main.gw")).Bytes())).Start(host.Options{}))
	defer job.Close()
	expect(host.Result[int](t.Context(), job))(t, 3)
	refused(runtime.CompileFS(files, "out.gw"))(t, "cannot import")
	refused(runtime.Compile(`import "../examples/tour.gw"`))(t, "cannot import")
}

func BenchmarkCall(b *testing.B) {
	job := must(must(new(host.Runtime).Compile("fn add(a: int, b: int) -> int { return a + b }")).Start(host.Options{}))
	for i := 0; b.Loop(); i++ {
		must(host.Call[int](b.Context(), job, "add", i, i))
	}
}
