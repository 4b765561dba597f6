// Package keeper looks after a task from its job's home, wherever it runs. The
// keeper knows where the task is, holds its last state, and is the only place
// where its effects happen: output, checkpoints and the exit code.
//
// All of a keeper's state belongs to one loop, which never waits for a disk, a
// terminal or a host. Other goroutines do that, and post what came of it.
package keeper

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/handover"
	"github.com/godwit-vm/godwit/host/internal/mailbox"
	"github.com/godwit-vm/godwit/host/internal/protocol"
	"github.com/godwit-vm/godwit/host/internal/relay"
	"github.com/godwit-vm/godwit/host/internal/worker"
	"github.com/godwit-vm/godwit/wire"
)

// grace is how long an interrupt or an inquiry waits for a worker or a reader.
const grace = time.Second

// ErrOver says that the job ended before a request could be met.
var ErrOver = errors.New("the job has ended")

// A HostError says that a host could not be reached, refused, or was lost.
type HostError struct {
	Reason string
}

func (e *HostError) Error() string { return e.Reason }

// A Network gives a keeper the hosts other than its own process.
type Network interface {
	// Peers returns the hosts' names.
	Peers() []string
	// Roomiest returns the host with most room, or "" if there is none. The
	// task's current host is among the candidates only if mayStay is set.
	Roomiest(ctx context.Context, current string, mayStay bool) string
	// Visit has a host prepare a worker, and says how many bytes that took.
	Visit(ctx context.Context, host string, terms protocol.Terms, program *wire.Program) (conn protocol.Conn, sent int, err error)
}

// Config says how a job is to be kept.
type Config struct {
	ID             string
	Network        Network
	Stdout, Stderr io.Writer
	Notice         func(string)  // Called in order with the output.
	StartOn        string        // A host, or empty.
	Checkpoint     string        // A file, or empty.
	Every          time.Duration // Or 0.
	PauseAfter     uint64        // Or engine.Never.
}

// A Result is how a run ended. If there is no Outcome and the job is not
// Paused, the run was interrupted or broke down.
type Result struct {
	Outcome  *engine.Outcome
	Paused   bool
	Progress engine.Progress
	Moves    []wire.Move
	Samples  []engine.Sample
}

// A stay is the keeper's end of a worker.
type stay struct {
	host  string
	conn  protocol.Conn
	acked uint64 // Belongs to the printer.

	evicted, toldToStop, owesPeriodicState bool
}

// A checkpoint is a state from which the task could go on.
type checkpoint struct {
	state wire.PackedTask
	mark  relay.Mark
	// arrived says that the state waits in a migrate() that has since returned.
	arrived bool
}

// A Keeper keeps a job's main task.
type Keeper struct {
	means   engine.Means // what the job may reach at home
	config  Config
	program *engine.Program
	facts   wire.Job
	terms   protocol.Terms
	inbox   *mailbox.Box[func()]
	printer *mailbox.Box[func()]
	stopped context.Context // Done once Run has returned.
	stop    context.CancelFunc

	current   *stay
	last      checkpoint
	output    relay.Receiver
	lostHost  string
	moves     []*move // The first is under way.
	inquiries []chan protocol.TaskStatus
	lastWrite chan struct{} // Closed when all file work so far is done.
	saveDue   bool
	stopping  bool
	ending    bool
	done      bool
	result    Result
	profile   engine.Profile
	err       error
}

// New takes over a job. It starts when Run is called.
func New(job *engine.Job, config Config) *Keeper {
	k := &Keeper{
		means:  job.Main().Means(),
		config: config, program: job.Program(), facts: job.Facts(),
		inbox: mailbox.New[func()](), printer: mailbox.New[func()](), lastWrite: make(chan struct{}),
		terms: protocol.Terms{Job: config.ID, Mode: job.Mode(), Checkpoints: config.Checkpoint != ""},
	}
	close(k.lastWrite)
	k.stopped, k.stop = context.WithCancel(context.Background())
	task := job.Main()
	k.result.Progress = task.Progress()
	k.terms.PauseAt = task.After(config.PauseAfter)
	k.post(func() { k.start(task) })
	return k
}

