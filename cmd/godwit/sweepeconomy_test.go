//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/host/cluster"
)

// printedJSON decodes the object in an output that may also have notices.
func printedJSON[T any](p *process) (value T) {
	p.rig.Helper()
	text := "\n" + p.output()
	p.rig.check(json.NewDecoder(strings.NewReader(text[max(0, strings.Index(text, "\n{")):])).Decode(&value))
	return value
}

func (s sweeper) estimate(args ...string) cluster.SweepEstimate {
	s.Helper()
	run := s.sweep(append([]string{"--dry-run", "--json"}, args...)...).exits(0)
	return printedJSON[struct{ Estimate cluster.SweepEstimate }](run).Estimate
}

// hostCheapIn starts a host whose price of 100 falls to another, for two hours, after some time.
func (s sweeper) hostCheapIn(wait time.Duration, price string) {
	s.env = append(s.env, "TZ=UTC")
	from := time.Now().UTC().Add(wait)
	period := fmt.Sprintf("%s-%s=%s", from.Format(time.TimeOnly), from.Add(2*time.Hour).Format(time.TimeOnly), price)
	s.hostWith("north", "--cores", "1", "--price", "100", "--price-at", period)
	s.write("p.gw", "param n: int\nreturn n * n")
}

func TestAPointsChildrenAreCharged(t *testing.T) {
	s := newSweeper(t)
	s.hostWith("free", "--cores", "1", "--allow", "exec")
	s.hostWith("dear", "--cores", "1", "--allow", "exec", "--price", "100")
	s.write("p.gw", "param n: int\nfn work() { os.run([\"sleep\", \"300\"]) }\nlet child = spawn work() with (on=\"dear\")\nawait child")
	run := s.sweep("p.gw", "n=1", "--optimize", "cost", "--budget", "50", "--json").exits(exitFailed).says("the budget is used up")
	status := printedJSON[struct{ Hosts []cluster.SweepHost }](run)
	if dear := status.Hosts[0]; dear.Name != "dear" || dear.Spent == 0 {
		t.Errorf("the hosts are %+v", status.Hosts)
	}
}

func TestHostsStopWhileASweepIsSuspended(t *testing.T) {
	forBothKinds(t, func(s sweeper, kind string) {
		s.hostWith("north", "--cores", "1", "--allow", "exec", "--price", "1")
		s.write("p.gw", "param n: int\nfs.append(\"ran\", \"11\\n\")\nwhile not fs.exists(\"go\") { sleep(0.05) }\nreturn n * n")
		args := []string{"p.gw", "n=1"}
		if kind == "command" {
			args = []string{"n=1", "--", "sh", "-c", `echo 11 >> "$0/ran"; until [ -e "$0/go" ]; do sleep 0.05; done; echo {n}`, s.folder}
		}
		run := s.sweep(append([]string{"--budget", "2"}, args...)...)
		// On a loaded machine the money may be gone first, and the process too.
		run.awaits("the point to begin", func() bool { return s.timesRun(11) > 0 || strings.Contains(run.output(), "used up") })
		_ = run.command.Process.Signal(syscall.SIGSTOP)
		s.slowly("the host to stop the point", func() bool { return ask[[]cluster.HostStatus](s.rig, "hosts")[0].Tasks == 0 })
		_ = run.command.Process.Signal(syscall.SIGCONT)
		run.exits(exitFailed).says("the budget is used up")
		s.write("go", "")
		s.sweep(append([]string{"--budget", "1e6"}, args...)...).exits(0)
		s.expectSquares(1)
	})
}

func TestASweepWaitsForACheapPeriodOnlyIfItMay(t *testing.T) {
	s := newSweeper(t)
	s.hostCheapIn(5*time.Hour, "1")
	s.sweep("p.gw", "n=1..=3", "--deadline", "10h").says(`for host "north", whose price is then 1`).signal(syscall.SIGTERM).exits(exitPaused)
	if rows := s.rows(); len(rows) != 1 {
		t.Errorf("one point is to be timed, and the rows are %v", rows)
	}
	now, later := s.estimate("p.gw", "n=1..=3", "--deadline", "1h"), s.estimate("p.gw", "n=1..=3", "--deadline", "10h")
	if now.Left != 2 || !now.Fits || later.Cost >= now.Cost || later.Seconds < 4*3600 || later.Quotes[0].LowestPrice != 1 {
		t.Errorf("the estimates are %+v and %+v", now, later)
	}
	s.sweep("p.gw", "n=1..=3", "--deadline", "1h").exits(0)
	s.expectSquares(3)
}

