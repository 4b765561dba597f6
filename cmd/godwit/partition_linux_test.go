package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Each command adds a line to the log: its task, its number and its machine. A task goes on
// until the command finds the file "stop", so that no test depends on how fast it runs.
const actor = `
param folder: str
fn act(k: int) -> int {
    let i = 0
    while os.run(["sh", "-c", 'echo "$0 $(uname -n)" >> "$1/log"; test ! -e "$1/stop"', f"{k} {i}", folder]).code == 0 {
        i += 1
        sleep(0.25)
    }
    return i
}
`

const (
	oneActor    = actor + "act(0)\nprint(\"ended on\", host.name())"
	threeActors = actor + `
let workers = [spawn act(1) with (on="b"), spawn act(2) with (on="c")]
act(0)
print("ended with", len([await w for w in workers]))`
)

// run starts a program as "job", from the laptop.
func (n *network) run(program string, flags ...string) *process {
	return n.laptop.start(append([]string{"run", n.write("job.gw", program), "folder=" + n.folder, "--name", "job"}, flags...)...)
}

// detach leaves a job with host a, and returns that, the host of its second copy, and a third or nil.
func (n *network) detach(program string) (first, second, third *node) {
	n.run(program, "--detach", "--on", "a").exits(0)
	first = n.hosts["a"]
	first.host.says(`has a second copy on "`)
	for name, m := range n.hosts {
		if strings.Contains(first.host.output(), "has a second copy on "+strconv.Quote(name)) {
			second = m
		} else if m != first {
			third = m
		}
	}
	return first, second, third
}

// commands returns the lines of the log that end so.
func (n *network) commands(suffix string) (lines []string) {
	log, _ := os.ReadFile(n.path("log")) // There is none before the first command.
	for line := range strings.Lines(string(log)) {
		if strings.HasSuffix(line, suffix+"\n") {
			lines = append(lines, line)
		}
	}
	return lines
}

// actsOn waits for more commands on a host, or "" for any, than could have been on their way already.
func (n *network) actsOn(host string) {
	n.Helper()
	before := len(n.commands(host))
	n.until("commands on "+strconv.Quote(host), func() bool { return len(n.commands(host)) >= before+6 })
}

// staysStill checks that no command begins on a host, or "" for any, while something else happens.
func (n *network) staysStill(host string, while func()) {
	n.Helper()
	before := len(n.commands(host))
	while()
	if more := n.commands(host)[before:]; len(more) > 0 {
		n.Errorf("these commands ran where the job should stand still: %q", more)
	}
}

func (n *network) stop() { n.write("stop", "") }

// expectOneRun checks that each task's commands ran in order, and that at most so many of each ran twice.
func (n *network) expectOneRun(repeats int) {
	n.Helper()
	next, repeated := map[int]int{}, map[int]int{}
	for _, line := range n.commands("") {
		var task, number int
		_, err := fmt.Sscan(line, &task, &number)
		n.check(err)
		if number == next[task]-1 {
			repeated[task]++
		} else if number != next[task] && next[task] > 0 {
			n.Fatalf("command %q follows number %d of its task", line, next[task]-1)
		}
		next[task] = number + 1
		if repeated[task] > repeats {
			n.Fatalf("command %q is repeat number %d of its task", line, repeated[task])
		}
	}
}

// settle is longer than hosts take to give each other up, or to find each other again.
func settle() { time.Sleep(15 * time.Second) }

func TestPartitions(t *testing.T) {
	onNetworks(t, map[string]func(*testing.T){
		"attach keeps a job whose tasks hop":           attachKeepsAJobWhoseTasksHop,
		"the first host is cut off":                    theFirstHostIsCutOff,
		"the second host is cut off":                   theSecondHostIsCutOff,
		"an outage with the main task on a host":       func(t *testing.T) { theLaptopHasAnOutage(t, "--on", "a") },
		"an outage with the main task at home":         func(t *testing.T) { theLaptopHasAnOutage(t) },
		"a worker is cut off":                          aWorkerIsCutOff,
		"a cut off host leaves shares alone":           aCutOffHostLeavesSharesAlone,
		"a kill by the majority is final":              aKillByTheMajorityIsFinal,
		"a kill by the minority fails":                 aKillByTheMinorityFails,
		"a kill by a cut off home fails":               aKillByACutOffHomeFails,
		"a home takes over from its only host":         aHomeTakesOverFromItsOnlyHost,
		"a host takes over from a lost majority":       aHostTakesOverFromALostMajority,
		"of two hosts the second waits for a takeover": ofTwoHostsTheSecondWaitsForATakeover,
		"two hosts leave in turn":                      func(t *testing.T) { hostsLeaveInTurn(t, "a", "b") },
		"three hosts leave in turn":                    func(t *testing.T) { hostsLeaveInTurn(t, "a", "b", "c") },
		"hosts leave an attached job":                  hostsLeaveAnAttachedJob,
		"a laptop sleeps with the main task":           func(t *testing.T) { aLaptopWithOneHostSleeps(t) },
		"a laptop sleeps with no task":                 func(t *testing.T) { aLaptopWithOneHostSleeps(t, "--on", "a") },
		"a checkpointed run leaves no copy acting":     aCheckpointedRunLeavesNoCopyActing,
		"idle hosts stop together":                     idleHostsStopTogether,
		"hosts leave while the home sleeps":            hostsLeaveWhileTheHomeSleeps,
		"a sweep has an outage":                        aSweepHasAnOutage,
	})
}

