package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// programsIn returns the folders in dir that hold a program.
func programsIn(dir string) []string {
	folders, _ := filepath.Glob(filepath.Join(dir, "*", "expected.txt")) // the pattern is sound
	for i, path := range folders {
		folders[i] = filepath.Dir(path)
	}
	return folders
}

func programNames() (names []string) {
	for _, folder := range slices.Concat(programsIn("."), programsIn("extra"), programsIn("fresh")) {
		names = append(names, filepath.Base(folder))
	}
	return names
}

func (b *bench) speed() error {
	return b.compare(".", slices.DeleteFunc([]string{"luajit", "lua5.4"}, func(lua string) bool { return !installed(lua) }))
}

func (b *bench) extra() error { return b.compare("extra", nil) }

func (b *bench) fresh() error { return b.compare("fresh", nil) }

// compare prints the times and the memory of the programs in dir.
func (b *bench) compare(dir string, luas []string) error {
	columns := append([]string{"Go", "Godwit native", "Godwit interpreter"}, luas...)
	var times, peaks [][]string
	logs := make([]float64, len(columns)) // of the ratios to Go, summed
	for _, folder := range programsIn(dir) {
		name := filepath.Base(folder)
		if len(b.programs) > 0 && !slices.Contains(b.programs, name) {
			continue
		}
		trials, err := b.trials(folder, luas)
		if err != nil {
			return err
		}
		results, err := measure(name, b.runs, trials...)
		if err != nil {
			return err
		}
		timeRow, peakRow := []string{name, milliseconds(results[0].seconds)}, []string{name}
		for i, r := range results {
			logs[i] += math.Log(r.seconds / results[0].seconds)
			if peakRow = append(peakRow, mebibytes(r.peak)); i > 0 {
				timeRow = append(timeRow, ratio(r.seconds, results[0].seconds))
			}
		}
		times, peaks = append(times, timeRow), append(peaks, peakRow)
	}
	if len(times) == 0 {
		return nil
	}
	count := float64(len(times))
	for base, label := range columns {
		if base == 1 || base == 2 {
			continue
		}
		row := []string{"**geometric mean, against " + label + "**"}
		for _, sum := range logs {
			row = append(row, ratio(math.Exp((sum-logs[base])/count), 1))
		}
		times = append(times, row)
	}
	printTable(append([]string{"time, against Go"}, columns...), times)
	printTable(append([]string{"peak memory"}, columns...), peaks)
	return nil
}

// trials returns the ways to run a program, in the order of the columns.
func (b *bench) trials(folder string, luas []string) ([]trial, error) {
	name, expected := filepath.Base(folder), "expected.txt"
	var size, param []string
	if b.quick {
		n, err := os.ReadFile(filepath.Join(folder, "small.n"))
		if err != nil {
			return nil, err
		}
		size, param, expected = strings.Fields(string(n)), []string{fmt.Sprintf("n=%s", strings.TrimSpace(string(n)))}, "small.txt"
	}
	want, err := os.ReadFile(filepath.Join(folder, expected))
	if err != nil {
		return nil, err
	}
	twin, err := b.build(name, filepath.Join("examples", "bench", folder, "main.go"))
	if err != nil {
		return nil, err
	}
	var trials []trial
	add := func(last []string, argv ...string) {
		trials = append(trials, trial{argv: append(argv, last...), want: strings.ReplaceAll(string(want), "\r\n", "\n")})
	}
	add(size, twin)
	for _, engine := range []string{"auto", "interp"} {
		add(param, b.godwit, "run", "--engine", engine, filepath.Join(folder, name+".gw"))
	}
	for _, lua := range luas {
		add(size, lua, filepath.Join(folder, name+".lua"))
	}
	return trials, nil
}
