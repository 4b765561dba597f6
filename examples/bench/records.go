package main

import (
	"fmt"
	"strconv"
)

// records compares programs that make small records in a hot loop with the same code on floats.
func (b *bench) records() error {
	for _, p := range []struct {
		name, what string
		n          int
	}{{"complex", "a loop that makes `Complex` records", 1200}, {"vector", "… `Vec3` records", 20_000_000}} {
		run := func(kind string) trial {
			return trial{argv: []string{b.godwit, "run", "costs/programs/" + p.name + "_" + kind + ".gw", "n=" + strconv.Itoa(b.size(p.n))}}
		}
		records, floats := run("records"), run("floats")
		want, err := floats.command().Output()
		if err != nil {
			return fmt.Errorf("cannot run the %s program on floats: %w", p.name, err)
		}
		records.want, floats.want = string(want), string(want)
		r, err := measure(p.name, b.runs, records, floats)
		if err != nil {
			return err
		}
		b.report(p.what, milliseconds(r[0].seconds), milliseconds(r[1].seconds)+" on floats", ratio(r[0].seconds, r[1].seconds))
	}
	return nil
}
