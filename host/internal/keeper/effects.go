package keeper

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/protocol"
	"github.com/godwit-vm/godwit/wire"
)

// ackEvery is well inside the sender's window, and spares a message for each line.
const ackEvery = 32 << 10

// An OutputError says that the job's output could not be written.
type OutputError struct {
	Err error
}

func (e *OutputError) Error() string { return "cannot write the program's output: " + e.Err.Error() }

func (e *OutputError) Unwrap() error { return e.Err }

func (k *Keeper) print(from *stay, m protocol.Message) {
	chunk := m.Chunk
	chunk.Data = m.Body
	fresh, err := k.output.Accept(chunk)
	if err != nil {
		k.end(k.cannotRecover(err))
		return
	}
	out := k.config.Stdout
	if chunk.Stderr {
		out = k.config.Stderr
	}
	k.printer.Put(func() {
		if _, err := out.Write(fresh); err != nil {
			k.post(func() { k.end(&OutputError{err}) })
		} else if chunk.End() >= from.acked+ackEvery {
			from.acked = chunk.End()
			from.conn.Send(protocol.Message{Kind: protocol.Printed, Offset: from.acked})
		}
	})
}

func (k *Keeper) notice(format string, args ...any) {
	k.printer.Put(func() { k.config.Notice(fmt.Sprintf(format, args...)) })
}

// keep takes a state that the task's worker has sent.
func (k *Keeper) keep(from *stay, m protocol.Message) {
	k.last = checkpoint{state: m.Body, mark: k.output.Mark()}
	switch m.Purpose {
	case protocol.Measure:
		k.finishDryRun(len(m.Body))
	case protocol.Periodic:
		from.owesPeriodicState = false
		k.write(func(err error) {
			if err != nil {
				k.notice("%v; the job runs on, and will try again", err)
			}
			k.saveLater()
		})
	case protocol.Requested:
		k.write(func(err error) { from.conn.Send(reply(err)) })
	case protocol.Pause:
		if k.output.Behind() {
			k.notice("the job was repeating the work lost with host %q, so some output will be printed again", k.lostHost)
		}
		k.result.Paused = true
		k.write(func(err error) {
			if err != nil {
				k.result.Paused = false
				k.end(fmt.Errorf("%w\nhint: the work since the last save is lost; give --checkpoint a place with room", err))
			}
		})
		k.end(nil)
	}
}

func reply(err error) protocol.Message {
	if err != nil {
		return protocol.Message{Kind: protocol.Reply, Problem: err.Error()}
	}
	return protocol.Message{Kind: protocol.Reply}
}

func (k *Keeper) saveLater() {
	if k.config.Every > 0 && k.terms.Checkpoints {
		k.after(k.config.Every, func() { k.saveDue = true })
	}
}

// write puts the last state in the checkpoint file.
func (k *Keeper) write(then func(error)) {
	snapshot := wire.Snapshot{Program: k.program.File(), Job: k.facts, Tasks: []wire.PackedTask{k.last.state}}
	snapshot.Job.Moves = slices.Clip(k.facts.Moves)
	k.afterEffects(func() {
		// A state holds whatever the program knows, so others may not read it.
		err := wire.WriteFile(k.config.Checkpoint, 0o600, snapshot.Parts()...)
		k.post(func() { then(err) })
	})
}

// afterEffects calls work off the loop, once all earlier output and file work
// is done. A file must never be ahead of the output: a crash would lose lines.
func (k *Keeper) afterEffects(work func()) {
	previous, mine := k.lastWrite, make(chan struct{})
	k.lastWrite = mine
	k.printer.Put(func() {
		go func() {
			<-previous
			work()
			close(mine)
		}()
	})
}

// end stops the task, and makes Run return once its effects are out. The first
// error stands, even one that comes after the task's own end.
func (k *Keeper) end(err error) {
	if k.err == nil {
		k.err = err
	}
	if k.ending {
		return
	}
	k.ending = true
	k.closeStays()
	k.afterEffects(func() {
		k.post(func() {
			k.done = true
			// After a failure the last save is the way to try again, say with more memory.
			if outcome := k.result.Outcome; k.err == nil && outcome != nil && outcome.Failure == nil && k.terms.Checkpoints {
				if err := os.Remove(k.config.Checkpoint); !errors.Is(err, fs.ErrNotExist) {
					k.err = err
				}
			}
		})
	})
}
