package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// A wallTrial is a command that is timed by the wall clock, and must give that many lines.
type wallTrial struct {
	argv  []string
	out   string // The file that has the lines, or empty for standard output.
	lines int
}

func (t wallTrial) run() (result, error) {
	if t.out != "" {
		_ = os.Remove(t.out) // The first run has neither.
		_ = os.Remove(t.out + ".journal")
	}
	var stderr strings.Builder
	cmd, began := exec.Command(t.argv[0], t.argv[1:]...), time.Now()
	cmd.Stderr = &stderr
	text, err := cmd.Output()
	seconds := time.Since(began).Seconds()
	if err == nil && t.out != "" {
		text, err = os.ReadFile(t.out)
	}
	if got := bytes.Count(text, []byte("\n")); err != nil || got != t.lines {
		return result{}, fmt.Errorf("%.200s gave %d lines, not %d (%v)\n%s", cmd, got, t.lines, err, &stderr)
	}
	return result{seconds, float64(peakBytes(cmd.ProcessState)) / (1 << 20)}, nil
}

func (b *bench) measureByTheWall(what string, trials ...wallTrial) ([]result, error) {
	fmt.Fprintln(os.Stderr, "measuring", what)
	best := make([]result, len(trials))
	for i := range best {
		best[i].seconds = math.Inf(1)
	}
	for range b.runs {
		for i, t := range trials {
			r, err := t.run()
			if err != nil {
				return nil, err
			}
			best[i] = result{min(best[i].seconds, r.seconds), max(best[i].peak, r.peak)}
		}
	}
	return best, nil
}

// sweep times whole commands, with their start-up, journal and file of results.
func (b *bench) sweep() error {
	out, cores := filepath.Join(b.temp, "results.jsonl"), runtime.NumCPU()
	sweep := func(n int, words ...string) wallTrial {
		return wallTrial{append([]string{b.godwit, "sweep", fmt.Sprint("n=1..=", n), "--out", out}, words...), out, n}
	}
	const program = "costs/programs/point.gw"
	commands, few, many := b.size(1000), b.size(10_000), b.size(100_000)
	trials := []wallTrial{sweep(commands, "--", "echo", "{n}"), sweep(few, program), sweep(many, program)}
	if installed("parallel") {
		argv := []string{"parallel", "--will-cite", "--keep-order", "--jobs", strconv.Itoa(cores), "echo", ":::"}
		for n := range commands {
			argv = append(argv, strconv.Itoa(n+1))
		}
		trials = append(trials, wallTrial{argv: argv, lines: commands})
	}
	here, err := b.measureByTheWall("sweeps", trials...)
	if err != nil {
		return err
	}
	var there []result
	if err := b.withHost(func() (err error) {
		there, err = b.measureByTheWall("sweeps on a host", trials[:2]...)
		return err
	}); err != nil {
		return err
	}
	peer, against := 0.0, ""
	if len(here) > 3 {
		peer, against = here[3].seconds, milliseconds(here[3].seconds)+" for GNU parallel"
	}
	each := func(r result, n int) string { return fmt.Sprintf("%.3f ms", 1000*r.seconds/float64(n)) }
	b.report(fmt.Sprintf("a sweep of %d runs of `echo` (wall clock)", commands), milliseconds(here[0].seconds), against, ratio(here[0].seconds, peer))
	b.report("… on a host on loopback", milliseconds(there[0].seconds), against, ratio(there[0].seconds, peer))
	b.report(fmt.Sprintf("a point of a sweep, of %d that do nothing (wall clock, %d cores)", few, cores), each(here[1], few), "", "")
	b.report("… on a host on loopback", each(there[1], few), "", "")
	b.report(fmt.Sprintf("a sweep of %d points (wall clock)", many), milliseconds(here[2].seconds), fmt.Sprintf("%s for %d", milliseconds(here[1].seconds), few), ratio(here[2].seconds, here[1].seconds))
	b.report("… its peak memory", mebibytes(here[2].peak), fmt.Sprintf("%s for %d", mebibytes(here[1].peak), few), "")
	return nil
}

func (b *bench) withHost(use func() error) error {
	host := exec.Command(b.godwit, "host", "--name", "far", "--listen", "127.0.0.1:0", "--allow", "exec")
	said, to, err := os.Pipe()
	if err != nil {
		return err
	}
	host.Stdout, host.Stderr = to, to
	if err := errors.Join(host.Start(), to.Close()); err != nil {
		return err
	}
	defer func() {
		_ = host.Process.Kill() // It has nothing to hand over.
		_ = host.Wait()
	}()
	if line, _ := bufio.NewReader(said).ReadString('\n'); !strings.Contains(line, "listening on") {
		return fmt.Errorf("the host said %q", line)
	}
	go io.Copy(io.Discard, said) //nolint:errcheck // It ends with the host.
	return use()
}
