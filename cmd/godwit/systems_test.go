//go:build linux && amd64

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func mustRun(t *testing.T, env []string, words ...string) string {
	t.Helper()
	command := exec.Command(words[0], words[1:]...)
	command.Env = append(os.Environ(), env...)
	out, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", words, err, out)
	}
	return string(out)
}

// onWindows returns a godwit.exe under a Wine of its own.
func onWindows(t *testing.T) binary {
	if _, err := exec.LookPath("x86_64-w64-mingw32-gcc"); err != nil {
		lacking(t, "Wine is missing: install wine, wine64 and gcc-mingw-w64-x86-64-win32")
	}
	wine := t.TempDir()
	mustRun(t, nil, "../../.ci/wine-setup", wine)
	t.Cleanup(func() { _ = exec.Command(filepath.Join(wine, "stop")).Run() }) // It may have nothing to stop.
	program := filepath.Join(wine, "godwit.exe")
	mustRun(t, []string{"CGO_ENABLED=0", "GOOS=windows"}, "go", "build", "-o", program, ".")
	// Wine's own services would otherwise inherit the first process's pipe, and hold it open.
	if err := exec.Command(filepath.Join(wine, "run"), program, "version").Run(); err != nil {
		t.Fatal(err)
	}
	return binary{filepath.Join(wine, "run"), program}
}

// It numbers the lines of a file, which it has open throughout, as it has the copy.
const traveller = `
param stops = "home,home"
let (source, copy) = (fs.open("in.txt"), fs.open("sub/out.txt", "w"))
let total = 0.0
for leg in 0..3 {
    if leg > 0 { migrate(stops.split(",")[leg - 1]); eprint("godwit: on", host.os()) }
    for _ in 0..100 {
        let line = source.read_line() ?? "none"
        for i in 1..2000 { total += math.sin(float(i * len(line))) / i }
        copy.write(f"{line} {total}\n")
    }
    print(leg, total)
}
copy.close()`

func TestWindowsIsAFullMember(t *testing.T) {
	onlyWhenCross(t)
	r := newRig(t)
	windows := onWindows(t)
	r.startHost(native, "linux") // It makes the key, since Wine would leave that readable to others.
	r.prepare(windows, "host", "--name", "win").start().says("listening on")
	travel := func(b binary, flags ...string) (p *process, copied string) {
		w := r.workplace()
		w.write("job.gw", traveller)
		w.write("in.txt", strings.Repeat("é\r\nline\n\n", 100))
		r.check(os.Mkdir(filepath.Join(w.folder, "sub"), 0o700))
		p = r.prepare(b, append([]string{"run", "job.gw"}, flags...)...)
		p.command.Dir = w.folder
		return p.start().exits(0), w.read("sub/out.txt")
	}
	straight, want := travel(native)
	for _, trip := range []struct {
		home        binary
		stops, seen string
	}{{native, "win,home", "windows linux"}, {windows, "linux,win", "linux windows"}} {
		stats := r.path("stats.json")
		p, copied := travel(trip.home, "stops="+trip.stops, "--stats", stats)
		var seen []string
		for _, after := range strings.Split(p.output(), "godwit: on ")[1:] {
			seen = append(seen, strings.Fields(after)[0])
		}
		if p.printed() != straight.printed() || copied != want || strings.Join(seen, " ") != trip.seen {
			t.Errorf("by %s it printed\n%s\nand straight\n%s", trip.stops, p.output(), straight.output())
		}
		if s := readStats(r, stats); s.NativeSteps*10 < s.Steps*9 {
			t.Errorf("by %s, only %d of %d steps were native", trip.stops, s.NativeSteps, s.Steps)
		}
	}

	// It can be the home of a detached job, though its GODWIT_HOME names no drive.
	r.start("run", r.write("notes.gw", `fs.append("notes.txt", host.os()); checkpoint()`), "--detach", "--on", "win", "--name", "notes").exits(0)
	r.start("wait", "notes").exits(0)
	w := r.workplace()
	if r.start("fetch", "notes", w.folder).exits(0); w.read("notes.txt") != "windows" {
		t.Errorf("the detached job wrote %q", w.read("notes.txt"))
	}

	// A command is killed when its time is up, and so are its children.
	mustRun(t, []string{"GOOS=windows"}, "go", "test", "-exec", windows[0], "../../host/system")
	r.prepare(windows, "sweep", "n=1", "--out", r.path("slow.csv"), "--timeout", "1s", "--", "ping", "-n", "600", "127.0.0.1").start().exits(exitFailed).says("timed out")

	// Its store is locked, and Ctrl-C saves a run.
	r.prepare(windows, "host", "--name", "win").start().exits(exitUsage).says("in use")
	count := []string{"run", "testdata/count.gw", "--checkpoint", r.path("count.gws")}
	before := r.prepare(windows, count...).start().says("10\n").signal(syscall.SIGINT).exits(exitPaused).printed()
	after := r.start(count...)
	after.printsMore()
	r.expectCounted(before + after.signal(syscall.SIGINT).exits(exitPaused).printed())
}

type runStats struct {
	Steps       int `json:"steps"`
	NativeSteps int `json:"native_steps"`
}

func readStats(r *rig, path string) (s runStats) {
	text, err := os.ReadFile(path)
	r.check(err)
	r.check(json.Unmarshal(text, &s))
	return s
}

func TestASnapshotOfNativeCodeFinishesAsWebAssembly(t *testing.T) {
	onlyWhenCross(t)
	r := newRig(t)
	mustRun(t, []string{"GOOS=js", "GOARCH=wasm"}, "go", "build", "-o", r.path("resume.wasm"), "../../examples/embed/resume")
	loader := filepath.Join(strings.TrimSpace(mustRun(t, nil, "go", "env", "GOROOT")), "lib", "wasm", "wasm_exec_node.js")
	for _, program := range [][]string{{"testdata/floats.gw"}, {"../../examples/annealing.gw", "moves=200_000"}} {
		line := append([]string{"run", "--seed", "3", "--stats", r.path("stats.json")}, program...)
		want := r.start(line...).exits(0).output()
		snapshot, half := r.path(filepath.Base(program[0])+"s"), readStats(r, r.path("stats.json")).Steps/2
		before := r.start(append(line, "--checkpoint", snapshot, "--pause-after", fmt.Sprint(half))...).exits(exitPaused).printed()
		if readStats(r, r.path("stats.json")).NativeSteps == 0 {
			t.Errorf("%s ran no native code", program[0])
		}
		// The loader passes the environment on, and has little room for it.
		after := mustRun(t, nil, "env", "-i", "PATH="+os.Getenv("PATH"), "node", loader, r.path("resume.wasm"), snapshot)
		if after == "" || before+after != want {
			t.Errorf("%s printed\n%s\nand then\n%s\nbut straight\n%s", program[0], before, after, want)
		}
	}
}
