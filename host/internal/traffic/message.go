// Package traffic defines what a job's keeper and its workers say to each other,
// and the Line that delivers it once and in order. It does no I/O.
//
// The talk is the same whether a worker is in the keeper's own process or on
// another machine, so whatever works at home works away.
package traffic

import (
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/wire"
)

// A Message is a Body, in an envelope with what all kinds share.
type Message struct {
	// Task and Epoch are set if the body is about one task. An epoch names one stay of the task
	// on one worker. Only the keeper gives them out, and it ignores whatever an older one says.
	Task  string
	Epoch uint64
	// Spent is the steps that the worker has run so far, in all that it sends.
	Spent uint64
	Body  Body
}

// A Body is a value of one of the types in [kinds]. At home it is handed over
// as it is, so neither end may change what it points to.
//
// Invariant: no *wire.Checkpoint in a body is nil. A Line refuses a frame that has one.
type Body any

// Whole stands for all of something, in the fields that give a part of it.
const Whole = 1000

// Needs are what a worker goes by when it lets a task in.
type Needs struct {
	Memory uint64 // The task's own limit, or 0.
	Demand *wire.Demand
	// Bar is the crowding, in parts of Whole, from which the worker may pass a
	// Start on, or should refuse a move. A Start that has one is answered.
	Bar uint64
}

// From the keeper, about one task.
type (
	// Start runs a task from a checkpoint.
	Start struct {
		Needs
		Saved   *wire.Checkpoint
		Since   *wire.Since // Nil if it has never run.
		Movable bool        // It may be moved to spread the load.
		// Unsaved says that the keeper has only an earlier checkpoint, from SavedAt on the job's clock.
		Unsaved bool
		SavedAt time.Duration
	}
	// Expect begins a stay whose heap may come straight from the source of a move.
	Expect struct {
		Needs
		Held wire.Heap // That of the keeper's checkpoint of the task. Only its digests travel, so that the next need not have those blocks.
	}
	// Preload passes a source's Changes on to the target of the move. Applied answers it.
	Preload struct {
		Needs
		Part []byte
	}
	// Arrive ends a move at its target, which answers Started or Refused.
	// After a Preload, the state is only the rest of the heap.
	Arrive struct {
		Start
		Asked  bool // The move answers the task's own migrate().
		Direct bool // The source sends the checkpoint itself, in a State.
		// Stopping says that a cancelled task's last letters may follow Started, and so the end of [Stopping].
		Stopping bool
	}
	// Leave has the source stop a task and Offer it.
	Leave struct {
		// Move is the epoch that the move would begin. The source repeats it in all
		// that it says, so that the late word of a failed move spoils no other.
		Move uint64
		Live bool    // The heap may be sent ahead while the task runs.
		To   Address // The stay that a large heap may be sent to directly.
	}
	// Measure has the source do the work of a Leave, but only say Measured, and run on.
	Measure Leave
	// Remain says that the move has failed, so the task runs on.
	Remain struct{}
	// Drop says that this copy of the task must never run again.
	Drop struct{}
	// Mail is the task's next letter.
	Mail struct {
		wire.Letter
		Kept uint64 // Unless it is 0, the Value is left out: see Send.
	}
	// Result answers Watch.
	Result struct {
		Of      string
		Value   []byte
		Failure *wire.Failure
		// HasState says that the keeper has the task as it stood before that, and wants to hear if it is Caught.
		HasState bool
	}
	// Reply answers Migrate, Reach, Keep, Seek, Finish and Confirm.
	Reply struct{ Problem string }
	// Answer answers Call.
	Answer struct{ Reply []byte }
	// Committed answers Commit.
	Committed struct {
		Number  uint64
		Problem string
	}
	// CatchUp asks for CaughtUp once the task has repeated its lost work, and has made that many changes to the home's files.
	CatchUp struct{ Changes uint64 }
	// Abort ends a session's entry, if it is of that unit or an earlier one.
	Abort struct {
		Unit    uint64
		Failure *wire.Failure
	}
)

// Haste says what a Settle does not wait for.
type Haste uint8

const (
	// Patient waits for every call to return.
	Patient Haste = iota
	// Hasty does not wait for the tasks that wait for their home.
	Hasty
	// Hastier is Prompt, and waits for no task that is in a call.
	Hastier
	// Prompt takes a task whose command or request is under way as it stood before that.
	Prompt
)

// From the keeper, about the worker.
type (
	// Hold lets no task run until Go. A new worker starts out held.
	Hold struct{}
	// Go ends a Hold.
	Go struct{}
	// Settle asks for Settled once no task runs or, with WithStates, all have sent a Checkpoint.
	Settle struct {
		WithStates bool
		Haste      Haste
	}
	// Allow lets the tasks run until the worker has spent that many steps.
	Allow struct {
		Steps uint64
		Final bool // That is the job's limit, and no mere pause.
	}
	// Printed makes room for more output, since that much more has been written.
	Printed struct{ Bytes uint64 }
	// Inquire asks for Status. With Timing, the tasks are timed until the next.
	Inquire struct{ Timing bool }
	// Bye drops every task.
	Bye struct{}
	// Grow adds to a session's program.
	Grow struct {
		Unit    uint64
		Program []byte // It holds only that unit.
	}
	// KeepLogs has the home's worker keep logs and take checkpoints, as any other does.
	KeepLogs struct{}
	// Audit has every task collect and say Weighed, and the worker then say Audited.
	Audit struct{}
	// Elected gives a visit the job's latest view, in JSON.
	Elected struct{ View []byte }
)

