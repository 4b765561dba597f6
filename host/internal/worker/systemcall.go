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
func (s *Worker) takesSystemCalls() bool {
	return s.haste == traffic.Prompt || s.haste == traffic.Hastier
}

func (s *Worker) runSystemCall(t *task, e stdlib.SystemCall) wait {
	var recalled bool
	if t.engine.Log().Left() > 0 {
		s.unlocked(func() { recalled = t.engine.RecallSystemCall() })
		if recalled || t.engine.Aborted() || t.dropped || s.held || len(t.orders) > 0 {
			return none
		}
	}
	if _, isInput := e.(stdlib.Input); isInput {
		s.unlocked(t.engine.AwaitInput)
		return none
	}
	_, isCommand := e.(stdlib.Command)
	if isCommand && s.changesFiles && t.rare().commit.number == 0 {
		if !t.awaitsSave() {
			s.heedCancels(t)
			s.unlocked(t.engine.BeginCommand)
			if t.engine.Aborted() || t.dropped || s.held || len(t.orders) > 0 {
				return none
			}
		}
		if t.awaitsSave() {
			return s.saveJob(t)
		}
	}
	if !s.mayAct(t) {
		return forCommit
	}
	running, ctx, system := &systemCall{isCommand: isCommand}, t.rare().ctx, s.config.Surroundings.System
	t.systemCall, t.blockedOn = running, e.String()
	s.systemCalls++
	s.sendLog(t)
	go func() {
		reply := system.Do(ctx, e)
		s.config.Lock.Lock()
		stopped := isCommand && s.stoppedAlong(t, reply.Code)
		s.systemCalls--
		running.over = true
		if !stopped && (reply.Kind == "" || ctx.Err() == nil) {
			running.reply = &reply
		}
		if !t.dropped {
			s.wake(t)
		}
		s.config.Flush()
		s.config.Lock.Unlock()
		s.config.Cores.Rouse()
	}()
	return forSystemCall
}

// stopCodes are those of a command that SIGHUP, SIGINT, SIGTERM, SIGXCPU, SIGUSR1 or SIGUSR2 has
// ended. The last two have one pair of numbers on Linux, and another on macOS.
var stopCodes = []int{-1, -2, -15, -24, -10, -12, -30, -31}

// stoppedAlong reports whether a command has failed since the job or its host was told to stop. A batch
// system signals all of a job's processes, in any order. Such a command is run again when the task goes on.
func (s *Worker) stoppedAlong(t *task, code int) (stopping bool) {
	const patience, pause, shellBase = time.Second, 5 * time.Millisecond, 128
	signalled := slices.Contains(stopCodes, code) || slices.Contains(stopCodes, shellBase-code)
	run := s.config.Surroundings.Context
	for until := time.Now().Add(patience); code != 0 && !t.dropped && time.Now().Before(until); {
		stopping = run != nil && run().Err() != nil || signalled && s.draining
		// The order to stand still must have come, or the task would start the command at once.
		if stopping && (s.held || len(t.orders) > 0) || !stopping && !signalled {
			break
		}
		s.unlocked(func() { time.Sleep(pause) })
	}
	return stopping
}

// endSystemCall answers a task whose system call is over, and reports whether it was.
func (s *Worker) endSystemCall(t *task) bool {
	if !t.inSystemCall() || !t.systemCall.over {
		return false
	}
	reply, isCommand := t.systemCall.reply, t.systemCall.isCommand
	t.systemCall, t.blockedOn = nil, ""
	if reply == nil {
		return true
	}
	t.savedSteps = engine.Never // It has changed, though it has taken no step.
	if isCommand && s.changesFiles {
		s.unlocked(func() { t.engine.EndCommand(*reply) })
	} else {
		s.sized(uint64(len(reply.Body)+len(reply.Stderr)), func() { t.engine.AnswerSystemCall(*reply) })
	}
	return true
}

func (t *task) awaitsSave() bool { return t.engine.UsesFiles() && t.engine.Files().AwaitsSave() }

// saveJob has a task wait until the job is saved, for the sake of its files.
func (s *Worker) saveJob(t *task) wait {
	if !t.asked {
		t.rare().cancels = s.cancels.made
	}
	// If the save fails, the task goes on all the same. Should it then have to repeat its work, that stops the job.
	if !s.replied(t, traffic.Message{Kind: traffic.Keep, Flag: !s.config.Checkpoints}) {
		return forDisk
	}
	t.reply = reply{}
	s.cancels.saved = max(s.cancels.saved, t.cancels)
	t.engine.Files().Saved(t.progress.HeapBytes)
	return none
}
