package worker

import (
	"maps"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// Rehome readies the worker, and the line that holds all that it has said, for a new
// keeper. It refuses if the old keeper has told it more than the new one knows.
// Tasks run on, and ask again what they were waiting to hear.
func (w *Worker) Rehome(line *traffic.Line, claim traffic.Claim) (standing traffic.Standing, ok bool) {
	if w.closed || line.Stamped() > claim.Position {
		return standing, false
	}
	stays := map[string]traffic.Stay{}
	for _, stay := range claim.Stays {
		stays[stay.Task] = stay
	}
	standing = traffic.Standing{Spent: w.steps.spent, Epoch: w.lastEpoch}
	line.Restart(claim.Heard, func(m traffic.Message) traffic.Body {
		if _, full := m.Body.(traffic.Full); !full && (m.Epoch == 0 || stays[m.Task].Epoch != m.Epoch) {
			return nil
		}
		switch body := m.Body.(type) {
		case traffic.Send:
			body.Kept = 0 // The old keeper may have had the kept value delivered.
			return body
		case traffic.Offer:
			if !body.Partial { // The move is off, but the state has taken the place of some of the log.
				return traffic.Checkpoint{Saved: body.Saved, HeapBytes: body.HeapBytes}
			}
		case traffic.End, traffic.Exit, traffic.Refused, traffic.Passed:
			standing.Tasks = append(standing.Tasks, traffic.Held{Task: m.Task, Ended: true})
			return body
		case traffic.Change, traffic.Full:
			return body
		}
		return nil
	})
	w.kept.forget()
	w.flushOutput()
	w.handled, w.toldIdle, w.settling, w.output.unread = 0, 0, false, 0
	for _, id := range slices.SortedFunc(maps.Keys(w.tasks), traffic.CompareIDs) {
		t := w.tasks[id]
		if stays[id].Epoch != t.epoch {
			w.drop(t)
			continue
		}
		standing.Tasks = append(standing.Tasks, traffic.Held{Task: id, Steps: t.progress.Steps, Mail: t.letters})
		t.asked = false
		if stays[id].Stateless && t.lastSaved != nil {
			w.push(id, t.epoch, traffic.Checkpoint{Saved: t.lastSaved, HeapBytes: t.progress.HeapBytes})
		} else if stays[id].Stateless {
			t.owe()
		}
		w.assign(t, traffic.Remain{})
		if t.calling() {
			w.push(id, t.epoch, t.call)
		}
		if w.uncommitted[t] && !t.callsToCommit() { // It asks again at its next turn.
			t.commit = commit{}
			delete(w.uncommitted, t)
		}
	}
	w.forgetTalk()
	if w.draining {
		w.Drain()
	}
	return standing, true
}

// countLetters notes how many letters a task has had when it starts here.
func (t *task) countLetters(start *traffic.Start) {
	t.letters = start.Saved.Marks.Mail
	if start.Since != nil {
		t.letters += uint64(len(start.Since.Mail))
	}
}

// remember keeps a task's latest checkpoint, which a mirror on this host is not sent. A new keeper
// needs one at once, and a task that is blocked in a call to its absent home cannot make another.
func (w *Worker) remember(t *task, saved *wire.Checkpoint) {
	if w.asksHome && !w.config.Home {
		t.lastSaved = saved
	}
}

// owe has a task send a checkpoint, since its keeper has none.
func (t *task) owe() { t.checkpointDue, t.stateless, t.savedSteps = true, true, engine.Never }

// keepLogs makes the home's worker like any other, so that its tasks can go on without it.
func (w *Worker) keepLogs() {
	w.config.Home = false
	for _, t := range w.tasks {
		t.owe()
		w.prod(t)
	}
}

func (w *Worker) hasty() bool { return w.haste == traffic.Hasty || w.haste == traffic.Hastier }

// settledButForCalls reports whether only tasks that are in a call have yet to settle.
func (w *Worker) settledButForCalls() bool {
	active, owed := w.active, w.owedStates
	for _, t := range w.onCore {
		if !t.calling() && (w.haste != traffic.Hastier || t.extra == nil || t.blockedOn == "") {
			continue
		}
		active--
		if t.owesState {
			owed--
		}
	}
	return owed == 0 && (active == 0 || !w.held)
}
