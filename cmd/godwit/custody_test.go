//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// diarist prints and files the same lines until it is told to stop.
const diarist = `
let line = 0
let copy = fs.open("copy.txt", "w")
while not fs.exists("@signs/stop") {
    print(line)
    fs.append("lines.txt", f"{line}\n")
    copy.write(f"{line}\n")
    if line % 50 == 0 {
        fs.write("draft.txt", f"{line}")
        fs.rename("draft.txt", "latest.txt")
    }
    line += 1
    sleep(0.001)
}
copy.close()
exit(7)`

// A custodyRig has hosts that share a folder of signs, and a diarist named job.
type custodyRig struct {
	*rig
	signs            string
	hosts            map[string]*process
	follower, waiter *process
}

func newCustodyRig(t *testing.T, hosts ...string) *custodyRig {
	r := &custodyRig{rig: newRig(t), signs: t.TempDir(), hosts: map[string]*process{}}
	for _, name := range hosts {
		r.host(name)
	}
	r.start("run", r.write("job.gw", diarist), "--name", "job", "--detach", "--on", hosts[0]).exits(0)
	r.follower, r.waiter = r.start("logs", "-f", "job"), r.start("wait", "job")
	return r
}

func (r *custodyRig) host(name string) *process {
	r.hosts[name], _ = r.hostWith(name, "--share", "signs="+r.signs)
	return r.hosts[name]
}

// finish ends the job, and returns its output once that has been checked.
func (r *custodyRig) finish() string {
	r.Helper()
	r.check(os.WriteFile(filepath.Join(r.signs, "stop"), nil, 0o600))
	r.waiter.exits(7)
	r.expectCounted(r.follower.exits(0).printed())
	return r.results()
}

func (r *custodyRig) results() string {
	r.Helper()
	r.start("wait", "job").exits(7)
	printed, folder := r.start("logs", "job").exits(0).printed(), r.TempDir()
	r.expectCounted(printed)
	r.start("fetch", "job", folder).exits(0).says("fetched 3 file(s)")
	for _, name := range []string{"lines.txt", "copy.txt"} {
		if text, _ := os.ReadFile(filepath.Join(folder, name)); string(text) != printed {
			r.Errorf("%s has %d bytes, and %d were printed", name, len(text), len(printed))
		}
	}
	return printed
}

func TestADetachedJobGoesOnFromItsSecondCopy(t *testing.T) {
	r := newCustodyRig(t, "ash", "birch", "cedar", "douglas")
	r.follower.printsMore()
	r.hosts["ash"].signal(syscall.SIGTERM).exits(0).says("was handed to")
	r.follower.printsMore()
	next := r.task("job").Host
	r.hosts[next].signal(syscall.SIGKILL).wait()
	r.follower.printsMore()
	last := r.task("job").Host
	r.hosts[last].says("goes on here from its second copy")
	printed := r.finish()

	// What has ended outlives its host too, and old copies that come back change nothing.
	r.hosts[last].signal(syscall.SIGKILL).wait()
	r.check(os.RemoveAll(r.path("hosts/" + last + "/jobs")))
	if r.results() != printed {
		t.Error("the output changed with the loss of its host")
	}
	if back := r.host(next).says("no longer counts"); strings.Contains(back.output(), "has its home here") || r.results() != printed {
		t.Errorf("the old copy counted:\n%s", back.output())
	}
}

// Such a job has a journal only for its commands.
func TestAJobWithoutFilesRepeatsAtMostOneCommand(t *testing.T) {
	for _, every := range []string{"1h", "20ms"} {
		t.Run("saved every "+every, func(t *testing.T) {
			r := newRig(t)
			ash, _ := r.hostWith("ash", "--allow", "exec")
			r.hostWith("birch", "--allow", "exec")
			program := r.write("job.gw", `
param log: str
for i in 0..60 {
    print(os.run(["sh", "-c", 'echo "$0" >> "$1"; printf "$0"', str(i), log]).stdout)
    sleep(0.01)
}`)
			r.start("run", program, "log="+r.path("log"), "--name", "job", "--detach", "--on", "ash", "--every", every).exits(0)
			follower := r.start("attach", "job").says("\n20\n")
			ash.signal(syscall.SIGKILL).wait()
			r.expectCounted(follower.exits(0).printed())
			log, err := os.ReadFile(r.path("log"))
			r.check(err)
			if runs := strings.Count(string(log), "\n"); runs < 60 || runs > 61 {
				t.Errorf("60 commands ran %d times", runs)
			}
		})
	}
}

