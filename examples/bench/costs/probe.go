// Probe does one thing through package host, and prints its CPU seconds. The
// benchmark builds it in the repository's own module. It needs a Unix.
//
//	probe compile|save|restore|round-trip|live SIZE [FILE]

//go:build ignore

package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/godwit-vm/godwit/host"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func cpuSeconds() float64 {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

// timed prints the mean time of some calls.
func timed(calls int, work func()) {
	runtime.GC()
	start := cpuSeconds()
	for range calls {
		work()
	}
	fmt.Println((cpuSeconds() - start) / float64(calls))
}

const maxMemory = 4 << 30

// holding returns a job that has built n records.
func holding(n string) *host.Job {
	var out strings.Builder
	program := must(host.Compile("costs/programs/records.gw", nil))
	job := must(program.Start(host.Options{Params: map[string]string{"n": n, "stay": "true"}, MaxMemory: maxMemory, Stdout: &out}))
	for out.Len() == 0 {
		must(job.RunFor(context.Background(), 100_000))
	}
	return job
}

func source(functions int) []byte {
	text := []byte("let total = 0\n")
	for i := range functions {
		text = fmt.Appendf(text, `fn step%d(xs: [int], scale: float) -> int {
    let seen: {str: int} = {}
    for (i, x) in enumerate(xs) {
        if x %% 3 == 0 and scale > 0.5 { seen[f"key {x}"] = i } else { total += x * %[1]d }
    }
    return len(seen) + int(scale * total)
}
total += step%[1]d([1, 2, %[1]d], 0.75)
`, i)
	}
	return text
}

func main() {
	switch verb, size := os.Args[1], os.Args[2]; verb {
	case "compile":
		text := source(must(strconv.Atoi(size)))
		timed(1, func() { must(host.Compile("large.gw", func(string) ([]byte, error) { return text, nil })) })
	case "save":
		var snapshot []byte
		job := holding(size)
		timed(1, func() { snapshot = must(job.Save()) })
		check(os.WriteFile(os.Args[3], snapshot, 0o600))
	case "restore":
		snapshot := must(os.ReadFile(os.Args[3]))
		timed(1, func() { must(host.Resume(snapshot, host.Options{MaxMemory: maxMemory})) })
	case "round-trip":
		job := holding(size)
		timed(5000, func() { check(job.Restore(must(job.Save()))) })
	case "live": // in bytes
		var live uint64
		for _, usage := range holding(size).Inspect().Heap {
			live += usage.Bytes
		}
		fmt.Println(live)
	default:
		log.Fatalf("cannot %s", verb)
	}
}
