// Package worker runs one task for one stay on a host, at its keeper's bidding.
// It owns no file, terminal or socket: every effect goes to the keeper.
package worker

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/handover"
	"github.com/godwit-vm/godwit/host/internal/mailbox"
	"github.com/godwit-vm/godwit/host/internal/protocol"
	"github.com/godwit-vm/godwit/host/internal/relay"
	"github.com/godwit-vm/godwit/wire"
)

// A dead target is noticed through its connection. The source's patience is
// for one that is alive but stuck, and allows for a link of 100 kB/s.
const (
	tick         = time.Second
	patience     = 30
	bytesPerTick = 100_000
)

// ErrKeeperGone says that the task was dropped because its keeper went away.
var ErrKeeperGone = errors.New("its home has gone")

// A Site is the host on which a worker runs.
type Site struct {
	Name  string
	Peers func() []string
	Means engine.Means
	// Log, if not nil, is told when the task arrives, leaves or ends.
	Log func(event string)
}

// A Worker is one stay of a task.
type Worker struct {
	conn    protocol.Conn
	program *engine.Program
	terms   protocol.Terms
	site    Site
	inbox   *mailbox.Box[func()]
	running atomic.Pointer[engine.Task] // For other goroutines to interrupt.

	// The rest belongs to the goroutine that calls Run.
	task   *engine.Task
	output *relay.Sender // Nil until the task is this worker's.
	target *handover.Target
	source *handover.Source
	offer  protocol.Message
	timer  *time.Timer
	// awaiting says that the task stands still until the keeper speaks.
	awaiting bool
	over     bool
	err      error
}

// New returns a worker that expects its task by hand-over, unless Adopt gives it one.
func New(conn protocol.Conn, program *engine.Program, terms protocol.Terms, site Site) *Worker {
	return &Worker{
		conn: conn, program: program, terms: terms, site: site,
		inbox: mailbox.New[func()](), target: handover.NewTarget(terms.Epoch),
	}
}

// Adopt gives the worker a task that has written offset bytes of output. If
// onlyToLeave is set, the task does not run here. Call it before Run.
func (w *Worker) Adopt(task *engine.Task, offset uint64, onlyToLeave bool) {
	w.task, w.awaiting = task, onlyToLeave
	w.begin(offset)
}

// Evict asks the keeper to take the task elsewhere. Any goroutine may call it.
func (w *Worker) Evict() { w.conn.Send(protocol.Message{Kind: protocol.Evict}) }

// Run returns when the stay is over and the keeper has heard all about it.
func (w *Worker) Run() error {
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		w.listen()
	}()
	for !w.over {
		if act, ok := w.inbox.Poll(); ok {
			act()
		} else if w.runnable() {
			w.advance()
		} else if act, ok := w.inbox.Take(); ok {
			act()
		}
	}
	w.inbox.Close()
	w.running.Store(nil)
	if w.task != nil {
		w.task.Close()
	}
	<-closed
	w.conn.Close()
	return w.err
}

func (w *Worker) listen() {
	for {
		m, err := w.conn.Receive()
		if err != nil {
			w.post(func() {
				if w.over = true; w.output != nil {
					w.err = ErrKeeperGone
				}
			})
			return
		}
		w.post(func() { w.handle(m) })
	}
}

// post has Run's goroutine call act at the task's next safe point.
func (w *Worker) post(act func()) {
	w.inbox.Put(act)
	if task := w.running.Load(); task != nil {
		task.Interrupt()
	}
}

func (w *Worker) begin(offset uint64) {
	send := func(c relay.Chunk) {
		w.conn.Send(protocol.Message{Kind: protocol.Output, Chunk: c, Body: c.Data})
	}
	w.output = relay.NewSender(offset, send, w.task.Interrupt)
	w.task.Settle(engine.Surroundings{
		Stdout: w.output.Stdout(), Stderr: w.output.Stderr(), HostName: w.site.Name, Peers: w.site.Peers, Means: w.site.Means,
	})
	w.running.Store(w.task)
}

func (w *Worker) runnable() bool {
	offering := w.source != nil && !w.source.Decided()
	return w.output != nil && !w.awaiting && !offering && (!w.output.Full() || w.task.Ended())
}

