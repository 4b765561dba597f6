//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// column returns a cell of each row, parted by spaces.
func (s sweeper) column(name string) string {
	s.Helper()
	var cells []string
	for _, row := range s.rows() {
		cells = append(cells, row[name])
	}
	return strings.Join(cells, " ")
}

func (s sweeper) expectColumn(name, want string) {
	s.Helper()
	if got := s.column(name); got != want {
		s.Errorf("the column %s is %q, not %q", name, got, want)
	}
}

func TestASweepIsExtendedNarrowedAndKilled(t *testing.T) {
	forBothKinds(t, func(s sweeper, kind string) {
		over := func(values string) []string {
			args := s.gated(kind)
			args[slices.Index(args, "n=1..=30")] = "n=" + values
			return args
		}
		s.sweep(over("4..=6")...).exits(0)
		s.sweep(over("3..=7")...).exits(0).says("3 of 5 points are done")
		s.sweep(over("5")...).exits(0).says("beside 4 earlier row(s)")
		killed := s.sweep(over("12,1..=8")...)
		killed.awaits("the points that do not wait", func() bool { return len(s.rows()) == 8 && s.timesRun(12) > 0 })
		killed.signal(syscall.SIGKILL).wait()
		s.write("go", "")
		s.sweep(over("1..=12")...).exits(0)
		seen := map[string]bool{}
		for _, row := range s.rows() {
			var n int
			_, err := fmt.Sscan(row["n"], &n)
			s.check(err)
			// A command that is killed starts again.
			if runs := s.timesRun(n); seen[row["n"]] || row["result"] != fmt.Sprint(n*n) || runs != 1 && (kind != "command" || n != 12) {
				s.Errorf("the row %v is of %d runs", row, runs)
			}
			seen[row["n"]] = true
		}
		if len(seen) != 12 || !strings.HasPrefix(s.column("n"), "4 5 6 3 7 ") {
			s.Errorf("the rows have %s", s.column("n"))
		}
	})
}

// expectRepeatable runs each row of a sweep again by its seed.
func (s sweeper) expectRepeatable(b binary) {
	s.Helper()
	s.write("p.gw", "param n: int\nlet x = random.float() * n\nprint(x)\nreturn x")
	s.sweep("p.gw", "n=1..=2", "--repeat", "2").exits(0)
	s.expectColumn("repeat", "1 2 1 2")
	seeds := map[string]bool{}
	for _, row := range s.rows() {
		seeds[row["run_seed"]] = true
		s.expectPrinted(s.prepare(b, "run", s.path("p.gw"), "n="+row["n"], "--seed", row["run_seed"]).start().exits(0), row["result"]+"\n")
	}
	if len(seeds) != 4 {
		s.Errorf("the seeds are %s", s.column("run_seed"))
	}
}

func TestEachRowHasASeedThatRepeatsIt(t *testing.T) {
	s := newSweeper(t)
	s.expectRepeatable(native)
	s.check(os.Remove(s.path("results.csv.journal")))
	s.sweep("p.gw", "n=1..=2", "--seed", "7", "--same-seed").exits(0)
	s.expectColumn("run_seed", "7 7")
	s.check(os.Remove(s.path("results.csv.journal")))
	s.sweep("n=1..=2", "--", "echo", "{run_seed}").exits(0)
	s.expectColumn("result", s.column("run_seed"))
}

const waitingPoint = `param n: int
param scale = 1
print("begun", n)
while n > 1 and not fs.exists("go") { sleep(0.02) }
return n * scale`

func TestAnEditedProgramIsRefusedUntilItsOwnerChooses(t *testing.T) {
	s := newSweeper(t)
	s.write("p.gw", waitingPoint)
	first := s.sweep("p.gw", "n=1..=2").says("begun 2")
	first.awaits("a row", func() bool { return len(s.rows()) == 1 })
	first.signal(syscall.SIGTERM).exits(exitPaused)
	s.write("go", "")
	s.write("p.gw", strings.Replace(waitingPoint, "n * scale", "-n * scale", 1))
	s.sweep("p.gw", "n=1..=3").exits(exitUsage).says("the program has changed").says("--rerun").says("--update")
	if updated := s.sweep("p.gw", "n=1..=3", "scale=1", "--update").exits(0); strings.Contains(updated.output(), "begun 2") {
		t.Errorf("the paused point started again:\n%s", updated.output())
	}
	s.expectColumn("result", "1 -2 -3")
	s.expectColumn("scale", "1 1 1")
	if codes := strings.Fields(s.column("code")); len(codes) != 3 || codes[1] != codes[0]+"+"+codes[2] {
		t.Errorf("the codes are %q", codes)
	}
	s.sweep("p.gw", "n=1..=3", "--rerun").exits(0).says("all the points have been run")
	s.write("p.gw", waitingPoint+" * 10")
	s.sweep("p.gw", "n=1..=2", "--rerun").exits(0)
	s.expectColumn("result", "10 20")
	if old := textOf(s.path("results.csv.old")); !strings.Contains(old, ",ok,-3,") {
		t.Errorf("the earlier rows have become\n%s", old)
	}
}

