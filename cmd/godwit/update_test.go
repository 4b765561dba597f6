//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/godwit-vm/godwit/host/cluster"
)

// A mender is a rig in whose folder sim.gw is run and edited.
type mender struct{ *rig }

func newMender(t *testing.T, env ...string) mender {
	r := newRig(t, env...)
	r.env = append(r.env, "GODWIT_HOME="+r.path("home")) // A job's home serves no file of that.
	return mender{r}
}

func (m mender) write(name, text string) { m.check(os.WriteFile(m.path(name), []byte(text), 0o600)) }

func (m mender) read(name string) string {
	m.Helper()
	text, err := os.ReadFile(m.path(name))
	m.check(err)
	return string(text)
}

func (m mender) has(name string) bool {
	_, err := os.Stat(m.path(name))
	return err == nil
}

func (m mender) edit(old, next string) {
	m.Helper()
	if !strings.Contains(m.read("sim.gw"), old) {
		m.Fatalf("the program has no %q", old)
	}
	m.write("sim.gw", strings.ReplaceAll(m.read("sim.gw"), old, next))
}

// A parted process has only its standard error as its output.
type parted struct {
	*process
	stdout *process
}

func (m mender) startOn(b binary, line string) parted {
	p := parted{m.prepare(b, strings.Fields(line)...), new(process)}
	p.command.Dir, p.command.Stdout = m.folder, p.stdout
	p.start()
	return p
}

func (m mender) launch(line string) parted { return m.startOn(native, line) }

// do runs a command, which must end with a code and say some things on standard error. It returns standard output.
func (m mender) do(line string, code int, said ...string) string {
	m.Helper()
	return m.launch(line).ends(code, said...)
}

func (p parted) ends(code int, said ...string) string {
	p.rig.Helper()
	p.exits(code)
	for _, text := range said {
		if !strings.Contains(p.output(), text) {
			p.rig.Fatalf("%v did not say %q:\n%s", p.command.Args, text, p.tail())
		}
	}
	return p.stdout.output()
}

func (p parted) prints(text string) parted {
	p.rig.Helper()
	p.awaits(text, func() bool { return strings.Contains(p.stdout.output(), text) })
	return p
}

func (m mender) same(got, want string) {
	m.Helper()
	if got != want {
		m.Fatalf("got\n%s\nand not\n%s", got, want)
	}
}

// asStraight compares output with that of one run of the program as it is now.
func (m mender) asStraight(got, args string) {
	m.Helper()
	m.same(got, m.do("run sim.gw --seed 7 "+args, 0))
}

const saved = "run sim.gw --seed 7 --checkpoint sim.gws"

func TestAWrongKeyAfterALongLoop(t *testing.T) {
	m := newMender(t)
	m.write("sim.gw", `let counts = {"heads": 0, "tails": 0}
print("tossing")
for _ in 0..300_000 { counts[["heads", "tails"][random.int(0, 2)]] += 1 }
print(counts["head"])
return counts`)
	out := m.do(saved, exitFailed, "(sim.gw:4)", "\n  godwit "+saved+" --update\n")
	if failure := ask[inspectReport](m.rig, "inspect", m.path("sim.gws")).Failure; failure == nil || failure.Kind != "key" {
		t.Fatalf("inspect gives the failure %+v", failure)
	}
	m.edit("let counts", "# Two sides.\n\nlet  counts")
	out += m.do(saved, exitFailed, "(sim.gw:6)")

	before := m.read("sim.gws")
	m.edit(`["head"]`, `["heads"]`)
	m.do(saved, exitUsage, "--update")
	m.do(saved+" --update --dry-run", 0, "nothing was changed", "sim.gw:6")
	m.do(saved+" --update nothing=1", exitUsage, "no params")
	m.do("run sim.gw --seed 8 --checkpoint sim.gws --update", exitUsage, "seed")
	mended := m.read("sim.gw")
	m.edit("let  counts", "let answer = os.input()\nlet  counts")
	m.edit("return counts", "return answer")
	m.do(saved+" --update", exitUsage, "hint: ")
	m.same(m.read("sim.gws"), before)

	m.write("sim.gw", mended)
	m.asStraight(out+m.do(saved+" --update --result -", 0, "goes on"), "--result -")
	if m.has("sim.gws") {
		t.Error("the checkpoint is still there")
	}
}

func TestAnIndexErrorThreeCallsDeep(t *testing.T) { mendIndexError(newMender(t), native) }

