package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/cpu"
)

var arrayOperations = [][2]string{
	{"product", "`a @ b`, 1024 × 1024"}, {"solve", "`linalg.solve`, 1000 × 1000"},
	{"formula", "`a * b + c * d`, 4 million floats"}, {"stencil", "the stencil, 2000 × 2000"},
	{"sum", "`sum`, 4 million"}, {"exp", "`exp`, 4 million"}, {"fft", "FFT, 2²⁰ points"}, {"csv", "CSV, 2 million floats"},
}

// arrays times each operation beside NumPy, whose result must agree to seven digits.
func (b *bench) arrays() error {
	side, table := 1024, filepath.Join(b.temp, "table.csv")
	if b.quick {
		side = 128
	}
	kernels, err := openBLASKernels(b.python)
	if err != nil {
		fmt.Printf("\nArrays are not measured, since %s cannot import NumPy: give another with -python.\n", b.python)
		return nil
	}
	if err := writeTable(table, side*side*3125/16384); err != nil {
		return err
	}
	var rows [][]string
	for _, operation := range arrayOperations {
		row := []string{operation[1]}
		for _, threads := range []string{"1", "2"} {
			ours := trial{argv: []string{b.godwit, "run", "costs/programs/arrays.gw", "name=" + operation[0], fmt.Sprint("side=", side), "table=" + table}}
			theirs := trial{argv: []string{b.python, "costs/programs/arrays.py", operation[0], strconv.Itoa(side), table}}
			ours.env, theirs.env = []string{"GOMAXPROCS=" + threads}, append(bestKernels(), "OPENBLAS_NUM_THREADS="+threads)
			times, err := b.agreeing(operation[0], ours, theirs)
			if err != nil {
				return err
			}
			row = append(row, fmt.Sprintf("%.1f", 1000*times[0].seconds), fmt.Sprintf("%.1f", 1000*times[1].seconds), fmt.Sprintf("%.2f", times[0].seconds/times[1].seconds))
		}
		rows = append(rows, row)
	}
	fmt.Printf("\nFor arrays a run's time is the median of 15 by the clock, in ms. OpenBLAS says %q.\n", kernels)
	printTable([]string{"operation", "one thread", "NumPy", "ratio", "two threads", "NumPy", "ratio"}, rows)
	return nil
}

// agreeing is measure for trials that time themselves, and must print the figure that the second does.
func (b *bench) agreeing(what string, ours, theirs trial) ([]result, error) {
	out, err := theirs.command().Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", theirs.command(), err)
	}
	var figure float64
	if _, err := fmt.Sscan(string(out), new(float64), &figure); err != nil {
		return nil, err
	}
	ours.timesItself, ours.figure, theirs.timesItself = true, &figure, true
	return measure(what, b.runs, ours, theirs)
}

// bestKernels tells OpenBLAS of AVX-512, which it does not use on a CPU that is newer than it is.
func bestKernels() []string {
	if cpu.X86.HasAVX512VL {
		return []string{"OPENBLAS_CORETYPE=SkylakeX"}
	}
	return nil
}

func openBLASKernels(python string) (string, error) {
	probe := trial{argv: []string{python, "-c", "import numpy"}, env: append(bestKernels(), "OPENBLAS_VERBOSE=2")}
	out, err := probe.command().CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

// writeTable writes rows of ten floats, each with all its digits.
func writeTable(path string, rows int) error {
	random := rand.New(rand.NewPCG(1, 2))
	var text []byte
	for range rows {
		for range 10 {
			text = append(strconv.AppendFloat(text, random.NormFloat64(), 'g', -1, 64), ',')
		}
		text[len(text)-1] = '\n'
	}
	return os.WriteFile(path, text, 0o644)
}
