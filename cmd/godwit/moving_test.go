//go:build unix

package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/godwit-vm/godwit/host/cluster"
)

// tourOfHosts moves a deep, printing, nameless run to each host and home again.
func tourOfHosts(r *rig, builds []binary, archs []string) {
	for i, b := range builds {
		r.startHost(b, fmt.Sprint("host", i))
	}
	run := r.start("run", "testdata/deep.gw")
	from := "home"
	for i := range builds {
		run.printsMore()
		to := fmt.Sprint("host", i)
		move := ask[moveReport](r, "migrate", "last", to)
		if !strings.HasPrefix(move.ID, "deep-") || move.From != from || move.To != to || move.PausedBytes == 0 || move.Bytes <= move.PausedBytes {
			r.Errorf("the move was reported as %+v", move)
		}
		r.expectOn(move.ID, to)
		from = to
	}
	run.printsMore()
	r.start("migrate", "last", "home").exits(0)
	lines, rest := counted(run.exits(0).output())
	if want := fmt.Sprintf("end %d 45150 %s %s %[2]s\n", lines, runtime.GOARCH, strings.Join(archs, " ")); rest != want {
		r.Errorf("after %d good lines comes %.200q, not %q", lines, rest, want)
	}
}

func TestADeepRunLosesAndDoublesNoLine(t *testing.T) {
	tourOfHosts(newRig(t), []binary{native, native}, []string{runtime.GOARCH, runtime.GOARCH})
}

func TestATightLoopOnOneCoreCanBePausedMovedAndInterrupted(t *testing.T) {
	r := newRig(t, "GOMAXPROCS=1")
	r.startHost(native, "north")
	spin := func(args ...string) *process {
		return r.start(append([]string{"run", "testdata/spin.gw", "--name", "spin"}, args...)...).says("spinning")
	}
	spin().signal(syscall.SIGINT).exits(exitInterrupted)
	spin("--on", "north").signal(syscall.SIGINT).exits(exitInterrupted)
	spin("--checkpoint", r.path("home.gws")).signal(syscall.SIGINT).exits(exitPaused)

	run := spin("--checkpoint", r.path("away.gws"))
	r.start("run", "testdata/spin.gw", "--name", "spin").exits(exitUsage).says("in use")
	for _, host := range []string{"north", "home", "any"} {
		r.start("migrate", "spin", host).exits(0)
	}
	r.expectOn("spin", "north")
	steps := r.task("spin").Steps
	run.signal(syscall.SIGUSR1).exits(exitPaused)
	if saved := ask[inspectReport](r, "inspect", r.path("away.gws")); saved.Steps < steps || steps == 0 {
		t.Errorf("ps showed step %d, and step %d was saved", steps, saved.Steps)
	}
}

func TestAFailedMoveLeavesTheJobRunning(t *testing.T) {
	r := newRig(t)
	r.startHost(native, "north")
	r.startHost(native, "killed").signal(syscall.SIGKILL).wait()
	r.startHost(native, "frozen").signal(syscall.SIGSTOP)
	run := r.start("run", "testdata/count.gw", "--name", "job", "--on", "north").says("0\n")
	r.start("migrate", "job", "typo").exits(exitHost).says("the hosts are frozen, north")
	r.start("migrate", "job", "killed").exits(exitHost)
	r.start("migrate", "job", "frozen").exits(exitHost).says("does not answer")
	if move := ask[moveReport](r, "migrate", "job", "home", "--dry-run"); move.From != "north" || move.Bytes == 0 {
		t.Errorf("the dry run was reported as %+v", move)
	}
	r.expectOn("job", "north")
	run.printsMore()
	r.expectCounted(run.signal(syscall.SIGINT).exits(exitInterrupted).output())
}

func TestAStrangerIsRefused(t *testing.T) {
	r := newRig(t)
	r.startHost(native, "north")
	// The stranger can see where the host is, but has a key of its own.
	stranger := &rig{t, r.path("stranger"), []string{"GODWIT_HOME=" + r.path("stranger")}}
	r.check(os.Mkdir(stranger.folder, 0o700))
	r.check(os.Symlink(r.path("live"), stranger.path("live")))
	stranger.start("run", "testdata/spin.gw", "--on", "north").exits(exitHost).says("do not trust")
}

