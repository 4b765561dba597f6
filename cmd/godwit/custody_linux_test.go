package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// crampedHost starts a host whose store is a disk of 4 MiB, and returns the way to that.
func (r *rig) crampedHost(name string, flags ...string) (*process, string) {
	store := r.path("hosts/" + name)
	r.check(os.MkdirAll(store, 0o700))
	b := binary{"unshare", "-Urm", "sh", "-c", `mount -t tmpfs -o size=4m none "$0" && exec "$@"`, store}
	if out, err := exec.Command(b[0], append(b[1:len(b):len(b)], "true")...).CombinedOutput(); err != nil {
		lacking(r.T, fmt.Sprintf("cannot mount a tmpfs in a namespace: %v: %s", err, out))
	}
	p := r.prepare(append(b, "godwit"), append([]string{"host", "--name", name}, flags...)...).start().says("listening on")
	return p, fmt.Sprintf("/proc/%d/root%s", p.command.Process.Pid, store)
}

func TestAFullDiskLeavesTheLastGoodCopy(t *testing.T) {
	r := &custodyRig{rig: newRig(t), signs: t.TempDir(), hosts: map[string]*process{}}
	_, disk := r.crampedHost("cramped", "--share", "signs="+r.signs)
	roomy, program := r.host("roomy"), r.write("job.gw", diarist)

	large := r.write("large.bin", strings.Repeat("x", 5<<20))
	r.start("run", program, "--detach", "--on", "cramped", "--send", large).exits(exitHost).says("is full")
	r.start("run", r.write("brief.gw", "print(1)"), "--detach", "--name", "brief", "--on", "roomy", "--send", large).exits(0).says("no second copy").says("is full")

	r.start("run", program, "--name", "job", "--detach", "--on", "roomy").exits(0)
	roomy.says(`"job" has a second copy`)
	r.follower, r.waiter = r.start("logs", "-f", "job"), r.start("wait", "job")
	r.follower.printsMore()
	// A copy under way gives its room back, so the disk is filled until the host notices.
	ballast, err := os.Create(filepath.Join(disk, "ballast"))
	r.check(err)
	fill := func() {
		for _, err := ballast.Write(make([]byte, 4096)); err == nil; {
			_, err = ballast.Write(make([]byte, 4096))
		}
	}
	roomy.awaits("a failed copy", func() bool {
		fill()
		return strings.Contains(roomy.output(), `"job" cannot be copied to "cramped": the disk of its GODWIT_HOME is full`)
	})
	r.start("drain", "roomy").exits(exitHost).says(`no other host would have the detached job "job"`)
	r.follower.printsMore()
	r.expectOn("job", "roomy")

	roomy.signal(syscall.SIGKILL).wait()
	r.check(ballast.Truncate(0))
	r.check(ballast.Close())
	r.follower.printsMore()
	r.expectOn("job", "cramped")
	r.finish()
}
