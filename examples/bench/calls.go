package main

import (
	"fmt"
	"strconv"
)

// calls compares the cost of crossing between Go and a script with gopher-lua's.
func (b *bench) calls() error {
	binary, err := b.buildIn(".", "calls", "./calls")
	if err != nil {
		return err
	}
	n := b.size(2_000_000)
	each := func(r result) string { return fmt.Sprintf("%.0f ns", 1e9*r.seconds/float64(n)) }
	for _, way := range []struct{ name, cost string }{
		{"in", "a call from Go"},
		{"out", "a call of a Go `func(int64, int64) int64`"},
		{"out_mixed", "a call of a Go `func(string, int64, int64) (int64, error)`"},
	} {
		in := func(engine string) trial {
			return trial{argv: []string{binary, engine, way.name, strconv.Itoa(n)}, timesItself: true}
		}
		r, err := measure(way.cost, b.runs, in("godwit"), in("lua"))
		if err != nil {
			return err
		}
		b.report(way.cost, each(r[0]), each(r[1])+" in gopher-lua", ratio(r[0].seconds, r[1].seconds))
	}
	return nil
}
