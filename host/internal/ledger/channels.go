package ledger

import (
	"errors"
	"maps"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// This file holds the channels between tasks that talk directly.
//
// Invariant: a channel's sender is live, and its reader is live or kept as it failed. The reader's
// checkpoint and mail have all letters up to the channel's number, and the sender's checkpoint
// has sent no later one. So a job that starts from the ledger loses none.

// Talker reports whether the task's latest stay has had a channel, to it or from it.
func (t *Task) Talker() bool { return t.talker }

// Cancelled reports whether the task is to end once it has repeated its effects.
func (t *Task) Cancelled() bool { return t.cancelled }

// AnyCancelled reports whether some live task is.
func (l *Ledger[R]) AnyCancelled() bool { return len(l.cancelled) > 0 }

// Through returns the number of the last letter to a task that the ledger has, if there is such a channel.
func (t *Task) Through(reader string) (number uint64, open bool) {
	number, open = t.channels[reader]
	return number, open
}

// Channels returns those from the task.
func (t *Task) Channels() (list []wire.Channel) {
	for _, reader := range sortedIDs(t.channels) {
		list = append(list, wire.Channel{Task: reader, Through: t.channels[reader]})
	}
	return list
}

// Senders returns the tasks that have a channel to a task.
func (l *Ledger[R]) Senders(reader string) []string { return sortedIDs(l.senders[reader]) }

func sortedIDs[V any](byID map[string]V) []string {
	if len(byID) == 0 {
		return nil
	}
	return slices.SortedFunc(maps.Keys(byID), traffic.CompareIDs)
}

// send reports false for a letter that the ledger has already.
func (l *Ledger[R]) send(t *Task, c traffic.Send) bool {
	through, open := t.channels[c.To]
	if open && c.Number <= through {
		return false
	}
	t.countEffect(c.Number, c.Sum)
	letter := wire.Letter{From: t.id, Tag: c.Tag, Value: c.Value}
	if (open || c.Open) && l.setChannel(t, wire.Channel{Task: c.To, Through: c.Number}) {
		letter.Number = c.Number
	}
	if reader, live := l.live[c.To]; live { // A letter to a task that has ended is lost.
		to := reader.task()
		to.mail = append(to.mail, letter)
	}
	l.failed.deliver(c.To, letter)
	return true
}

// setChannel opens or advances one, unless its reader is gone.
func (l *Ledger[R]) setChannel(t *Task, channel wire.Channel) bool {
	if _, open := t.channels[channel.Task]; !open {
		reader, live := l.live[channel.Task]
		if live {
			reader.task().talker = true
		} else if l.failed.byID[channel.Task] == nil {
			return false
		}
		if t.channels == nil {
			t.channels = map[string]uint64{}
		}
		if l.senders[channel.Task] == nil {
			l.senders[channel.Task] = map[string]*Task{}
		}
		t.talker = true
		l.senders[channel.Task][t.id] = t
	}
	t.channels[channel.Task] = channel.Through
	return true
}

// cover advances the channels to a task, whose checkpoint has heard that much.
func (l *Ledger[R]) cover(reader string, heard []wire.Channel) {
	for _, channel := range heard {
		if sender := l.senders[reader][channel.Task]; sender != nil {
			sender.channels[reader] = max(sender.channels[reader], channel.Through)
		}
	}
}

func (l *Ledger[R]) closeChannelsFrom(t *Task) {
	for reader := range t.channels {
		delete(l.senders[reader], t.id)
		if len(l.senders[reader]) == 0 {
			delete(l.senders, reader)
		}
	}
	t.channels = nil
}

// closeChannelsTo does nothing while the task may yet read.
func (l *Ledger[R]) closeChannelsTo(reader string) {
	if len(l.senders) == 0 {
		return
	}
	if _, live := l.live[reader]; live || l.failed.byID[reader] != nil {
		return
	}
	for _, sender := range l.senders[reader] {
		delete(sender.channels, reader)
	}
	delete(l.senders, reader)
}

// checkChannels looks for a gap in what the ledger has of a task's letters.
func (l *Ledger[R]) checkChannels(t *Task) error {
	for id, through := range t.channels {
		r, live := l.live[id]
		if l.senders[id][t.id] != t || !live && l.failed.byID[id] == nil {
			return errors.New("it has a channel to nobody")
		}
		if !live || r.task().saved == nil || r.task().Stateless() {
			continue
		}
		reader := r.task()
		heard := slices.ContainsFunc(reader.saved.Heard, func(c wire.Channel) bool { return c.Task == t.id && c.Through >= through })
		mailed := slices.ContainsFunc(reader.mail, func(letter wire.Letter) bool { return letter.From == t.id && letter.Number == through })
		if !heard && !mailed {
			return errors.New("its reader lacks a letter that counts as covered")
		}
	}
	return nil
}