const hoppers = `
param folder: str
fn hop(k: int) {
    let heap = [i * 7919 + k for i in 0..32_768]
    for i in 0..30_000 {
        task.send(task.parent(), f"r{k}", heap[i])
        if i % 10 == 0 { fs.append(f"w{k}.txt", f"{i}\n") }
        if i % 15 == 7 { try { migrate(["a", "b", "c"][(i // 15 + k) % 3]) } catch e { } }
        sleep(0.1)
    }
}
let workers = [spawn hop(k) for k in 0..3]
for i in 0..30_000 {
    assert([task.receive(f"r{k}") as int for k in 0..3] == [i * 7919 + k for k in 0..3])
    print(i)
    if i % 6 == 5 { try { migrate(["a", "b", "c"][i // 6 % 3]) } catch e { } }
}`

func attachKeepsAJobWhoseTasksHop(t *testing.T) {
	n := newNetwork(t, "a", "b", "c")
	home := n.run(hoppers, "--on", "a")
	for try := range 6 {
		home.awaits("some rounds", func() bool { return strings.Count(home.printed(), "\n") >= 12+try })
		time.Sleep(time.Duration(try) * 17 * time.Millisecond)
		home.signal(syscall.SIGKILL).wait()
		home = n.laptop.start("attach", "job")
	}
	home.awaits("some rounds", func() bool { return strings.Count(home.printed(), "\n") >= 20 })
	n.laptop.start("kill", "job").exits(0)
	home.exits(130)
}

func theFirstHostIsCutOff(t *testing.T) {
	n := newNetwork(t, "a", "b", "c")
	first, second, _ := n.detach(oneActor)
	n.actsOn(first.name)
	first.cut()
	waiter := first.start("wait", "job")
	n.actsOn(second.name)
	first.host.says("waits here")
	n.stop()
	n.laptop.start("wait", "job").exits(0)
	end := n.laptop.start("logs", "job").exits(0).says("ended on").printed()

	first.heal()
	first.host.says("no longer counts")
	waiter.exits(0)
	if later := first.start("logs", "job").exits(0).printed(); later != end {
		t.Errorf("the job ended with %q, and later with %q", end, later)
	}
	n.expectOneRun(1)
}

func theSecondHostIsCutOff(t *testing.T) {
	n := newNetwork(t, "a", "b", "c")
	first, second, third := n.detach(oneActor)
	n.actsOn(first.name)
	second.cut()
	first.host.says("has a second copy on " + strconv.Quote(third.name))
	second.host.says("waits here")
	n.actsOn(first.name)
	second.heal()
	n.staysStill(second.name, settle)
	n.stop()
	second.start("wait", "job").exits(0)
	n.expectOneRun(0)
}

func theLaptopHasAnOutage(t *testing.T, flags ...string) {
	n := newNetwork(t, "a", "b", "c")
	home := n.run(threeActors, flags...)
	n.actsOn("c")
	n.laptop.cut()
	time.Sleep(30 * time.Second)
	n.actsOn("b")
	home.says("godwit takeover job")
	n.laptop.heal()
	n.stop()
	home.exits(0).says("ended with 2")
	n.expectOneRun(1)
}

func aWorkerIsCutOff(t *testing.T) {
	n := newNetwork(t, "a", "b", "c")
	home := n.run(threeActors, "--on", "a")
	n.actsOn("c")
	n.hosts["c"].cut()
	home.says("lost host")
	n.staysStill("c", func() {
		n.actsOn("")
		n.hosts["c"].heal()
		settle()
	})
	n.stop()
	home.exits(0).says("ended with 2")
	n.expectOneRun(1)
}

