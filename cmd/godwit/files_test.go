//go:build unix

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// A workplace is a start folder, which is no part of the rig's GODWIT_HOME.
type workplace struct{ *rig }

func (r *rig) workplace() workplace {
	return workplace{&rig{r.T, r.TempDir(), r.env}}
}

func (w workplace) run(args ...string) *process {
	p := w.prepare(native, args...)
	p.command.Dir = w.folder
	return p.start()
}

func (w workplace) read(name string) string {
	text, _ := os.ReadFile(w.path(name))
	return string(text)
}

func (w workplace) holds(name, want string) {
	w.Helper()
	if got := w.read(name); got != want {
		at := 0
		for at < min(len(got), len(want)) && got[at] == want[at] {
			at++
		}
		w.Errorf("%s has %d bytes, not %d, and from byte %d on holds %.80q", name, len(got), len(want), at, got[at:])
	}
}

func numbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

const copier = `
param from = "in.txt"
param places = ""
let source = fs.open(from)
let target = fs.open("out.txt", "w")
let stops = places.split()
let lines = 0
while true {
    let line = source.read_line()
    if line == nil { break }
    target.write(line + "\n")
    lines += 1
    if lines % 20_000 == 7 and len(stops) > 0 {
        migrate(stops.remove_at(0))
        print(host.name())
    }
}
target.close()
`

func TestAFileIsCopiedByATaskThatMovesWithBothOpen(t *testing.T) {
	r := newRig(t)
	r.hostWith("north")
	r.newcomer("pi").hostWith("south")
	w, text := r.workplace(), numbered("line %d\n", 60_000)
	w.write("in.txt", text)
	w.write("copy.gw", copier)
	w.run("run", "copy.gw", "places=north south").exits(0).says("north\nsouth\n")
	w.holds("out.txt", text)
}

func TestOpenFilesKeepTheirPlaceInARenamedFolder(t *testing.T) {
	r := newRig(t)
	r.hostWith("north")
	w, text := r.workplace(), numbered("line %d\n", 5000)
	w.write("in.txt", text)
	w.write("copy.gw", copier)
	w.run("run", "copy.gw", "--on", "north", "--checkpoint", "job.gws", "--pause-after", "5000").exits(exitPaused)
	if part := w.read("out.txt"); part == "" || part == text {
		t.Fatalf("it paused after %d bytes", len(part))
	}
	renamed := filepath.Join(t.TempDir(), "renamed")
	r.check(os.Rename(w.folder, renamed))
	w.folder = renamed
	w.run("resume", "job.gws", "--on", "north").exits(0)
	w.holds("out.txt", text)
}

func TestWhatAVisitingTaskIsDenied(t *testing.T) {
	r := newRig(t)
	w, outside, share := r.workplace(), r.workplace(), r.workplace()
	for _, name := range []string{"private", "open", "closed", "given", "exposed/data"} {
		outside.write(name, name)
	}
	share.write("x.csv", "shared")
	r.check(os.Symlink(outside.path("private"), share.path("link")))
	r.check(os.Symlink(outside.path("private"), w.path("link")))
	r.hostWith("plain")
	r.hostWith("north", "--share", "data="+share.folder, "--share", "results="+share.folder+":rw", "--label", "attic")
	w.write("visit.gw", fmt.Sprintf(`
param input: str
const outside = %q
fn attempt(what: fn() -> str) { try { print(what()) } catch e { print(e.kind) } }
fn read(path: str) { attempt(fn() => fs.read(path)) }
fn write(path: str) { attempt(fn() -> str { fs.write(path, "written"); return fs.read(path) }) }
let kept = fs.open(outside + "/open")
kept.flush()
read(outside + "/closed")
read("@data/x.csv")
attempt(fn() => host.sharing("typo"))
migrate(host.sharing("data"))
print(host.name(), host.labelled("attic"), kept.read())
for path in ["@data/x.csv", input, outside + "/exposed/data", "absent"] { read(path) }
write("@results/new")
write("new")
print("--")
for path in ["link", "@data/link", "@data/../%s/private", "@typo/x", outside + "/private", outside + "/closed", %q] { read(path) }
write("@data/new")
write(outside + "/new")
`, outside.folder, filepath.Base(outside.folder), r.path("keys/member.key")))
	got := w.run("run", "visit.gw", "input="+outside.path("given"), "--expose", outside.path("exposed"), "--expose", r.folder).exits(0).output()
	want := "closed\nshared\nmigrate\nnorth north open\nshared\ngiven\nexposed/data\nio\nwritten\nwritten\n--\n" + strings.Repeat("denied\n", 9)
	if got != want {
		t.Errorf("it printed\n%s", got)
	}
	share.holds("new", "written")
}

