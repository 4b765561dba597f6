package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/godwit-vm/godwit/host"
)

const profileRows = 15

// describeProfile lists the busiest functions, then the busiest lines.
func describeProfile(lines []host.Sample) string {
	var total uint64
	var functions []host.Sample
	index := map[host.Sample]int{}
	for _, line := range lines {
		total += line.Steps
		function := host.Sample{Function: line.Function, File: line.File}
		if _, seen := index[function]; !seen {
			index[function] = len(functions)
			functions = append(functions, function)
		}
		functions[index[function]].Steps += line.Steps
	}
	if total == 0 {
		return "\nprofile: the program took no steps\n"
	}
	section := func(heading string, samples []host.Sample, place func(host.Sample) string) string {
		slices.SortStableFunc(samples, func(a, b host.Sample) int { return cmp.Compare(b.Steps, a.Steps) })
		var t table
		t.row(" SHARE", "STEPS", "FUNCTION", heading)
		for _, s := range samples[:min(len(samples), profileRows)] {
			t.row(fmt.Sprintf("%5.1f%%", 100*float64(s.Steps)/float64(total)), s.Steps, s.Function, place(s))
		}
		return t.String()
	}
	return fmt.Sprintf("\nprofile of %d steps (a step is a call, a pass of a loop, or a share of a long call)\n\n%s\n%s", total,
		section("FILE", functions, func(s host.Sample) string { return s.File }),
		section("LINE", lines, func(s host.Sample) string { return fmt.Sprintf("%s:%d", s.File, s.Line) }))
}