func aCutOffHostLeavesSharesAlone(t *testing.T) {
	n := newNetwork(t, "a", "b", "c")
	first, second, _ := n.detach(`
param folder: str
for i in 0..100_000 {
    fs.write(f"@out/{host.name()}-{i}", "")
    sleep(0.1)
}`)
	written := func(m *node) int {
		paths, _ := filepath.Glob(n.path(m.name + "-*")) // The pattern is sound.
		return len(paths)
	}
	n.until("writes", func() bool { return written(first) > 5 })
	first.cut()
	n.until("writes by the second", func() bool { return written(second) > 0 })
	before := written(first)
	first.host.says("waits here")
	first.heal()
	first.host.says("no longer counts")
	if after := written(first); after != before {
		t.Errorf("the host that was cut off wrote %d files after the other had begun", after-before)
	}
}

func aKillByTheMajorityIsFinal(t *testing.T) {
	n := newNetwork(t, "a", "b", "c")
	first, _, _ := n.detach(oneActor)
	n.actsOn(first.name)
	first.cut()
	n.laptop.start("kill", "job").exits(0)
	n.staysStill("", func() {
		first.heal()
		first.host.says("no longer counts")
		first.start("wait", "job").exits(130)
	})
}

func aKillByTheMinorityFails(t *testing.T) {
	n := newNetwork(t, "a", "b", "c")
	first, second, _ := n.detach(oneActor)
	n.actsOn(first.name)
	first.cut()
	if kill := first.start("kill", "job"); kill.wait() == 0 {
		t.Error("a host that is cut off says that it has killed the job")
	}
	n.actsOn(second.name)
	first.heal()
	first.host.says("no longer counts")
	n.stop()
	first.start("wait", "job").exits(0)
	n.expectOneRun(1)
}

func aKillByACutOffHomeFails(t *testing.T) {
	n := newNetwork(t, "a", "b", "c")
	home := n.run(threeActors, "--on", "a")
	n.actsOn("c")
	n.laptop.cut()
	n.laptop.start("kill", "job").says("may run on elsewhere").exits(exitHost)
	home.wait()
	n.actsOn("a")
	n.laptop.heal()
	n.laptop.start("kill", "job").exits(0)
	time.Sleep(2 * time.Second) // For commands that were in flight.
	n.staysStill("", settle)
}

func aHomeTakesOverFromItsOnlyHost(t *testing.T) {
	n := newNetwork(t, "a")
	home := n.run(oneActor, "--on", "a")
	n.actsOn("a")
	n.laptop.start("takeover", "job").says("does not wait").exits(exitHost)
	n.laptop.cut()
	n.staysStill("laptop", func() {
		home.says("godwit takeover job")
		n.actsOn("a")
	})
	n.laptop.start("takeover", "job").exits(0)
	n.actsOn("laptop")
	n.laptop.heal()
	settle()
	n.staysStill("a", func() { n.actsOn("laptop") })
	n.stop()
	home.exits(0).says("ended on home")
}

func aHostTakesOverFromALostMajority(t *testing.T) {
	n := newNetwork(t, "a", "b", "c")
	a := n.hosts["a"]
	home := n.run(oneActor, "--on", "a")
	n.actsOn("a")
	home.signal(syscall.SIGSTOP)
	a.cut()
	a.host.says("godwit takeover job")
	a.start("takeover", "job").exits(0)
	n.actsOn("a")
	a.heal()
	settle()
	home.signal(syscall.SIGCONT)
	a.host.says("has a home again")
	n.stop()
	home.exits(0).says("ended on a")
	n.expectOneRun(0)
}

func ofTwoHostsTheSecondWaitsForATakeover(t *testing.T) {
	n := newNetwork(t, "a", "b")
	first, second, _ := n.detach(oneActor)
	n.actsOn(first.name)
	first.cut()
	n.staysStill(second.name, func() {
		second.host.says("waits here")
		n.actsOn(first.name)
		n.laptop.start("ps", "job").exits(0).says("godwit takeover job")
	})
	n.laptop.start("takeover", "job").exits(0)
	n.actsOn(second.name)
	first.heal()
	first.host.says("no longer counts")
	n.staysStill(first.name, func() { n.actsOn(second.name) })
	n.stop()
	first.start("wait", "job").exits(0)
}

// Whichever host has the job is drained and stopped, until one is left.
func hostsLeaveInTurn(t *testing.T, hosts ...string) {
	n := newNetwork(t, hosts...)
	n.detach(oneActor)
	leader := func() *node {
		n.actsOn("")
		all := n.commands("")
		return n.hosts[strings.Fields(all[len(all)-1])[2]]
	}
	drained := leader()
	n.laptop.start("drain", drained.name).exits(0)
	n.staysStill(drained.name, func() { n.actsOn("") })
	n.laptop.start("drain", drained.name, "--undo").exits(0)
	for range len(hosts) - 1 {
		leader().host.signal(syscall.SIGTERM).exits(0)
	}
	n.actsOn("")
	n.stop()
	n.laptop.start("wait", "job").exits(0)
	n.expectOneRun(0)
}

