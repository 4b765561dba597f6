package differential

import (
	"errors"
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"github.com/godwit-vm/godwit/compiler"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/lang"
	"github.com/godwit-vm/godwit/lang/format"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/stdlib/prelude"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

// These targets forge programs and states beneath the checksums and the compression.
// Whatever the verifier accepts must run alike on both engines, without a fault, and
// leave a heap that passes verification again: a stray read or write would break one of those.

const (
	fuzzSteps  = 3000
	fuzzMemory = 2 << 20
)

// Small programs, which between them use every kind of value.
var fuzzSources = []string{
	"fn f(n: int) -> int { return if n < 2 { n } else { f(n - 1) + f(n - 2) } }\nprint(f(9))",
	"let xs = [i * 0.5 for i in 0..20]\nfor i in 1..len(xs) { xs[i] += xs[i - 1] }\nxs.insert(0, 1.0)\nprint(xs[2:9], xs.pop(), xs + xs)",
	"let m = {\"a\": [1]}\nfor i in 0..9 { m[str(i)] = [i] }\nm.remove(\"3\")\nfor (k, v) in m.items() { v.push(len(k)) }\nprint(m, copy(m) == m)",
	"type N { v: int, next: N?, tag: any }\nlet h: N? = nil\nfor i in 0..12 { h = N(i, h, if i % 2 == 0 { (i, \"x\") as any } else { 1.5 as any }) }\nwhile h != nil { print(h.v, h.tag is float); h = h.next }",
	"fn counter() -> fn() -> int { let n = 0; return fn() -> int { n += 1; return n } }\nlet fs = [counter(), counter()]\nfor i in 0..20 { print(fs[i % 2]()) }",
	"let s = \"\"\nlet b = bytes(4)\nfor ch in \"héllo wörld\" { s += ch.upper(); b.push(len(s)); b[1] ^= 3 }\nprint(f\"{s:>20} {s[0:1]}\", b.hex(), s.split(\" \"))",
	"for i in 0..9 { try { print([1, 2][i] // (i - 1)) } catch e { print(e.kind) } finally { print(i) } }",
	"let xs = [(random.int(0, 9), str(i)) for i in 0..12]\nxs.sort(key=fn(p) => p.0)\nlet seen = {p: true for p in xs}\nprint(xs, len(seen))",
	"type P { a: int, b: [str] }\nfor i in 0..4 { print(json.decode[P](json.encode(P(i, [\"x\"]))), json.parse(\"{\\\"a\\\": [1.5]}\")) }",
	"let grid = [[0] * 6 for _ in 0..6]\nlet best: int? = nil\nfor i in 1..6 { for j in 1..6 { grid[i][j] = grid[i - 1][j] + (i << j) % 7; best = max(best ?? 0, grid[i][j]) } }\nprint(best)",
}

func compile(source []byte) (*bytecode.Unit, error) {
	return compiler.Compile("fuzz.gw", compiler.Options{Library: prelude.FS(), ReadFile: func(path string) ([]byte, error) {
		if path != "fuzz.gw" {
			return nil, os.ErrNotExist
		}
		return source, nil
	}})
}

// fuzzFiles returns the sources as .gwc files.
var fuzzFiles = sync.OnceValue(func() (files [][]byte) {
	for _, source := range fuzzSources {
		unit, err := compile([]byte(source))
		if err != nil {
			panic(err)
		}
		files = append(files, (&wire.Program{Units: []*bytecode.Unit{unit}}).Bytes())
	}
	return files
})

func fuzzUnits(t testing.TB, which byte) []*bytecode.Unit {
	file, err := wire.DecodeProgram(fuzzFiles()[int(which)%len(fuzzSources)])
	if err != nil {
		t.Fatal(err)
	}
	return file.Units
}

// runAlike runs what begin makes on both engines, unless it is refused.
func runAlike(t *testing.T, units []*bytecode.Unit, begin func(*vm.Program, vm.Options) (*vm.Task, error)) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	var outcomes []string
	for _, engine := range []vm.Engine{vm.EngineInterp, vm.EngineEager} {
		program, err := vm.Load(units, stdlib.Funcs())
		if err != nil {
			return
		}
		r := new(run)
		options := vm.Options{Engine: engine, Seed: 1, Memory: fuzzMemory, Env: &r.out}
		if r.task, err = begin(program, options); err != nil {
			return
		}
		defer r.task.Close()
		r.task.Stack()
		for _, steps := range []uint64{20, 100, fuzzSteps} {
			if r.task.Run(steps); r.task.Status() != vm.Paused {
				break
			}
			r.task.Collect()
			if state, err := r.task.AppendState(nil); err == nil {
				roomy := options
				roomy.Memory = 0
				again, err := program.Restore(state, roomy)
				if err != nil {
					t.Fatalf("engine %d has left a state that does not load: %v", engine, err)
				}
				again.Close()
			}
		}
		if e := r.task.Err(); e != nil && e.Kind == vm.KindMemory {
			return // When that is noticed depends on the engine.
		}
		outcomes = append(outcomes, r.out.text.String()+r.describe())
	}
	if outcomes[0] != outcomes[1] {
		t.Fatal(difference("eager", outcomes[1], outcomes[0]))
	}
}

func fromTheStart(p *vm.Program, options vm.Options) (*vm.Task, error) {
	return p.NewTask(options), nil
}

