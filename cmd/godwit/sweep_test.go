//go:build unix

package main

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/host/cluster"
)

// A sweeper runs sweeps in a folder apart from GODWIT_HOME, which no point may use.
type sweeper struct {
	*rig
	home string
}

func newSweeper(t *testing.T) sweeper {
	r := newRig(t, "TMPDIR="+t.TempDir())
	return sweeper{&rig{t, t.TempDir(), r.env}, r.folder}
}

func (s sweeper) sweep(args ...string) *process {
	p := s.prepare(native, append([]string{"sweep"}, args...)...)
	p.command.Dir = s.folder
	return p.start()
}

// rows reads results.csv, which must be whole whenever it is there.
func (s sweeper) rows() (rows []map[string]string) {
	s.Helper()
	lines, err := csv.NewReader(strings.NewReader(textOf(s.path("results.csv")))).ReadAll()
	s.check(err)
	for i := 1; i < len(lines); i++ {
		rows = append(rows, map[string]string{})
		for n, name := range lines[0] {
			rows[i-1][name] = lines[i][n]
		}
	}
	return rows
}

// expectSquares checks that every row is there once and in order, and counts those of each host.
func (s sweeper) expectSquares(points int) map[string]int {
	s.Helper()
	rows, hosts := s.rows(), map[string]int{}
	for i, row := range rows {
		if hosts[row["host"]]++; row["n"] != strconv.Itoa(i+1) || row["status"] != "ok" || row["result"] != strconv.Itoa((i+1)*(i+1)) {
			s.Fatalf("row %d is %v", i+1, row)
		}
	}
	if len(rows) != points {
		s.Fatalf("there are %d rows, not %d", len(rows), points)
	}
	return hosts
}

func (s sweeper) cost() (sum float64) {
	for _, row := range s.rows() {
		cost, err := strconv.ParseFloat(row["cost"], 64)
		s.check(err)
		sum += cost
	}
	return sum
}

// gated returns the arguments of 30 points, of which those after the tenth wait for the file "go".
func (s sweeper) gated(kind string) []string {
	if kind == "command" {
		script := `echo $1 >> "$2/ran"; while [ $1 -gt 10 ] && [ ! -e "$2/go" ]; do sleep 0.05; done; echo $(($1 * $1))`
		return []string{"--name", "s", "n=1..=30", "--", "sh", "-c", script, "sh", "{n}", s.folder}
	}
	s.write("p.gw", "param n: int\nfs.append(\"ran\", f\"{n}\\n\")\nwhile n > 10 and not fs.exists(\"go\") { sleep(0.05) }\nreturn n * n")
	return []string{"--name", "s", "p.gw", "n=1..=30"}
}

func (s sweeper) timesRun(n int) int {
	return len(slices.DeleteFunc(strings.Fields(textOf(s.path("ran"))), func(word string) bool { return word != strconv.Itoa(n) }))
}

func forBothKinds(t *testing.T, test func(s sweeper, kind string)) {
	t.Parallel()
	for _, kind := range []string{"program", "command"} {
		t.Run(kind, func(t *testing.T) { test(newSweeper(t), kind) })
	}
}

func TestASweepThatIsKilledGivesEveryRowOnce(t *testing.T) {
	forBothKinds(t, func(s sweeper, kind string) {
		args := s.gated(kind)
		first := s.sweep(args...)
		first.awaits("ten rows", func() bool { return len(s.rows()) == 10 })
		s.sweep(args...).exits(exitUsage).says("another sweep is writing")
		sweeps, err := cluster.Open(s.home).Sweeps(s.Context(), 4)
		if err != nil || len(sweeps) != 1 || sweeps[0].OK != 10 || sweeps[0].Points != 30 || len(sweeps[0].Rows) != 4 {
			s.Errorf("others see %+v (%v)", sweeps, err)
		}
		first.signal(syscall.SIGKILL).wait()
		// The last row is torn.
		journal := textOf(s.path("results.csv.journal"))
		s.write("results.csv.journal", journal[:strings.LastIndex(journal, `{"row"`)+20])
		s.write("go", "")
		s.sweep(args...).exits(0).says("9 of 30 points are done")
		s.expectSquares(30)
		runs := 0
		for n := 1; n <= 10; n++ {
			runs += s.timesRun(n)
		}
		if runs != 11 {
			s.Errorf("the first ten points ran %d times", runs)
		}
	})
}

