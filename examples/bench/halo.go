package main

import (
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"time"
)

// In the halo exchange two processes swap 1,000 floats at every step, and then work on them for 1 ms.
// The work is one chain of multiplications and additions, which no compiler can shorten, so Godwit and C do
// the same number. Each is also timed without the exchange, to show that.

const haloCells = 1000

func haloWork(halo *[haloCells]float64, passes int) (x float64) {
	for range passes {
		for _, cell := range halo {
			x = float64(x*0.999) + cell // The conversion forbids a fused operation.
		}
	}
	return x
}

// haloPasses returns how many passes over a row take 1 ms here.
func haloPasses() int {
	const tried = 100
	row, least := [haloCells]float64{1}, math.Inf(1)
	for range 200 {
		began := time.Now()
		row[1] = haloWork(&row, tried) * 0.001
		least = min(least, time.Since(began).Seconds())
	}
	return max(int(math.Round(tried*0.001/least)), 1)
}

// haloTotal is the sum of the first process's row at the end.
func haloTotal(steps, passes int, swap bool) (total float64) {
	var rows [2][haloCells]float64
	for i := range haloCells {
		rows[0][i], rows[1][i] = float64(i%7), float64(1+i%7)
	}
	for step := range steps {
		first, second := haloWork(&rows[0], passes), haloWork(&rows[1], passes)
		if swap {
			first, second = second, first
		}
		rows[0][step%haloCells], rows[1][step%haloCells] = first*0.001, second*0.001
	}
	for _, cell := range rows[0] {
		total += cell
	}
	return total
}

// A rival is one way to run the exchange.
type rival struct {
	name     string
	exchange trial
	alone    *trial // The same work with no exchange, if there is such a trial.
}

func (b *bench) halo() error {
	var running servers
	defer running.stop()
	s, err := b.newSite("")
	if err != nil {
		return err
	}
	s.hosts = s.hosts[:2]
	if err := s.open(&running, "127.0.0.1:0"); err != nil {
		return err
	}
	steps, passes := b.size(3000), haloPasses()
	totals := map[bool]float64{true: haloTotal(steps, passes, true), false: haloTotal(steps, passes, false)}
	checked := func(t trial, swap bool) trial {
		t.timesItself, t.figure = true, new(totals[swap])
		return t
	}
	godwit := func(swap bool) trial {
		return checked(s.laptop.timing(b.godwit, "run", "costs/halo/halo.gw", fmt.Sprint("steps=", steps), fmt.Sprint("passes=", passes), fmt.Sprint("swap=", swap)), swap)
	}
	rivals := []rival{{"Godwit, on two hosts, with recovery", godwit(true), new(godwit(false))}}
	if installed("mpicc") && installed("mpirun") {
		binary := filepath.Join(b.temp, "halo")
		if _, err := outputOf(exec.Command("mpicc", "-O2", "-ffp-contract=off", "-o", binary, "costs/halo/halo.c")); err != nil {
			return err
		}
		mpi := func(transport string, swap bool) trial {
			argv := []string{"mpirun", "--allow-run-as-root", "--oversubscribe", "-np", "2", "--mca", "btl", "self," + transport, "--mca", "btl_tcp_if_include", "lo", "--mca", "oob_tcp_if_include", "lo"}
			return checked(trial{argv: append(argv, binary, fmt.Sprint(steps), fmt.Sprint(passes), map[bool]string{true: "1", false: "0"}[swap])}, swap)
		}
		rivals = append(rivals, rival{"Open MPI, by shared memory", mpi("vader", true), new(mpi("vader", false))}, rival{"Open MPI, by TCP", mpi("tcp", true), nil})
	}
	if exec.Command(b.python, "-c", "import distributed").Run() == nil {
		rivals = append(rivals, rival{"Dask", trial{argv: []string{b.python, "costs/halo/halo.py", fmt.Sprint(steps)}, timesItself: true}, nil})
	} else {
		fmt.Printf("\n`%s` has no Dask (the package `distributed`), so it is left out. -python names another.\n", b.python)
	}
	return b.compareRivals(rivals, steps)
}

func (b *bench) compareRivals(rivals []rival, steps int) error {
	var trials []trial
	for _, r := range rivals {
		trials = append(trials, r.exchange)
	}
	for _, r := range rivals {
		if r.alone != nil {
			trials = append(trials, *r.alone)
		}
	}
	results, err := measure("a halo exchange", b.runs, trials...)
	if err != nil {
		return err
	}
	perStep := func(r result) string { return fmt.Sprintf("%.3f ms", 1000*r.seconds/float64(steps)) }
	var rows [][]string
	alone := results[len(rivals):]
	for i, r := range rivals {
		row := []string{r.name, perStep(results[i]), "", ratio(results[0].seconds, results[i].seconds)}
		if r.alone != nil {
			row[2], alone = perStep(alone[0]), alone[1:]
		}
		rows = append(rows, row)
	}
	printTable([]string{fmt.Sprintf("a halo exchange on loopback (mean of %d steps, wall clock)", steps), "a step", "its work alone", "Godwit ÷ this"}, rows)
	return nil
}