// From a worker, for a task that then waits. A new keeper is asked again.
type (
	// Watch asks for the Result of another task, once there is one.
	Watch struct{ Task string }
	// Migrate asks for a move. The Reply comes only if the task stays where it is.
	Migrate struct{ Host string }
	// Reach asks whether there is such a host.
	Reach struct{ Host string }
	// Keep asks for the job to be saved. With StatesOnly it has no checkpoint file.
	Keep struct{ StatesOnly bool }
	// Report gives the value of a task.report. A task that repeats lost work sends it again, with the same Steps.
	// There is no Reply if the job is to be paused there.
	Report struct {
		Steps uint64
		Value float64
	}
	// Call is for the home's files or input.
	Call struct{ Request []byte }
	// Seek asks for a move to a host with a share. The Reply says why that cannot be.
	Seek struct {
		Share string
		Used  bool // The task has had it before.
	}
	// Finish says that the main task is at its end. The Reply comes once no other need be waited for.
	Finish struct{}
	// Commit asks for Committed once the task's log is safe with whoever would run it next.
	Commit struct{ Number uint64 }
	// Failing says that the main task stands before an error that it will not catch. After the Reply
	// it unwinds, even if its worker is held. Cause is that of Failed.
	Failing struct {
		Failure *wire.Failure
		Cause   string
	}
)

// From a worker, about a move. Move is that of the Leave.
type (
	// Changes is a part of the heap of a task that still runs.
	Changes struct {
		Move    uint64
		Part    []byte
		Direct  uint64 // The size of the part, if that has gone straight to the target.
		Covered uint64 // How much of the heap has been sent, in parts of Whole.
	}
	// Applied says that the target has taken in more. The keeper adds Move, and passes it to the source.
	Applied struct{ Move, Bytes uint64 }
	// Stopped says that the task's pause has begun. After a Measure, Ahead is the bytes that Changes would have had.
	Stopped struct{ Move, Ahead uint64 }
	// Offer answers Leave.
	Offer struct {
		Move      uint64
		Saved     *wire.Checkpoint
		Partial   bool   // The state is only what Changes have left, or none at all.
		Direct    uint64 // The size of the state, if that has gone straight to the target.
		HeapBytes uint64
		SavedAt   time.Duration // Of the task's last checkpoint, if this is none.
	}
	// Stranded says that what has gone straight to the target may be lost.
	Stranded struct{ Move uint64 }
	// Backup follows a partial Offer from the home, of whose tasks the keeper has no state, with the whole.
	Backup struct{ Saved *wire.Checkpoint }
	// Measured answers Measure. It carries the state, so that the keeper can time its way.
	Measured struct {
		Move    uint64
		State   []byte
		Packing time.Duration
	}
	// Started answers an Arrive, or a Start with a Bar.
	Started struct{}
	// Refused says that the worker has dropped a task that it was to start.
	Refused struct {
		Reason       string
		TryElsewhere bool
	}
	// Passed says that there is no room for a Start now. To, if set, is an easier place.
	Passed struct{ To string }
	// Shift says that the host wants the task moved.
	Shift struct {
		To  string
		Why uint64 // A sched.Reason.
		Bar uint64 // That of Needs.
	}
	// Pulling says that a task of some Size has read that many Bytes from its home.
	Pulling struct{ Bytes, Size uint64 }
)

// From a worker, about one task. Its effects are among the changes, in entry.go.
type (
	// End is the last word of a task that has returned or failed.
	End struct {
		engine.Progress
		Result  []byte
		Failure *wire.Failure
		Fatal   bool // The failure ends the job too.
	}
	// Exit is that of a task that has called exit().
	Exit struct {
		engine.Progress
		Code uint8
	}
	// Rested says that the main task has finished a call, or a session's entry.
	Rested struct {
		Unit    uint64
		Failure *wire.Failure
		Set     []byte // After a failure, a 1 for each global that has a value.
	}
	// Weighed says what the task takes with no garbage.
	Weighed struct{ Bytes uint64 }
	// Caught says that the task has caught the failure of one that it awaited.
	Caught struct{ Task string }
	// Stuck says that the main task cannot finish its finally blocks while the job is held.
	Stuck struct{}
	// CaughtUp answers CatchUp.
	CaughtUp struct{}
)

// From a worker, about itself.
type (
	// Settled answers Settle.
	Settled struct{}
	// Starved says that no task can run for lack of steps. Place is where one stands.
	Starved struct{ Place string }
	// Idle says that all tasks wait for other tasks. It holds until the worker is sent more than it has Handled.
	Idle struct {
		Handled uint64
		Asking  bool // Some wait for the embedder.
		Retains bool // Some of their letters may be on the way to another worker.
	}
	// Load says what the tasks take, garbage included.
	Load struct{ Bytes uint64 }
	// Audited is the Load that ends an Audit.
	Audited Load
	// Status answers Inquire.
	Status struct{ Tasks []TaskStatus }
	// Profiled is more of the profile.
	Profiled struct{ Samples []engine.Sample }
	// Full says that the tasks together are over the job's limit of memory.
	Full struct{ Failure *wire.Failure }
	// Evict says that the host wants to be rid of its tasks.
	Evict struct{ ForOwner bool }
)

// Between a keeper and the worker that holds its mirror. A position is that of keeper.Position.
type (
	// Reset begins the mirror again from an encoded Handover or, with none, ends it.
	Reset struct {
		Position uint64
		Handover []byte
	}
	// Copy is the next entry of the keeper's ledger.
	Copy struct {
		Position uint64
		Entry
	}
	// Heard says up to which of a worker's frames the entries go. A new keeper is sent the rest again.
	Heard struct {
		Position      uint64
		Host, Session string
		Frame         uint64
	}
	// Written says how much of all the output has reached its reader, so that the mirror need not keep it.
	Written struct{ Bytes uint64 }
	// Copied is the worker's word that its mirror has come to a position, or has ended there.
	Copied struct{ Position uint64 }
)
