package traffic

import "github.com/godwit-vm/godwit/wire"

// This file defines the messages of tasks that talk directly, which are called talkers.
//
// A channel takes one task's letters to another from worker to worker. The keeper sees none of them, so
// the sender's worker retains each until the ledger covers it: by a checkpoint of its reader, or as mail.
// Two rules then keep the ledger fit to start the whole job from.
//
//   - Nothing that a talker says counts before the logs of all that led to it do. A [Seal] carries them.
//   - A talker's [Point] counts only once the letters that it has sent are covered, since
//     it would not send them again. A [Cut] covers them, and makes many points count at once.

// An Address is where a stay can be sent letters. With the zero value they go through the keeper.
type Address struct {
	Host, Session string
	Epoch         uint64
}

// Direct is a letter from one worker to another. Its envelope names the reader's stay.
type Direct struct {
	wire.Letter
	// Previous is the number of the letter before it on its channel, which may be coming another way.
	Previous uint64
	// Needs is the seal that will have the logs which led to it.
	Needs Dependency
}

// State is the checkpoint of a task that moves, from one worker to another. Any Preload goes the same way, ahead of it.
type State struct{ Saved *wire.Checkpoint }

// A Dependency names a seal, by the session of its worker.
type Dependency struct {
	Session string
	Clock   uint64
}

// From the keeper, about one task.
type (
	// Route says where the reader of one of the task's channels is now.
	Route struct {
		wire.Channel
		To Address
		// Session is the worker's own.
		Session string
	}
	// Covered says that the ledger has a channel's letters up to a number.
	Covered wire.Channel
	// Gone says that a task at the other end of a channel has ended.
	Gone struct{ Task string }
	// Stop has a task that is cancelled End, as soon as it has repeated its effects.
	Stop struct{}
)

// From the keeper, about the worker.
type (
	// Stopping says whether any task that is cancelled has yet to End. Until then no task receives
	// or sends a new letter, so none can tell that a cancel takes time.
	Stopping struct{ Any bool }
	// Flush asks for the Seal with that clock, if the worker still has it open. A worker that needs it may ask too.
	Flush struct{ Clock uint64 }
	// Cut asks for a checkpoint of each talker that would cost less than its letters, and then for CutDone.
	// With All, each that retains letters says so too.
	Cut struct{ All bool }
	// Supply asks for retained letters. Supplied answers it.
	Supply struct{ Gaps []Gap }
)

// A Gap is the letters of a stay to a task that come after one number, up to another.
type Gap struct {
	From, To       string
	Epoch          uint64 // The sender's.
	After, Through uint64
}

// From a worker.
type (
	// Seal has the logs of the talkers that have used a channel since the last one.
	//
	// Its Clock is Lamport's: no lower than that of any seal which it needs. Seals of
	// one clock may need each other, and then count together.
	Seal struct {
		Clock uint64
		Needs []Dependency
		Tasks []Sealed
	}
	// Tentative has a talker's Point, and the last letter that it retains on each channel.
	Tentative struct {
		Point    Point
		Retained []wire.Channel
	}
	// Retains is a Point that only asks for letters to be covered.
	Retains struct{}
	// Confirm asks for a Reply, which follows any Stopping that the stay's cancels have led to, and all its mail.
	Confirm struct{}
	// Has comes ahead of CutDone, with the last letter that the stay has had from each sender.
	// The keeper leaves the values of those out of its Mail.
	Has struct{ Heard []wire.Channel }
	// CutDone answers Cut.
	CutDone struct{}
	// Supplied answers Supply.
	Supplied struct{ Letters []Retained }
	// Flows counts the letters that have gone directly, while the tasks are timed.
	Flows struct{ Flows []Flow }
)

// Sealed is a stay's part of a Seal.
type Sealed struct {
	Task  string
	Epoch uint64
	Log   Answers
	Reached
}

// Retained is a letter that a stay has sent directly.
type Retained struct {
	From  string
	Epoch uint64
	Send
}

// A Flow is some letters on a channel.
type Flow struct {
	From, To       string
	Letters, Bytes uint64
}

// A Point is a message after which the task's earlier work is never repeated.
type Point interface{ point() }

func (Checkpoint) point() {}
func (Offer) point()      {}
func (End) point()        {}
func (Retains) point()    {}

// Pack returns a frame that holds one message, for a connection that needs no [Line].
func Pack(m Message) Frame { return Frame{Data: encode(nil, &m)} }