func TestAFileThatACommandIsSentIsPartOfItsCode(t *testing.T) {
	s := newSweeper(t)
	s.write("in.txt", "a")
	s.sweep("n=1", "--", "cat", "in.txt").exits(0)
	s.write("in.txt", "b")
	s.sweep("n=1..=2", "--", "cat", "in.txt").exits(exitUsage).says(`"in.txt" has changed`)
	// The sweep's own files do not count, though they are in the folder.
	whole := []string{"--rerun", "--send", ".", "--", "cat", "in.txt"}
	s.sweep(append([]string{"n=1"}, whole...)...).exits(0)
	s.sweep(append([]string{"n=1..=2"}, whole...)...).exits(0).says("1 of 2 points are done")
	s.expectColumn("result", "b b")
}

// The first release wrote these files. It was killed with two rows, while points 3 and 4 waited.
func TestASweepOfVersion1IsExtended(t *testing.T) {
	s := newSweeper(t)
	s.check(os.CopyFS(s.folder, os.DirFS(filepath.Join("testdata", "frozen", "sweep.1"))))
	s.write("go", "")
	s.write("table.csv", textOf(s.path("table.csv"))+"5\n")
	if run := s.sweep("p.gw", "--table", "table.csv", "--seed", "3").exits(0); strings.Count(run.output(), "begun") != 1 {
		t.Errorf("not only the new point began:\n%s", run.output())
	}
	s.expectSquares(5)
	if seeds := s.column("run_seed"); !strings.HasPrefix(seeds, "3 3 3 3 ") || strings.HasSuffix(seeds, " 3") {
		t.Errorf("the seeds are %s", seeds)
	}
	s.sweep("x=0..=1.5:0.5", "--out", "command.csv", "--", "echo", "{x}").exits(0).says("3 of 4 points are done")
}

func TestResultsAreWrittenThroughALink(t *testing.T) {
	t.Parallel()
	for _, before := range []string{"", "mine"} {
		t.Run(before, func(t *testing.T) {
			s := newSweeper(t)
			s.check(os.Mkdir(s.path("far"), 0o700))
			if before != "" {
				s.write("far/rows.csv", before)
			}
			s.check(os.Symlink("far/rows.csv", s.path("results.csv")))
			s.sweep("n=1", "--", "echo", `{"a": 1.50, "b": "x"}`).exits(0)
			_, err := os.Readlink(s.path("results.csv"))
			if rows := textOf(s.path("far/rows.csv")); err != nil || !strings.Contains(rows, "n,status,a,b,host") || textOf(s.path("far/rows.csv.old")) != before {
				t.Errorf("the link gives %v, and its file has\n%s", err, rows)
			}
		})
	}
}

func TestABadHostCannotEatTheSweep(t *testing.T) {
	t.Parallel()
	for lack, args := range map[string][]string{
		"the command": {"--", "square", "{n}"},
		"a module":    {"--", "sh", "-c", `square $0 || exit 1`, "{n}"},
		"memory":      {"p.gw"},
	} {
		t.Run(lack, func(t *testing.T) {
			s := newSweeper(t)
			s.write("p.gw", "param n: int\nlet xs = [n] * 4_000_000\nsleep(0.02)\nreturn xs[0] * xs[-1]")
			s.check(os.Chmod(s.write("bin/square", "#!/bin/sh\nsleep 0.02; echo $(($1 * $1))"), 0o700))
			s.hostWith("bad", "--cores", "2", "--allow", "exec", "--memory", "16MiB")
			equipped := &rig{t, s.folder, append(slices.Clone(s.env), "PATH="+s.path("bin")+":"+os.Getenv("PATH"))}
			equipped.hostWith("good", "--cores", "1", "--allow", "exec")
			s.sweep(append([]string{"n=1..=12"}, args...)...).exits(0).says(`host "bad" is rested`)
			if hosts := s.expectSquares(12); hosts["good"] != 12 {
				t.Errorf("the rows are from %v", hosts)
			}
		})
	}
}

func TestAPointsOwnFailureIsNotBlamedOnHosts(t *testing.T) {
	s := newSweeper(t)
	s.hostWith("north", "--cores", "1", "--allow", "exec")
	s.hostWith("south", "--cores", "1", "--allow", "exec")
	s.sweep("n=1..=12", "--", "sh", "-c", `echo $1 >> "$0"; exit 1`, s.path("ran"), "{n}").exits(exitFailed).says("of which 12 failed")
	if runs := strings.Fields(textOf(s.path("ran"))); len(runs) != 12 {
		t.Errorf("the runs were of %q", runs)
	}
	s.sweep("n=1..=12", "--", "no-such-program").exits(exitFailed).says("of which 12 failed")
}