func TestAHostAllowsOnlyWhatItSays(t *testing.T) {
	r := newRig(t, "COLOUR=teal")
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "page") }))
	defer web.Close()
	r.hostWith("strict")
	r.hostWith("some", "--allow", "env,net")
	r.hostWith("other", "--allow", "exec")
	program := r.write("try.gw", `
param url: str
fn attempt(what: fn() -> str) -> str { try { return what() } catch e { return e.kind } }
for place in ["strict", "some", "other"] {
    migrate(place)
    print(attempt(fn() => os.env("COLOUR") ?? ""), attempt(fn() => http.get(url).body), attempt(fn() => os.run(["echo", "ran"]).stdout.trim()))
}`)
	if got := r.start("run", program, "url="+web.URL).exits(0).output(); got != "denied denied denied\nteal page denied\ndenied denied ran\n" {
		t.Errorf("it printed\n%s", got)
	}
}

func TestInputFollowsATaskThroughAMoveAndACrash(t *testing.T) {
	r := newRig(t)
	north, _ := r.hostWith("north")
	r.hostWith("south")
	run := r.prepare(native, "run", r.write("echo.gw", `
while true {
    let line = os.input()
    if line == nil { break }
    print(line)
}`), "--name", "echo", "--on", "south")
	input, err := run.command.StdinPipe()
	r.check(err)
	run.start()
	const first, all = "0\n1\n", 1000
	_, err = io.WriteString(input, first)
	r.check(err)
	run.says(first)
	r.until("ps to say what it waits for", func() bool { return strings.Contains(r.task("echo").WaitingFor, "input") })
	r.start("migrate", "echo", "north").exits(0)
	_, err = io.WriteString(input, numbered("%d\n", all)[len(first):])
	r.check(err)
	run.says("\n100\n")
	north.signal(syscall.SIGKILL)
	r.check(input.Close())
	if lines, rest := counted(run.exits(0).printed()); lines != all || rest != "" {
		t.Errorf("after %d good lines comes %.200q", lines, rest)
	}
}

// scribe changes files in every way that must not happen twice.
const scribe = `
param lines = 1500
param log = "log.txt"
fs.write("early.txt", "closed before any checkpoint")
fs.write(log, "")
let table = fs.open("table.txt", "w")
let trail = fs.open("trail.txt", "a")
for i in 0..lines {
    fs.append(log, f"{i}\n")
    table.write(f"{i}\n")
    trail.write(f"{i}\n")
    if i % 50 == 0 {
        table.flush()
        fs.write("draft.txt", "x" * (lines - i))
        fs.rename("draft.txt", "status.txt")
    }
    sleep(0.001)
}
table.close()
trail.close()
`

func (w workplace) growsBy(name string, p *process) {
	w.Helper()
	before := len(w.read(name))
	p.awaits(name+" to grow", func() bool {
		size := len(w.read(name))
		if size < before {
			w.Fatalf("%s was cut from %d to %d bytes", name, before, size)
		}
		return size > before+300
	})
}

func (w workplace) hasTheScribesFiles() {
	w.Helper()
	for _, name := range []string{"table.txt", "trail.txt"} {
		w.holds(name, numbered("%d\n", 1500))
	}
	w.holds("early.txt", "closed before any checkpoint")
	w.holds("status.txt", strings.Repeat("x", 50))
}

