package worker

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/wire"
)

// A wait is why a task is off the cores.
type wait uint8

const (
	none wait = iota // It has or wants a core.
	forWorker
	forOutput
	forMove
	forSleep
	forMailOrTime
	forHost
	forDisk
	forSweep
	forLastSave
	forShare
	forCommit
	forSystemCall
	// For these, nothing that is under way will end the wait.
	forMail
	forResult
	forTasks
	forEmbedder
)

type reply struct {
	given    bool
	problem  string
	result   []byte
	failure  *wire.Failure
	hasState bool // That of traffic.Result.
}

// A task is one stay of a task at this worker. The worker's lock guards all of it
// but engine, which belongs to whoever has the task on a core.
type task struct {
	worker *Worker
	id     string
	epoch  uint64
	limit  uint64 // Its own, of memory.
	engine *engine.Task
	placing

	wait     wait
	subject  string // The task, tag, host or function that it waits for.
	asked    bool   // The keeper owes it a reply.
	watching bool   // Its latest question was for a result.
	reply    reply
	inbox    map[string][]wire.Letter
	emptied  []wire.Letter   // Room for the next letter, which spares a task that keeps up with its mail an allocation.
	unloaded []wire.Letter   // What the keeper has sent it before it was loaded.
	orders   []traffic.Body  // What the keeper wants done with its state.
	first    [1]traffic.Body // Spares most tasks an allocation for orders.

	// marks.Log is the end of the log that the keeper has. The task stands at the
	// start of what it has yet to recall.
	marks wire.Marks
	// The marks up to which it has been before, and must not be heard again.
	effects, printed uint64
	sums             wire.Sums // At those marks.
	letters          uint64    // All that it has been sent, even if it is not loaded yet.

	progress    engine.Progress
	bytes       uint64           // What it counts for in the worker's memory.
	weight      uint64           // What it counts for in the audit that is under way.
	mail, stack uint64           // Parts of that.
	unsaved     uint64           // What the keeper holds for it since its last checkpoint.
	lastSaved   *wire.Checkpoint // Or nil: see remember.
	savedSteps  uint64
	savedAt     time.Duration
	wakeAt      time.Duration
	timer       int // One more than its index in the worker's timers.

	inbound
	channels channels
	readers  int       // How many it has had.
	unsealed *unsealed // Or nil.
	received uint64    // The size of its direct letters since its last checkpoint.

	departure *departure
	transfer  *transfer      // Of its latest move, or nil.
	saver     *saver         // Nil unless it has been large.
	awaiting  stdlib.Request // Kept while it waits for a result, since reading a request allocates.
	*extra

	movable, borrowed, offered, dropped, stalled bool
	owesState, checkpointDue, collectDue, loose  bool
	stateless                                    bool // Its keeper has no checkpoint of it.
	repeating                                    bool // Its log had entries left when its last turn ended.
	ended, shared, daemon                        bool
	// talker says that the stay has had a route or a direct letter, and failed that it takes and sends no more of those.
	talker, failed, cancelled bool
	// It has posted a letter to another host since it last received, and since it last gave up its thread.
	posted, outgoing bool
	unconfirmed      bool // The worker may have yet to hear what has come of a cancel.
	unwinding        bool // It is the main task, and the job has been saved at its failure.
}

// extra holds what few tasks need.
type extra struct {
	arrival     *engine.Arrival
	arriving    *traffic.Arrive // These two wait for each other.
	state       *wire.Checkpoint
	blockedOn   string
	systemCall  *systemCall
	ctx         context.Context
	cancel      context.CancelFunc
	call        traffic.Body // The Call or Commit that the home has yet to answer.
	answer      chan []byte
	commit      commit
	done, total float64
	timed       time.Duration
	pulls       pulls
	cancels     uint64           // How many the worker had made when the task asked for a save.
	catchUp     *traffic.CatchUp // Until it is answered.
	failedWith  string           // The task whose failure it has not caught.
}

func (t *task) rare() *extra {
	if t.extra == nil {
		t.extra = &extra{answer: make(chan []byte, 1)}
		t.ctx, t.cancel = context.WithCancel(context.Background())
	}
	return t.extra
}

func (w *Worker) newTask(m traffic.Message, needs traffic.Needs) *task {
	if old := w.tasks[m.Task]; old != nil {
		w.drop(old)
	}
	t := w.spare
	w.spare = nil
	if t == nil {
		t = new(task)
	}
	*t = task{worker: w, id: m.Task, epoch: m.Epoch, limit: needs.Memory, wait: forMove}
	t.orders, t.demand = t.first[:0], needs.Demand
	w.tasks[t.id], w.lastEpoch = t, max(w.lastEpoch, t.epoch)
	return t
}

// attach makes a loaded state the task's own.
func (w *Worker) attach(t *task, loaded *engine.Task, start *traffic.Start) {
	t.engine, t.movable, t.progress = loaded, start.Movable, loaded.Progress()
	t.daemon = start.Demand != nil && start.Demand.Daemon
	if t.id == traffic.Main {
		w.main = t
	}
	t.savedSteps, t.savedAt = t.progress.Steps, w.clock.lastTick
	if start.Unsaved { // Or a task that keeps moving would never be saved.
		t.savedSteps, t.savedAt = engine.Never, start.SavedAt
	}
	t.marks = start.Saved.Marks
	t.restoreMail(start)
	var log []byte
	if since := start.Since; since != nil {
		log, t.effects, t.printed, t.sums = since.Log, since.Effects, since.Printed, since.Sums
		t.marks.Log += uint64(len(log))
	}
	if w.inSession(t) {
		loaded.VM().Survive()
	}
	w.watchForFailure(t)
	loaded.Settle(w.config.Surroundings)
	loaded.Attach(t, log, w.logs())
	t.repeating = loaded.Log().Unasked()
}