// Run returns when the job has ended or paused. Cancelling ctx pauses the job
// if it has a checkpoint file, and otherwise ends it.
func (k *Keeper) Run(ctx context.Context) (Result, error) {
	go func() {
		for act, ok := k.printer.Take(); ok; act, ok = k.printer.Take() {
			act()
		}
	}()
	defer context.AfterFunc(ctx, func() { k.post(k.interrupt) })()
	for !k.done {
		act, _ := k.inbox.Take()
		act()
		k.proceed()
	}
	k.inbox.Close()
	k.printer.Close()
	k.stop()
	k.result.Moves, k.result.Samples = k.facts.Moves, k.profile.Samples()
	return k.result, k.err
}

// Status says where the task is and how far it has come.
func (k *Keeper) Status() (protocol.TaskStatus, error) {
	answer := make(chan protocol.TaskStatus, 1)
	k.post(func() {
		k.inquiries = append(k.inquiries, answer)
		if k.handingOver() || k.ending {
			k.answerInquiries()
			return
		}
		k.current.conn.Send(protocol.Message{Kind: protocol.Inquire})
		k.after(grace, k.answerInquiries)
	})
	select {
	case status := <-answer:
		return status, nil
	case <-k.stopped.Done():
		return protocol.TaskStatus{}, ErrOver
	}
}

func (k *Keeper) answerInquiries() {
	progress := k.result.Progress
	status := protocol.TaskStatus{
		ID: k.config.ID, Host: k.current.host, State: "running",
		Steps: progress.Steps, HeapBytes: progress.HeapBytes, WaitingFor: progress.WaitingFor,
	}
	if k.ending {
		status.WaitingFor = "its output to be read"
	}
	if k.handingOver() {
		status.State = "moving"
	} else if status.WaitingFor != "" {
		status.State = "waiting"
	}
	for _, answer := range k.inquiries {
		answer <- status
	}
	k.inquiries = nil
}

func (k *Keeper) post(act func()) { k.inbox.Put(act) }

func (k *Keeper) after(delay time.Duration, act func()) {
	time.AfterFunc(delay, func() { k.post(act) })
}

func (k *Keeper) start(task *engine.Task) {
	away := k.config.StartOn != "" && k.config.StartOn != protocol.Home
	k.runAtHome(task, away)
	k.saveLater()
	if away {
		k.moves = append(k.moves, &move{wanted: k.config.StartOn, first: true, done: func(_ wire.Move, err error) {
			if err != nil && !k.stopping {
				k.end(err)
			}
		}})
	}
}

func (k *Keeper) runAtHome(task *engine.Task, onlyToLeave bool) {
	w, conn := k.homeWorker(k.terms)
	w.Adopt(task, k.output.Mark().Offset, onlyToLeave)
	go w.Run() //nolint:errcheck // It fails only when this keeper has closed it.
	k.current = k.watch(protocol.Home, conn)
}

func (k *Keeper) homeWorker(terms protocol.Terms) (*worker.Worker, protocol.Conn) {
	near, far := protocol.Pipe()
	return worker.New(far, k.program, terms, worker.Site{Name: protocol.Home, Peers: k.config.Network.Peers, Means: k.means}), near
}

// watch feeds the loop with what a worker says.
func (k *Keeper) watch(host string, conn protocol.Conn) *stay {
	s := &stay{host: host, conn: conn}
	go func() {
		for {
			m, err := conn.Receive()
			if err != nil {
				k.post(func() { k.lose(s, err) })
				return
			}
			k.post(func() { k.handle(s, m) })
		}
	}()
	return s
}

func (k *Keeper) handle(from *stay, m protocol.Message) {
	switch {
	case k.ending:
	case m.Kind == protocol.Evict:
		from.evicted = true
	case m.Kind == protocol.Handover && m.Handover != nil:
		k.route(from, m)
	case from != k.current: // Nothing that an earlier stay says counts.
	case m.Kind == protocol.Output:
		k.print(from, m)
	default:
		k.handleReport(from, m)
	}
}

