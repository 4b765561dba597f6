//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Each round needs spawns, messages and results. The share shows how far the job is while it cannot print.
const inRounds = `
fn worker(round: int, boss: task) -> float {
    let stamp = time.now()
    task.send(boss, "stamp", stamp)
    return stamp
}
fn echo() {
    while true { task.send(task.parent(), "echo", task.receive("call")) }
}
let partner = spawn echo() with (on="PARTNER")
let round = 0
while round % 10 > 0 or not fs.exists(f"@signs/stop-{round}") {
    let workers = [spawn worker(round, task.self()) for _ in 0..3]
    let heard = sorted([task.receive("stamp") as float for _ in workers])
    assert(heard == sorted([await w for w in workers]))
    task.send(partner, "call", round)
    print(task.receive("echo"))
    round += 1
    if round % 10 == 0 { fs.write(f"@signs/round-{round}", "") }
    sleep(0.005)
}
exit(7)`

// An absence is a job whose main task is on north, and whose home can be put to sleep.
type absence struct {
	*rig
	signs string
	hosts map[string]*process
	home  *process
}

func newAbsence(t *testing.T, partner string, hosts ...string) *absence {
	a := &absence{rig: newRig(t), signs: t.TempDir(), hosts: map[string]*process{}}
	for _, name := range hosts {
		a.startHost(name)
	}
	a.home = a.start("run", "--name", "job", "--on", "north", a.write("job.gw", strings.Replace(inRounds, "PARTNER", partner, 1))).says("20\n")
	return a
}

func (a *absence) startHost(name string) *process {
	a.hosts[name], _ = a.hostWith(name, "--share", "signs="+a.signs+":rw")
	return a.hosts[name]
}

func (a *absence) round() (latest int) {
	paths, _ := filepath.Glob(filepath.Join(a.signs, "round-*"))
	for _, path := range paths {
		round, _ := strconv.Atoi(strings.TrimPrefix(filepath.Base(path), "round-"))
		latest = max(latest, round)
	}
	return latest
}

func (a *absence) goesOn() {
	a.Helper()
	from := a.round()
	a.until("the job to go on", func() bool { return a.round() >= from+30 })
}

// stopSoon names rounds that are still to come, so that a replay reads the share as it was.
func (a *absence) stopSoon() {
	from := a.round() + 100
	for round := from; round < from+10_000; round += 100 {
		a.check(os.WriteFile(filepath.Join(a.signs, "stop-"+strconv.Itoa(round)), nil, 0o600))
	}
}

// wakes has the home come back, and checks that it keeps the work that was done without it.
func (a *absence) wakes(keeper string) {
	a.Helper()
	a.home.signal(syscall.SIGCONT)
	a.hosts[keeper].says("has a home again")
	a.stopSoon()
	a.expectCounted(a.home.exits(7).printed())
	if strings.Contains(a.home.output(), "lost host") {
		a.Errorf("the home repeated work:\n%s", a.home.tail())
	}
}

func TestAJobOfManyTasksRunsOnWhileItsHomeSleeps(t *testing.T) {
	a := newAbsence(t, "south", "north", "south")
	a.home.signal(syscall.SIGSTOP)
	a.hosts["north"].says("has lost its home")
	a.goesOn()
	a.wakes("north")
}

func TestAJobCanEndWhileItsHomeSleeps(t *testing.T) {
	a := newAbsence(t, "north", "north")
	a.home.signal(syscall.SIGSTOP)
	a.stopSoon()
	a.until("the job to end", func() bool { return ask[[]struct{ Tasks int }](a.rig, "hosts")[0].Tasks == 0 })
	a.expectCounted(a.home.signal(syscall.SIGCONT).exits(7).output())
}

func TestAHomeThatWakesToAnEndedJobLosesNoHost(t *testing.T) {
	onlyWhenSlow(t)
	a := newAbsence(t, "south", "north", "south")
	a.home.signal(syscall.SIGSTOP)
	a.stopSoon()
	a.start("wait", "job").exits(7)
	time.Sleep(5 * time.Second) // A shorter gap is not taken for a sleep.
	// So that south's refusal is the first that the home hears.
	a.hosts["north"].signal(syscall.SIGSTOP)
	a.home.signal(syscall.SIGCONT)
	time.Sleep(300 * time.Millisecond)
	a.hosts["north"].signal(syscall.SIGCONT)
	a.expectCounted(a.home.exits(7).output())
}

