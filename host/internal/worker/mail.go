package worker

import (
	"fmt"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/replay"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/wire"
)

// letterCost is about what a letter takes beside its value.
const letterCost = 64

func (t *task) put(letter wire.Letter) {
	if t.inbox == nil {
		t.inbox = map[string][]wire.Letter{}
	}
	letters := t.inbox[letter.Tag]
	if letters == nil {
		letters, t.emptied = t.emptied, nil
	}
	t.inbox[letter.Tag] = append(letters, letter)
	t.mail += uint64(len(letter.Value)) + letterCost
}

// take removes the letter at an index among those with its tag.
func (t *task) take(tag string, index int) wire.Letter {
	letters := t.inbox[tag]
	letter := letters[index]
	copy(letters[1:], letters[:index])
	letters[0] = wire.Letter{}
	if len(letters) > 1 {
		t.inbox[tag] = letters[1:]
	} else {
		delete(t.inbox, tag)
		t.emptied = letters[:0]
	}
	t.mail -= uint64(len(letter.Value)) + letterCost
	return letter
}

// The entry of kind Sender for a receive is its first byte, and after cameFrom the sender's id.
const (
	cameFrom = iota
	timedOut
)

// receive serves that request.
//
// Letters from several senders may come in another order the next time, so each receive
// logs its sender. A log of format 1 has only whether a timeout has passed.
func (w *Worker) receive(t *task, r stdlib.Receive) wait {
	t.subject = r.Tag
	log := t.engine.Log()
	if log.Left() > 0 {
		if entry, ok := log.Peek(replay.Sender); ok && len(entry) > 0 {
			return w.receiveAgain(t, r, entry)
		}
	}
	if why := w.letCancelsPass(t, len(t.heard) > 0); why != none {
		return why
	}
	if t.posted {
		t.posted = false
		w.config.Cores.Exchanged()
	}
	expired, known := false, false
	if r.Timed {
		var answer []byte
		answer, known = t.engine.Recall()
		expired = len(answer) > 0
	}
	if !known && len(t.inbox[r.Tag]) == 0 && r.Timed {
		if w.Elapsed() < r.Until {
			w.wakeAt(t, r.Until)
			return forMailOrTime
		}
		expired = true
	}
	if !expired && len(t.inbox[r.Tag]) == 0 {
		return forMail
	}
	if !known && log.On() {
		w.noteReceive(t, r, expired)
	}
	w.endReceive(t, r, expired, 0)
	return none
}

func (w *Worker) noteReceive(t *task, r stdlib.Receive, expired bool) {
	log := t.engine.Log()
	alone := log.Fresh() == 0
	if expired {
		log.Note(replay.Sender, []byte{timedOut})
	} else {
		log.Note(replay.Sender, append([]byte{cameFrom}, t.inbox[r.Tag][0].From...))
	}
	if t.talker && alone { // Or a task that uses files would send its log after each turn.
		w.stashLog(t)
	}
}

// receiveAgain waits for the sender that the log names, who may be repeating its own work.
func (w *Worker) receiveAgain(t *task, r stdlib.Receive, entry []byte) wait {
	index := slices.IndexFunc(t.inbox[r.Tag], func(l wire.Letter) bool { return l.From == string(entry[1:]) })
	if entry[0] == cameFrom && index < 0 {
		return forMail
	}
	t.engine.Log().Recall(replay.Sender)
	w.endReceive(t, r, entry[0] != cameFrom, index)
	return none
}

func (w *Worker) endReceive(t *task, r stdlib.Receive, expired bool, index int) {
	if expired {
		stdlib.Refuse(t.engine.VM(), "timeout", fmt.Sprintf("no message tagged %q came in time", r.Tag))
	} else {
		w.copyIn(t, t.take(r.Tag, index).Value)
	}
}
