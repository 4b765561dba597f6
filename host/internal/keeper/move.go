package keeper

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/host/internal/handover"
	"github.com/godwit-vm/godwit/host/internal/protocol"
	"github.com/godwit-vm/godwit/wire"
)

type phase int

const (
	queued     phase = iota
	connecting       // The task runs on while the target gets the program.
	offering         // The task stands still, and its source has yet to decide.
	starting         // The source has let go.
)

// A move is one attempt to take the task elsewhere. They go one at a time.
//
// The hand-over's messages pass through the keeper. So only the home has to
// reach both hosts, and each move leaves it a fresh state to fall back on.
type move struct {
	wanted string // A name, AnyHost, or empty for wherever there is most room.
	asker  *stay  // Set if the task itself asked.
	dryRun bool
	first  bool // The job starts there, which does not count as a move.
	done   func(wire.Move, error)

	phase      phase
	epoch      handover.Epoch
	target     *stay
	targetLost error
	record     wire.Move
	pausedAt   time.Time
}

// Move takes the task to a host, and returns once it runs there. A dry run
// checks that the host would take the program, and estimates the cost.
func (k *Keeper) Move(host string, dryRun bool) (wire.Move, error) {
	var record wire.Move
	outcome := make(chan error, 1)
	k.post(func() {
		k.moves = append(k.moves, &move{wanted: host, dryRun: dryRun, done: func(made wire.Move, err error) {
			record = made
			outcome <- err
		}})
	})
	select {
	case err := <-outcome:
		return record, err
	case <-k.stopped.Done():
	}
	select {
	case err := <-outcome: // It arrived, and then ended at once.
		return record, err
	default:
		return wire.Move{}, ErrOver
	}
}

// requestedMove is the task's own call of migrate().
func requestedMove(asker *stay, host string) *move {
	// After a real move the asker is closed, and the target answers the call.
	return &move{wanted: host, asker: asker, done: func(_ wire.Move, err error) { asker.conn.Send(reply(err)) }}
}

func (k *Keeper) moveUnderWay() *move {
	if len(k.moves) == 0 || k.moves[0].phase == queued {
		return nil
	}
	return k.moves[0]
}

func (k *Keeper) handingOver() bool {
	m := k.moveUnderWay()
	return m != nil && m.phase >= offering
}

func (k *Keeper) beginMove() {
	if k.moveUnderWay() != nil {
		return
	}
	if from := k.current; from.evicted {
		from.evicted = false
		k.moves = append([]*move{{wanted: protocol.Home, done: func(_ wire.Move, err error) {
			if err == nil {
				k.notice("host %q is stopping; the job has come home", from.host)
			}
		}}}, k.moves...)
	}
	// A task that was moved while it waited in migrate() asks again from its new host.
	for len(k.moves) > 0 && k.moves[0].asker != nil && k.moves[0].asker != k.current {
		k.moves = k.moves[1:]
	}
	if len(k.moves) == 0 {
		return
	}
	m, from := k.moves[0], k.current
	k.terms.Epoch.Hop++
	m.phase, m.epoch = connecting, k.terms.Epoch
	terms := k.terms
	go func() {
		host, conn, sent, err := k.connect(m.wanted, from.host, terms)
		k.post(func() { k.offer(m, from, host, conn, sent, err) })
	}()
}

// connect runs off the loop. It gives no conn if the task is already there.
func (k *Keeper) connect(wanted, current string, terms protocol.Terms) (host string, conn protocol.Conn, sent int, err error) {
	switch host = wanted; wanted {
	case "":
		if host = k.config.Network.Roomiest(k.stopped, current, true); host == "" {
			host = current
		}
	case protocol.AnyHost:
		if host = k.config.Network.Roomiest(k.stopped, current, false); host == "" {
			return wanted, nil, 0, errors.New("there is no other host\nhint: start one with `godwit host --name NAME`")
		}
	}
	switch host {
	case current:
	case protocol.Home:
		w, near := k.homeWorker(terms)
		go w.Run() //nolint:errcheck // It fails only when this keeper has closed it.
		conn = near
	default:
		terms.Program = k.program.File().Hash()
		conn, sent, err = k.config.Network.Visit(k.stopped, host, terms, k.program.File())
	}
	return host, conn, sent, err
}

