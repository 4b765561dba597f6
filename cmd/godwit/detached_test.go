//go:build unix

package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

const ledgerKeeper = `
let step = int(fs.read("step.txt"))
let line = 0
while not fs.exists("@signs/stop") {
    print(line)
    fs.append("out/lines.txt", f"{line}\n")
    line += step
    sleep(0.001)
    if line % 100 == 0 { checkpoint() }
}
exit(7)`

func TestADetachedJobOutlivesItsHosts(t *testing.T) {
	r := newRig(t)
	signs, files := t.TempDir(), t.TempDir()
	r.check(os.WriteFile(filepath.Join(files, "step.txt"), []byte("1"), 0o600))
	r.check(os.Mkdir(filepath.Join(files, "out"), 0o700))
	host := func(name string) *process {
		p, _ := r.hostWith(name, "--share", "signs="+signs)
		return p
	}
	line := []string{"run", r.write("job.gw", ledgerKeeper), "--name", "job", "--detach", "--send", filepath.Join(files, "step.txt"), "--send", filepath.Join(files, "out")}
	r.start(line...).exits(exitHost).says("no host")
	first := host("first")
	r.start(line...).exits(0).says("job\n")
	r.start(line...).exits(exitUsage).says("in use")
	r.expectOn("last", "first")
	follower := r.start("attach", "job")
	follower.printsMore()

	first.signal(syscall.SIGTERM).exits(0).says("kept on disk")
	r.start("wait", "job").exits(exitUsage).says("`godwit host --name first`")
	first = host("first")
	follower.printsMore()

	second := host("second")
	first.signal(syscall.SIGTERM).exits(0).says(`handed to "second"`)
	follower.printsMore()
	second.signal(syscall.SIGKILL).wait()
	host("second")
	follower.printsMore()
	r.expectOn("job", "second")
	host("first")
	waiter := r.start("wait", "job") // From here on some host is up, however slowly it starts.
	r.start("drain", "second").exits(0)
	r.expectOn("job", "first")

	r.check(os.WriteFile(filepath.Join(signs, "stop"), nil, 0o600))
	if said := waiter.exits(7).printed(); said != "" {
		t.Errorf("wait printed %q", said)
	}
	printed := r.start("logs", "job").exits(0).output()
	r.expectCounted(printed)
	r.expectCounted(follower.exits(7).printed())
	r.start("wait", "job").exits(7)
	r.start("fetch", "job", files).exits(0)
	if lines, _ := os.ReadFile(filepath.Join(files, "out", "lines.txt")); string(lines) != printed {
		t.Errorf("the file has %d bytes, and %d were printed", len(lines), len(printed))
	}
}

func TestDamageToAStoreIsNamedAndTheRestIsKept(t *testing.T) {
	r := newRig(t)
	host := r.startHost(native, "north")
	program := r.write("job.gw", "for i in 0..3 { print(i); checkpoint() }\nprint(\"saved\")\nsleep(1000)")
	for _, name := range []string{"sound", "hurt", "lost"} {
		r.start("run", program, "--detach", "--name", name).exits(0)
		r.start("logs", "-f", name).says("saved")
	}
	host.signal(syscall.SIGKILL).wait()
	zero := func(path string, from int64, size int) {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		r.check(err)
		_, err = file.WriteAt(make([]byte, size), from)
		r.check(err)
		r.check(file.Close())
	}
	states := func(job string) []string {
		paths, _ := filepath.Glob(r.path("hosts/north/jobs/" + job + "/*.gws"))
		return paths
	}
	zero(r.path("hosts/north/jobs/sound/record"), 10, 10)
	hurt := slices.Max(states("hurt")) // The newest. A kill within a save leaves three.
	for _, path := range append(states("lost"), hurt) {
		zero(path, 100, 100)
	}
	r.startHost(native, "north").says("sound/record is damaged").says(hurt + ": damaged").says(`"lost" cannot go on`)
	r.start("wait", "lost").exits(exitFailed)
	for _, name := range []string{"sound", "hurt"} {
		if printed := r.start("logs", "-f", name).says("saved\n").output(); printed != "0\n1\n2\nsaved\n" {
			t.Errorf("%s printed %q", name, printed)
		}
	}
	zero(r.path("hosts/north/jobs/lost/output"), 0, 4)
	if said := r.start("logs", "lost").exits(0).output(); !strings.Contains(said, "output is damaged from byte 0") || !strings.Contains(said, "2\n") {
		t.Errorf("logs said %q", said)
	}
}

func TestAttachGivesAJobANewHome(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
		t.Run(signal.String(), func(t *testing.T) {
			r := newRig(t)
			r.startHost(native, "north")
			// It prints until a file appears, which it does only in the new home.
			old := r.start("run", "--name", "job", "--on", "north", r.write("job.gw", `
let line = 0
while line % 500 > 0 or not fs.exists("word.txt") { print(line); line += 1; sleep(0.001) }
migrate("home")
print(fs.read("word.txt"))
exit(3)`))
			old.printsMore()
			old.signal(signal)
			folder := t.TempDir()
			r.check(os.WriteFile(filepath.Join(folder, "word.txt"), []byte("found"), 0o600))
			heir := r.prepare(native, "attach", "job")
			heir.command.Dir = folder
			printed := heir.start().exits(3).printed()
			first, _, _ := strings.Cut(printed, "\n")
			before := old.printed()
			// The old home may have printed what it had not yet confirmed, even from the first line on.
			if at := strings.Index("\n"+before, "\n"+first+"\n"); at >= 0 {
				before = before[:at]
			}
			if first == "found" {
				r.expectCounted(before)
			} else if lines, rest := counted(before + printed); rest != "found\n" {
				t.Errorf("after %d good lines comes %.200q", lines, rest)
			}
			if signal == syscall.SIGSTOP {
				old.signal(syscall.SIGCONT).exits(exitHost).says("attached to another terminal")
			}
		})
	}
}
