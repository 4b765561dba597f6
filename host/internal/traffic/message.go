// Package traffic defines what a job's keeper and its workers say to each other,
// and the Line that delivers it once and in order. It does no I/O.
//
// The talk is the same whether a worker is in the keeper's own process or on
// another machine, so whatever works at home works away.
package traffic

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/godwit-vm/godwit/wire"
)

// A Kind says what a message means, and so which of its fields are set.
type Kind uint64

// From the keeper, about one task.
const (
	// Start runs a task from Saved, and Since if it has run before. Count is its
	// own memory limit. Flag says that it may be moved to spread the load.
	Start Kind = iota + 1
	// Arrive is Start at the end of a move, and is answered by Started or Refused.
	// Saved has the rest of the heap, if Changes came first. Text is Asked if the
	// move answers the task's own migrate().
	Arrive
	Leave     // Stop the task and Offer it. Flag allows sending its heap ahead.
	Measure   // Do the work of Leave, but only say Measured, and run on.
	Remain    // The move has failed, so run on.
	Drop      // This copy must never run again.
	Mail      // The next letter, from Peer, with tag Text and value Body, or else the value that the worker keeps under Count.
	Result    // Peer has ended with Body or Failure.
	Reply     // To Migrate, Reach, Keep or Finish. Text is the problem, if any.
	Answer    // To Call: Body.
	Abort     // End a session's entry with Failure, if its unit is Count or an earlier one.
	Committed // To the Commit numbered Count. Text is the problem, if any.
)

// From the keeper, about the worker.
const (
	Hold     Kind = iota + 20 // Run no task until Go.
	Go                        // A new worker starts out held.
	Settle                    // Say Settled once no task runs or, with Flag, all have sent a Checkpoint. Count may be Hasty, Hastier or Prompt.
	Allow                     // Run until Spent is Count. With Flag that is the job's limit, and else a pause.
	Printed                   // Count more bytes of output have been written.
	Inquire                   // Send Status. With Flag, time the tasks until the next.
	Bye                       // Drop every task.
	Grow                      // Body is a program that holds unit number Count of a session.
	KeepLogs                  // To the home's worker: keep logs and take checkpoints, as any other does.
	Audit                     // Have every task collect and say Weighed, and then say Audited.
	Elected                   // To a visit: Body is the job's latest view, in JSON.
)

// Both ways, since the keeper passes them between the two ends of a move.
const (
	Changes Kind = iota + 40 // Body is a part of the heap. From the source, Count is how much of Whole is covered; to the target, the task's memory limit.
	Applied                  // Count bytes of Changes have been taken in.
)

// From a worker, about one task. Output, Spawn, Send and Cancel are its effects,
// and each has the task's Log ahead of it.
const (
	Output     Kind = iota + 50 // Body, to standard error if Flag is set.
	Spawn                       // Peer, from Saved, on host Text, with memory limit Count and Demand, after Names.
	Send                        // To Peer, with tag Text and value Body. Count, unless it is 0, is the number under which the worker keeps the value.
	Cancel                      // Peer.
	Log                         // Body is more answers.
	Watch                       // Send the Result of Peer when there is one.
	Migrate                     // To host Text.
	Reach                       // Is there a host called Text?
	Keep                        // Save the job. With Flag it has no checkpoint, and needs only fresh states of its tasks.
	Call                        // Body is for the home.
	Checkpoint                  // Saved.
	Offer                       // Saved. With Flag its state is only the rest of the heap. With no Saved, the task has stopped and that will follow.
	Backup                      // Saved is the whole of what the home has just offered with Flag.
	Started                     // It has arrived, or a Start with a Bar has been taken.
	Refused                     // Text says why. With Flag, another host might take it.
	End                         // Body or Failure. Count is its heap. With Flag the job ends too.
	Exit                        // Like End, with the exit code in Body.
	Rested                      // The main task has finished a call, or the entry of unit Count. After a Failure, Body marks the globals that are set.
	Passed                      // There is no room for this Start. Peer, if set, is an easier place.
	Shift                       // The host wants it moved to Peer, with Bar, for the sched.Reason in Count.
	Seek                        // Take it to a host with the share Text, which with Flag it has used. A Reply says why that cannot be.
	Pulling                     // It has read Count bytes from its home, and its own size is Steps.
	Measured                    // The task has stopped, after Count bytes ahead. Then with Flag: Body is the rest, which took Count ns to pack.
	Weighed                     // It takes Count bytes, with no garbage.
	Finish                      // The main task has come to its end: Reply once no other need be waited for.
	Commit                      // Say Committed, with this Count, once the task's Log is safe with whoever would run it next.
)

// From a worker, about itself.
const (
	Settled Kind = iota + 80
	Spent        // No task can run for lack of steps. Text is the place of one.
	Idle         // After Count messages, all tasks wait for other tasks or, with Flag, some for the embedder.
	Load         // Spent, and in Count the bytes that its tasks take.
	Status       // Body is a list of TaskStatus in JSON.
	Samples      // Body is more of the profile, in JSON.
	Full         // The tasks together are over the job's limit of memory: Failure.
	Evict        // The host wants to be rid of its tasks: with Flag, because its owner is back.
	Audited      // Like Load.
)

