package worker

import (
	"maps"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// This file gives a task each letter once and in its sender's order, whether it comes through the keeper, directly, or both ways.

// inbound is a stay's end of the channels to it.
type inbound struct {
	heard map[string]uint64 // The number of the last letter from each sender.
	// early has the direct letters that have overtaken another, by their sender and the number of that other.
	early map[wire.Channel]wire.Letter
}

// Receive takes a message from another worker of the job. It drops one to a stay that is over, which its sender does not count on.
func (w *Worker) Receive(m traffic.Message) {
	if flush, ok := m.Body.(traffic.Flush); ok {
		w.flushSeal(flush)
		return
	}
	t := w.tasks[m.Task]
	if m.Epoch > w.lastEpoch && !w.closed { // It has overtaken the keeper's word of the stay.
		w.unclaimed[m.Epoch] = append(w.unclaimed[m.Epoch], m)
	}
	if t == nil || t.epoch != m.Epoch {
		return
	}
	switch body := m.Body.(type) {
	case traffic.Direct:
		w.takeDirect(t, body)
	case traffic.Preload:
		w.assign(t, m.Body)
	case traffic.State:
		t.rare().state = body.Saved
		w.takeState(t)
	}
}

func (w *Worker) takeDirect(t *task, direct traffic.Direct) {
	if t.failed {
		return
	}
	if direct.Needs.Session != w.seal.session {
		w.need(direct.Needs)
	}
	t.talker = true
	t.received += uint64(len(direct.Value)) + letterCost
	w.markUnsealed(t)
	if t.engine != nil && direct.Previous <= t.heard[direct.From] {
		w.accept(t, direct.Letter)
		return
	}
	if t.early == nil {
		t.early = map[wire.Channel]wire.Letter{}
	}
	t.early[wire.Channel{Task: direct.From, Through: direct.Previous}] = direct.Letter
}

// claimEarly gives a new stay the messages that have come before it.
func (w *Worker) claimEarly(epoch uint64) {
	early := w.unclaimed[epoch]
	delete(w.unclaimed, epoch)
	for _, m := range early {
		w.Receive(m)
	}
}

// deliver takes a letter from the keeper.
func (w *Worker) deliver(t *task, letter wire.Letter) {
	t.letters++
	t.unsaved += uint64(len(letter.Value)) + letterCost
	if t.engine != nil {
		t.marks.Mail++
		w.accept(t, letter)
		return
	}
	t.unloaded = append(t.unloaded, letter)
	t.mail += uint64(len(letter.Value)) + letterCost
	w.account(t)
}

func (w *Worker) accept(t *task, letter wire.Letter) {
	t.sort(letter)
	w.account(t)
	if (t.wait == forMail || t.wait == forMailOrTime) && len(t.inbox[t.subject]) > 0 || t.overfull() {
		w.wake(t)
	}
}

// sort puts a letter in the inbox unless the task has had it, and then any that have waited for it.
func (t *task) sort(letter wire.Letter) {
	if letter.Number == 0 {
		t.put(letter)
		return
	}
	if t.heard == nil {
		t.heard = map[string]uint64{}
	}
	for next := true; next && letter.Number > t.heard[letter.From]; {
		t.heard[letter.From] = letter.Number
		t.put(letter)
		place := wire.Channel{Task: letter.From, Through: letter.Number}
		letter, next = t.early[place]
		delete(t.early, place)
	}
}

// restoreMail fills the inbox of a task that has just been loaded.
func (t *task) restoreMail(start *traffic.Start) {
	t.inbox, t.mail = nil, 0
	for _, letter := range start.Saved.Inbox {
		t.put(letter)
	}
	if len(start.Saved.Heard) > 0 {
		t.heard = map[string]uint64{}
	}
	for _, channel := range start.Saved.Heard {
		t.heard[channel.Task] = channel.Through
	}
	mail := t.unloaded
	if start.Since != nil {
		mail = slices.Concat(start.Since.Mail, mail)
	}
	t.marks.Mail, t.unloaded = t.marks.Mail+uint64(len(mail)), nil
	for _, letter := range mail {
		t.sort(letter)
	}
	for _, channel := range t.listHeard() {
		if letter, ok := t.early[channel]; ok {
			t.sort(letter)
		}
	}
	maps.DeleteFunc(t.early, func(_ wire.Channel, letter wire.Letter) bool { return letter.Number <= t.heard[letter.From] })
}

// listHeard goes by the senders' ids, so that the keeper can search it.
func (t *task) listHeard() (list []wire.Channel) {
	if len(t.heard) == 0 {
		return nil
	}
	for _, sender := range slices.SortedFunc(maps.Keys(t.heard), traffic.CompareIDs) {
		list = append(list, wire.Channel{Task: sender, Through: t.heard[sender]})
	}
	return list
}

// forgetPeer is for a task at the other end of a channel that has ended. The keeper has sent all its letters.
func (w *Worker) forgetPeer(t *task, id string) {
	delete(t.heard, id)
	if c := t.channels[id]; c != nil {
		w.cover(c, c.last)
		delete(t.channels, id)
	}
}
