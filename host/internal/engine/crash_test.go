//go:build !race

package engine_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/files"
	"github.com/godwit-vm/godwit/host/internal/replay"
	"github.com/godwit-vm/godwit/internal/madeup"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

// The panics that end a process in the middle of whatever it does.
type (
	hostKilled struct{}
	homeKilled struct{}
)

// A trial runs one task with the real files, journal and log. It stands in for
// the worker and the keeper, and kills either at points that follow from its seed.
type trial struct {
	*testing.T
	random          *rand.Rand
	program         *engine.Program
	folder, journal string
	kills           int // That are left.
	killed          any
	counts          map[string]int

	task   *engine.Task
	server *files.Server
	output string

	// The keeper's checkpoint and the log after it, which begins at logAt.
	state wire.PackedTask
	log   []byte
	logAt uint64
	// The checkpoint on disk.
	disk struct {
		state  wire.PackedTask
		log    []byte
		logAt  uint64
		stamps []wire.Stamp
	}
}

func (r *trial) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *trial) mayKill(oneIn int, how any) {
	if r.kills > 0 && r.random.IntN(oneIn) == 0 {
		// The vm throws a function's panic in the program, which must not go on to catch it.
		r.kills, r.killed = r.kills-1, how
		r.task.Interrupt()
		panic(how)
	}
}

func (r *trial) ID() string                                    { return "" }
func (r *trial) Clock(floor time.Duration) time.Duration       { return floor }
func (r *trial) Behind() bool                                  { return false }
func (r *trial) Blocking(_ string, wait func(context.Context)) { wait(r.Context()) }

func (r *trial) Print(_ bool, text []byte) []byte {
	r.output = string(text)
	return nil
}

func (r *trial) IdleCores() int { return 0 }

func (r *trial) SendLog() {
	log := r.task.Log().Take()
	r.server.Logged(replay.Part{At: r.logAt + uint64(len(r.log)), Data: log})
	r.log = append(r.log, log...)
}

func (r *trial) Mirrored() bool { return false }

func (r *trial) Commit() error {
	r.SendLog()
	return r.server.Commit()
}

func (r *trial) AskHome(request []byte) ([]byte, error) {
	r.mayKill(80, hostKilled{})
	r.SendLog()
	home := engine.Means{Files: files.Place{Home: r.server}}
	reply := home.Serve(request)
	if r.random.IntN(20) == 0 { // A task asks again when its job gets a new keeper.
		reply = home.Serve(request)
	}
	r.mayKill(80, hostKilled{})
	return reply, nil
}

// mortalFiles may die before a change, after it, or halfway through a write. They buffer nothing.
type mortalFiles struct {
	*files.Local
	*trial
}

func (f mortalFiles) change(act func() error) error {
	f.mayKill(400, homeKilled{})
	err := errors.Join(act(), f.Local.Flush(false))
	f.mayKill(400, homeKilled{})
	return err
}

func (f mortalFiles) Create(path string) error {
	return f.change(func() error { return f.Local.Create(path) })
}

func (f mortalFiles) Remove(path string) error {
	return f.change(func() error { return f.Local.Remove(path) })
}

func (f mortalFiles) Rename(from, to string) error {
	return f.change(func() error { return f.Local.Rename(from, to) })
}

func (f mortalFiles) Append(path string, data []byte) error {
	half := len(data) / 2
	return errors.Join(
		f.change(func() error { return f.Local.Append(path, data[:half]) }),
		f.change(func() error { return f.Local.Append(path, data[half:]) }))
}

func (f mortalFiles) WriteAt(path string, data []byte, offset int64) error {
	if f.random.IntN(50) > 0 {
		return f.Local.WriteAt(path, data, offset)
	}
	return f.change(func() error { return f.Local.WriteAt(path, data, offset) })
}

// Flush spares the test the disk.
func (f mortalFiles) Flush(bool) error { return f.Local.Flush(false) }

func (r *trial) tasks(state wire.PackedTask, logAt uint64, log []byte) map[string]files.Saved {
	saved := wire.Checkpoint{State: state, Marks: wire.Marks{Log: logAt}}
	return r.program.SavedFiles(&wire.Ledger{Live: []wire.Record{{Saved: saved, Since: wire.Since{Log: log}}}})
}

// startHome goes on from the disk.
func (r *trial) startHome() {
	if r.server != nil {
		r.check(r.server.Files().Flush(false))
	}
	d := r.disk
	r.server = files.NewServer(mortalFiles{files.NewLocal(files.Anywhere(r.folder)), r})
	past, err := r.server.Resume(files.Start{Journal: r.journal, Snapshot: files.Digest(d.state), Tasks: r.tasks(d.state, d.logAt, d.log), Stamps: d.stamps})
	r.check(err)
	r.state, r.logAt, r.log = d.state, d.logAt, slices.Concat(d.log, past.Logs[""])
}