// Between a keeper and the worker that holds its mirror.
const (
	// Copy is a change, whose own kind is Move and whose position is Spent. Most are what
	// a task has said. Start begins a stay in session Peer, Watch says that the failure of
	// Peer has been heeded, and Printed says that Count bytes of output have been written.
	Copy   Kind = iota + 200
	Copied      // From the worker: the mirror has come to position Count, or has ended there.
	Reset       // In a Copy: begin again from the Handover in Body, or with none, end.
	Heard       // In a Copy: host Text's session Peer has been heard up to frame Count.
)

// In a Settle, Hasty says not to wait for tasks that wait for their home, and Hastier for none that is in a call.
// Hastier and Prompt take the state of a task whose command or request is under way as it stood before that.
const (
	Hasty = 1 + iota
	Hastier
	Prompt
)

// Lasts reports whether what a task says is a fact about its past, which any keeper must hear.
func (k Kind) Lasts() bool {
	return k == Output || k == Log || k == Spawn || k == Send || k == Cancel || k == Checkpoint
}

// Whole stands for all of a heap.
const Whole = 1000

// Asked is the Text of an Arrive that the task asked for itself.
const Asked = "asked"

// A Message is its Kind and the fields that the kind calls for.
type Message struct {
	Kind Kind
	Task string
	// Epoch names one stay of the task on one worker. Only the keeper gives them out,
	// and it ignores whatever an older one says.
	Epoch uint64
	// Move is the epoch that a move would begin, in Leave, Offer, Changes and Applied at its source.
	Move uint64
	// Spent is the steps that the worker has run so far, in all that it sends.
	Spent uint64

	Steps, NativeSteps uint64 // Of a task that ends.

	Peer, Text string
	Count      uint64
	Flag       bool
	Body       []byte
	Names      []string
	Saved      *wire.Checkpoint
	Since      *wire.Since
	Failure    *wire.Failure
	// Bar is the crowding, in parts of Whole, from which the worker that gets a Start may
	// pass it on, or one that gets a move should refuse it. Such a Start is answered.
	Bar uint64
	// Sum is the running checksum of the task's output or of its other effects, with this one.
	Sum    uint32
	Demand *wire.Demand
}

func (m *Message) code(c *wire.Coder) {
	c.Uint((*uint64)(&m.Kind))
	c.Text(&m.Task)
	c.Uint(&m.Epoch)
	c.Uint(&m.Move)
	c.Uint(&m.Spent)
	c.Uint(&m.Steps)
	c.Uint(&m.NativeSteps)
	c.Text(&m.Peer)
	c.Text(&m.Text)
	c.Uint(&m.Count)
	c.Flag(&m.Flag)
	c.Bytes(&m.Body)
	c.Texts(&m.Names)
	c.Checkpoint(&m.Saved)
	c.Since(&m.Since)
	c.Failure(&m.Failure)
	c.Demand(&m.Demand)
	c.Uint(&m.Bar)
	if c.Has(2) {
		c.Sum(&m.Sum)
	}
}

// TaskStatus is what is known of a task.
type TaskStatus struct {
	ID          string `json:"id"`
	Host        string `json:"host"`
	State       string `json:"state"` // running, waiting, moving or unreachable
	Steps       uint64 `json:"steps"`
	NativeSteps uint64 `json:"native_steps,omitzero"`
	HeapBytes   uint64 `json:"heap_bytes"`
	WaitingFor  string `json:"waiting_for"`
	// Why says why the task is where it is.
	Why string `json:"why"`
	// Seconds is how long it has had a core here while the worker was timing its tasks.
	Seconds float64 `json:"seconds,omitzero"`
	// Place is the file and line at which a waiting task stands.
	Place string `json:"place,omitzero"`
	// What the task last gave to task.progress.
	Done  float64 `json:"done,omitzero"`
	Total float64 `json:"total,omitzero"`
}

// Main is the id of a job's main task.
const Main = ""

// Name returns how a message to the user calls a task.
func Name(id string) string {
	if id == Main {
		return "the main task"
	}
	return "task " + id
}

// CompareIDs puts parents before their children, and those in the order of their birth.
func CompareIDs(a, b string) int {
	for a != b {
		var first, second string
		first, a, _ = strings.Cut(a, "/")
		second, b, _ = strings.Cut(b, "/")
		if order := cmp.Or(len(first)-len(second), cmp.Compare(first, second)); order != 0 {
			return order
		}
	}
	return 0
}

// Parent returns the id of the task that spawned another.
func Parent(id string) string { return id[:max(strings.LastIndexByte(id, '/'), 0)] }

// Child returns the id of a task's child, counting from 1.
func Child(parent string, count uint64) string {
	if parent == Main {
		return strconv.FormatUint(count, 10)
	}
	return parent + "/" + strconv.FormatUint(count, 10)
}
