//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/host/cluster"
	"github.com/godwit-vm/godwit/host/slurm"
)

// startSlurm gives the rig's commands a real Slurm of their own, with two CPUs on each node.
func (r *rig) startSlurm(nodes int) {
	r.Helper()
	onlyWhenSlow(r.T)
	for _, program := range []string{"slurmctld", "slurmd", "sbatch", "munged"} {
		if _, err := exec.LookPath(program); err != nil || os.Getuid() != 0 {
			lacking(r.T, "this needs root, and the packages slurmctld, slurmd, slurm-client and munge")
		}
	}
	folder, err := os.MkdirTemp("", "slurm") // A test's own is too long for a socket's path.
	r.check(err)
	r.env = append(slices.Clip(r.env), "SLURM_CONF="+filepath.Join(folder, "slurm.conf"), fmt.Sprint("SLURM_LOCAL_PORT=", freePorts(nodes+1)))
	r.Cleanup(func() {
		if output, err := exec.Command("../../.ci/slurm-local", "stop", folder).CombinedOutput(); err != nil {
			r.Errorf("Slurm did not stop: %v\n%s", err, output)
		}
		_ = os.RemoveAll(folder)
	})
	r.tool("../../.ci/slurm-local", "start", folder, fmt.Sprint(nodes))
}

// freePorts returns the first of a row of free TCP ports, below those that the system hands out.
func freePorts(count int) int {
	for {
		first, free := 20000+rand.N(10000), 0
		for ; free < count; free++ {
			l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", first+free))
			if err != nil || l.Close() != nil {
				break
			}
		}
		if free == count {
			return first
		}
	}
}

// tool runs another program, such as scancel, and returns its trimmed output.
func (r *rig) tool(name string, args ...string) string {
	r.Helper()
	return strings.TrimSpace(r.prepare(binary{name}, args...).start().exits(0).output())
}

// slowly is until for what costs a process each time that it is asked.
func (r *rig) slowly(what string, done func() bool) {
	r.Helper()
	r.until(what, func() bool { time.Sleep(250 * time.Millisecond); return done() })
}

// slurmUp runs `slurm up` with args, and returns once the hosts are ready.
func (r *rig) slurmUp(args ...string) (jobs []slurm.Job) {
	r.Helper()
	r.check(json.Unmarshal([]byte(r.tool("godwit", append([]string{"slurm", "up", "--json"}, args...)...)), &jobs))
	for _, job := range jobs {
		r.until(job.Host, func() bool { return strings.Contains(textOf(job.Log), "listening on 127.0.0.1:") })
	}
	return jobs
}