func (w *Worker) advance() {
	switch event := w.task.Advance(w.terms.PauseAt); event.Kind {
	case engine.Interrupted:
	case engine.Reached:
		w.save(protocol.Pause)
	case engine.Ended:
		w.report(protocol.Message{Kind: protocol.Ended, Outcome: &event.Outcome})
		w.finish("ended")
	case engine.WantsCheckpoint:
		if w.awaiting = w.terms.Checkpoints; w.awaiting {
			w.save(protocol.Requested)
		} else {
			w.task.Reply("")
		}
	case engine.WantsToMove:
		if w.awaiting = event.Host != w.site.Name; w.awaiting {
			w.report(protocol.Message{Kind: protocol.Migrate, Host: event.Host})
		} else {
			w.task.Reply("")
		}
	}
}

func (w *Worker) handle(m protocol.Message) {
	if m.Kind == protocol.Handover && m.Handover != nil {
		w.handOver(m)
		return
	}
	if w.output == nil {
		return
	}
	switch m.Kind {
	case protocol.Printed:
		w.output.Printed(m.Offset)
	case protocol.Inquire:
		w.report(protocol.Message{Kind: protocol.Status})
	case protocol.Reply:
		w.awaiting = false
		w.task.Reply(m.Problem)
	case protocol.Save:
		w.save(m.Purpose)
	case protocol.Halt:
		w.task.Abandon()
		w.report(protocol.Message{Kind: protocol.Ended})
		w.finish("was interrupted")
	case protocol.Leave:
		state, ok := w.pack()
		if !ok {
			return
		}
		var offer handover.Action
		w.source, offer = handover.NewSource(m.Epoch, patience+len(state)/bytesPerTick)
		w.report(protocol.Message{Kind: protocol.Handover, Handover: offer.Send, Body: state})
		w.tickLater()
	}
}

// pack lets the output go first: it must not wait for a large state.
// It fails for a task that a Reply has just ended, which advance will report.
func (w *Worker) pack() (wire.PackedTask, bool) {
	w.output.Flush()
	state, err := w.task.Pack()
	return state, err == nil
}

func (w *Worker) save(purpose protocol.Purpose) {
	state, ok := w.pack()
	if !ok {
		return
	}
	w.report(protocol.Message{Kind: protocol.State, Purpose: purpose, Body: state})
	if purpose == protocol.Pause {
		w.finish("was paused")
	}
}

// report sends m behind all the output that came before it.
func (w *Worker) report(m protocol.Message) {
	w.output.Flush()
	m.Progress, m.Samples = w.task.Progress(), w.task.TakeSamples()
	if m.Progress.WaitingFor == "" && w.output.Full() {
		m.Progress.WaitingFor = "its output to be read"
	}
	w.conn.Send(m)
}

func (w *Worker) finish(how string) {
	w.over = true
	w.log(how)
}

func (w *Worker) log(event string) {
	if w.site.Log != nil {
		w.site.Log(event)
	}
}

func (w *Worker) handOver(m protocol.Message) {
	switch {
	case w.source != nil:
		w.actAsSource(w.source.Step(*m.Handover))
	case w.output == nil:
		action := w.target.Step(*m.Handover)
		if action.Do == handover.Verify {
			var err error
			w.task, err = w.program.Restore(m.Body, w.terms.Mode)
			w.offer, w.offer.Body = m, nil
			action = w.target.Verified(err)
			w.tickLater()
		}
		w.actAsTarget(action)
	}
}

func (w *Worker) actAsSource(action handover.Action) {
	if action.Do == handover.Drop {
		w.finish("left")
	}
	w.send(action)
}

func (w *Worker) actAsTarget(action handover.Action) {
	switch action.Do {
	case handover.Drop:
		w.over = true
	case handover.Run:
		if w.begin(w.offer.Offset); w.offer.Arrives {
			w.task.Reply("")
		}
		w.log("arrived")
	}
	w.send(action)
}

func (w *Worker) send(action handover.Action) {
	if action.Send != nil {
		w.conn.Send(protocol.Message{Kind: protocol.Handover, Handover: action.Send})
	}
}

// tickLater drives the clock of a hand-over for as long as it is undecided.
func (w *Worker) tickLater() {
	if w.timer != nil {
		w.timer.Stop()
	}
	w.timer = time.AfterFunc(tick, func() {
		w.inbox.Put(func() {
			switch {
			case w.output == nil:
				w.actAsTarget(w.target.Tick())
			case w.source != nil && !w.source.Decided():
				w.actAsSource(w.source.Tick())
			default:
				return
			}
			w.tickLater()
		})
	})
}