func TestASweepOutlivesItsHosts(t *testing.T) {
	forBothKinds(t, func(s sweeper, kind string) {
		north, _ := s.hostWith("north", "--cores", "2", "--allow", "exec")
		run := s.sweep(s.gated(kind)...)
		run.awaits("two points to wait", func() bool { return s.timesRun(12) > 0 && s.timesRun(11) > 0 })
		if tasks := ask[[]cluster.TaskStatus](s.rig, "ps"); len(tasks) != 3 || tasks[1].ID != "s/11" || tasks[1].Host != "north" {
			s.Errorf("ps gives %+v", tasks)
		}
		s.hostWith("south", "--cores", "2", "--allow", "exec")
		run.awaits("the new host to be used", func() bool { return s.timesRun(14) > 0 })
		north.signal(syscall.SIGKILL)
		run.says(`host "north" was lost`)
		s.write("go", "")
		run.exits(0)
		if hosts := s.expectSquares(30); hosts["north"] != 10 || hosts["south"] != 20 {
			s.Errorf("the rows are from %v", hosts)
		}
		s.start("ps", "s").exits(exitUsage)
	})
}

// travellingPoint says when it begins, and returns the hosts that it has been on once the file "go" is there.
const travellingPoint = `param n: int
fn helper() -> str {
    while not fs.exists("go") { sleep(0.02) }
    return host.name()
}
print("begun", n)
let child = spawn helper()
let seen = [host.name()]
while true {
    let over = fs.exists("go")
    if host.name() != seen.last() { seen.push(host.name()); print("now on", host.name()) }
    if over { break }
    sleep(0.02)
}
return ">".join(seen) + " " + await child`

func TestAnEvictedPointGoesOn(t *testing.T) {
	s := newSweeper(t)
	s.write("p.gw", travellingPoint)
	north, _ := s.hostWith("north", "--cores", "1")
	args := []string{"p.gw", "n=1", "--name", "s"}
	first := s.sweep(args...).says("begun 1")
	s.hostWith("south", "--cores", "1")
	north.signal(syscall.SIGTERM).exits(0)
	first.says("now on south").signal(syscall.SIGTERM).exits(exitPaused)
	s.hostWith("east", "--cores", "1")
	s.start("drain", "south").exits(0)
	second := s.sweep(args...).says("now on east")
	s.slowly("the helper to follow", func() bool { return s.task("s/1/1").Host == "east" })
	s.hostWith("west", "--cores", "1")
	s.start("migrate", "s/1", "west").exits(0)
	s.write("go", "")
	second.exits(0)
	row := s.rows()[0]
	// If south had not been heard of in time, the point waited at home.
	if result := strings.Replace(row["result"], ">home>south", ">south", 1); result != "north>south>east>west east" || row["host"] != "west" || strings.Contains(second.output(), "begun") {
		t.Errorf("the row is %v, after\n%s%s", row, first.output(), second.output())
	}
}

func TestValuesStayText(t *testing.T) {
	values := []string{"a b;touch made", "$(touch made)", "=1+1", "-5", "{v}"}
	for _, where := range []string{"home", "north"} {
		t.Run(where, func(t *testing.T) {
			s := newSweeper(t)
			s.hostWith("closed")
			if where == "north" {
				s.hostWith("north", "--allow", "exec")
			}
			args := []string{"--collect", "**", "v=" + strings.Join(values, ","), "--", "printf", "%s", "{v}"}
			s.sweep(args...).exits(0)
			s.sweep(append([]string{"--out", "r.jsonl"}, args...)...).exits(0)
			lines, rows := strings.Split(textOf(s.path("r.jsonl")), "\n"), s.rows()
			for i, value := range values {
				var exact struct{ V, Result, Host string }
				s.check(json.Unmarshal([]byte(lines[i]), &exact))
				cell := strings.Replace(value, "=", "'=", 1)
				if exact.V != value || exact.Result != value || exact.Host != where || rows[i]["v"] != cell || rows[i]["result"] != cell {
					t.Errorf("%s gives %s and %v", value, lines[i], rows[i])
				}
			}
			if files, _ := os.ReadDir(s.folder); len(files) != 4 {
				t.Errorf("the folder holds %v", files)
			}
		})
	}
}

func hereAndOnAHost(t *testing.T, test func(s sweeper)) {
	t.Parallel()
	t.Run("here", func(t *testing.T) { test(newSweeper(t)) })
	t.Run("on a host", func(t *testing.T) {
		s := newSweeper(t)
		s.hostWith("north", "--allow", "exec")
		test(s)
	})
}

