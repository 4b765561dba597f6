package worker_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/host/internal/worker"
	"github.com/godwit-vm/godwit/wire"
)

// A rig plays the keeper of one worker, and its one core.
type rig struct {
	*testing.T
	program  *engine.Program
	worker   *worker.Worker
	start    *wire.Checkpoint // Of the main task.
	runnable []worker.Runnable
	said     []traffic.Message
}

func (r *rig) Put(t worker.Runnable) { r.runnable = append(r.runnable, t) }
func (*rig) Exchanged()              {}
func (*rig) Yield()                  {}
func (*rig) Spare() bool             { return false }
func (*rig) Rouse()                  {}
func (*rig) Busy() int               { return 1 }
func (*rig) Block(wait func())       { wait() }
func (*rig) Size() int               { return 1 }
func (*rig) Lock()                   {}
func (*rig) Unlock()                 {}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newRig(t *testing.T) *rig { return newRigFor(t, "testdata/talker.gw") }

func newRigFor(t *testing.T, path string) *rig {
	compiled := must(host.Compile(path, nil))
	job := must(compiled.Start(host.Options{}))
	defer job.Close()
	program := (*engine.Program)(compiled)
	r := &rig{T: t, program: program, start: &wire.Checkpoint{State: must(wire.DecodeSnapshot(must(job.Save()), program.File())).Tasks[0]}}
	r.worker = worker.New(worker.Config{
		Program: program, Lock: r, Cores: r, Now: func() time.Duration { return 0 }, Alarm: func(time.Duration) {}, Flush: r.flush,
	})
	t.Cleanup(func() { r.tell(0, traffic.Bye{}) })
	r.tell(0, traffic.Go{})
	return r
}

func (r *rig) flush() {
	for m, ok := r.worker.Next(); ok; m, ok = r.worker.Next() {
		r.said = append(r.said, m)
	}
}

// tell sends a message about the main task, and runs the worker until it has no more to say.
func (r *rig) tell(epoch uint64, body traffic.Body) {
	r.said = nil
	r.worker.Handle(traffic.Message{Epoch: epoch, Body: body})
	for ; len(r.runnable) > 0; r.runnable = r.runnable[1:] {
		r.runnable[0].Turn()
	}
	r.flush()
}

// expect names the kinds of what the worker has said about the task since then.
func (r *rig) expect(want string) {
	r.Helper()
	var kinds []string
	for _, m := range r.said {
		if m.Epoch != 0 {
			kinds = append(kinds, strings.TrimPrefix(fmt.Sprintf("%T", m.Body), "traffic."))
		}
	}
	if got := strings.Join(kinds, " "); got != want {
		r.Fatalf("it said %q, and not %q", got, want)
	}
}

func said[B traffic.Body](r *rig) B {
	return r.said[slices.IndexFunc(r.said, func(m traffic.Message) bool { _, is := m.Body.(B); return is })].Body.(B)
}

// Snapshots hold the sum, so a job that was saved with another would fail when it repeats its work.
func TestTheSumOfEffectsIsThatOfSavedJobs(t *testing.T) {
	r := newRig(t)
	r.tell(1, traffic.Start{Saved: r.start})
	r.expect("Output Spawn Send Cancel")
	if sum := said[traffic.Cancel](r).Sum; sum != 213307043 {
		t.Errorf("the sum is %d", sum)
	}
}

func TestRepeatedWorkIsNotHeardAgain(t *testing.T) {
	r := newRig(t)
	r.tell(1, traffic.Start{Saved: r.start})
	sums := wire.Sums{Effects: said[traffic.Send](r).Sum, Printed: said[traffic.Output](r).Sum}
	r.tell(2, traffic.Start{Saved: r.start, Since: &wire.Since{Effects: 2, Printed: 4, Sums: sums}})
	r.expect("Cancel")

	sums.Effects++
	r.tell(3, traffic.Start{Saved: r.start, Since: &wire.Since{Effects: 2, Printed: 4, Sums: sums}})
	r.expect("End")
	if end := said[traffic.End](r); !end.Fatal || !strings.Contains(end.Failure.Message, "something else than it did the first time") {
		t.Errorf("work that went another way ended with %+v", end.Failure)
	}
}

func TestAnOfferedTaskStandsStillUntilItsMoveFails(t *testing.T) {
	r := newRig(t)
	r.tell(1, traffic.Start{Saved: r.start})
	word := traffic.Mail{Letter: wire.Letter{Tag: "word", Value: said[traffic.Send](r).Value}}
	r.tell(7, traffic.Leave{Move: 8}) // For some other stay.
	r.expect("")
	r.tell(1, traffic.Leave{Move: 2})
	r.expect("Offer")
	r.tell(1, word)
	r.expect("")
	r.tell(1, traffic.Remain{})
	r.expect("Log Output Finish")
}

func TestAStateThatCannotBeLoadedIsRefused(t *testing.T) {
	r := newRig(t)
	r.tell(1, traffic.Arrive{Start: traffic.Start{Saved: &wire.Checkpoint{State: r.start.State[:10]}}})
	r.expect("Refused")
	if r.worker.Tasks() != 0 {
		t.Error("the task is still there")
	}
}
