package worker

import (
	"maps"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/traffic"
)

// Rehome readies the worker, and the line that holds all that it has said, for a new
// keeper. It refuses if the old keeper has told it more than the new one knows.
// Tasks run on, and ask again what they were waiting to hear.
func (s *Worker) Rehome(line *traffic.Line, claim traffic.Claim) (standing traffic.Standing, ok bool) {
	if s.closed || line.Stamped() > claim.Position {
		return standing, false
	}
	stays := map[string]traffic.Seat{}
	for _, stay := range claim.Stays {
		stays[stay.Task] = stay
	}
	standing = traffic.Standing{Spent: s.steps.spent, Epoch: s.lastEpoch}
	line.Restart(claim.Heard, func(m *traffic.Message) bool {
		if m.Kind == traffic.Full {
			return true
		} else if m.Epoch == 0 || stays[m.Task].Epoch != m.Epoch {
			return false
		}
		switch m.Kind {
		case traffic.Send:
			m.Count = 0 // The old keeper may have had the kept value delivered.
		case traffic.Offer: // The move is off, but the state has taken the place of some of the log.
			m.Kind = traffic.Checkpoint
			return m.Saved != nil && !m.Flag
		case traffic.End, traffic.Exit, traffic.Refused, traffic.Passed:
			standing.Tasks = append(standing.Tasks, traffic.Held{Task: m.Task, Ended: true})
			return true
		}
		return m.Kind.Lasts()
	})
	s.kept.forget()
	s.handled, s.toldIdle, s.settling, s.output.unread = 0, 0, false, 0
	for _, id := range slices.SortedFunc(maps.Keys(s.tasks), traffic.CompareIDs) {
		t := s.tasks[id]
		if stays[id].Epoch != t.epoch {
			s.drop(t)
			continue
		}
		standing.Tasks = append(standing.Tasks, traffic.Held{Task: id, Steps: t.progress.Steps, Mail: t.letters})
		t.asked = false
		if stays[id].Bare {
			t.owe()
		}
		s.assign(t, &traffic.Message{Kind: traffic.Stay})
		if t.calling() {
			s.emit(traffic.Message{Kind: t.call.Kind, Task: id, Epoch: t.epoch, Body: t.call.Body, Count: t.call.Count})
		}
		if s.uncommitted[t] && (!t.calling() || t.call.Kind != traffic.Commit) { // It asks again at its next turn.
			t.commit = commit{}
			delete(s.uncommitted, t)
		}
	}
	if s.draining {
		s.Drain()
	}
	return standing, true
}

// countLetters notes how many letters a task has had when it starts here.
func (t *task) countLetters(start *traffic.Message) {
	if start.Saved != nil {
		if t.letters = start.Saved.Marks.Mail; start.Since != nil {
			t.letters += uint64(len(start.Since.Mail))
		}
	}
}

// owe has a task send a checkpoint, since its keeper has none.
func (t *task) owe() { t.checkpointDue, t.savedSteps = true, engine.Never }

func (t *task) calling() bool { return t.extra != nil && t.call != nil }

// keepLogs makes the home's worker like any other, so that its tasks can go on without it.
func (s *Worker) keepLogs() {
	s.config.Home = false
	for _, t := range s.tasks {
		t.owe()
		s.prod(t)
	}
}

func (s *Worker) hasty() bool { return s.haste == traffic.Hasty || s.haste == traffic.Hastier }

// settledButForCalls reports whether only tasks that are in a call have yet to settle.
func (s *Worker) settledButForCalls() bool {
	active, owed := s.active, s.owedStates
	for _, t := range s.onCore {
		if !t.calling() && (s.haste != traffic.Hastier || t.extra == nil || t.blockedOn == "") {
			continue
		}
		if active--; t.owesState {
			owed--
		}
	}
	return owed == 0 && (active == 0 || !s.held)
}