func hostsLeaveAnAttachedJob(t *testing.T) {
	n := newNetwork(t, "a", "b", "c")
	home := n.run(threeActors, "--on", "a")
	n.actsOn("c")
	for _, name := range []string{"a", "b", "c"} {
		n.hosts[name].host.signal(syscall.SIGTERM).exits(0)
		n.actsOn("")
	}
	n.stop()
	home.exits(0)
	if strings.Contains(home.output(), "waits here") {
		t.Error("the job has waited")
	}
	n.expectOneRun(0)
}

// The job's witnesses are replaced unknown to its home, which must still find it.
func hostsLeaveWhileTheHomeSleeps(t *testing.T) {
	n := newNetwork(t, "a", "b", "c")
	home := n.run(threeActors, "--on", "a")
	n.actsOn("c")
	home.signal(syscall.SIGSTOP)
	n.hosts["a"].host.says("runs on until")
	for _, name := range []string{"a", "b"} {
		n.hosts[name].host.signal(syscall.SIGTERM).exits(0)
		n.actsOn("c")
	}
	home.signal(syscall.SIGCONT)
	n.hosts["c"].host.says("has a home again")
	n.actsOn("c")
	n.hosts["c"].host.signal(syscall.SIGTERM).exits(0)
	n.actsOn("laptop")
	n.stop()
	home.exits(0)
	n.expectOneRun(0)
}

func aLaptopWithOneHostSleeps(t *testing.T, flags ...string) {
	n := newNetwork(t, "a")
	home := n.run(actor+"let worker = spawn act(0) with (on=\"a\")\nawait worker", flags...)
	n.actsOn("a")
	home.signal(syscall.SIGSTOP)
	n.laptop.cut()
	settle()
	n.actsOn("a")
	home.signal(syscall.SIGCONT)
	time.Sleep(3 * time.Second)
	n.laptop.heal()
	n.stop()
	home.exits(0)
	n.expectOneRun(0)
}

func aCheckpointedRunLeavesNoCopyActing(t *testing.T) {
	n := newNetwork(t, "a", "b", "c")
	flags := []string{"--on", "a", "--checkpoint", "job.gws"}
	home := n.run(oneActor, flags...)
	n.actsOn("a")
	// First while the old run still leads, as far as the witnesses know, and then once a host does.
	for restarts, offline := range []bool{false, true} {
		home.signal(syscall.SIGKILL).wait()
		n.laptop.CutOff.Store(offline)
		home = n.run(oneActor, flags...)
		if offline {
			home.says("an earlier run of it may go on")
			n.actsOn("a")
			n.laptop.heal()
		}
		// The commands since the last save are run again. From then on there is one run.
		host := n.hosts["a"].host
		host.awaits("the new run", func() bool { return strings.Count(host.output(), `"job" arrived`) == restarts+2 })
		n.actsOn("a")
		n.check(os.Remove(n.path("log")))
		n.actsOn("")
		n.actsOn("")
		n.expectOneRun(0)
	}
	n.stop()
	home.exits(0)
	if left, _ := filepath.Glob(filepath.Join(n.laptop.work, "job.gws*")); len(left) > 0 {
		t.Errorf("it has left %q", left)
	}
}

func idleHostsStopTogether(t *testing.T) {
	n := newNetwork(t, "a", "b", "c")
	home := n.run(oneActor, "--on", "a")
	n.actsOn("a")
	home.signal(syscall.SIGSTOP) // So it cannot replace one before the other has gone.
	n.hosts["b"].host.signal(syscall.SIGTERM)
	n.hosts["c"].host.signal(syscall.SIGTERM).exits(0)
	n.hosts["b"].host.exits(0)
	n.hosts["a"].host.says("runs on until")
	n.actsOn("a")
	home.signal(syscall.SIGCONT)
	n.stop()
	home.exits(0)
	n.expectOneRun(0)
}

func aSweepHasAnOutage(t *testing.T) {
	n := newNetwork(t, "a", "b", "c")
	program := n.write("point.gw", "param point: int\n"+actor+"return act(point)")
	sweep := n.laptop.start("sweep", program, "point=0..4", "folder="+n.folder)
	n.actsOn("")
	n.actsOn("")
	n.laptop.cut()
	time.Sleep(30 * time.Second)
	n.laptop.heal()
	settle()
	n.hosts["a"].cut()
	settle()
	n.stop()
	sweep.exits(0)
	n.expectOneRun(2)
}