func TestASweepWithNoMoneyRunsOnceAHostIsFree(t *testing.T) {
	s := newSweeper(t)
	s.hostCheapIn(2*time.Second, "0")
	s.sweep("p.gw", "n=1..=3", "--budget", "0").exits(0)
	if hosts := s.expectSquares(3); hosts["north"] != 3 || s.cost() != 0 {
		t.Errorf("the rows are from %v, and cost %v", hosts, s.cost())
	}
}

func TestAReservationLastsAsLongAsItsSweep(t *testing.T) {
	s := newSweeper(t)
	s.hostWith("north", "--cores", "2", "--price", "1", "--price-busy", "2")
	s.write("long.gw", "param n: int\nsleep(0.2)\nwhile n > 1 { sleep(1) }")
	s.write("p.gw", "param n: int\nreturn n * n")
	s.sweep("long.gw", "n=1", "--out", "long.csv").exits(0)
	first := s.sweep("long.gw", "n=1..=5000", "--out", "long.csv", "--reserve", "--deadline", "1000h", "--optimize", "time")
	first.says("cores are reserved on north: the sweep will end in time")
	args := []string{"p.gw", "n=1..=3", "--reserve", "--deadline", "1m"}
	s.slowly("the host to be taken, and dearer", func() bool {
		quote := s.estimate(args...).Quotes[0]
		return quote.Cores == 0 && quote.Price == 3
	})
	second := s.sweep(args...).says("whose cores other sweeps have reserved").says("the deadline of 1m0s cannot be met")
	if own := ask[[]cluster.HostStatus](s.rig, "hosts")[0]; own.Price != 1 || len(s.rows()) > 0 {
		t.Errorf("the host lists %+v, and the second sweep has %v", own, s.rows())
	}
	first.signal(syscall.SIGKILL).wait()
	second.exits(0)
	s.expectSquares(3)
}

func TestADryRunSaysWhatASweepWouldCost(t *testing.T) {
	s := newSweeper(t)
	s.hostWith("north", "--cores", "2", "--price", "3")
	s.write("p.gw", "param n: int\nsleep(0.05)\nreturn n * n")
	s.sweep("p.gw", "n=1..=101", "--dry-run", "--deadline", "100h").exits(0).says("has no measured point").says("one value for each param")
	if files, _ := os.ReadDir(s.folder); len(files) != 1 {
		t.Errorf("the folder holds %v", files)
	}
	s.sweep("p.gw", "n=1").exits(0)
	// A run would cut the torn end off.
	journal := textOf(s.path("results.csv.journal")) + "torn"
	s.write("results.csv.journal", journal)
	e := s.estimate("p.gw", "n=1..=101", "--deadline", "100h")
	if want := e.Spent + 100*3*e.Quotes[0].SecondsPerPoint; !e.Known || !e.Fits || e.Left != 100 || e.Cost < 0.999*want || e.Cost > 1.001*want || want < 15 {
		t.Errorf("the estimate is %+v, and the cost should be %v", e, want)
	}
	s.sweep("p.gw", "n=1..=101", "--dry-run", "--budget", "1").exits(0).says("the budget of 1 is too small").says("would do")
	if plain := s.sweep("p.gw", "n=1", "--dry-run").exits(0).output(); plain != "1 point(s)\nn=1\n" || textOf(s.path("results.csv.journal")) != journal {
		t.Errorf("it has changed the journal, or printed %q", plain)
	}
}

func TestBadPricesAreRefused(t *testing.T) {
	s := newSweeper(t)
	for flags, want := range map[string]string{
		"--price-at 22-06=1":                                "write FROM-UNTIL=COST",
		"--price-at 22:00-06:00=-1":                         "a price from 0 up",
		"--price-at 06:00-06:00=1":                          "ends when it begins",
		"--price-busy nan":                                  "a number from 0 up",
		"--price-at 22:00-06:00=1 --price-at 05:00-07:00=2": "22:00-06:00=1 and 05:00-07:00=2 overlap",
	} {
		s.start(append([]string{"host", "--name", "north"}, strings.Fields(flags)...)...).exits(exitUsage).says(want)
	}
	s.sweep("--reserve", "n=1", "--", "echo", "{n}").exits(exitUsage).says("--reserve needs a deadline")
}
