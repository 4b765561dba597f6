package sched

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestATasksLettersCountInItsMoves(t *testing.T) {
	const now, near, far = time.Minute, 100 * time.Microsecond, 40 * time.Millisecond
	for _, c := range []struct {
		name     string
		busy     uint64 // Here, on one core.
		nearBusy uint64
		partners []Partner
		idle     float64
		want     string
	}{
		{"it joins a far partner", 1, 0, []Partner{{"far", 1000}}, 20, "far"},
		{"a near partner is near enough", 1, 0, []Partner{{"near", 1000}}, 0.05, ""},
		{"unless they do little but talk", 1, 0, []Partner{{"near", 1e6}}, 50, "near"},
		{"it does not wait for what it streams", 1, 0, []Partner{{"far", 1000}}, 0, ""},
		{"it stays with most of its partners", 1, 0, []Partner{{"here", 2000}, {"far", 1000}}, 20, ""},
		{"a crowd sends it to a near host", 4, 1, []Partner{{"here", 1000}}, 3, "near"},
		{"but not to a far one", 4, 4, []Partner{{"here", 1000}}, 3, ""},
		{"where a task with no partners would go", 4, 4, nil, 3, "far"},
	} {
		got := ""
		for seed := range uint64(16) {
			v := NewView(Key{Host: "here"}, rand.New(rand.NewPCG(seed, 0)))
			v.Hear(now, Report{Record: &Record{Key: Key{Host: "near"}, Cores: 1, Busy: c.nearBusy}}, Report{Record: &Record{Key: Key{Host: "far"}, Cores: 1}})
			v.Time(now, Key{Host: "near"}, near, 0)
			v.Time(now, Key{Host: "far"}, far, 0)
			self := Record{Key: Key{Host: "here"}, Cores: 1, Busy: c.busy}
			moves, _ := v.Plan(now, &self, 0, []Task{{Busy: true, Age: time.Second, Partners: c.partners, Idle: c.idle}})
			for _, move := range moves {
				got = move.To
				if got != c.want {
					t.Errorf("%s: with seed %d it goes to %q", c.name, seed, got)
				}
			}
		}
		if got == "" && c.want != "" {
			t.Errorf("%s: it never goes to %q", c.name, c.want)
		}
	}
}