func TestDetachReturnsOnceTwoHostsHaveTheJob(t *testing.T) {
	r := newCustodyRig(t, "ash", "birch")
	r.hosts["ash"].signal(syscall.SIGKILL).wait()
	r.follower, r.waiter = r.start("logs", "-f", "job"), r.start("wait", "job")
	r.follower.printsMore()
	r.expectOn("job", "birch")
	r.host("ash")
	r.hosts["birch"].says(`has a second copy on "ash"`)

	r.start("kill", "job").exits(0)
	r.hosts["birch"].signal(syscall.SIGKILL).wait()
	r.start("wait", "job").exits(exitInterrupted)
}

func TestAFrozenHostThatComesBackChangesNothing(t *testing.T) {
	onlyWhenSlow(t)
	r := newCustodyRig(t, "ash", "birch")
	r.follower.printsMore()
	frozen := r.hosts["ash"].signal(syscall.SIGSTOP)
	r.hosts["birch"].says("goes on here from its second copy")
	r.follower.printsMore()
	printed := r.finish()
	// The old copy now sees the sign too, and ends with fewer lines.
	frozen.signal(syscall.SIGCONT)
	if r.results() != printed {
		t.Error("the output changed as the host woke")
	}
	frozen.says("no longer counts")
	r.until("a new second copy", func() bool {
		text, _ := os.ReadFile(r.path("hosts/ash/jobs/job/record"))
		return strings.Contains(string(text), `"role":"second"`)
	})
	r.hosts["birch"].signal(syscall.SIGKILL).wait()
	if r.results() != printed {
		t.Error("the host that woke has its old output")
	}
}

func TestAStoreFromALaterReleaseIsRefused(t *testing.T) {
	r := newRig(t)
	r.check(os.MkdirAll(r.path("hosts/north"), 0o700))
	r.write("hosts/north/format", "godwit store 99\n")
	r.start("host", "--name", "north").exits(exitUsage).says("has format 99").says("upgrade Godwit on this machine")
}

// A store must open in every later release. Each format leaves one in testdata, with
// a job that was killed between two saves, and one that has ended.
func TestStoresOfEveryFormatStillOpen(t *testing.T) {
	stores, _ := filepath.Glob("testdata/stores/*")
	if len(stores) == 0 {
		t.Fatal("there are none")
	}
	// Format 1 had each record twice, and either will do.
	losses := map[string]string{"format1 with a damaged database": "records.db", "format1 with a damaged record": "jobs/ended/record"}
	for _, store := range stores {
		losses[filepath.Base(store)] = ""
	}
	for name, damaged := range losses {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.check(os.CopyFS(r.path("hosts/north"), os.DirFS("testdata/stores/"+strings.Fields(name)[0])))
			if damaged != "" {
				r.check(os.WriteFile(r.path("hosts/north/"+damaged), make([]byte, 1<<15), 0o600))
			}
			signs := t.TempDir()
			r.check(os.WriteFile(filepath.Join(signs, "stop"), nil, 0o600))
			r.hostWith("north", "--share", "signs="+signs)
			for job, code := range map[string]int{"running": 7, "ended": 5} {
				folder := t.TempDir()
				r.start("wait", job).exits(code)
				r.start("fetch", job, folder).exits(0)
				lines, _ := os.ReadFile(filepath.Join(folder, "lines.txt"))
				if printed := r.start("logs", job).exits(0).output(); printed != "0\n1\n2\n3\n" || string(lines) != printed {
					t.Errorf("%s printed %q, and filed %q", job, printed, lines)
				}
			}
		})
	}
}

func TestWaitMayBeginWhileTheJobsHostIsFrozen(t *testing.T) {
	onlyWhenSlow(t)
	r := newCustodyRig(t, "ash", "birch")
	r.hosts["ash"].signal(syscall.SIGSTOP)
	r.waiter = r.start("wait", "job")
	r.hosts["birch"].says("goes on here from its second copy")
	r.follower.printsMore() // So that it is past the work that it repeats.
	r.finish()
}