// offer stops the task, now that the target is ready for it.
func (k *Keeper) offer(m *move, from *stay, host string, conn protocol.Conn, sent int, err error) {
	m.record = wire.Move{From: from.host, To: host, Bytes: uint64(sent)}
	if conn != nil {
		m.target = k.watch(host, conn)
	}
	switch {
	case k.ending || from.toldToStop || from != k.current:
		// The task has stopped or restarted meanwhile. If it runs on, try afresh.
		if conn != nil {
			conn.Close()
		}
		m.phase, m.target = queued, nil
	case err != nil:
		k.failMove(m, err, from.host)
	case conn == nil:
		k.finishMove(m, nil)
	case m.dryRun:
		conn.Close()
		m.phase, m.target, m.pausedAt = offering, nil, time.Now()
		from.conn.Send(protocol.Message{Kind: protocol.Save, Purpose: protocol.Measure})
	default:
		m.phase, m.pausedAt = offering, time.Now()
		from.conn.Send(protocol.Message{Kind: protocol.Leave, Epoch: m.epoch})
	}
}

// route passes a hand-over's message on, and follows what the source decides.
func (k *Keeper) route(from *stay, message protocol.Message) {
	m, step := k.moveUnderWay(), message.Handover
	if m == nil || m.target == nil || step.Epoch != m.epoch {
		return
	}
	switch {
	case m.phase == starting:
		if from == m.target && step.Kind == handover.Started {
			m.record.Pause = time.Since(m.pausedAt)
			if !m.first {
				k.facts.Moves = append(k.facts.Moves, m.record)
			}
			k.finishMove(m, nil)
		}
	case from == m.target:
		k.current.conn.Send(message)
	case from != k.current:
	case step.Kind == handover.Offer:
		k.note(message)
		k.last = checkpoint{state: message.Body, mark: k.output.Mark()}
		m.record.PausedBytes = uint64(len(message.Body))
		m.record.Bytes += m.record.PausedBytes
		m.target.conn.Send(protocol.Message{
			Kind: protocol.Handover, Handover: step, Body: message.Body,
			Offset: k.last.mark.Offset, Arrives: m.asker != nil,
		})
	case step.Kind == handover.Abort:
		m.target.conn.Send(message)
		k.failMove(m, errors.New(step.Reason), from.host)
	case step.Kind == handover.Commit:
		from.conn.Close()
		k.current, m.phase, k.last.arrived = m.target, starting, m.asker != nil
		m.target.conn.Send(message)
		if m.targetLost != nil {
			k.lose(m.target, m.targetLost)
		}
	}
}

// finishDryRun estimates the pause as twice the time that fetching the state
// took: the target has about as much to do again.
func (k *Keeper) finishDryRun(size int) {
	if m := k.moveUnderWay(); m != nil && m.dryRun {
		m.record.PausedBytes = uint64(size)
		m.record.Bytes += m.record.PausedBytes
		m.record.Pause = 2 * time.Since(m.pausedAt)
		k.finishMove(m, nil)
	}
}

func (k *Keeper) failMove(m *move, cause error, staysOn string) {
	if m.target != nil {
		m.target.conn.Close()
	}
	reason, hint, hinted := strings.Cut(cause.Error(), "\n")
	text := fmt.Sprintf("cannot migrate to %q: %s; the task goes on at %q", m.record.To, reason, staysOn)
	if m.first {
		text = fmt.Sprintf("cannot start on %q: %s", m.record.To, reason)
	}
	if hinted {
		text += "\n" + hint
	}
	k.finishMove(m, &HostError{text})
}

func (k *Keeper) finishMove(m *move, err error) {
	k.moves = k.moves[1:]
	m.done(m.record, err)
}
