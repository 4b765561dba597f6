package solo_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/cmd/internal/solo"
	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// savedAmidCancel returns a job whose main task awaits a child that the ledger calls cancelled.
func savedAmidCancel(t *testing.T) *solo.Saved {
	const source = `fn spin() { for i in 0..1_000_000 {}; print("it ran on") }
let child = spawn spin()
try { await child } catch e { print(e.message) }`
	program, err := host.Compile("main.gw", func(string) ([]byte, error) { return []byte(source), nil })
	must(t, err)
	job, err := program.Start(host.Options{})
	must(t, err)
	defer job.Close()
	_, err = job.RunFor(t.Context(), 1000)
	must(t, err)
	data, err := job.Save()
	must(t, err)
	snapshot, err := wire.DecodeSnapshot(data, nil)
	must(t, err)
	snapshot.Ledger.Live[1].Since.Cancelled = true
	saved, err := solo.Load(slices.Concat(snapshot.Parts()...))
	must(t, err)
	return saved
}

func TestATaskThatWasSavedAmidItsCancelDoesNotRun(t *testing.T) {
	var out strings.Builder
	job, err := solo.Resume(savedAmidCancel(t), "1", solo.Options{Stdout: &out, Memory: 16 << 20})
	must(t, err)
	defer job.Close()
	for job.Now().Phase != solo.Over {
		job.Advance(t.Context(), func(task *vm.Task, steps uint64) { task.Run(steps) })
	}
	if job.Outcome() != nil || out.String() != "task 1 was cancelled\n" {
		t.Errorf("it printed %q, and ended with %v", out.String(), job.Outcome())
	}
}