func TestASecondHostKeepsTheJobIfTheFirstDiesWhileItsHomeSleeps(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			a := newAbsence(t, "north", "north", "south")
			a.home.signal(syscall.SIGSTOP)
			a.hosts["north"].says("has lost its home")
			a.goesOn()
			a.goesOn()
			a.hosts["north"].signal(signal).wait()
			a.goesOn()
			a.wakes("south")
		})
	}
}

func TestTheOnlyHostKeepsAJobOnDiskWhileItsHomeSleeps(t *testing.T) {
	a := newAbsence(t, "north", "north")
	a.home.signal(syscall.SIGSTOP)
	a.hosts["north"].signal(syscall.SIGTERM).exits(0).says("kept on disk")
	a.startHost("north").says("goes on here")
	a.goesOn()
	a.wakes("north")
}

func TestAttachGivesAJobOfManyTasksANewHome(t *testing.T) {
	a := newAbsence(t, "south", "north", "south")
	a.home.signal(syscall.SIGKILL).wait()
	a.goesOn()
	heir := a.start("attach", "job")
	a.hosts["north"].says("has a home again")
	a.stopSoon()
	before, after := a.home.printed(), heir.exits(7).printed()
	// The old home may have printed what it had not yet confirmed.
	first, _, _ := strings.Cut(after, "\n")
	if at := strings.Index(before, "\n"+first+"\n"); at >= 0 {
		before = before[:at+1]
	}
	a.expectCounted(before + after)
}

func TestAStoppingHostKeepsTheTasksOfAHomeThatSleeps(t *testing.T) {
	r := newRig(t)
	notes := filepath.Join(t.TempDir(), "notes")
	north, _ := r.hostWith("north", "--allow", "exec")
	home := r.start("run", "--every", "1h", r.write("job.gw", `
param notes: str
fn work() -> str {
    print("begun")
    sleep(1)
    os.run(["sh", "-c", "echo once >> \"$0\"", notes])
    return task.receive("go") as str
}
let worker = spawn work() with (on="north")
while not fs.exists(notes + ".go") { sleep(0.05) }
task.send(worker, "go", "done")
print(await worker)`), "notes="+notes).says("begun")
	home.signal(syscall.SIGSTOP)
	r.until("the command to run", func() bool { text, _ := os.ReadFile(notes); return len(text) > 0 })
	north.signal(syscall.SIGTERM).exits(0).says("kept on disk")
	r.hostWith("north", "--allow", "exec")
	home.signal(syscall.SIGCONT).says("going on at")
	r.check(os.WriteFile(notes+".go", nil, 0o600))
	if text, _ := os.ReadFile(notes); home.exits(0).printed() != "begun\ndone\n" || string(text) != "once\n" {
		t.Errorf("the command noted %q, and the job printed %q", text, home.output())
	}
}

func TestLogsAndWaitFollowAJobWhoseHomeIsKilled(t *testing.T) {
	a := newAbsence(t, "north", "north")
	follower := a.start("logs", "-f", "job").says("20\n")
	a.home.signal(syscall.SIGKILL).wait()
	a.goesOn()
	a.start("migrate", "job", "any").exits(exitHost).says("godwit attach job")
	waiter := a.start("wait", "job").says("keeps the job")
	a.stopSoon()
	waiter.exits(7)
	late := a.start("logs", "job").exits(0).says("are left out").printed()
	// The follower may have missed the home's last lines, and then says so.
	if all := follower.exits(0).printed(); !strings.HasSuffix(all, late[len(late)/2:]) {
		t.Errorf("logs -f printed\n%s\nand logs\n%s", all, late)
	} else if !strings.Contains(follower.output(), "left out") {
		a.expectCounted(all)
	}
}
