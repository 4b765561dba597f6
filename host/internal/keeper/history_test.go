//go:build !race

package keeper_test

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestEveryStayHasAReasonAndFollowsTheLast(t *testing.T) {
	s, reasons := newSimulation(t, "testdata/busy.gw"), ""
	for seed := range uint64(60) {
		w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), program: s.program, counts: s.counts}
		w.disk.snapshot = s.start
		err := w.boot()
		for steps := 0; err == nil && w.outcome == nil && steps < 3000; steps++ {
			err = w.step()
		}
		if err != nil {
			t.Fatal(err)
		}
		stays, _ := w.keeper.History()
		last := map[string]int{}
		for i, stay := range stays {
			if stay.Why == "" || stay.Host == "" || !stay.Open && stay.Until < stay.From {
				t.Fatalf("seed %d: %+v", seed, stay)
			}
			if j, ok := last[stay.Task]; ok && (stays[j].Open || stays[j].Until > stay.From) {
				t.Fatalf("seed %d: %+v overlaps %+v", seed, stay, stays[j])
			}
			last[stay.Task], reasons = i, reasons+stay.Why+"\n"
		}
	}
	for _, want := range []string{"started here", "resumed here", "was lost", "was draining", "`godwit migrate`", "on="} {
		if !strings.Contains(reasons, want) {
			t.Errorf("no reason has %q", want)
		}
	}
}