func mendIndexError(m mender, first binary) {
	m.write("sim.gw", `fn smooth(xs: [float], round: int) -> float {
    let total = 0.0
    for i in 0..len(xs) {
        total += xs[i] * random.float()
        if round == 3 and i > 500 { total += xs[i + 300] }
    }
    return total
}
fn sweep(xs: [float], round: int) -> float { return smooth(xs, round) / 2 }
fn simulate(xs: [float]) {
    for round in 0..6 { print(round, sweep(xs, round)) }
}
simulate([random.float() for _ in 0..1000])`)
	out := m.startOn(first, saved).ends(exitFailed, "at smooth (sim.gw:5)")
	m.edit("xs[i + 300]", "xs[(i + 300) % len(xs)]")
	m.asStraight(out+m.do(saved+" --update", 0, "smooth at sim.gw:5"), "")
}

func TestAFailureInOneOfEightTasksOnTwoHosts(t *testing.T) {
	const hosts = " --local-hosts north,south"
	for name, end := range map[string]string{
		"awaited":   `print([await t for t in tasks])`,
		"cancelled": `try { print([await t for t in tasks]) } finally { for t in tasks { task.cancel(t) } }`,
		"nested":    "fn gather(ts: [task[int]]) -> [int] { return [await t for t in ts] }\nprint(await spawn gather(tasks))",
		"after":     "fn gather(ts: [task[int]]) -> [int] { return [await t for t in ts] }\nprint(await spawn gather(tasks) with (after=[tasks[5]]))",
		"deadlock":  `print(sum([task.receive("done") as int for _ in tasks]))`,
		"unheeded":  ``,
	} {
		t.Run(name, func(t *testing.T) {
			m := newMender(t)
			m.write("sim.gw", `let weights = [1, 2, 3, 4, 5, 6, 7, 8]
fn work(k: int, boss: task) -> int {
    let total = 0
    for _ in 0..50_000 { total += random.int(0, 10) }
    if k == 5 { print("the sixth has", total) }
    total *= weights[k + 3 * int(k == 5)]
    total += task.receive("bonus") as int
    if k == 5 { print("and now", total) }
    task.send(boss, "done", total)
    return total
}
let me = task.self()
let tasks = [spawn work(k, me) with (on=["north", "south"][k % 2]) for k in 0..8]
sleep(0.1)
for t in tasks { task.send(t, "bonus", 100) }
`+end)
			out := m.do(saved+hosts, exitFailed, "index 8 is out of range")
			if stack := ask[inspectReport](m.rig, "inspect", m.path("sim.gws"), "--task", "6").Stack; stack[0].Line != 6 {
				t.Fatalf("the task stands at %+v", stack)
			}
			m.edit("k + 3 * int(k == 5)", "k")
			m.asStraight(out+m.do(saved+hosts+" --update", 0), hosts)
		})
	}
}

func TestAFailedTaskOutlastsAPause(t *testing.T) {
	m := newMender(t)
	m.write("sim.gw", `fn work(n: int) -> int { print("begun"); return [n][1] }
let (t, u) = (spawn work(3), spawn sleep(0.2))
await u
let total = 0
for i in 0..1_000_000 { total += i }
print(total + await t)`)
	out := m.do(saved+" --pause-after 100000", exitPaused)
	out += m.do(saved, exitFailed, "at work")
	m.edit("[n][1]", "[n][0]")
	m.asStraight(out+m.do(saved+" --update", 0), "")
}

func TestCaughtFailuresLeaveNoStates(t *testing.T) {
	m := newMender(t)
	m.write("sim.gw", `fn work() -> float { return [random.float() for _ in 0..10_000][10_000] }
fn pass() -> float { return await spawn work() }
for _ in 0..20 { try { await spawn pass() } catch { } }
let late = [spawn pass() for _ in 0..20]
sleep(0.1)
for t in late { try { await t } catch { } }
throw "at last"`)
	m.do(saved, exitFailed, "at last")
	if tasks := ask[inspectReport](m.rig, "inspect", m.path("sim.gws")).Tasks; len(tasks) > 0 || len(m.read("sim.gws")) > 20_000 {
		t.Errorf("the state has the tasks %v, and %d bytes", tasks, len(m.read("sim.gws")))
	}
}

func TestStepsAreDoubledInMidRun(t *testing.T) {
	m := newMender(t)
	m.write("sim.gw", `param steps = 100_000
let x = 0.0
for i in 0..steps { x += random.float(); if i % 30_000 == 0 { print(i, x) } }
print(x)`)
	out := m.do(saved+" --pause-after 80000", exitPaused)
	m.do(saved+" steps=200_000", exitUsage, "--update")
	out += m.do(saved+" steps=200_000 --update --pause-after 1000", exitPaused, "steps")
	m.asStraight(out+m.do(saved+" steps=200_000", 0), "steps=200_000")
}

