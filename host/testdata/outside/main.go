// The first run saves a waiting job, and the second answers it.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/godwit-vm/godwit/host"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	ctx := context.Background()
	runtime := must(host.NewRuntime(host.Funcs{
		"shout": strings.ToUpper,
		"ask":   func(string) (int, error) { return 0, host.ErrWaiting },
	}))
	if snapshot, err := os.ReadFile("job.gws"); err == nil {
		job := must(runtime.Resume(snapshot, host.Options{}))
		must(0, job.Answer(2))
		fmt.Println("answered:", must(host.Result[string](ctx, job)))
		return
	}
	job := must(must(runtime.Compile(`let n = ask(shout("tea?")); return f"{n} cups"`)).Start(host.Options{}))
	if err := job.Run(ctx); !errors.Is(err, host.ErrWaiting) {
		log.Fatal(err)
	}
	request := must(job.Request())
	fmt.Printf("waits in %s%v\n", request.Name, request.Args)
	must(0, os.WriteFile("job.gws", must(job.Save()), 0o600))
}