func TestSignalsAndKillsLeaveTheRightFiles(t *testing.T) {
	onlyWhenSlow(t)
	w := newRig(t).workplace()
	w.write("scribe.gw", scribe)
	for i, s := range []syscall.Signal{
		syscall.SIGKILL, syscall.SIGTERM, syscall.SIGKILL, syscall.SIGUSR1, syscall.SIGINT, syscall.SIGKILL, syscall.SIGKILL, syscall.SIGTERM, syscall.SIGINT,
	} {
		args := []string{"run", "scribe.gw", "--checkpoint", "job.gws"}
		if i == 6 { // It is then always saving.
			args = append(args, "--every", "1ms")
		}
		run := w.run(args...)
		w.growsBy("log.txt", run)
		if code := run.signal(s).wait(); s != syscall.SIGKILL && code != exitPaused {
			t.Fatalf("%v gave exit %d:\n%s", s, code, run.tail())
		}
	}
	w.run("run", "scribe.gw", "--checkpoint", "job.gws").exits(0)
	w.hasTheScribesFiles()
	w.holds("log.txt", numbered("%d\n", 1500))
	if left, _ := filepath.Glob(w.path("job.gws*")); left != nil {
		t.Errorf("it left %v", left)
	}
}

func TestAHostsCrashRepeatsNoWrite(t *testing.T) {
	onlyWhenSlow(t)
	r := newRig(t)
	w := r.workplace()
	w.write("scribe.gw", scribe)
	north, _ := r.hostWith("north")
	run := w.run("run", "scribe.gw", "--on", "north", "--name", "scribe")
	for range 3 {
		w.growsBy("log.txt", run)
		north.signal(syscall.SIGKILL).wait()
		w.growsBy("log.txt", run)
		north, _ = r.hostWith("north")
		r.start("migrate", "scribe", "north").exits(0)
	}
	run.exits(0)
	w.hasTheScribesFiles()
	w.holds("log.txt", numbered("%d\n", 1500))
}

func TestManyTasksAppendToOneFileThroughCrashes(t *testing.T) {
	onlyWhenSlow(t)
	r := newRig(t)
	w := r.workplace()
	w.write("many.gw", `
fn write(id: int) {
    for i in 0..400 {
        fs.append("all.txt", f"{id} {i}\n")
        if i % 20 == 0 { try { migrate("north") } catch e {} }
        sleep(0.005)
    }
}
fs.write("all.txt", "")
for t in [spawn write(id) for id in 0..4] { await t }
`)
	north, _ := r.hostWith("north")
	start := func() *process { return w.run("run", "many.gw", "--checkpoint", "job.gws", "--every", "300ms") }
	run := start()
	for round := range 6 {
		w.growsBy("all.txt", run)
		if round%2 == 0 {
			north.signal(syscall.SIGKILL).wait()
			north, _ = r.hostWith("north")
		} else {
			run.signal(syscall.SIGKILL).wait()
			run = start()
		}
	}
	run.exits(0)
	var byTask [4]string
	for line := range strings.Lines(w.read("all.txt")) {
		byTask[line[0]-'0'] += line[2:]
	}
	for id, lines := range byTask {
		if count, rest := counted(lines); count != 400 || rest != "" {
			t.Errorf("task %d: after %d good lines comes %.40q", id, count, rest)
		}
	}
}

func TestATaskWaitsForAnAbsentHome(t *testing.T) {
	onlyWhenSlow(t)
	r := newRig(t)
	w := r.workplace()
	w.write("scribe.gw", scribe)
	r.hostWith("north")
	run := w.run("run", "scribe.gw", "--on", "north", "--name", "scribe")
	w.growsBy("log.txt", run)
	run.signal(syscall.SIGSTOP)
	r.until("ps to say so", func() bool {
		task := r.task("scribe")
		return task.Host == "north" && task.State == "waiting" && strings.Contains(task.WaitingFor, "home")
	})
	run.signal(syscall.SIGCONT).exits(0)
	w.hasTheScribesFiles()
}
