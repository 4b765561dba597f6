//go:build unix

package main

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// learner notes each round that it makes. It waits in its ninth for the file "go".
const learner = `param x: float
type Result { loss: float }
let loss = 0.0
for round in 1..=40 {
    while round == 9 and not fs.exists("go") { sleep(0.02) }
    fs.append("ran", f"{round}\n")
    loss = abs(x - 0.7) + 1 / round
    task.report(loss)
}
return Result(loss)`

func (s sweeper) sum(name string) (sum int) {
	for cell := range strings.FieldsSeq(s.column(name)) {
		n, err := strconv.Atoi(cell)
		s.check(err)
		sum += n
	}
	return sum
}

func (s sweeper) rounds() int { return len(strings.Fields(textOf(s.path("ran")))) }

func TestHalvingPausesPoorTrialsAndOutlivesAKill(t *testing.T) {
	hereAndOnAHost(t, func(s sweeper) {
		s.write("p.gw", learner)
		args := []string{"p.gw", "x=0..1:0.05", "--minimize", "loss"}
		killed := s.sweep(args...)
		killed.awaits("a trial to come far", func() bool { return s.timesRun(8) > 0 })
		killed.signal(syscall.SIGKILL).wait()
		s.write("go", "")
		s.sweep(args...).exits(0).says("the best loss is 0.025, at point 15: x=0.7")
		if rounds := s.rounds(); rounds != s.sum("reports") || rounds > 20*40/4 || len(s.rows()) != 20 {
			s.Errorf("%d rounds were made, and the reports are %s", rounds, s.column("reports"))
		}
		// A paused trial goes on from where it stood.
		s.sweep(append(args, "--no-halving")...).exits(0)
		if s.rounds() != 20*40 || strings.Contains(s.column("status"), "paused") {
			s.Errorf("%d rounds were made, and the trials are %s", s.rounds(), s.column("status"))
		}
	})
}

func TestASearchChoosesPointsAndGoesOn(t *testing.T) {
	s := newSweeper(t)
	s.write("p.gw", "param x: float\nparam kind: str\nreturn -abs(x - 0.7) - (if kind == \"b\" { 0 } else { 1 })")
	args := []string{"p.gw", "x=1e-3..100:log", "kind=a,b,c", "--seed", "1", "--maximize", "result", "--trials"}
	s.sweep(append(args, "20")...).exits(0)
	first := s.column("x")
	s.sweep(append(args, "80")...).exits(0).says("20 of 80 points are done").says("kind=b")
	near := 0
	for _, row := range s.rows() {
		if result, _ := strconv.ParseFloat(row["result"], 64); result > -0.3 {
			near++
		}
	}
	// Points drawn at random would give two.
	if near < 8 || len(s.rows()) != 80 || !strings.HasPrefix(s.column("x"), first) {
		t.Errorf("%d of these are near the best: %s", near, s.column("result"))
	}
	s.sweep("x=1,2", "--minimize", "loss", "--out", "c.csv", "--", "echo", `{"cost": 1}`).exits(exitUsage).says(`has no "loss", only: cost`)
	s.sweep("x=0.0..1.0", "--trials", "5", "--", "true").exits(exitUsage).says("--minimize")
}

func TestASearchOutlastsATrialWithNoNumber(t *testing.T) {
	s := newSweeper(t)
	s.write("p.gw", `param n: int
let result: {str: float} = {}
if n != 1 { result["loss"] = if n == 2 { math.nan } else { float(n) } }
return result`)
	s.sweep("p.gw", "n=1..=1000:log", "--seed", "1", "--minimize", "loss", "--trials", "60").exits(0).says("the best loss is 3,")
	if values := strings.Fields(s.column("n")); len(slices.Compact(slices.Sorted(slices.Values(values)))) != 60 {
		t.Errorf("a value was tried twice: %v", values)
	}
	s.sweep("p.gw", "n=1..=4", "--out", "grid.csv", "--minimize", "loss").exits(0).says("the best loss is 3,")
}

func TestAPopulationClonesItsBestTrials(t *testing.T) {
	hereAndOnAHost(t, func(s sweeper) {
		s.write("p.gw", `param rate: float
let (total, rounds) = (0.0, 0)
for round in 0..12 {
    while round == 7 and not fs.exists("go") { print("waiting"); sleep(0.02) }
    total, rounds = total + rate, rounds + 1
    task.report(total + 0 * rate)
}
assert(rounds == 12)
return total`)
		args := []string{"p.gw", "rate=0.0..1.0", "--maximize", "result", "--trials", "4", "--clone-every", "5"}
		s.sweep(args...).says("waiting").signal(syscall.SIGKILL).wait()
		s.write("go", "")
		s.sweep(args...).exits(0).says("6 point(s) in results.csv, with 2 paused")
		s.sweep(args...).exits(0).says("6 point(s) in results.csv, with 2 paused")
		if states, _ := os.ReadDir(s.path("results.csv.points")); len(states) > 0 {
			s.Errorf("it has left %v", states)
		}
		rows := s.rows()
		for _, row := range rows {
			if row["status"] == "ok" && row["reports"] != "12" {
				s.Errorf("a trial has ended as %v", row)
			}
		}
		// The sample's rates rise, so the first is replaced by a clone of the last.
		if rows[0]["status"] != "paused" || rows[0]["reports"] != "5" || rows[4]["parent"] != "4" || rows[4]["rate"] == rows[3]["rate"] {
			s.Errorf("the rows are %v", rows)
		}
	})
}
