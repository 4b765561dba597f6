package keeper

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// The reasons that need no details. Each completes "it is here because".
const (
	whyStarted  = "the job was started here"
	whyResumed  = "the job was resumed here"
	whySpawned  = "it was spawned here, beside its parent"
	whyReady    = "the tasks that it starts after had ended, and this is the job's home"
	whyHomeward = "the host that it was meant for had stopped or was draining"
)

const (
	// mostStays is how many ended stays of each kind are remembered.
	mostStays = 2048
	// mostReadings is how often the clock is read for the history between two
	// ticks. A flood of small tasks would otherwise spend a tenth of its time on that.
	mostReadings = 256
)

// A Stay is a time that a task has spent on one host, by the clock of Outside.Now.
type Stay struct {
	Task, Host, Why string
	From, Until     time.Duration
	// Open says that the task is still there, so that Until means nothing.
	Open bool
}

// A history holds the latest stays that have ended. Those of tasks that only ever
// ran beside their parents are apart, so that a flood of them pushes out no move.
type history struct {
	plain, notable ring
	forgotten      uint64
	clock          time.Duration
	readings       int
}

type ring struct {
	stays []Stay
	next  int
}

func (h *history) add(to *ring, stay Stay) {
	if len(to.stays) < mostStays {
		to.stays = append(to.stays, stay)
		return
	}
	h.forgotten++
	to.stays[to.next], to.next = stay, (to.next+1)%mostStays
}

// stamp returns the time, which under a flood is up to a tick old.
func (k *Keeper) stamp() time.Duration {
	h := &k.history
	if h.readings < mostReadings {
		h.readings++
		h.clock = k.outside.Now()
	}
	return h.clock
}

// beginStay notes that a task has come to its worker for the reason in r.why.
func (k *Keeper) beginStay(r *record) { r.came, r.cameFor = k.stamp(), r.why }

// endStay notes that a task is about to leave its worker, to move or for good.
func (k *Keeper) endStay(r *record) {
	h, until := &k.history, k.stamp()
	switch {
	case r.brief && until == r.came && h.readings == mostReadings:
		h.forgotten++
	case r.cameFor == whySpawned && k.ledger.Task(r.ID()) != r:
		h.add(&h.plain, Stay{Task: r.ID(), Host: r.worker.Name, Why: r.cameFor, From: r.came, Until: until})
	default:
		h.add(&h.notable, Stay{Task: r.ID(), Host: r.worker.Name, Why: r.cameFor, From: r.came, Until: until})
	}
}

// History returns the stays in the order of their beginning, and how many more there have been.
func (k *Keeper) History() (stays []Stay, forgotten uint64) {
	for r := range k.ledger.All() {
		if r.worker != nil {
			stays = append(stays, Stay{Task: r.ID(), Host: r.worker.Name, Why: r.cameFor, From: r.came, Open: true})
		}
	}
	forgotten = k.history.forgotten
	if len(stays) > mostStays {
		slices.SortFunc(stays, func(a, b Stay) int { return traffic.CompareIDs(a.Task, b.Task) })
		stays, forgotten = stays[:mostStays], forgotten+uint64(len(stays)-mostStays)
	}
	stays = slices.Concat(k.history.notable.stays, k.history.plain.stays, stays)
	slices.SortStableFunc(stays, func(a, b Stay) int {
		return cmp.Or(cmp.Compare(a.From, b.From), traffic.CompareIDs(a.Task, b.Task))
	})
	return stays, forgotten
}

// Ended lists the first tasks that have failed, and then the others that have ended among those with the given stays.
func (k *Keeper) Ended(stays []Stay) (ended []traffic.EndedTask) {
	listed := map[string]bool{}
	for _, e := range k.ledger.Failures() {
		if len(ended) == mostStays {
			break
		}
		task := endedTask(e.ID, e.Failure)
		if task.State == traffic.TaskFailed {
			ended = append(ended, task)
			listed[e.ID] = true
		}
	}
	for _, stay := range stays {
		e, hasEnded := k.ledger.Ending(stay.Task)
		if hasEnded && !listed[stay.Task] {
			ended = append(ended, endedTask(stay.Task, e.Failure))
			listed[stay.Task] = true
		}
	}
	return ended
}

func endedTask(id string, failure *wire.Failure) traffic.EndedTask {
	switch {
	case failure == nil:
		return traffic.EndedTask{Task: id, State: traffic.TaskDone}
	case failure.Kind == kindTask && failure.Message == cancelledMessage(id):
		return traffic.EndedTask{Task: id, State: traffic.TaskCancelled}
	}
	return traffic.EndedTask{Task: id, State: traffic.TaskFailed, Error: clip(failure.Message), Trace: clip(failure.Trace)}
}

// clip keeps a history small enough to send, whatever the program has thrown.
func clip(text string) string {
	const most = 1000
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}

// Why says why a task is where it is, or gives "" if it is nowhere.
func (k *Keeper) Why(task string) string {
	if r := k.ledger.Task(task); r != nil && r.worker != nil {
		return r.cameFor
	}
	return ""
}

// whyNamed is the reason for a task that was spawned with on=.
func whyNamed(host string) string {
	if host == AnyHost {
		return `it was spawned with on="any", and this host had most room`
	}
	return "it was spawned with on= naming this host"
}

// reason says why a task that has made this move is at its target.
func (m *move) reason() string {
	who, named := "`godwit migrate` moved it", m.wanted != "" && m.wanted != AnyHost
	switch {
	case m.options.Why != "":
		return m.options.Why
	case m.options.First && named:
		return "the job was started with --on naming this host"
	case m.options.First:
		return "the job was started on the host with most room"
	case m.asked:
		who = "it called migrate() and came"
	}
	if named {
		return who + " here from " + m.record.From
	}
	return who + " from " + m.record.From + " to the host with most room"
}