// textOf is empty for a file that is not there yet.
func textOf(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func TestOnARealSlurm(t *testing.T) {
	shared := newRig(t)
	shared.startSlurm(4)
	var group sync.WaitGroup // They mostly wait, so -parallel should not hold them back.
	defer group.Wait()
	for name, test := range map[string]func(*rig){
		"work": slurmHostsWorkAndGo, "idle": slurmHostLeavesWhenIdle, "limit": slurmHostDrainsBeforeItsLimit,
		"failure": slurmFailuresAreExplained, "requeue": plainSbatchIsRequeued,
	} {
		group.Go(func() {
			t.Run(name, func(t *testing.T) {
				folder := t.TempDir()
				test(&rig{t, folder, append(slices.Clip(shared.env), "GODWIT_HOME="+filepath.Join(folder, "a b'\"$(touch made)%j|\\\n;"))})
			})
		})
	}
}

func slurmHostsWorkAndGo(r *rig) {
	stranger := r.tool("sbatch", "--parsable", "--hold", "--job-name=godwit", "--output=/dev/null", "--wrap=true")
	const comment = "a b;$(touch made)"
	jobs := r.slurmUp("--nodes", "2", "--price", "0.5", "--", "--cpus-per-task", "2", "--chdir", r.folder, "--comment", comment)
	if got := r.tool("squeue", "-h", "-j", jobs[0].ID, "-o", "%k"); got != comment {
		r.Errorf("the comment is %q", got)
	}
	hosts := ask[[]cluster.HostStatus](r, "hosts")
	if len(hosts) != 2 || hosts[0].Cores != 2 || hosts[0].Price != 0.5 || !slices.Contains(hosts[0].Labels, slurm.Label) {
		r.Fatalf("the hosts are %+v", hosts)
	}
	if status := ask[[]slurm.Job](r, "slurm", "status"); len(status) != 2 || status[0].State != slurm.Running || status[0].Node == "" {
		r.Fatalf("the status is %+v", status)
	}
	run := r.start("run", "testdata/count.gw", "pause=0.05", "--name", "count", "--on", jobs[0].Host).says("\n100\n")
	r.tool("scancel", jobs[0].ID)
	r.slowly("the task to leave", func() bool { return r.task("count").Host != jobs[0].Host })
	r.start("migrate", "count", jobs[1].Host).exits(0)
	r.slurmUpPending()
	r.start("slurm", "down").exits(0)
	run.printsMore()
	r.start("kill", "count").exits(0)
	r.expectCounted(run.exits(exitInterrupted).printed())
	if strings.Contains(run.output(), "checkpoint") {
		r.Errorf("it was restarted, not handed over:\n%s", run.tail())
	}
	if left := r.tool("squeue", "-h", "-j", stranger+","+jobs[0].ID+","+jobs[1].ID, "-o", "%i"); left != stranger {
		r.Errorf("want only job %s left, not %q", stranger, left)
	}
	if status, hosts := ask[[]slurm.Job](r, "slurm", "status"), ask[[]cluster.HostStatus](r, "hosts"); len(status)+len(hosts) > 0 {
		r.Errorf("left over: %+v, %+v", status, hosts)
	}
	if _, err := os.Stat(r.path("made")); err == nil {
		r.Error("text was run as a command")
	}
}

// slurmUpPending adds a job that cannot start.
func (r *rig) slurmUpPending() {
	r.start("slurm", "up", "--nodes", "1", "--", "--hold").exits(0)
	status := ask[[]slurm.Job](r, "slurm", "status")
	last := status[len(status)-1]
	if last.State != slurm.Pending || last.Reason == "" {
		r.Fatalf("the status is %+v", status)
	}
}

func slurmHostLeavesWhenIdle(r *rig) {
	job := r.slurmUp("--nodes", "1", "--idle", "1s")[0]
	r.slowly("the job to end", func() bool { return len(ask[[]slurm.Job](r, "slurm", "status")) == 0 })
	if log := textOf(job.Log); !strings.Contains(log, "no work for 1s") {
		r.Errorf("the log is %q", log)
	}
}

func slurmHostDrainsBeforeItsLimit(r *rig) {
	job := r.slurmUp("--nodes", "1", "--idle", "20s", "--", "--time=1")[0]
	run := r.start("run", "testdata/count.gw", "pause=0.05", "--name", "count", "--on", job.Host).says("\n10\n")
	r.until("the host to leave", func() bool { return strings.Contains(textOf(job.Log), "leaving: ") })
	r.slowly("the job to end", func() bool { return len(ask[[]slurm.Job](r, "slurm", "status")) == 0 })
	r.expectOn("count", "home")
	r.start("kill", "count").exits(0)
	r.expectCounted(run.exits(exitInterrupted).printed())
	if log := textOf(job.Log); !strings.Contains(log, "the time limit is") || !strings.Contains(log, "handing 1 task(s) over") {
		r.Errorf("the log is %q", log)
	}
}

func slurmFailuresAreExplained(r *rig) {
	r.start("slurm", "up", "--nodes", "1", "--", "--partition=none").exits(exitHost).says("invalid partition")
	r.start("slurm", "up", "--nodes", "1", "--listen", "127.0.0.1:99999").exits(0)
	r.slowly("the job to fail", func() bool { return ask[[]slurm.Job](r, "slurm", "status")[0].State == slurm.Failed })
	r.start("slurm", "status").exits(0).says("cannot listen")
}

// This runs the script in the manual.
func plainSbatchIsRequeued(r *rig) {
	script := regexp.MustCompile("(?s)```sh\n(#!/bin/sh.*?)```").FindStringSubmatch(textOf("../../docs/slurm.md"))[1]
	r.check(os.WriteFile(r.path("sim.sh"), []byte(script), 0o600))
	r.check(os.WriteFile(r.path("sim.gw"), []byte(textOf("testdata/count.gw")), 0o600))
	id := r.tool("sbatch", "--parsable", "--chdir", r.folder, r.path("sim.sh"))
	r.until("output", func() bool { return textOf(r.path("sim.out")) != "" })
	r.tool("scancel", "--batch", "--signal=USR1", id)
	r.slowly("the job to be queued again", func() bool { return r.tool("squeue", "-h", "-j", id, "-o", "%T") == "PENDING" })
	before := len(textOf(r.path("sim.out")))
	// Slurm waits ten seconds, until the first start's credential has expired. A node may refuse an earlier start.
	r.until("more output", func() bool { return len(textOf(r.path("sim.out"))) > before+1000 })
	r.tool("scancel", id)
	r.slowly("the job to end", func() bool { return r.tool("squeue", "-h", "-j", id) == "" })
	r.expectCounted(textOf(r.path("sim.out")))
}
