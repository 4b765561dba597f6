package traffic

import "github.com/godwit-vm/godwit/wire"

// An Entry is one change to a job's record, which package ledger applies.
type Entry struct {
	Task   string
	Change Change
}

// A Change is a fact about a task's past, which any keeper of the job must hear.
type Change interface{ change() }

// The changes that a worker reports. They count once the keeper accepts them.
//
// The first four are effects, and each has the task's Log ahead of it. Sum is the running
// checksum of the task's output or of its other effects, by which repeated work is checked.
// Number counts those other effects, or is 0 in what a host of format 1 has kept.
type (
	// Output is something that the task has printed.
	Output struct {
		Stderr bool
		Text   []byte
		Sum    uint32
	}
	// Spawn makes a task.
	Spawn struct {
		Child  string
		Saved  *wire.Checkpoint
		On     string   // The host that the program has named, if any.
		After  []string // The tasks that must end first.
		Memory uint64
		Demand *wire.Demand
		Number uint64
		Sum    uint32
	}
	// Send is a letter to another task.
	Send struct {
		To, Tag string
		Value   []byte
		// Kept, unless it is 0, is the number under which the worker has
		// kept the value, which then need not travel back to a reader there.
		Kept uint64
		// Open asks for a channel, or in an entry says that this letter has opened one.
		Open   bool
		Number uint64
		Sum    uint32
	}
	// Cancel asks for another task to be ended. That is a change of its own.
	Cancel struct {
		Victim string
		Number uint64
		Sum    uint32
	}
	// Log is more of the answers that the task has had from the world.
	Log struct{ Answers Answers }
	// Reached counts a task's effects, of which the last are letters that have gone directly.
	Reached struct {
		Effects uint64
		Sum     uint32
	}
	// Checkpoint takes the place of the log and the mail that came before it.
	Checkpoint struct {
		Saved     *wire.Checkpoint
		HeapBytes uint64
	}
	// Failed has a task other than the main one as it stands before an error that it will not catch.
	Failed struct {
		Saved *wire.Checkpoint
		Cause string // The task whose failure that is, or "".
	}
)

// Answers are a part of a task's log. They travel compressed, since a task that talks logs the same few senders again and again.
type Answers []byte

// The changes that the keeper decides.
type (
	// Placed begins a stay on the worker with that Session.
	Placed struct {
		Epoch   uint64
		Session string
		On      string // As in Spawn. A move by name changes it.
	}
	// Ended leaves only the task's ending.
	Ended struct {
		Result             []byte
		Failure            *wire.Failure
		Unheeded           bool // The job must tell of the failure, unless it is Heeded.
		Steps, NativeSteps uint64
	}
	// Cancelled marks a task that must send its letters again before it ends, should it be lost.
	Cancelled struct{}
	// Heeded says that some task has been told of this one's failure.
	Heeded struct{}
	// Discarded drops what Failed brought.
	Discarded struct{}
	// Forgotten drops the checkpoint of a task at home, and perhaps its log or its mail.
	// Such a task can only be lost with its keeper, so they would be kept for nothing.
	Forgotten struct{ Log, Mail bool }
	// Pruned drops all endings but those that some task can still ask for. Its entry names the main task.
	Pruned struct{ Kept []string }
)

func (Output) change()     {}
func (Spawn) change()      {}
func (Send) change()       {}
func (Cancel) change()     {}
func (Log) change()        {}
func (Checkpoint) change() {}
func (Reached) change()    {}
func (Cancelled) change()  {}
func (Placed) change()     {}
func (Ended) change()      {}
func (Heeded) change()     {}
func (Forgotten) change()  {}
func (Pruned) change()     {}
func (Failed) change()     {}
func (Discarded) change()  {}
