package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// heaps goes by the wall clock, since pauses are the point.
func (b *bench) heaps() error {
	for _, part := range []func() error{b.largeSaves, b.largeTaskAway, b.largeLetters, b.sharedTable} {
		if err := part(); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) holding(what string, mib, seconds int) []string {
	return []string{"run", "costs/programs/heaps.gw", "--memory", "4GiB", "what=" + what, "mib=" + strconv.Itoa(mib), "seconds=" + strconv.Itoa(seconds)}
}

// watch calls look every so often, until stop is called.
func watch(every time.Duration, look func()) (stop func()) {
	var stopped atomic.Bool
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for ; !stopped.Load(); time.Sleep(every) {
			look()
		}
	})
	return func() {
		stopped.Store(true)
		watcher.Wait()
	}
}

// largeSaves sets each job that is saved beside the same job unsaved.
func (b *bench) largeSaves() error {
	mib, seconds := b.size(1000), max(b.size(30), 4)
	file := filepath.Join(b.temp, "large.gws")
	for _, heap := range []struct{ what, is string }{
		{"floats", "random floats"}, {"records", "small records"}, {"window", "floats, a fiftieth of which keep changing"}, {"all", "floats that all keep changing"},
	} {
		argv := append([]string{b.godwit}, b.holding(heap.what, mib, seconds)...)
		unsaved := trial{argv: argv, timesItself: true}
		saved := trial{argv: append(argv[:len(argv):len(argv)], "--checkpoint", file, "--every", "2s"), timesItself: true}
		var largest int64 // A job that ends well removes its checkpoint.
		stop := watch(100*time.Millisecond, func() {
			if info, err := os.Stat(file); err == nil {
				largest = max(largest, info.Size())
			}
		})
		r, err := measure("saves of "+heap.is, 1, saved, unsaved)
		stop()
		if err != nil {
			return err
		}
		if largest < int64(mib)<<20/4 {
			return fmt.Errorf("a heap of %s was not saved within %d s", heap.is, seconds)
		}
		cost := fmt.Sprintf("saving %d MiB of %s with `--every 2s`, for %d s: ", mib, heap.is, seconds)
		b.report(cost+"peak memory", mebibytes(r[0].peak)+" ("+mebibytes(r[1].peak)+" unsaved)", mebibytes(float64(mib))+" of heap", ratio(r[0].peak, float64(mib)))
		b.report(cost+"the task's longest wait", milliseconds(r[0].seconds), milliseconds(r[1].seconds)+" unsaved", "")
		b.report(cost+"the file at its largest", mebibytes(float64(largest)/(1<<20)), "", "")
	}
	return nil
}

// onMeteredHost runs a job that has a host called far, and returns its output and the MiB that crossed in both directions.
func (b *bench) onMeteredHost(args ...string) (output string, crossed float64, err error) {
	folder, err := os.MkdirTemp(b.temp, "cluster")
	if err != nil {
		return "", 0, err
	}
	c := &meteredCluster{godwit: b.godwit, folder: folder}
	defer c.close()
	if err := c.start(map[string][]string{"far": nil}); err != nil {
		return "", 0, err
	}
	output, err = c.output(args...)
	return output, float64(c.bytes.Load()) / (1 << 20), err
}

func (b *bench) largeTaskAway() error {
	fmt.Fprintln(os.Stderr, "measuring the checkpoints of a task that is away")
	mib, seconds := b.size(100), max(b.size(30), 4)
	output, crossed, err := b.onMeteredHost(append(b.holding("floats", mib, seconds), "--on", "far", "--every", "1s")...)
	var longest float64
	if err == nil {
		_, err = fmt.Sscan(output, &longest)
	}
	if err == nil {
		cost := fmt.Sprintf("%d MiB of random floats on a host on loopback with `--every 1s`, for %d s: ", mib, seconds)
		b.report(cost+"bytes on the link", mebibytes(crossed), mebibytes(float64(mib))+" of heap", ratio(crossed, float64(mib)))
		b.report(cost+"the task's longest wait", milliseconds(longest), "", "")
	}
	return err
}

func (b *bench) largeLetters() error {
	n := strconv.Itoa(b.size(200))
	for _, what := range []string{"floats", "ints", "bytes"} {
		run := func(send string) trial {
			return trial{argv: []string{b.godwit, "run", "costs/programs/letters.gw", "what=" + what, "n=" + n, send}, timesItself: true}
		}
		r, err := measure("letters of "+what, b.runs, run("send=true"), run("send=false"))
		if err != nil {
			return err
		}
		b.report(n+" local messages of 1 MB of "+what+" (wall clock)", milliseconds(r[0].seconds), milliseconds(r[1].seconds)+" for `copy`", ratio(r[0].seconds, r[1].seconds))
	}
	return nil
}

// peakProportional runs a command, and returns the most MiB that it was seen to take, or 0 where the system does
// not say. A page counts once, where the resident size would count it for each mapping that has it.
func peakProportional(cmd *exec.Cmd) (peak float64, err error) {
	cmd.Stderr = os.Stderr
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	stop := watch(5*time.Millisecond, func() {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", cmd.Process.Pid)) // Then there is no figure.
		_, rest, _ := strings.Cut(string(text), "\nPss:")
		var kib float64
		_, _ = fmt.Sscan(rest, &kib)
		peak = max(peak, kib/1024)
	})
	err = cmd.Wait()
	stop()
	return peak, err
}

func (b *bench) sharedTable() error {
	mb := b.size(100)
	table := float64(mb) * 1e6 / (1 << 20)
	args := []string{"run", "costs/programs/table.gw", "--memory", "4GiB", "tasks=16", "mb=" + strconv.Itoa(mb)}
	fmt.Fprintln(os.Stderr, "measuring a shared table")
	peak, err := peakProportional(exec.Command(b.godwit, args...))
	if err != nil {
		return err
	}
	_, crossed, err := b.onMeteredHost(append(args, "on=far")...)
	if err == nil {
		cost := fmt.Sprintf("16 tasks that read one table of %d MB: ", mb)
		b.report(cost+"peak memory (PSS, read every 5 ms)", mebibytes(peak), mebibytes(table)+" of table", ratio(peak, table))
		b.report(cost+"bytes on the link to their host", mebibytes(crossed), mebibytes(table)+" of table", ratio(crossed, table))
	}
	return err
}
