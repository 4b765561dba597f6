//go:build unix

package main

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/host/slurm"
)

func TestASweepOnARealSlurm(t *testing.T) {
	s := newSweeper(t)
	s.startSlurm(2)
	s.write("p.gw", travellingPoint)
	jobs := s.slurmUp("--nodes", "2")
	run := s.sweep("p.gw", "n=1..=3", "--name", "s").says("begun 1").says("begun 2")
	victim := jobs[slices.IndexFunc(jobs, func(j slurm.Job) bool { return j.Host == s.task("s/1").Host })]
	s.tool("scancel", victim.ID)
	run.says("is draining")
	s.write("go", "")
	run.exits(0)
	rows := s.rows()
	if len(rows) != 3 || rows[0]["host"] == victim.Host || !strings.HasPrefix(rows[0]["result"], victim.Host+">"+rows[0]["host"]) || strings.Count(run.output(), "begun 1") != 1 {
		t.Errorf("the rows are %v, after\n%s", rows, run.output())
	}
	s.start("slurm", "down").exits(0)
	if left := s.tool("squeue", "-h"); left != "" {
		t.Errorf("the queue has %s", left)
	}

	// With --slurm, the sweep gets its own nodes: one at first, and another since points wait.
	s.check(os.Remove(s.path("go")))
	s.check(os.Remove(s.path("results.csv.journal")))
	script := `echo $1 >> "$2/ran"; while [ ! -e "$2/go" ]; do sleep 0.05; done; echo $(($1 * $1))`
	run = s.sweep("n=1..=6", "--slurm", "--cpus-per-task 2 --time=5", "--slurm-nodes", "2", "--", "sh", "-c", script, "sh", "{n}", s.folder)
	run.awaits("a second node", func() bool { return s.timesRun(4) > 0 })
	s.write("go", "")
	run.exits(0)
	if hosts := s.expectSquares(6); len(hosts) != 2 || hosts["home"] > 0 {
		t.Errorf("the rows are from %v", hosts)
	}
	s.slowly("the nodes to be given back", func() bool { return s.tool("squeue", "-h") == "" })
	s.sweep("n=1", "--out", "no.csv", "--slurm", "--partition=absent", "--", "true").says("partition").wait()
}
