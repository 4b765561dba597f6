package host_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/host"
)

func Example_embedding() {
	runtime, err := host.NewRuntime(host.Funcs{"shout": strings.ToUpper})
	if err != nil {
		log.Fatal(err)
	}
	program, err := runtime.Compile(`return [shout(word) for word in "bar tailed godwit".split()]`)
	if err != nil {
		log.Fatal(err)
	}
	job, err := program.Start(host.Options{MaxMemory: 16 << 20, MaxSteps: 1_000_000})
	if err != nil {
		log.Fatal(err)
	}
	defer job.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	fmt.Println(host.Result[[]string](ctx, job))
	// Output: [BAR TAILED GODWIT] <nil>
}

// must keeps the examples below short.
func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func ExampleCall() {
	program := must(new(host.Runtime).Compile(`
		type Reading { place: str, celsius: float }
		let warmest = Reading("nowhere", -math.inf)
		fn note(r: Reading) -> Reading {
			if r.celsius > warmest.celsius { warmest = r }
			return warmest
		}`))
	job := must(program.Start(host.Options{}))
	defer job.Close()

	type Reading struct {
		Place   string
		Celsius float64
	}
	for _, r := range []Reading{{"Nome", 9}, {"Miranda", 21.5}, {"Yalu", 14}} {
		fmt.Println(must(host.Call[Reading](context.Background(), job, "note", r)))
	}
	// Output:
	// {Nome 9}
	// {Miranda 21.5}
	// {Miranda 21.5}
}

func ExampleRuntime_Declarations() {
	type User struct {
		UserID  int
		Email   string `godwit:"mail"`
		Manager *User
	}
	runtime := must(host.NewRuntime(host.Funcs{
		"users.find": func(ctx context.Context, ids []int) (map[int]User, error) { return nil, nil },
	}))
	fmt.Print(runtime.Declarations())
	// Output:
	// type User { user_id: int, mail: str, manager: User? = nil }
	// fn users.find(arg1: [int]) -> {int: User} = go "users.find"
}

func ExampleJob_Answer() {
	ctx := context.Background()
	funcs := host.Funcs{"ask": func(question string) (int, error) { return 0, host.ErrWaiting }}

	job := must(must(must(host.NewRuntime(funcs)).Compile(`return 6 * ask("How many?")`)).Start(host.Options{}))
	if err := job.Run(ctx); !errors.Is(err, host.ErrWaiting) {
		log.Fatal(err)
	}
	snapshot := must(job.Save())
	job.Close()

	// This half could be in another process, on another CPU, next year.
	job = must(must(host.NewRuntime(funcs)).Resume(snapshot, host.Options{}))
	defer job.Close()
	fmt.Println(must(job.Request()))
	if err := job.Answer(7); err != nil {
		log.Fatal(err)
	}
	fmt.Println(must(host.Result[int](ctx, job)))
	// Output:
	// {ask [How many?]}
	// 42
}