func TestEachCommandHasItsOwnFolder(t *testing.T) {
	hereAndOnAHost(t, func(s sweeper) {
		s.write("data/in.txt", "sent\n")
		s.check(os.Chmod(s.write("legacy", fmt.Sprintf(`#!/bin/sh
[ $1 = 3 ] && mkdir %q 2>/dev/null && exit 1
[ $1 = 4 ] && { echo why > log.txt; echo no luck >&2; exit 3; }
echo $1 >> data/in.txt; mkdir out; head -c 6000000 /dev/zero > out/big$1; touch scratch
echo " $(($1 * $1)) "`, s.path("tried"))), 0o700))
		s.sweep("n=1..=4", "--send", "data", "--collect", "**/*.txt", "--collect", "out/big{n}", "--retries", "1", "--", "./legacy", "{n}").exits(exitFailed)
		rows := s.rows()
		if rows[2]["result"] != "9" || rows[3]["status"] != "failed" || rows[3]["error"] != "exit status 3: no luck" || textOf(s.path("results.csv.files/4/log.txt")) != "why\n" {
			s.Errorf("the rows are %v", rows)
		}
		files, _ := os.ReadDir(s.path("results.csv.files/2"))
		if got := textOf(s.path("results.csv.files/2/data/in.txt")); got != "sent\n2\n" || len(files) != 2 || len(textOf(s.path("results.csv.files/2/out/big2"))) != 6000000 {
			s.Errorf("point 2 has %q, and %v", got, files)
		}
		s.sweep("n=1", "--out", "none.csv", "--collect", "typo.txt", "--", "touch", "made{n}.txt").exits(0).says("point 1 left no file that --collect matches")
	})
}

func TestACommandsChildrenDieWithIt(t *testing.T) {
	hereAndOnAHost(t, func(s sweeper) {
		// A reader of the pipe sees its end only when every process that has it open has gone.
		s.check(syscall.Mkfifo(s.path("pipe"), 0o600))
		args := []string{"n=1", "--", "sh", "-c", `exec 3>"$0"; sleep 300 & echo begun >&3; wait`, s.path("pipe")}
		for _, how := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
			reader, run := s.prepare(binary{"cat"}, s.path("pipe")).start(), s.sweep(args...)
			reader.says("begun")
			run.signal(how).wait()
			reader.exits(0)
		}
		reader := s.prepare(binary{"cat"}, s.path("pipe")).start()
		s.sweep(append([]string{"--timeout", "1s"}, args...)...).exits(exitFailed).says("timed out after 1s")
		if reader.output() != "" { // On a loaded machine it may not have got that far.
			reader.exits(0)
		}
	})
}

func TestAFullDiskStopsASweepCleanly(t *testing.T) {
	s := newSweeper(t)
	s.write("p.gw", "param n: int\nreturn n * n")
	limited := s.prepare(binary{"sh", "-c", `ulimit -f 8; exec godwit "$@"`, "sh"}, "sweep", "p.gw", "n=1..=500")
	limited.command.Dir = s.folder
	limited.start().exits(exitUsage).says("cannot write the journal results.csv.journal: file too large")
	done := len(s.rows())
	s.sweep("p.gw", "n=1..=500").exits(0).says(fmt.Sprintf("going on: %d of 500", done))
	s.expectSquares(500)
}

// priced has a cheap host and a dear one, and returns the arguments of points of a quarter second.
func (s sweeper) priced(points int, more ...string) []string {
	s.hostWith("cheap", "--cores", "2", "--price", "1")
	s.hostWith("dear", "--cores", "4", "--price", "100")
	s.write("p.gw", "param n: int\nsleep(0.25)\nreturn n * n")
	return append([]string{"p.gw", fmt.Sprint("n=1..=", points)}, more...)
}

func TestDearHostsAreUsedOnlyWhenNeeded(t *testing.T) {
	t.Parallel()
	for flags, wantDear := range map[string]bool{
		"--deadline 1h --budget 1e6": false, "--deadline 1h --budget 1e6 --optimize time": true, "--deadline 1500ms --budget 1e6": true, "--budget 24 --optimize time": false,
	} {
		t.Run(flags, func(t *testing.T) {
			s := newSweeper(t)
			s.sweep(s.priced(14, strings.Fields(flags)...)...).exits(0)
			if hosts := s.expectSquares(14); hosts["cheap"] == 0 || hosts["dear"] > 0 != wantDear || s.cost() < 0.25*float64(hosts["cheap"]+100*hosts["dear"]) {
				t.Errorf("the rows are from %v, and cost %v", hosts, s.cost())
			}
		})
	}
}

