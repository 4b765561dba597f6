package host

import (
	"math"
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

// An Inspection describes a job that has not ended.
type Inspection struct {
	Format     int      // Of the snapshot that the job came from, or 0.
	Facts      wire.Job // Its params, limits and moves.
	Steps      uint64
	Elapsed    time.Duration
	WaitingFor string
	// StateHash is the same on every CPU and engine at the same step.
	StateHash string
	HeapBytes uint64
	Stack     []vm.Frame // The innermost call is first.
	Globals   []vm.Variable
	Heap      []vm.Usage // The largest share is first.
	// Tasks are the ids of a snapshot's tasks, other than the main one.
	Tasks []string
	// Failure says why a job was saved as it stood before an error, and FailedTask where that began. It is nil for any other.
	Failure    *Failure
	FailedTask string
}

// Inspect says where the job's main task stands and what it holds. It walks the whole heap.
// A job that is closed holds nothing.
func (j *Job) Inspect() Inspection {
	if j.inner().BeginUse() != nil {
		return Inspection{}
	}
	defer j.inner().EndUse()
	return j.inspect(j.inner().Main())
}

// InspectSnapshot is Inspect for one task of a snapshot, such as "3", or "" for
// the main task. It holds the task to no limit of memory.
func InspectSnapshot(snapshot []byte, task string) (Inspection, error) {
	source, err := engine.Resume(snapshot, engine.Mode{Engine: vm.EngineInterp, MaxMemory: math.MaxInt64})
	if err != nil {
		return Inspection{}, err
	}
	job, _ := Options{}.settle(source, nil)
	defer job.Close()
	chosen, others := source.Main(), []string{}
	ledger := source.TakeLedger()
	if ledger != nil {
		for _, r := range ledger.Live[1:] {
			others = append(others, r.ID)
			if r.ID != task {
				continue
			}
			chosen, err = source.Program().Load(&r.Saved, source.Mode())
			if err != nil {
				return Inspection{}, err
			}
			defer chosen.Close()
		}
	}
	if task != "" && chosen == source.Main() {
		return Inspection{}, hint.Errorf("the job has no task %q now", task).Suggest("`godwit ps` lists its tasks")
	}
	inspection := job.inspect(chosen)
	inspection.Tasks = others
	if ledger != nil && ledger.Stop != nil {
		inspection.Failure, inspection.FailedTask = (*Failure)(&ledger.Stop.Failure), ledger.Stop.Task
	}
	return inspection, nil
}

func (j *Job) inspect(task *engine.Task) Inspection {
	source, progress, state := j.inner().Source(), task.Progress(), task.VM()
	in := Inspection{
		Format: source.Format(), Facts: source.Facts(), Steps: progress.Steps, Elapsed: task.Clock(),
		StateHash: state.StateHash(), HeapBytes: progress.HeapBytes,
		Stack: state.Stack(), Globals: state.Globals(), Heap: state.HeapUsage(),
	}
	if call := state.Request(); call != nil {
		in.WaitingFor = call.Name()
	}
	return in
}