// mark returns a checkpoint of the task but for its state.
func (t *task) mark() *wire.Checkpoint {
	t.worker.buffers.share()
	p := t.engine.Progress()
	saved := &wire.Checkpoint{Steps: p.Steps, NativeSteps: p.NativeSteps, Marks: t.marks, Heard: t.listHeard()}
	saved.Marks.Log -= uint64(t.engine.Log().Left())
	for _, tag := range slices.Sorted(maps.Keys(t.inbox)) {
		saved.Inbox = append(saved.Inbox, t.inbox[tag]...)
	}
	return saved
}

// wake has a task look again at what it waits for.
func (w *Worker) wake(t *task) {
	if t.wait == none {
		return
	}
	if t.wait >= forMail {
		w.stuck--
	}
	if t.wait == forEmbedder {
		w.asking--
	}
	w.clock.remove(t)
	t.wait = none
	w.active++
	w.config.Cores.Put(t)
}

// prod gets a task's attention even if it is running.
func (w *Worker) prod(t *task) {
	if t.wait == none && t.engine != nil && slices.Contains(w.onCore, t) {
		t.engine.Interrupt()
	}
	w.wake(t)
}

func (w *Worker) assign(t *task, order traffic.Body) {
	t.orders = append(t.orders, order)
	w.prod(t)
}

func (w *Worker) interruptAll() {
	for _, t := range w.onCore {
		w.prod(t)
	}
}

func (w *Worker) park(t *task, why wait) {
	t.wait = why
	t.outgoing = false // Its letters have the thread now.
	w.active--
	switch {
	case t.dropped:
		t.wait = forMove
	case why >= forMail:
		w.stuck++
		if why == forEmbedder {
			w.asking++
		}
	case why <= forOutput && !t.stalled:
		t.stalled, w.stalled = true, append(w.stalled, t)
	}
}

// release wakes the tasks that wait for the worker, if they might now run.
func (w *Worker) release() {
	if w.held {
		return
	}
	for _, t := range w.stalled {
		t.stalled = false
		if t.wait <= forOutput && !t.dropped {
			w.wake(t)
		}
	}
	clear(w.stalled)
	w.stalled = w.stalled[:0]
}

func (w *Worker) wakeAsking() {
	for _, t := range w.tasks {
		if w.asking == 0 {
			return
		}
		if t.wait == forEmbedder {
			w.wake(t)
		}
	}
}

// drop ends a stay. Its next turn frees its memory.
func (w *Worker) drop(t *task) {
	delete(w.tasks, t.id)
	w.clock.remove(t) // A task that was woken just as it began to sleep still has its timer.
	w.excuse(t)
	w.unstock(t)
	t.dropped = true
	if t.talker {
		w.closeChannels(t.channels)
		delete(w.owingCut, t)
		w.vacate(t) // It may be about to start again here, with the same claim.
	}
	w.account(t)
	if t.extra != nil {
		delete(w.uncommitted, t)
		t.cancel()
	}
	w.prod(t)
}

// excuse stops the worker from waiting for a task's state or size.
func (w *Worker) excuse(t *task) {
	if t.owesState {
		t.owesState = false
		w.owedStates--
	}
	w.collected(t)
}

func (t *task) free() {
	if t.departure != nil {
		t.departure.Close()
	}
	if t.extra != nil && t.arrival != nil {
		t.arrival.Close()
	}
	if t.engine != nil {
		t.engine.Close()
	}
}

func (t *task) childID() string {
	t.marks.Children++
	return traffic.Child(t.id, t.marks.Children)
}

// Statuses describes the worker's tasks, but for their host and state.
func (w *Worker) Statuses() []traffic.TaskStatus {
	list := make([]traffic.TaskStatus, 0, len(w.tasks))
	for _, t := range w.tasks {
		if t.engine == nil {
			continue
		}
		status := traffic.TaskStatus{
			ID: t.id, Steps: t.progress.Steps, NativeSteps: t.progress.NativeSteps, HeapBytes: t.progress.HeapBytes, WaitingFor: t.waitingFor(),
		}
		if t.wait >= forSleep {
			status.Place = t.engine.Place()
		}
		if t.extra != nil {
			status.Done, status.Total, status.Seconds = t.done, t.total, t.timed.Seconds()
		}
		list = append(list, status)
	}
	return list
}

func (t *task) waitingFor() string {
	switch t.wait {
	case forOutput:
		return "its output to be read"
	case forSleep:
		return "sleep"
	case forMail, forMailOrTime:
		return fmt.Sprintf("a message tagged %q", t.subject)
	case forResult:
		return traffic.Name(t.subject)
	case forTasks:
		return "the other tasks to end"
	case forHost:
		return "a host"
	case forShare:
		return fmt.Sprintf("a host that shares %q", t.subject)
	case forCommit:
		return "the job's other machines to note what it has done"
	case forDisk:
		return "checkpoint"
	case forSweep:
		return "its sweep to hear its report"
	case forLastSave:
		return "its home to save it, since it has failed"
	case forEmbedder:
		return t.subject
	}
	if t.extra != nil {
		return t.blockedOn
	}
	return ""
}

// String names the stay.
func (t *task) String() string { return t.id + "@" + strconv.FormatUint(t.epoch, 10) }