func TestTasksFollowAParamAndTheirMessagesGetAField(t *testing.T) {
	m := newMender(t)
	m.write("sim.gw", `param steps = 50_000
type Note { id: int }
fn walk(id: int, n: int) -> int {
    task.send(task.parent(), "note", Note(id))
    let x = 0
    for _ in 0..n { x += random.int(0, 9) }
    return x
}
let early = spawn Note(7)
await early
let walks = [spawn walk(id, steps) for id in 0..2]
print([await w for w in walks], await early)
print(sorted([str(task.receive("note")) for _ in walks]))`)
	m.do(saved+" --pause-after 30000", exitPaused)
	m.edit("id: int }", "id: int, tags: [str] = [\"new\"] }")
	m.asStraight(m.do(saved+" steps=100_000 --update", 0, "Note.tags"), "steps=100_000")
}

func TestAFieldIsAddedToAMillionRecords(t *testing.T) {
	m := newMender(t)
	m.write("sim.gw", `type Body { x: float }
let bodies = [Body(x=random.float()) for _ in 0..1_000_000]
checkpoint()
throw "no mass"`)
	m.do(saved, exitFailed)
	m.edit("x: float }", "mass: float = 2.5, x: float }")
	m.edit(`throw "no mass"`, "print(sum([b.x * b.mass for b in bodies]))")
	m.asStraight(m.do(saved+" --update", 0, "Body.mass"), "")
}

func TestFinallyRunsAfterTheStateIsKept(t *testing.T) {
	m := newMender(t)
	m.write("sim.gw", `fn serve() { print("stopped by", task.receive("stop")) }
let (server, out) = (spawn serve(), fs.open("out.txt", "w"))
try {
    for i in 0..6 { out.write(f"{i} {len(fs.read(f"{i // 3}.txt"))}\n") }
} finally {
    out.write("end\n")
    out.close()
    task.send(server, "stop", "main")
    await server
}`)
	m.write("0.txt", "a")
	m.same(m.do(saved, exitFailed, "1.txt"), "stopped by main\n")
	m.same(m.read("out.txt"), "0 1\n1 1\n2 1\nend\n")
	m.write("1.txt", "bc")
	m.same(m.do(saved, 0), "stopped by main\n")
	m.same(m.read("out.txt"), "0 1\n1 1\n2 1\n3 2\n4 2\n5 2\nend\n")
}

func TestALimitKeepsTheState(t *testing.T) {
	m := newMender(t)
	m.write("sim.gw", `fn fill() -> int {
    let rows: [[int]] = []
    for i in 0..4000 { rows.push([i] * 1000); if i % 500 == 0 { print(i) } }
    return len(rows)
}
print(fill())
print(await spawn fill() with (on="north"))`)
	const hosts = " --local-hosts north"
	out := m.do(saved+hosts+" --memory 8MiB", exitFailed, "higher --memory")
	out += m.do(saved+hosts+" --memory 1GiB --steps 3000", exitFailed, "higher --steps")
	m.asStraight(out+m.do(saved+hosts+" --steps 1000000", 0), hosts)
}

func TestALongRunKeepsItsStateUnasked(t *testing.T) {
	m := newMender(t, "GODWIT_KEEP_AFTER=0s")
	m.write("sim.gw", `param name = ""
print("begun")
while not fs.exists("go") { sleep(0.01) }
print(name, [1][1])`)
	interrupted := m.launch("run sim.gw name=$it's;").prints("begun")
	interrupted.signal(syscall.SIGINT)
	interrupted.ends(exitInterrupted, "to go on")
	m.write("go", "")
	failed := m.launch("run sim.gw name=$it's;")
	failed.ends(exitFailed)

	states := ask[[]cluster.KeptState](m.rig, "kept")
	if len(states) != 2 {
		t.Fatalf("kept are %+v", states)
	}
	for path, want := range map[string]os.FileMode{states[0].Path: 0o600, filepath.Dir(states[0].Path): 0o700} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s is open to others, or %v", path, err)
		}
	}
	m.edit("[1][1]", "[1][0]")
	lines := strings.Split(strings.TrimSpace(failed.output()), "\n")
	shell := exec.Command("sh", "-c", lines[len(lines)-1])
	shell.Dir, shell.Env = m.folder, append(os.Environ(), m.env...)
	out, err := shell.Output()
	m.check(err)
	m.same(string(out), "$it's; 1\n")

	m.do("kept --clear other", exitUsage)
	m.do("kept --clear", 0, "removed 1 ")
	if left, err := os.ReadDir(m.path("home/kept")); err != nil || len(left) > 0 {
		t.Errorf("left are %v, %v", left, err)
	}
}

