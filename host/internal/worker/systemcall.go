package worker

import (
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/stdlib"
)

// A system call is a command or a request that is done beside its task. The task stands
// still meanwhile, so it can be saved or measured, however long the system call takes.
// A move or a pause waits for it, since they repeat nothing.
type systemCall struct {
	isCommand, over bool
	reply           *stdlib.Reply // Nil if it was cut short.
}

func (t *task) inSystemCall() bool { return t.extra != nil && t.systemCall != nil }

// takesSystemCalls reports whether the states that the keeper wants may be from before a system call.
func (w *Worker) takesSystemCalls() bool {
	return w.haste == traffic.Prompt || w.haste == traffic.Hastier
}

func (w *Worker) runSystemCall(t *task, e stdlib.SystemCall) wait {
	var recalled bool
	if t.engine.Log().Left() > 0 {
		w.unlocked(func() { recalled = t.engine.RecallSystemCall() })
		if recalled || t.engine.Aborted() || t.dropped || w.holds(t) || len(t.orders) > 0 {
			return none
		}
	}
	if _, isInput := e.(stdlib.Input); isInput {
		w.unlocked(t.engine.AwaitInput)
		return none
	}
	_, isCommand := e.(stdlib.Command)
	if isCommand && w.changesFiles && t.rare().commit.number == 0 {
		if !t.awaitsSave() {
			w.heedCancels(t)
			w.unlocked(t.engine.BeginCommand)
			if t.engine.Aborted() || t.dropped || w.holds(t) || len(t.orders) > 0 {
				return none
			}
		}
		if t.awaitsSave() {
			return w.saveJob(t)
		}
	}
	if !w.mayAct(t) {
		return forCommit
	}
	running, ctx, system := &systemCall{isCommand: isCommand}, t.rare().ctx, w.config.Surroundings.System
	t.systemCall, t.blockedOn = running, e.String()
	w.systemCalls++
	w.sendLog(t)
	go func() {
		reply := system.Do(ctx, e)
		w.config.Lock.Lock()
		stopped := isCommand && w.stoppedAlong(t, reply.Code)
		w.systemCalls--
		running.over = true
		if !stopped && (reply.Kind == "" || ctx.Err() == nil) {
			running.reply = &reply
		}
		if !t.dropped {
			w.wake(t)
		}
		w.config.Flush()
		w.config.Lock.Unlock()
		w.config.Cores.Rouse()
	}()
	return forSystemCall
}

// stopCodes are those of a command that SIGHUP, SIGINT, SIGTERM, SIGXCPU, SIGUSR1 or SIGUSR2 has
// ended. The last two have one pair of numbers on Linux, and another on macOS.
var stopCodes = []int{-1, -2, -15, -24, -10, -12, -30, -31}

// stoppedAlong reports whether a command has failed since the job or its host was told to stop. A batch
// system signals all of a job's processes, in any order. Such a command is run again when the task goes on.
func (w *Worker) stoppedAlong(t *task, code int) (stopping bool) {
	const patience, pause, shellBase = time.Second, 5 * time.Millisecond, 128
	signalled := slices.Contains(stopCodes, code) || slices.Contains(stopCodes, shellBase-code)
	run := w.config.Surroundings.Context
	for until := time.Now().Add(patience); code != 0 && !t.dropped && time.Now().Before(until); {
		stopping = run != nil && run().Err() != nil || signalled && w.draining
		// The order to stand still must have come, or the task would start the command at once.
		if stopping && (w.held || len(t.orders) > 0) || !stopping && !signalled {
			break
		}
		w.unlocked(func() { time.Sleep(pause) })
	}
	return stopping
}

// endSystemCall answers a task whose system call is over, and reports whether it was.
func (w *Worker) endSystemCall(t *task) bool {
	if !t.inSystemCall() || !t.systemCall.over {
		return false
	}
	reply, isCommand := t.systemCall.reply, t.systemCall.isCommand
	t.systemCall, t.blockedOn = nil, ""
	if reply == nil {
		return true
	}
	t.savedSteps = engine.Never // It has changed, though it has taken no step.
	if isCommand && w.changesFiles {
		w.unlocked(func() { t.engine.EndCommand(*reply) })
	} else {
		w.sized(uint64(len(reply.Body)+len(reply.Stderr)), func() { t.engine.AnswerSystemCall(*reply) })
	}
	return true
}

func (t *task) awaitsSave() bool { return t.engine.UsesFiles() && t.engine.Files().AwaitsSave() }

// saveJob has a task wait until the job is saved, for the sake of its files.
func (w *Worker) saveJob(t *task) wait {
	if !t.asked {
		t.rare().cancels = w.cancels.made
	}
	// If the save fails, the task goes on all the same. Should it then have to repeat its work, that stops the job.
	if !w.replied(t, traffic.Keep{StatesOnly: !w.config.Checkpoints}) {
		return forDisk
	}
	t.reply = reply{}
	w.cancels.saved = max(w.cancels.saved, t.cancels)
	t.engine.Files().Saved(t.progress.HeapBytes)
	return none
}
