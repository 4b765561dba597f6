// Command calls times calls between Go and a script, in Godwit and in
// gopher-lua. It prints the seconds that N calls took:
//
//	calls godwit|lua in|out|out_mixed N
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"time"

	lua "github.com/yuin/gopher-lua"

	"github.com/godwit-vm/godwit/host"
)

const godwitSource = `
fn add(a: int, b: int) -> int { return a + b }
fn out(n: int) -> int { let sum = 0; for i in 0..n { sum = go_add(sum, i) }; return sum }
fn out_mixed(n: int) -> int { let sum = 0; for i in 0..n { sum = go_mixed("", sum, i) }; return sum }
`

const luaSource = `
function add(a, b) return a + b end
function out(n) local sum = 0; for i = 0, n - 1 do sum = go_add(sum, i) end; return sum end
function out_mixed(n) local sum = 0; for i = 0, n - 1 do sum = go_mixed("", sum, i) end; return sum end
`

// A script calls one of its functions. Both kinds turn its errors into Go's.
type script func(name string, a, b int64) int64

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func godwit() script {
	runtime := must(host.NewRuntime(host.Funcs{
		"go_add":   func(a, b int64) int64 { return a + b },
		"go_mixed": func(s string, a, b int64) (int64, error) { return int64(len(s)) + a + b, nil },
	}))
	job, ctx := must(must(runtime.Compile(godwitSource)).Start(host.Options{})), context.Background()
	return func(name string, a, b int64) int64 {
		if name == "add" {
			return must(host.Call[int64](ctx, job, name, a, b))
		}
		return must(host.Call[int64](ctx, job, name, a))
	}
}

func gopherLua() script {
	state := lua.NewState()
	state.SetGlobal("go_add", state.NewFunction(func(s *lua.LState) int {
		s.Push(s.CheckNumber(1) + s.CheckNumber(2))
		return 1
	}))
	state.SetGlobal("go_mixed", state.NewFunction(func(s *lua.LState) int {
		s.Push(lua.LNumber(len(s.CheckString(1))) + s.CheckNumber(2) + s.CheckNumber(3))
		return 1
	}))
	must(0, state.DoString(luaSource))
	return func(name string, a, b int64) int64 {
		must(0, state.CallByParam(lua.P{Fn: state.GetGlobal(name), NRet: 1, Protect: true}, lua.LNumber(a), lua.LNumber(b)))
		defer state.Pop(1)
		return int64(state.CheckNumber(-1))
	}
}

func main() {
	scripts := map[string]func() script{"godwit": godwit, "lua": gopherLua}
	if len(os.Args) != 4 || scripts[os.Args[1]] == nil {
		log.Fatal("usage: calls godwit|lua in|out|out_mixed N")
	}
	call, way, n := scripts[os.Args[1]](), os.Args[2], must(strconv.ParseInt(os.Args[3], 10, 64))
	sum, start := int64(0), time.Now()
	if way == "in" {
		for i := range n {
			sum = call("add", sum, i)
		}
	} else {
		sum = call(way, n, 0)
	}
	took := time.Since(start)
	if want := n * (n - 1) / 2; sum != want {
		log.Fatalf("the sum is %d, not %d", sum, want)
	}
	fmt.Println(took.Seconds())
}
