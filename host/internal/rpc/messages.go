package rpc

import (
	"time"

	"github.com/godwit-vm/godwit/host/internal/custody"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// This file and those named like it define what Godwit's processes say to each other.

// The names that no host may have.
const (
	Home    = engine.Home // The process that started the job.
	AnyHost = "any"       // Whichever other host has most room.
)

// Done is an answer or a confirmation with nothing to add.
type Done struct{}

// A Warning comes before an answer, and is for the user.
type Warning struct{ Text string }

// The requests to a host, and their answers.
type (
	// Describe asks a host how it is.
	Describe struct{ Returns[HostStatus] }

	// Drain is answered once the host's tasks have left. With Undo it takes tasks again.
	Drain struct {
		Returns[Done]
		Undo bool
	}

	// AskLoad asks for the host's load record, and those that it has heard: see sched.News.
	AskLoad struct{ Returns[Load] }
	Load    struct {
		Bulk `json:"-"`
	}

	// Visitors asks about the tasks on the host: those of one job or, if Job is empty, of all but some.
	Visitors struct {
		Returns[Tasks]
		Job    string
		Except []string
	}

	// Visit asks for a worker. Once it is admitted, the channel carries Frames.
	Visit struct {
		Returns[Visited]
		Terms Terms
	}
	// Link asks a worker to take letters from another of its job's. The channel then carries Frames, one way.
	Link struct {
		Returns[Done]
		Session string
	}
	Visited struct {
		// Succeeded turns away a keeper whose worker a deputy has taken.
		Succeeded bool
		// Acts is that of traffic.Admission.
		Acts bool
	}
	// LacksProgram comes before Visited, and is answered by the .gwc file.
	LacksProgram struct{}
	Program      struct {
		Bulk `json:"-"`
	}
)

// The requests to a job's home, which [ForJob] addresses, and their answers.
type (
	// List asks about the job's tasks, or about the one that is addressed.
	List  struct{ Returns[Tasks] }
	Tasks []TaskStatus

	// Move takes the addressed task to a host. Moving and Warning may come first.
	Move struct {
		Returns[Moved]
		Host   string
		DryRun bool
	}
	// Moving says that Sent bytes have gone ahead, which is Share of the heap.
	Moving struct {
		Sent  uint64
		Share float64
	}
	Moved struct {
		Move wire.Move
		Why  string
	}

	// History asks where the tasks have been.
	History struct{ Returns[traffic.History] }

	// Save asks for a .gws file.
	Save struct{ Returns[Snapshot] }
	// Pause is Save, after which the caller says Done once it has the file on disk,
	// and the home says Done when it has let go of the job.
	Pause    struct{ Returns[Snapshot] }
	Snapshot struct {
		Bulk `json:"-"`
	}

	// Update gives the job other code or params. [NewUpdate] makes one.
	Update struct {
		Returns[Updated]
		Bulk `json:"-"`
		// OldAt is where the .gwc file of the new program ends in the Bulk. That of the old source may follow.
		OldAt  int
		Params map[string]string
		DryRun bool
	}
	// Updated has a Report, or else a Refusal, which is the program's fault and no host's.
	Updated struct{ Report, Refusal, Hint string }

	// Kill ends the job.
	Kill struct {
		Returns[Done]
		// Started, unless it is zero, spares a detached job of the name that began at another time.
		Started time.Time `json:",omitzero"`
	}

	// TakeOver has a job that waits for a majority go on without one.
	TakeOver struct{ Returns[Done] }

	// Follow is answered by Output and Warning, and then by Followed.
	Follow struct {
		Returns[Followed]
		// From is how many bytes of output the caller has already.
		From uint64
		// ToTheEnd lasts until the job ends or leaves this home. Mute sends no output.
		ToTheEnd, Mute bool
	}
	Output struct {
		Stderr bool
		Bulk   `json:"-"`
	}
	// Followed has no Ending if the job goes on.
	Followed struct{ Ending *custody.Ending }
)

// NewUpdate returns the request for a program. The old source may be nil.
func NewUpdate(program, oldSource *wire.Program) Update {
	files := program.Bytes()
	request := Update{OldAt: len(files)}
	if oldSource != nil {
		files = append(files, oldSource.Bytes()...)
	}
	request.Bulk = files
	return request
}

// Decode returns the update that is asked for.
func (r Update) Decode() (update engine.Update, err error) {
	at := min(max(r.OldAt, 0), len(r.Bulk))
	update = engine.Update{Params: r.Params, KeepsParams: true}
	update.Program, err = wire.DecodeProgram(r.Bulk[:at])
	if err == nil && at < len(r.Bulk) {
		update.OldSource, err = wire.DecodeProgram(r.Bulk[at:])
	}
	return update, err
}

// Terms say how a worker is to run a job's tasks.
type Terms = traffic.Terms

// HostStatus is what a host says of itself.
type HostStatus = sched.HostStatus

// An Offer is what a host's owner has said about it.
type Offer = sched.Offer

// filled returns an offer with nothing that JSON would show as null.
func filled(o Offer) Offer {
	o.Labels, o.Shares, o.Allow = append([]string{}, o.Labels...), append([]string{}, o.Shares...), append([]string{}, o.Allow...)
	if o.Resources == nil {
		o.Resources = map[string]int{}
	}
	return o
}

// TaskStatus is what a keeper says of a task.
type TaskStatus = traffic.TaskStatus
