package main

import (
	"fmt"
	"math"
	"strconv"
	"time"
)

// goroutines returns the seconds that starting one and taking its result from a channel take.
func goroutines(n int) float64 {
	began := time.Now()
	for i := range n {
		result := make(chan int, 1)
		go func() { result <- i + 1 }()
		<-result
	}
	return time.Since(began).Seconds() / float64(n)
}

// tasks goes by the wall clock, since waiting and working side by side are the point.
func (b *bench) tasks() error {
	run := func(what string, n int, flags ...string) trial {
		argv := []string{b.godwit, "run", "costs/programs/tasks.gw", "what=" + what, "n=" + strconv.Itoa(n)}
		return trial{argv: append(argv, flags...), timesItself: true}
	}
	moves, spawns, remote, work, waiting := b.size(1000), b.size(200_000), b.size(20_000), b.size(200_000_000), b.size(100_000)
	r, err := measure("tasks", b.runs, run("move", moves, "--local-hosts", "far"), run("spawn", spawns), run("remote", remote, "--local-hosts", "far"),
		run("one-core", work), run("two-cores", work), run("wait", waiting))
	if err != nil {
		return err
	}
	spawn, goroutine := r[1].seconds/float64(spawns), math.Inf(1)
	for range b.runs {
		goroutine = min(goroutine, goroutines(spawns))
	}
	b.report(fmt.Sprintf("the pause of a small move on loopback, which syncs no disk (mean of %d, wall clock)", moves), fmt.Sprintf("%.2f ms", 1000*r[0].seconds/float64(moves)), "", "")
	b.report("`await spawn f(x)` in a loop (wall clock)", fmt.Sprintf("%.2f µs", 1e6*spawn), fmt.Sprintf("%.2f µs for a goroutine and a channel", 1e6*goroutine), ratio(spawn, goroutine))
	b.report(fmt.Sprintf("%d tasks spawned on a host on loopback, then awaited (wall clock)", remote), fmt.Sprintf("%.0f a second", float64(remote)/r[2].seconds), "", "")
	b.report("two busy tasks in turn (wall clock)", milliseconds(r[3].seconds), milliseconds(r[4].seconds)+" side by side", ratio(r[3].seconds, r[4].seconds))
	b.report(fmt.Sprintf("peak memory with %d tasks that wait for a message", waiting), mebibytes(r[5].peak), "", "")
	return nil
}
