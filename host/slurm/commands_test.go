//go:build unix

package slurm

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/host/cluster"
)

// fakeSlurm puts scripts on the path in place of Slurm's commands, and returns what tells how they were called.
func fakeSlurm(t *testing.T, p *Pool, scripts map[string]string) (calls func() string) {
	folder := t.TempDir()
	for _, name := range []string{"sbatch", "squeue", "scancel", "sinfo"} {
		text := "#!/bin/sh\ncd \"$FAKE\"\necho " + name + " \"$@\" >>calls\n" + scripts[name] + "\n"
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", folder+":"+os.Getenv("PATH"))
	t.Setenv("FAKE", folder)
	t.Setenv("SCRIPT", p.script())
	return func() string {
		text, _ := os.ReadFile(filepath.Join(folder, "calls")) // There may have been none.
		return string(text)
	}
}

func TestAHostInheritsNoMemoryFromAnEnclosingJob(t *testing.T) {
	p := newPool(t)
	calls := fakeSlurm(t, p, map[string]string{"sbatch": `echo "[$SLURM_MEM_PER_NODE$SLURM_MEM_PER_CPU$SLURM_CONF]" >>calls; echo 7`})
	t.Setenv("SLURM_MEM_PER_NODE", "64000")
	t.Setenv("SLURM_MEM_PER_CPU", "500")
	t.Setenv("SLURM_CONF", "kept")
	if _, err := p.Up(t.Context(), Request{Nodes: 1}); err != nil || !strings.Contains(calls(), "[kept]") {
		t.Errorf("got %v, after\n%s", err, calls())
	}
}

func TestJobsAreFollowedToOtherClusters(t *testing.T) {
	for name, c := range map[string]struct{ submitted, squeue, cancelled string }{
		"named": {"7;far", `[ "$1" = --clusters=far ] && printf 'CLUSTER: far\n%s\n' "godwit|7|RUNNING|n1|1|5:00|None|$SCRIPT"`, "--clusters=far --quiet 7"},
		"federated": {"134217735", `echo "godwit|134217735|REVOKED||1|5:00|None|$SCRIPT"
			[ "$1" = --federation ] && echo "godwit|134217735|RUNNING|n1|1|5:00|None|$SCRIPT"`, "--quiet 134217735"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPool(t)
			calls := fakeSlurm(t, p, map[string]string{
				"sbatch": "echo '" + c.submitted + "'", "squeue": "[ -e cancelled ] && exit\n" + c.squeue + "\ntrue", "scancel": ": >cancelled",
			})
			if _, err := p.Up(t.Context(), Request{Nodes: 1, Flags: []string{"-M", "far"}}); err != nil {
				t.Fatal(err)
			}
			if jobs, err := p.Status(t.Context()); err != nil || len(jobs) != 1 || jobs[0].State != Running {
				t.Fatalf("the status is %+v, %v", jobs, err)
			}
			if _, err := p.Down(t.Context(), nil); err != nil || !strings.Contains(calls(), "scancel "+c.cancelled) || len(p.marked()) > 0 {
				t.Errorf("got %v and the marks %v, after\n%s", err, p.marked(), calls())
			}
		})
	}
}

func TestASupplySeldomAsksSlurm(t *testing.T) {
	p := newPool(t)
	calls := fakeSlurm(t, p, map[string]string{"sbatch": "grep -c ^sbatch calls", "squeue": `echo "godwit|1|PENDING||1|5:00|Priority|$SCRIPT"`})
	s, sweep := p.Supply(Request{Nodes: 4}, func(string) {}), cluster.SweepStatus{CoresWanted: 8, SecondsLeft: -1}
	feedFor := func(span time.Duration) (err error) {
		for passed := time.Duration(0); passed < span && err == nil; passed += thinkEvery {
			s.asked, s.thought = s.asked.Add(-thinkEvery), s.thought.Add(-thinkEvery)
			err = s.Feed(t.Context(), sweep)
		}
		return err
	}
	expect := func(err error, squeues, sbatches int) {
		t.Helper()
		if err != nil || strings.Count(calls(), "squeue ") != squeues || strings.Count(calls(), "sbatch ") != sbatches {
			t.Fatalf("got %v, after\n%s", err, calls())
		}
	}
	expect(feedFor(150*time.Second), 2, 1)
	// It needs no squeue to see that a host serves, or that one has failed.
	sweep.Hosts = []cluster.SweepHost{{Name: "slurm-1", Cores: 2}}
	expect(feedFor(thinkEvery), 2, 2)
	var err error
	for _, id := range []string{"2", "3", "4"} {
		err = errors.Join(os.WriteFile(p.log(id), []byte("godwit: cannot listen\n"), 0o600), feedFor(thinkEvery))
	}
	if !errors.Is(err, errFailing) {
		t.Fatalf("got %v", err)
	}
	expect(nil, 2, 4)
}