func TestAJobOutlivesItsHosts(t *testing.T) {
	r := newRig(t)
	polite, killed := r.startHost(native, "polite"), r.startHost(native, "killed")
	run := r.start("run", "testdata/count.gw", "--name", "job", "--on", "polite")
	run.printsMore()
	if hosts := ask[[]cluster.HostStatus](r, "hosts"); len(hosts) != 2 || hosts[1].Tasks != 1 || hosts[1].Arch != runtime.GOARCH {
		t.Errorf("the hosts are %+v", hosts)
	}
	polite.signal(syscall.SIGTERM).exits(0)
	run.says(`host "polite" is draining`)
	r.expectOn("job", "killed")
	run.printsMore()
	killed.signal(syscall.SIGKILL)
	run.says(`lost host "killed"`).printsMore()
	r.expectOn("job", "home")
	r.expectCounted(run.signal(syscall.SIGINT).exits(exitInterrupted).printed())
}

func TestASilentHostIsGivenUpButASuspendedHomeIsNot(t *testing.T) {
	r := newRig(t)
	r.startHost(native, "patient")
	frozen := r.startHost(native, "frozen")
	suspended := r.start("run", "testdata/count.gw", "--name", "suspended", "--on", "patient").says("0\n")
	deserted := r.start("run", "testdata/count.gw", "--name", "deserted", "--on", "frozen").says("0\n")
	suspended.signal(syscall.SIGSTOP)
	frozen.signal(syscall.SIGSTOP)
	deserted.says(`lost host "frozen" (it does not answer)`)

	// The host had only seemed dead, and its copy must not count.
	frozen.signal(syscall.SIGCONT).says("was dropped")
	deserted.printsMore()
	r.expectCounted(deserted.signal(syscall.SIGINT).exits(exitInterrupted).printed())

	suspended.signal(syscall.SIGCONT).printsMore()
	r.expectOn("suspended", "patient")
	r.expectCounted(suspended.signal(syscall.SIGINT).exits(exitInterrupted).output())
}

func TestHostsDoNotOutliveAKilledRun(t *testing.T) {
	r := newRig(t)
	north := r.startHost(native, "north")
	r.start("run", "testdata/spin.gw", "--on", "north", "--local-hosts", "a,b").says("spinning").signal(syscall.SIGKILL)
	north.says("has lost its home")
	r.start("kill", r.task("").ID).exits(0)
	r.until("the throwaway hosts to go", func() bool {
		hosts := ask[[]cluster.HostStatus](r, "hosts")
		return len(hosts) == 1 && hosts[0].Tasks == 0
	})
	r.expectEntries(1)
}

func (r *rig) expectEntries(want int) {
	r.Helper()
	if files, _ := filepath.Glob(r.path("live/*")); len(files) != want {
		r.Errorf("want %d entries, found %v", want, files)
	}
}

func TestOneCommandLineGoesOnAfterEachSignal(t *testing.T) {
	r := newRig(t)
	r.startHost(native, "north")
	var all strings.Builder
	for i, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGINT, syscall.SIGTERM} {
		run := r.start("run", "testdata/count.gw", "--checkpoint", r.path("job.gws"), "--every", "5ms", "--on", []string{"north", "home"}[i%2])
		run.printsMore()
		all.WriteString(run.signal(signal).exits(exitPaused).printed())
	}
	r.expectCounted(all.String())
	r.expectEntries(1)
}

func TestEverySavesATaskThatIsAway(t *testing.T) {
	r := newRig(t)
	run := r.start("run", "testdata/spin.gw", "--checkpoint", r.path("job.gws"), "--every", "20ms", "--local-hosts", "far", "--on", "far")
	seen := map[uint64]bool{}
	r.until("three different checkpoints", func() bool {
		if _, err := os.Stat(r.path("job.gws")); err == nil {
			seen[ask[inspectReport](r, "inspect", r.path("job.gws")).Steps] = true
		}
		return len(seen) == 3
	})
	r.expectOn("last", "far")
	run.signal(syscall.SIGTERM).exits(exitPaused)
	r.expectEntries(0)
}

func TestASlowReaderHoldsTheJobAndAClosedPipeEndsIt(t *testing.T) {
	r := newRig(t)
	r.startHost(native, "north")
	reader, writer, err := os.Pipe()
	r.check(err)
	run := r.prepare(native, "run", "testdata/count.gw", "pause=0", "--name", "job")
	run.command.Stdout = writer
	run.start()
	r.check(writer.Close())
	text := make([]byte, 2<<20)
	_, err = io.ReadFull(reader, text[:1])
	r.check(err)
	r.until("the job to wait", func() bool { return r.task("job").WaitingFor == "its output to be read" })
	r.start("migrate", "job", "north").exits(0)
	_, err = io.ReadFull(reader, text[1:])
	r.check(err)
	if lines, rest := counted(string(text)); len(rest) > 7 {
		t.Errorf("after %d good lines comes %.200q", lines, rest)
	}
	r.check(reader.Close())
	if said := run.exits(exitClosedPipe).output(); said != "" {
		t.Errorf("it said %q", said)
	}
	r.expectEntries(1)
}