func TestABudgetHoldsAcrossRuns(t *testing.T) {
	s := newSweeper(t)
	args := s.priced(20, "--deadline", "100ms")
	s.sweep(append(args, "--budget", "2.5")...).exits(exitFailed).says("the budget is used up").says("the deadline of 100ms cannot be met")
	s.sweep(append(args, "--budget", "2.5")...).exits(exitFailed)
	if len(s.rows()) >= 10 || s.cost() > 2.5 {
		t.Errorf("%d rows cost %v", len(s.rows()), s.cost())
	}
	s.sweep(append(args, "--budget", "1e6")...).exits(0)
	s.expectSquares(20)
}

func TestAPointThatNeverEndsIsStoppedByTheBudget(t *testing.T) {
	s := newSweeper(t)
	s.hostWith("north", "--cores", "1", "--price", "1")
	s.write("p.gw", "param n: int\nprint(\"begun\")\nsleep(1000)")
	s.sweep("p.gw", "n=1", "--budget", "100").says("begun").signal(syscall.SIGKILL).wait()
	run := s.sweep("p.gw", "n=1", "--budget", "0.4", "--json").exits(exitFailed)
	if run.says(`"ok": 0`); strings.Contains(run.output(), "begun") {
		t.Errorf("the kill hid what was spent:\n%s", run.output())
	}
	s.sweep("p.gw", "n=1", "--budget", "3").exits(exitFailed).says("the budget is used up")
}

func TestSweepBar(t *testing.T) {
	status := cluster.SweepStatus{Points: 200, OK: 98, Failed: 2, Rate: 0.5, SecondsLeft: 200.2, Spent: 12.3456, Budget: 400}
	if got := sweepBar(status, 70); got != "[#####     ] 100/200  2 failed  30/min  3m20s left  cost 12.35 of 400" {
		t.Error(got)
	}
	if got := sweepBar(status, 12); got != "100/200  2 " {
		t.Error(got)
	}
}

func TestAPointLeavesASlowHost(t *testing.T) {
	onlyWhenSlow(t)
	s := newSweeper(t)
	north, _ := s.hostWith("north", "--cores", "1")
	s.write("p.gw", "param n: int\nprint(\"begun\")\nlet x = 1\nwhile host.name() == \"north\" { for i in 0..1_000_000 { x = x *% 31 +% i } }\nreturn n * n")
	run := s.sweep("p.gw", "n=1").says("begun")
	s.hostWith("south", "--cores", "1")
	time.Sleep(2 * time.Second) // The sweep sees how fast the point can go.
	run.awaits("the point to move", func() bool {
		north.signal(syscall.SIGSTOP)
		time.Sleep(400 * time.Millisecond)
		north.signal(syscall.SIGCONT)
		time.Sleep(20 * time.Millisecond)
		return strings.Contains(run.output(), "1 point(s)")
	})
	if hosts := s.expectSquares(1); hosts["south"] != 1 || strings.Count(run.output(), "begun") != 1 || strings.Contains(run.output(), "lost") {
		t.Errorf("it ended on %v, after\n%s", hosts, run.output())
	}
}

func TestShortAndLongPointsGiveTheSameOnAHost(t *testing.T) {
	s := newSweeper(t)
	s.write("p.gw", `param n: int
print("begun", n, end="")
let (x, since) = (random.float(), time.elapsed())
while n == 5 and time.elapsed() < since + 0.1 { }
if n == 9 { print("x" * 100_000) }
assert(n != 14)
return x`)
	args := []string{"p.gw", "n=1..=30", "--seed", "1"}
	s.sweep(args...).exits(exitFailed)
	here := s.column("result") + s.column("error")
	s.check(os.Remove(s.path("results.csv.journal")))
	s.hostWith("north", "--cores", "1")
	run := s.sweep(args...).exits(exitFailed)
	if there := s.column("result") + s.column("error"); there != here || strings.Count(s.column("host"), "north") != 30 || strings.Count(run.output(), "begun") != 30 {
		t.Errorf("the host gives %s, and not %s, after\n%.2000s", there, here, run.output())
	}
}
