package site

import (
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/stdlib"
)

// An errand is a command or a request that is done beside its task. The task stands
// still meanwhile, so it can be saved or measured, however long the errand takes.
// A move or a pause waits for it, since they repeat nothing.
type errand struct {
	over  bool
	reply *stdlib.Reply // Nil if it was cut short.
}

func (t *task) inErrand() bool { return t.extra != nil && t.errand != nil }

// takesErrands reports whether the states that the keeper wants may be from before an errand.
func (s *Site) takesErrands() bool { return s.haste == traffic.Prompt || s.haste == traffic.Hastier }

func (s *Site) runErrand(t *task, e stdlib.Errand) wait {
	var recalled bool
	if t.engine.Log().Left() > 0 {
		s.unlocked(func() { recalled = t.engine.RecallErrand() })
		if recalled || t.engine.Aborted() || t.dropped || s.held || len(t.chores) > 0 {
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
	running, ctx, system := new(errand), t.rare().ctx, s.config.Surroundings.System
	t.errand, t.blockedOn = running, e.String()
	s.errands++
	s.sendLog(t)
	go func() {
		reply := system.Do(ctx, e)
		s.config.Lock.Lock()
		s.errands--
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
	return forErrand
}

// endErrand answers a task whose errand is over, and reports whether it was.
func (s *Site) endErrand(t *task) bool {
	if !t.inErrand() || !t.errand.over {
		return false
	}
	reply := t.errand.reply
	t.errand, t.blockedOn = nil, ""
	if reply != nil {
		t.savedSteps = engine.Never // It has changed, though it has taken no step.
		s.sized(uint64(len(reply.Body)+len(reply.Stderr)), func() { t.engine.AnswerErrand(*reply) })
	}
	return true
}

// saveJob has a task wait until the job is saved, for the sake of its files.
func (s *Site) saveJob(t *task) wait {
	// If the save fails, the task goes on all the same. Should it then have to repeat its work, that stops the job.
	if !s.replied(t, traffic.Message{Kind: traffic.Keep, Flag: !s.config.Checkpoints}) {
		return forDisk
	}
	t.reply = reply{}
	t.engine.Files().Saved(t.progress.HeapBytes)
	return none
}