// startTask goes on from the keeper's checkpoint, at home or away.
func (r *trial) startTask() {
	var err error
	r.task, err = r.program.Restore(r.state, engine.Mode{Engine: vm.Engine(r.random.IntN(2))})
	r.check(err)
	place := files.Place{Away: true}
	if r.random.IntN(3) == 0 {
		place = files.Place{Home: r.server}
	}
	r.task.Settle(engine.Surroundings{Means: engine.Means{Files: place}})
	r.task.Attach(r, slices.Clone(r.log), true)
}

func (r *trial) checkpoint() {
	state, err := r.task.Pack()
	r.check(err)
	r.SendLog()
	left := r.task.Log().Left()
	if left > 0 {
		r.counts["checkpoints within repeated work"]++
	}
	r.state, r.logAt, r.log = state, r.logAt+uint64(len(r.log)-left), r.log[len(r.log)-left:]
}

func (r *trial) save() {
	tasks := r.tasks(r.state, r.logAt, r.log)
	stamps := r.server.Stamps(tasks)
	r.check(r.server.Save([][]byte{r.state}, tasks, func() error {
		r.mayKill(10, homeKilled{})
		r.disk.state, r.disk.logAt, r.disk.log, r.disk.stamps = r.state, r.logAt, slices.Clone(r.log), stamps
		r.mayKill(10, homeKilled{})
		return nil
	}))
}

// step takes the task a little further, and does what a worker might do then.
func (r *trial) step(calm bool) {
	r.task.Run(uint64(1 + r.random.IntN(1<<r.random.IntN(14))))
	if r.killed != nil {
		panic(r.killed)
	}
	switch stdlib.RequestOf(r.task.VM()).(type) {
	case stdlib.Sleep:
		r.task.ShareFiles(true)
		stdlib.Grant(r.task.VM())
	case stdlib.Stalled:
		if r.task.Files().AwaitsSave() {
			r.counts["saves ahead of a change"]++
			r.checkpoint()
			r.save()
			r.task.Files().Saved(0)
		}
	}
	if r.task.Ended() {
		r.task.ShareFiles(true)
		return
	}
	switch n := r.random.IntN(120); {
	case calm:
	case n < 3:
		r.checkpoint()
	case n == 3:
		r.checkpoint()
		r.startTask()
	case n == 4:
		r.save()
	case n == 5:
		_, err := r.task.Pack() // As for inspect, or a move that fails.
		r.check(err)
	}
	r.mayKill(100, hostKilled{})
	r.mayKill(200, homeKilled{})
}

// live runs until the task ends, and returns nil, or until something is killed.
func (r *trial) live(calm bool) (killed any) {
	defer func() { killed, r.killed = recover(), nil }()
	for r.startTask(); !r.task.Ended(); {
		r.step(calm)
	}
	return nil
}

func runTrial(t *testing.T, program *host.Program, seed uint64, kills int, counts map[string]int) (output string, contents map[string]string) {
	r := &trial{T: t, random: rand.New(rand.NewPCG(seed, 1)), program: (*engine.Program)(program), folder: t.TempDir(), kills: kills, counts: counts}
	r.journal = filepath.Join(t.TempDir(), "job.files")
	r.check(madeup.WriteFiles(r.folder))
	job, err := r.program.Start(nil, nil, engine.Mode{})
	r.check(err)
	r.disk.state, err = job.Main().Pack()
	r.check(err)
	r.startHome()
	for killed := r.live(kills == 0); killed != nil; killed = r.live(false) {
		r.task.VM().Close()
		switch killed.(type) {
		case hostKilled:
			counts["killed hosts"]++
		case homeKilled:
			counts["killed homes"]++
			r.startHome()
		default:
			panic(killed)
		}
	}
	if failure := r.task.Failure(); failure != nil {
		t.Fatalf("%s\n%s", failure.Message, failure.Trace)
	}
	r.task.Close()
	r.server.Close(false)
	contents, err = madeup.ReadFiles(r.folder)
	r.check(err)
	return r.output, contents
}

func TestKillsLeaveTheOutputAndFilesOfAStraightRun(t *testing.T) {
	seeds := uint64(40)
	if os.Getenv("GODWIT_SLOW") == "1" {
		seeds = 1000
	}
	counts := map[string]int{}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			source := "const pace = 0.001\n" + madeup.FileWork(rand.New(rand.NewPCG(seed, 0)), 30) + `print(work(""))`
			program, err := host.Compile("work.gw", func(string) ([]byte, error) { return []byte(source), nil })
			if err != nil {
				t.Fatal(err)
			}
			wantOutput, want := runTrial(t, program, seed, 0, map[string]int{})
			output, got := runTrial(t, program, seed, 12, counts)
			if output != wantOutput || !maps.Equal(got, want) {
				maps.DeleteFunc(got, func(name, text string) bool { return want[name] == text })
				t.Errorf("it printed %q for %q, and these differ: %v\n%s", output, wantOutput, slices.Sorted(maps.Keys(got)), source[strings.Index(source, "fn work"):])
			}
		})
	}
	t.Log(counts)
	for _, event := range []string{"killed hosts", "killed homes", "saves ahead of a change", "checkpoints within repeated work"} {
		if counts[event] < int(seeds)/10 {
			t.Errorf("there were only %d %s", counts[event], event)
		}
	}
}
