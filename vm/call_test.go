package vm_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/vm"
)

const (
	askDeclaration = `fn ask(n: int, xs: [int]) -> int = go "ask"`
	askSignature   = "fn(int, [int]) -> int"
	// The call that matters comes late, when native code has taken over.
	asker = `let total = 0
let xs = [0]
for i in 0..500 {
    try { total += ask(i, xs) + xs[0] } catch e { return (i, total, e.kind, e.message) }
}
return total`
)

// asking returns a task whose Go function gives 1, but for one call that is left to late.
func asking(t *testing.T, opts vm.Options, late func(*vm.Call)) *vm.Task {
	ask := vm.Func{Name: "ask", Signature: askSignature, Call: func(c *vm.Call) {
		if c.Int(0) == 400 {
			late(c)
		} else {
			c.ReturnInt(1)
		}
	}}
	return must(vm.Load(compile(t, asker, askDeclaration), append(stdlib.Funcs(), ask)))(t).NewTask(opts)
}

func TestHowAGoFunctionCanEnd(t *testing.T) {
	for name, c := range map[string]struct {
		call func(*vm.Call)
		want string
	}{
		"return":     {func(c *vm.Call) { c.ReturnInt(1001) }, "1500"},
		"throw":      {func(c *vm.Call) { c.Throw("mine", "no %d", 7) }, `(400, 400, "mine", "no 7")`},
		"panic":      {func(*vm.Call) { panic("boom") }, `(400, 400, "error", "the Go function ask failed: boom")`},
		"no result":  {func(*vm.Call) {}, `(400, 400, "error", "the Go function ask returned no value")`},
		"wrong type": {func(c *vm.Call) { c.ReturnStr("1") }, `(400, 400, "error", "the Go function ask failed: `},
		"nil":        {func(c *vm.Call) { c.Return(vm.Value{}) }, `(400, 400, "error", "the Go function ask failed: `},
		"bad index":  {func(c *vm.Call) { c.Return(c.Arg(1).Index(1)) }, `(400, 400, "error", "the Go function ask failed: `},
		"too large":  {func(c *vm.Call) { c.Afford(1<<40, 1<<40) }, "memory: out of memory"},
		"moves the heap": {func(c *vm.Call) {
			for range 1 << 18 {
				c.Arg(1).Push(vm.IntValue(2))
			}
			c.Return(c.Arg(1).Index(1 << 18))
		}, "501"},
	} {
		t.Run(name, func(t *testing.T) {
			onEachEngine(t, func(t *testing.T, opts vm.Options) {
				if got := outcome(asking(t, opts, c.call)); !strings.HasPrefix(got, c.want) {
					t.Errorf("got %s, want %s", got, c.want)
				}
			})
		})
	}
}

func TestAWaitingCallMovesWithItsTask(t *testing.T) {
	onEachEngine(t, func(t *testing.T, opts vm.Options) {
		task := asking(t, opts, func(c *vm.Call) {
			note, _ := c.Note()
			c.Wait(append(note, '+'))
		})
		expect(t, task, "waiting")
		steps := task.Steps()
		task = moved(t, task, opts)
		expect(t, task, "waiting")
		request := task.Request()
		if note, waited := request.Note(); request.Name() != "ask" || request.Int(0) != 400 || string(note) != "++" || !waited || task.Steps() != steps {
			t.Errorf("it waits in %s(%d) with note %q, %d steps later", request.Name(), request.Int(0), note, task.Steps()-steps)
		}
		refused := must(task.Program().Restore(must(task.AppendState(nil))(t), opts))(t)
		refused.Answer(func(*vm.Call) { panic("boom") })
		expect(t, refused, `(400, 400, "error", "the Go function ask failed: boom")`)

		if task.Answer(func(c *vm.Call) { c.ReturnInt(11) }); task.Request() != nil {
			t.Error("it still waits")
		}
		expect(t, task, "510")
	})
}

func TestLoadBindsByNameAndSignature(t *testing.T) {
	units := compile(t, asker, askDeclaration)
	for signature, fits := range map[string]bool{
		askSignature: true, "fn(_, [_]) -> _": true, "fn(int, _) -> int": true,
		"fn(int, [int])": false, "fn(_) -> int": false, "fn(int, [float]) -> int": false, "fn(int, [int]) -> _?": false,
	} {
		_, err := vm.Load(units, []vm.Func{{Name: "other", Signature: askSignature}, {Name: "ask", Signature: signature}})
		missing, _ := errors.AsType[*vm.MissingError](err)
		if fits && err != nil || !fits && (missing == nil || !slices.Equal(missing.Funcs, []string{`"ask" as "` + askSignature + `"`})) {
			t.Errorf("with %s: %v", signature, err)
		}
	}
}
