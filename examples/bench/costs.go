package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

func (b *bench) size(n int) int {
	if b.quick {
		return n / 20
	}
	return n
}

func (b *bench) report(cost, measured, against, ratio string) {
	b.costs = append(b.costs, []string{cost, measured, against, ratio})
}

// probing returns a trial of costs/probe.go.
func (b *bench) probing(args ...string) (t trial, err error) {
	if b.probe == "" {
		b.probe, err = b.build("probe", "examples/bench/costs/probe.go")
	}
	return trial{argv: append([]string{b.probe}, args...), timesItself: true}, err
}

// python returns the interpreter itself, since a shim on the path may take longer than it does.
func python() (string, error) {
	out, err := exec.Command("python3", "-c", "import sys; print(sys.executable)").Output()
	if err != nil {
		return "", fmt.Errorf("cannot run python3: %w: install it, or leave this out of -sections", err)
	}
	return strings.TrimSpace(string(out)), nil
}

func (b *bench) memory() error {
	n := strconv.Itoa(b.size(13_107_200)) // 500 MiB, at 32 bytes a record and 8 for its place in the list
	count, err := b.probing("live", n)
	if err != nil {
		return err
	}
	out, err := exec.Command(count.argv[0], count.argv[1:]...).Output()
	var live float64
	if err == nil {
		_, err = fmt.Sscan(string(out), &live)
	}
	if err != nil {
		return fmt.Errorf("cannot count the live data: %w", err)
	}
	live /= 1 << 20
	run := trial{argv: []string{b.godwit, "run", "--memory", "4GiB", "costs/programs/records.gw", "n=" + n, "passes=3"}, want: n + "\n"}
	r, err := measure("peak memory", 1, run)
	if err == nil {
		b.report("peak memory, while small records are replaced", mebibytes(r[0].peak), mebibytes(live)+" live", ratio(r[0].peak, live))
	}
	return err
}

// checkpoint takes the cost to be what the call adds to a whole run.
func (b *bench) checkpoint() error {
	python, err := python()
	if err != nil {
		return err
	}
	n, file := strconv.Itoa(b.size(2_000_000)), filepath.Join(b.temp, "records")
	run := func(save string) trial {
		return trial{argv: []string{b.godwit, "run", "--checkpoint", file + ".gws", "costs/programs/records.gw", "n=" + n, save}, want: n + "\n"}
	}
	pickle := trial{argv: []string{python, "costs/programs/records.py", n, file + ".pickle"}, timesItself: true}
	r, err := measure("checkpoint", b.runs, run("save=true"), run("save=false"), pickle)
	if err == nil {
		cost := r[0].seconds - r[1].seconds
		b.report("`checkpoint()` of "+n+" records", milliseconds(cost), milliseconds(r[2].seconds)+" for `pickle.dump`", ratio(cost, r[2].seconds))
	}
	return err
}

// update adds a field to every record of a saved job. A dry run does all but write the file, as the probe's save does.
func (b *bench) update() error {
	n, saved, edited := strconv.Itoa(b.size(1_000_000)), filepath.Join(b.temp, "update.gws"), filepath.Join(b.temp, "records.gw")
	source, err := os.ReadFile("costs/programs/records.gw")
	if err != nil {
		return err
	}
	source = bytes.Replace(source, []byte("id: int }"), []byte("id: int, mass: float = 1.0 }"), 1)
	if err := os.WriteFile(edited, source, 0o600); err != nil {
		return err
	}
	save, err := b.probing("save", n, saved)
	if err != nil {
		return err
	}
	restore, _ := b.probing("restore", n, saved) // The probe has been built.
	update := trial{argv: []string{b.godwit, "run", edited, "n=" + n, "stay=true", "--checkpoint", saved, "--update", "--dry-run"}}
	r, err := measure("update", b.runs, save, restore, update)
	if err == nil {
		both := r[0].seconds + r[1].seconds
		b.report("`--update` that adds a field to "+n+" records", milliseconds(r[2].seconds), milliseconds(both)+" to save and restore them", ratio(r[2].seconds, both))
	}
	return err
}

func (b *bench) startup() error {
	python, err := python()
	if err != nil {
		return err
	}
	r, err := measure("start-up", 10*b.runs,
		trial{argv: []string{b.godwit, "run", "costs/programs/hello.gw"}, want: "hello\n"},
		trial{argv: []string{python, "-c", `print("hello")`}, want: "hello\n"})
	if err == nil {
		b.report("starting and printing one line", milliseconds(r[0].seconds), milliseconds(r[1].seconds)+" for `python3 -c`", ratio(r[0].seconds, r[1].seconds))
	}
	return err
}

func (b *bench) smallTask() error {
	t, err := b.probing("round-trip", "20")
	if err != nil {
		return err
	}
	r, err := measure("a small task", b.runs, t)
	if err == nil {
		b.report("saving and restoring a task of 20 records, in memory", fmt.Sprintf("%.1f µs", 1e6*r[0].seconds), "", "")
	}
	return err
}

func (b *bench) scaling() error {
	for _, phase := range []struct {
		verb, doing, unit string
		n                 int
	}{{"compile", "compiling", "functions", 500}, {"save", "saving", "records", 500_000}, {"restore", "restoring", "records", 500_000}} {
		n := b.size(phase.n)
		var trials []trial
		for _, size := range []string{strconv.Itoa(10 * n), strconv.Itoa(n)} {
			t, err := b.probing(phase.verb, size, filepath.Join(b.temp, size+".gws"))
			if err != nil {
				return err
			}
			trials = append(trials, t)
		}
		r, err := measure(phase.doing, b.runs, trials...)
		if err != nil {
			return err
		}
		cost, base := fmt.Sprintf("%s %d %s: ", phase.doing, 10*n, phase.unit), fmt.Sprintf(" for %d", n)
		b.report(cost+"time", milliseconds(r[0].seconds), milliseconds(r[1].seconds)+base, ratio(r[0].seconds, r[1].seconds))
		b.report(cost+"peak memory", mebibytes(r[0].peak), mebibytes(r[1].peak)+base, ratio(r[0].peak, r[1].peak))
	}
	return nil
}
