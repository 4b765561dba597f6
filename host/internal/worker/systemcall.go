package worker

import (
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/stdlib"
)

// A system call is a command or a request that is done beside its task. The task stands
// still meanwhile, so it can be saved or measured, however long the system call takes.
// A move or a pause waits for it, since they repeat nothing.
type systemCall struct {
	over  bool
	reply *stdlib.Reply // Nil if it was cut short.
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
	if _, isCommand := e.(stdlib.Command); isCommand && t.engine.UsesFiles() && t.engine.Files().SaveBeforeCommand() {
		return s.saveJob(t)
	}
	running, ctx, system := new(systemCall), t.rare().ctx, s.config.Surroundings.System
	t.systemCall, t.blockedOn = running, e.String()
	s.systemCalls++
	s.sendLog(t)
	go func() {
		reply := system.Do(ctx, e)
		s.config.Lock.Lock()
		s.systemCalls--
		running.over = true
		if reply.Kind == "" || ctx.Err() == nil {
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

// endSystemCall answers a task whose system call is over, and reports whether it was.
func (s *Worker) endSystemCall(t *task) bool {
	if !t.inSystemCall() || !t.systemCall.over {
		return false
	}
	reply := t.systemCall.reply
	t.systemCall, t.blockedOn = nil, ""
	if reply != nil {
		t.savedSteps = engine.Never // It has changed, though it has taken no step.
		s.sized(uint64(len(reply.Body)+len(reply.Stderr)), func() { t.engine.AnswerSystemCall(*reply) })
	}
	return true
}

// saveJob has a task wait until the job is saved, for the sake of its files.
func (s *Worker) saveJob(t *task) wait {
	// If the save fails, the task goes on all the same. Should it then have to repeat its work, that stops the job.
	if !s.replied(t, traffic.Message{Kind: traffic.Keep, Flag: !s.config.Checkpoints}) {
		return forDisk
	}
	t.reply = reply{}
	t.engine.Files().Saved(t.progress.HeapBytes)
	return none
}