func TestKeptStatesKeepToTheirRoom(t *testing.T) {
	m := newMender(t, "GODWIT_KEEP_AFTER=0s", "GODWIT_KEEP=200kB")
	m.write("sim.gw", "param n = 10_000\nlet xs = [random.float() for _ in 0..n]\nprint(xs[n])")
	for _, name := range []string{"a", "b", "c"} {
		m.do("run sim.gw --name "+name, exitFailed, name+".gws")
	}
	m.do("run sim.gw n=100_000", exitFailed, "GODWIT_KEEP")
	m.env = append(m.env, "GODWIT_KEEP_AFTER=1h")
	m.do("run sim.gw", exitFailed)
	if states := ask[[]cluster.KeptState](m.rig, "kept"); len(states) != 2 || states[0].Name != "b" {
		t.Errorf("kept are %+v", states)
	}
}

// killedWithAJournal leaves a job whose last save is forty appends behind its file.
func killedWithAJournal(m mender) {
	m.write("sim.gw", `checkpoint()
for i in 0..60 {
    fs.append("log.txt", f"old {i}\n")
    if i == 39 { print("forty"); while not fs.exists("go") { sleep(0.01) } }
}`)
	run := m.launch(saved + " --every 1h").prints("forty")
	run.signal(syscall.SIGKILL).wait()
	m.write("go", "")
}

func expectLog(m mender, later string) {
	m.Helper()
	lines := strings.Split(strings.TrimSpace(m.read("log.txt")), "\n")
	if len(lines) != 60 || lines[39] != "old 39" || lines[40] != later+" 40" {
		m.Fatalf("the file has %q", lines)
	}
}

func TestAKilledJobCatchesUpBeforeItIsUpdated(t *testing.T) {
	m := newMender(t)
	killedWithAJournal(m)
	m.edit("old", "new")
	m.do(saved+" --update", 0, "first repeats")
	expectLog(m, "new")
}

func TestAJournalOutlastsACommentEdit(t *testing.T) {
	m := newMender(t)
	killedWithAJournal(m)
	m.edit("checkpoint()", "checkpoint() # Just in case.")
	m.do(saved, 0)
	expectLog(m, "old")
}

func TestAnEarlierFormatIsUpdatedWithItsOldSource(t *testing.T) {
	m := newMender(t)
	for name, from := range map[string]string{"sim.gws": "values.1.gws", "values.gw": "values.gw"} {
		text, err := os.ReadFile("testdata/frozen/" + from)
		m.check(err)
		m.write(name, string(text))
	}
	m.write("sim.gw", m.read("values.gw")+"\nprint(\"updated\")\n")
	want := m.do("resume sim.gws", 0) + "updated\n"
	m.do("run sim.gw --checkpoint sim.gws --update", exitUsage, "--old-source")
	m.do("run sim.gw --checkpoint sim.gws --update --old-source sim.gw", exitUsage, "not the one")
	m.same(m.do("run sim.gw label=given --checkpoint sim.gws --update --old-source values.gw", 0), want)
}

const liveProgram = `param limit = 0
param word = ""
fn count(k: int) -> str {
    let passes = 0
    while passes < limit { passes += 1; sleep(0.005) }
    return f"{word} {k} old"
}
let tasks = [spawn count(k) for k in 0..2]
fs.append("log.txt", "once\n")
print("begun")
print([await t for t in tasks], fs.read("log.txt"))`