func FuzzSource(f *testing.F) {
	for _, source := range fuzzSources {
		f.Add([]byte(source))
	}
	f.Add([]byte("import \"./a.gw\" as b\nparam n = 1\ntype Pair[A, B] { l: A, r: B }\nfn Pair.first(self) -> A { return self.l }\nlet t = spawn print(1) with (on=\"x\")"))
	f.Fuzz(func(t *testing.T, source []byte) {
		unit, err := compile(source)
		laid, unformatted := format.Source("fuzz.gw", source)
		if _, mistake := errors.AsType[lang.Diagnostics](err); mistake {
			return
		} else if err != nil || unformatted != nil {
			t.Fatalf("compiling gave %v, and formatting %v", err, unformatted)
		}
		if again, err := format.Source("fuzz.gw", laid); err != nil || string(again) != string(laid) {
			t.Fatalf("formatting twice gave %q after %q, error %v", again, laid, err)
		}
		if _, err := vm.Load([]*bytecode.Unit{unit}, stdlib.Funcs()); err != nil {
			t.Fatalf("the compiler's own output is refused: %v", err)
		}
		runAlike(t, []*bytecode.Unit{unit}, fromTheStart)
	})
}

func element[T any](list []T, at byte) *T {
	if len(list) == 0 {
		return new(T)
	}
	return &list[int(at)%len(list)]
}

// edit makes a change that keeps a unit well formed, so that it is for the verifier to judge.
func edit(u *bytecode.Unit, kind, where, at, to byte) {
	fn := *element(u.Funcs, where)
	in := element(fn.Code, at)
	reg, aType := bytecode.Reg(int(to)%(len(fn.Regs)+1)), bytecode.TypeID(int(to)%(int(bytecode.FirstType)+len(u.Types)+1))
	switch kind % 16 {
	case 0:
		in.Op = bytecode.Op(to)
	case 1:
		in.Dst = reg
	case 2, 3:
		*element(in.Args, kind>>4) = reg
	case 4:
		in.Imm = int64(int8(to)) << (kind >> 4 * 4)
	case 5:
		in.Imm += int64(int8(to))
	case 6:
		*in = *element(fn.Code, to)
		in.Args = slices.Clone(in.Args)
	case 7:
		other := element(fn.Code, to)
		*in, *other = *other, *in
	case 8:
		*element(fn.Regs, at) = aType
	case 9:
		*element(element(u.Types, where).Elems, at) = aType
	case 10:
		element(u.Types, where).Kind = bytecode.Kind(to % 16)
	case 11:
		h := element(fn.Handlers, at)
		**element([]*int{&h.Start, &h.End, &h.Target, &fn.Captures, &u.Main}, kind>>4) = int(to)
	case 12:
		**element([]*bytecode.TypeID{&element(u.Globals, at).Type, &element(u.Imports, at).Type, &fn.Type}, kind>>4) = aType
	case 13:
		element(u.Imports, at).Name = element(stdlib.Funcs(), to).Name
	case 14:
		fn.Handlers = append(fn.Handlers, bytecode.Handler{Start: int(kind >> 4), End: int(at), Target: int(at) + int(to>>5), Reg: reg})
	case 15:
		in.Args = append(in.Args[:min(len(in.Args), int(kind>>4))], reg)
	}
}

func FuzzBytecode(f *testing.F) {
	for which := range fuzzSources {
		f.Add(byte(which), []byte{5, 0, 1, 1, 2, 0, 7, 2})
	}
	f.Fuzz(func(t *testing.T, which byte, edits []byte) {
		units := fuzzUnits(t, which)
		for ; len(edits) >= 4; edits = edits[4:] {
			edit(units[0], edits[0], edits[1], edits[2], edits[3])
		}
		runAlike(t, units, fromTheStart)
	})
}

// halfway calls use with each program's task at some of its steps.
func halfway(f *testing.F, use func(which byte, task *vm.Task) error) {
	for which := range byte(len(fuzzSources)) {
		program, err := vm.Load(fuzzUnits(f, which), stdlib.Funcs())
		if err != nil {
			f.Fatal(err)
		}
		task := program.NewTask(vm.Options{Seed: 1, Env: new(printer)})
		for _, steps := range []uint64{3, 9, 14} {
			if task.Run(steps) == vm.Paused {
				if err := use(which, task); err != nil {
					f.Fatal(err)
				}
			}
		}
		task.Close()
	}
}

func FuzzState(f *testing.F) {
	halfway(f, func(which byte, task *vm.Task) error {
		state, err := task.AppendState(nil)
		f.Add(which, state)
		return err
	})
	f.Fuzz(func(t *testing.T, which byte, state []byte) {
		runAlike(t, fuzzUnits(t, which), func(p *vm.Program, options vm.Options) (*vm.Task, error) { return p.Restore(state, options) })
	})
}

// A live move sends the heap as it lies in memory, so it has a verifier of its own.
func FuzzLiveMove(f *testing.F) {
	halfway(f, func(which byte, task *vm.Task) error {
		task.Collect()
		departure := task.Depart()
		defer departure.Close()
		changes, _, failed := departure.AppendChanges(nil, 1<<20)
		task.Run(1)
		rest, err := departure.AppendRest(nil)
		if task.Status() != vm.Paused {
			return nil
		}
		f.Add(which, changes, rest)
		return errors.Join(failed, err)
	})
	f.Fuzz(func(t *testing.T, which byte, changes, rest []byte) {
		runAlike(t, fuzzUnits(t, which), func(p *vm.Program, options vm.Options) (*vm.Task, error) {
			arrival := p.NewArrival(options)
			defer arrival.Close()
			if err := arrival.Apply(changes); err != nil {
				return nil, err
			}
			return arrival.Finish(rest)
		})
	})
}
