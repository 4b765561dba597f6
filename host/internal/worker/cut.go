package worker

import (
	"slices"

	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// This file is the worker's part in a cut, by which the keeper covers the letters that talkers retain.

// mostRetained is how many bytes of letters a worker holds before their senders must wait. It asks for a cut at an eighth of that.
const mostRetained = 256 << 20

func (w *Worker) retainLimit() uint64 { return min(mostRetained, w.config.Mode.Memory()/2) }

func (w *Worker) retainsTooMuch() bool { return w.retained > 0 && w.retained >= w.retainLimit() }

// tentative returns what a talker sends in place of a point.
func (w *Worker) tentative(t *task, point traffic.Point) traffic.Tentative {
	sent := t.marks.Effects
	switch point := point.(type) {
	case traffic.End, traffic.Offer: // Somebody waits for these.
		if t.channels.size() <= fewRetained {
			w.relayAll(t)
		}
	case traffic.Checkpoint: // The task may have run on while a large heap was sent.
		sent = point.Saved.Marks.Effects
	}
	m := traffic.Tentative{Point: point}
	for _, reader := range t.channels.readers() {
		if last := t.channels[reader].lastRetained(sent); last != 0 {
			m.Retained = append(m.Retained, wire.Channel{Task: reader, Through: last})
		}
	}
	if _, ends := point.(traffic.End); ends && len(m.Retained) > 0 {
		w.ended[t.epoch], t.channels = t.channels, nil
	}
	if _, asks := point.(traffic.Retains); !asks {
		t.received = 0
		delete(w.owingCut, t)
	}
	return m
}

// lastRetained returns the highest number up to a limit that a retained letter has, or 0.
func (c *channel) lastRetained(limit uint64) uint64 {
	for _, letter := range slices.Backward(c.retained) {
		if letter.Number <= limit {
			return letter.Number
		}
	}
	return 0
}

func (all channels) size() (size uint64) {
	for _, c := range all {
		for i := range c.retained {
			size += c.retained[i].size()
		}
	}
	return size
}

// beginCut has a task take a checkpoint if one is nearly due, or if its letters would cost the keeper about as much.
func (w *Worker) beginCut(all bool) {
	w.cutting = true
	nearlyDue := w.Elapsed() - w.interval()/2
	for _, t := range w.talkers() {
		if t.mayCheckpoint() && (t.savedAt <= nearlyDue || t.received >= t.likelySize()) {
			t.checkpointDue, w.owingCut[t] = true, true
			w.prod(t)
		} else if t.received > fewRetained {
			w.push(t.id, t.epoch, traffic.Has{Heard: t.listHeard()})
		}
	}
	if all {
		w.askForCover()
	}
}

// likelySize guesses that of a checkpoint, which has all unread letters. Up to half of a large heap is garbage, and nearly all of a small one may be.
func (t *task) likelySize() uint64 {
	const small = 4 << 20
	if t.progress.HeapBytes < small {
		return t.mail + t.progress.HeapBytes/8
	}
	return t.mail + t.progress.HeapBytes/2
}

// couldBeFlooded reports whether a task's direct letters since its checkpoint near its limit. If it went
// back there, they could all come at once, since a sender that repeats its work does not sleep.
func (w *Worker) couldBeFlooded(t *task) bool {
	return t.received > 0 && t.received > w.modeOf(t).MaxMemory/4
}

func (t *task) mayCheckpoint() bool {
	return t.engine != nil && t.departure == nil && !t.offered && t.progress.Steps != t.savedSteps
}

func (w *Worker) askForCover() {
	for _, t := range w.talkers() {
		if m := w.tentative(t, traffic.Retains{}); len(m.Retained) > 0 {
			w.push(t.id, t.epoch, m)
		}
	}
}

// tendCut is called at each whole tick.
func (w *Worker) tendCut() {
	for t := range w.owingCut {
		if t.blocked() && !t.inSystemCall() { // It is in the middle of a call, which may never return.
			delete(w.owingCut, t)
		}
	}
	if w.retained > w.retainLimit()/8 && !w.cutting && !w.output.away {
		w.askForCover()
	}
}

func (w *Worker) supply(gaps []traffic.Gap) {
	var m traffic.Supplied
	for _, gap := range gaps {
		all := w.ended[gap.Epoch]
		if t := w.tasks[gap.From]; t != nil && t.epoch == gap.Epoch {
			all = t.channels
		}
		if all[gap.To] == nil {
			continue
		}
		for _, letter := range all[gap.To].retained {
			if gap.After < letter.Number && letter.Number <= gap.Through {
				m.Letters = append(m.Letters, traffic.Retained{From: gap.From, Epoch: gap.Epoch, Send: letter.Send})
			}
		}
	}
	w.emit(m)
}

// forgetEnded lets go of the letters of a stay whose End has counted, or never will.
func (w *Worker) forgetEnded(epoch uint64) {
	w.closeChannels(w.ended[epoch])
	delete(w.ended, epoch)
}

// forgetTalk is for a worker whose talkers have all been dropped, for a new keeper that knows of no seal or cut.
func (w *Worker) forgetTalk() {
	for epoch := range w.ended {
		w.forgetEnded(epoch)
	}
	clear(w.unclaimed)
	w.seal, w.cutting = newSeal(w.seal.clock), false
}

// endIfCancelled ends a task that has been told to Stop, unless its readers may need letters that it has yet to send again.
// The task may be running, so nothing of its engine is touched.
func (w *Worker) endIfCancelled(t *task) {
	if !t.cancelled || t.dropped || t.engine == nil || t.marks.Effects < t.effects {
		return
	}
	w.flushOutput()
	w.push(t.id, t.epoch, w.wrap(t, traffic.End{Progress: t.progress}))
	w.drop(t)
}

// noteVictim follows a cancel. The keeper goes on hearing a victim that has channels, so one that cancels itself must stop at once.
func (t *task) noteVictim(id string) {
	t.unconfirmed = true
	if id == t.id && id != traffic.Main && len(t.channels) > 0 {
		t.cancelled = true
	}
}

// letCancelsPass says why a task must wait before it receives or sends a letter. Direct says that it does so on a channel.
// One that repeats its work is not held: the victims may need its letters, to repeat their own.
func (w *Worker) letCancelsPass(t *task, direct bool) wait {
	if t.unconfirmed && (direct || t.asked) {
		if !w.replied(t, traffic.Confirm{}) {
			return forTasks
		}
		t.reply, t.unconfirmed = reply{}, false
	}
	if w.stopping && !t.engine.Repeating() {
		return forWorker
	}
	return none
}

// wrap returns what the keeper is sent in place of a message about a task.
func (w *Worker) wrap(t *task, body traffic.Body) traffic.Body {
	if t.offered || t.departure != nil {
		body = w.divert(t, body)
	}
	if !t.talker {
		return body
	}
	if point, ok := body.(traffic.Point); ok {
		return w.tentative(t, point)
	}
	return body
}