func TestALiveJobIsUpdatedWhereItsTasksAre(t *testing.T) {
	for _, flags := range []string{"", "--checkpoint sim.gws", "--detach --on east"} {
		t.Run(flags, func(t *testing.T) {
			m := newMender(t)
			for _, name := range []string{"north", "south", "east"} {
				m.startHost(native, name)
			}
			m.write("sim.gw", liveProgram)
			run := m.launch("run sim.gw limit=1_000_000 word=kept --name sim " + flags)
			if strings.Contains(flags, "--detach") {
				run.ends(0)
				run = m.launch("attach sim")
			}
			run.prints("begun")
			m.do("migrate sim/1 north", 0)
			m.do("migrate sim/2 south", 0)
			m.do("migrate sim south", 0)
			expectPlaces := func() {
				t.Helper()
				var hosts []string
				for _, task := range ask[[]cluster.TaskStatus](m.rig, "ps", "sim") {
					hosts = append(hosts, task.Host)
				}
				if !slices.Equal(hosts, []string{"south", "north", "south"}) {
					t.Fatalf("the tasks are on %v", hosts)
				}
			}
			m.write("other.gw", "print(1)")
			m.do("update sim other.gw", exitUsage, "runs on")
			m.do("update sim sim.gw limit=many", exitUsage, "limit must be")
			m.do("update sim sim.gw limit=1 --dry-run", 0, "nothing was changed")
			expectPlaces()
			m.edit("old", "new")
			m.do("update sim sim.gw", 0, "count at sim.gw:5")
			expectPlaces()
			m.do("update sim sim.gw limit=1", 0)
			m.same(run.ends(0), "begun\n[\"kept 0 new\", \"kept 1 new\"] once\n\n")
		})
	}
}

func TestADetachedJobKeepsItsFailure(t *testing.T) {
	m := newMender(t)
	m.startHost(native, "north")
	m.write("sim.gw", "let x = random.float()\nprint([x][1])")
	m.do("run sim.gw --seed 7 --detach --name sim", 0)
	m.do("attach sim", exitFailed, "godwit pause sim -o sim.gws")
	if !strings.Contains(m.do("inspect sim", 0), "out of range") {
		t.Error("inspect does not say why it failed")
	}
	m.do("pause sim -o sim.gws", 0)
	m.edit("[1]", "[0]")
	m.asStraight(m.do(saved+" --update", 0), "")
}

func TestALiveUpdateRetriesAFailedTask(t *testing.T) {
	m := newMender(t)
	m.write("sim.gw", `fn pick(k: int) -> int { try { return [k][k] } finally { fs.append("log.txt", "x") } }
let tasks = [spawn pick(k) for k in 0..2]
while not fs.exists("log.txt") or fs.read("log.txt") != "xx" { sleep(0.01) }
print("both ended")
while not fs.exists("go") { sleep(0.01) }
print([await t for t in tasks])`)
	run := m.launch(saved + " --name sim").prints("both ended")
	m.edit("[k][k]", "[k][0]")
	m.do("update sim sim.gw", 0, "in task 2")
	m.write("go", "")
	m.same(run.ends(0)+m.read("log.txt"), "both ended\n[0, 1]\nxxx")
}

func TestASignalInFinallyLeavesTheFailure(t *testing.T) {
	m := newMender(t)
	m.write("sim.gw", `try { print([1][1]) } finally { print("tidying"); sleep(1000) }`)
	run := m.launch(saved + " --every 10ms").prints("tidying")
	run.signal(syscall.SIGINT)
	run.ends(exitFailed, "out of range")
	m.edit("[1][1]", "[1][0]")
	m.edit("1000", "0")
	m.asStraight(m.do(saved+" --update", 0), "")
}

func TestAJobThatFailsWhileItsHomeSleepsIsKept(t *testing.T) {
	m := newMender(t)
	north := m.startHost(native, "north")
	m.write("sim.gw", "print(host.name())\nsleep(1)\nprint([1][1])")
	run := m.launch(saved + " --on north").prints("north")
	run.signal(syscall.SIGSTOP)
	north.says("has lost its home")
	run.signal(syscall.SIGCONT)
	run.ends(exitFailed, "saved as it stood")
	m.edit("[1][1]", "[1][0]")
	m.same(m.do(saved+" --update", 0), "1\n")
}

func TestAResultIsWrittenOnlyOnSuccess(t *testing.T) {
	m := newMender(t)
	m.write("sim.gw", `param ok = true
type Fit { slope: float, notes: [str] }
assert(ok)
return Fit(slope=0.5, notes=["a\"b"])`)
	m.do("run sim.gw ok=false --result r.json", exitFailed)
	if m.has("r.json") {
		t.Error("a job that failed has a result")
	}
	m.do("run sim.gw --result r.json", 0)
	m.same(m.read("r.json"), `{"slope":0.5,"notes":["a\"b"]}`+"\n")
	for _, bad := range []string{"sim.gw", ".", "none/r.json", "r.json --detach"} {
		m.do("run sim.gw --result "+bad, exitUsage, "--result")
	}
	m.write("sim.gw", "print(1)")
	m.same(m.do("run sim.gw --result -", 0), "1\nnull\n")
}
