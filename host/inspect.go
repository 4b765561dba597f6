package host

import (
	"time"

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
}

// Inspect says where the job stands and what it holds. It walks the whole heap.
func (j *Job) Inspect() Inspection {
	task := j.inner().Main()
	progress, state := task.Progress(), task.VM()
	return Inspection{
		Format: j.inner().Format(), Facts: j.inner().Facts(),
		Steps: progress.Steps, Elapsed: task.Elapsed(), WaitingFor: progress.WaitingFor,
		StateHash: state.StateHash(), HeapBytes: progress.HeapBytes,
		Stack: state.Stack(), Globals: state.Globals(), Heap: state.HeapUsage(),
	}
}