func (k *Keeper) handleReport(from *stay, m protocol.Message) {
	k.note(m)
	switch m.Kind {
	case protocol.Status:
		k.answerInquiries()
	case protocol.Migrate:
		// Each stay may run a little ahead of the reader. Waiting here keeps a
		// task that hops in a loop from running ahead without end.
		k.printer.Put(func() { k.post(func() { k.moves = append(k.moves, requestedMove(from, m.Host)) }) })
	case protocol.State:
		k.keep(from, m)
	case protocol.Ended:
		if m.Outcome != nil && k.output.Behind() {
			k.end(k.cannotRecover(relay.ErrDiverged))
			return
		}
		k.result.Outcome = m.Outcome
		k.end(nil)
	}
}

func (k *Keeper) note(m protocol.Message) {
	k.result.Progress = m.Progress
	k.profile.Add(m.Samples...)
}

// proceed does what was put off because a hand-over was under way.
func (k *Keeper) proceed() {
	s := k.current
	if k.ending || s.toldToStop || k.handingOver() {
		return
	}
	switch {
	case k.stopping && k.terms.Checkpoints:
		s.toldToStop = true
		s.conn.Send(protocol.Message{Kind: protocol.Save, Purpose: protocol.Pause})
		return
	case k.stopping:
		s.toldToStop = true
		s.conn.Send(protocol.Message{Kind: protocol.Halt})
		return
	case k.saveDue:
		k.saveDue, s.owesPeriodicState = false, true
		s.conn.Send(protocol.Message{Kind: protocol.Save, Purpose: protocol.Periodic})
	}
	k.beginMove()
}

func (k *Keeper) interrupt() {
	k.stopping = true
	k.after(grace, func() {
		if k.terms.Checkpoints && (!k.ending || k.result.Paused) {
			// The printer may be the very thing that is stuck.
			go k.config.Notice("still saving: the job stops once its output has been read and its state is on disk")
			return
		}
		k.result.Outcome = nil
		k.closeStays()
		k.done = true
	})
}

// lose deals with a worker that can no longer be heard.
func (k *Keeper) lose(s *stay, cause error) {
	s.conn.Close()
	if errors.Is(cause, io.EOF) {
		cause = errors.New("it has stopped")
	}
	if k.ending {
		return
	}
	m := k.moveUnderWay()
	switch {
	case s == k.current:
		if m != nil && m.phase >= offering {
			k.failMove(m, fmt.Errorf("host %q was lost: %w", s.host, cause), protocol.Home)
		}
		k.recover(cause)
	case m != nil && s == m.target:
		// The source alone decides, so it hears this as any other refusal.
		refusal := handover.Message{Kind: handover.Refused, Epoch: m.epoch, Reason: cause.Error()}
		m.targetLost = cause
		k.current.conn.Send(protocol.Message{Kind: protocol.Handover, Handover: &refusal})
	}
}

// recover goes on at home from the last state. That is safe even if the lost
// host still runs its copy, since nothing that it says is heard any more. The
// task's only effect is its output, which must come out the same again.
func (k *Keeper) recover(cause error) {
	lost := k.current
	k.lostHost = lost.host
	task, err := k.program.Restore(k.last.state, k.terms.Mode)
	if err != nil {
		k.end(k.cannotRecover(err))
		return
	}
	if k.last.arrived {
		task.Reply("")
	}
	k.notice("lost host %q (%v); going on at home from step %d", lost.host, cause, task.Progress().Steps)
	k.saveDue = k.saveDue || lost.owesPeriodicState
	k.terms.Epoch.Incarnation++
	k.output.Rewind(k.last.mark)
	k.runAtHome(task, false)
}

func (k *Keeper) cannotRecover(cause error) error {
	return &HostError{fmt.Sprintf("host %q was lost, and the job cannot go on from its last state: %v\n"+
		"hint: with --checkpoint FILE --every 1m, running the same command again goes on from the last save", k.lostHost, cause)}
}

func (k *Keeper) closeStays() {
	k.current.conn.Close()
	if m := k.moveUnderWay(); m != nil && m.target != nil {
		m.target.conn.Close()
	}
}
