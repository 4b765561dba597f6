package worker

import (
	"maps"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// This file sends a task's letters, straight to their readers if it can, and retains those until they are covered.

const (
	// A task asks for a channel with its second letter to a reader, and now and then after that.
	askFrom, askEvery = 2, 64
	// mostReaders is how many a task counts its letters to, beside those that it has a channel to.
	mostReaders = 4096
	// fewRetained is how many bytes of letters cost less than a cut.
	fewRetained = 16 << 10
	// A task waits while a link has mostUnsent bytes to write, and looks again each unsentPause. If it ran
	// far ahead, no checkpoint of its reader could cover its letters, and they would all go to the keeper too.
	mostUnsent, unsentPause = 4 << 20, 2 * time.Millisecond
)

// Peers carry letters and heaps to the job's workers on other hosts. They are called with the worker's lock held, and never wait.
type Peers interface {
	// Linked reports whether there is a way to a worker now. If not, one is sought.
	Linked(traffic.Address) bool
	// Post is for a worker that is Linked, and PostBulk for any. Each keeps its own
	// order, and loses a message only if a call of [Worker.Unlinked] follows.
	Post(traffic.Address, traffic.Message)
	PostBulk(traffic.Address, traffic.Message)
	// Unsent returns how many bytes of what Post was given for a worker have yet to leave.
	Unsent(traffic.Address) int
}

// A channel is a stay's letters to one reader.
type channel struct {
	open    bool   // The ledger has it.
	last    uint64 // The number of the latest letter that has been sent, by this stay or an earlier one.
	count   uint64 // Of this stay's letters.
	address traffic.Address
	// Invariant: retained has, in order, all letters up to last that the keeper has not been sent and has not called covered.
	retained []retained
	flow     traffic.Flow
}

type retained struct {
	traffic.Send
	previous uint64
}

func (r *retained) size() uint64 { return uint64(len(r.Value)+len(r.Tag)) + letterCost }

// channels are a stay's, by their readers.
type channels map[string]*channel

func (all channels) readers() []string { return slices.SortedFunc(maps.Keys(all), traffic.CompareIDs) }

func (t *task) openChannels(start *traffic.Start) {
	if start.Since == nil || len(start.Since.Channels) == 0 {
		return
	}
	t.channels = channels{}
	for _, c := range start.Since.Channels {
		t.channels[c.Task] = &channel{open: true, last: c.Through}
	}
}

// channelTo gives nil for a task at home that has none. Its letters come to the keeper in any case.
func (w *Worker) channelTo(t *task, reader string) *channel {
	if c := t.channels[reader]; c != nil || w.config.Peers == nil {
		return c
	}
	if t.channels == nil {
		t.channels = channels{}
	}
	t.readers++
	if t.readers%mostReaders == 0 {
		maps.DeleteFunc(t.channels, func(_ string, c *channel) bool { return !c.open })
	}
	t.channels[reader] = new(channel)
	return t.channels[reader]
}

// postsTo reports whether the task has a route to a reader.
func (t *task) postsTo(reader string) bool {
	c := t.channels[reader]
	return c != nil && c.address.Epoch != 0
}

// outrunsLink reports whether a task must wait before its next letter to a reader.
func (w *Worker) outrunsLink(t *task, reader string) bool {
	return t.postsTo(reader) && w.config.Peers.Unsent(t.channels[reader].address) >= mostUnsent
}

// post sends a letter, unless its reader is sure to get the one that the task sent before it was lost.
func (w *Worker) post(t *task, letter traffic.Send, isNew bool) {
	if t.dropped {
		return
	}
	c := w.channelTo(t, letter.To)
	if !isNew && (c == nil || !c.open || letter.Number <= c.last) {
		return
	}
	if c != nil {
		previous := c.last
		c.last, c.count = letter.Number, c.count+1
		if w.reaches(c.address) {
			w.postDirectly(t, c, retained{letter, previous})
			return
		}
		w.relay(t, c)
		letter.Open = !c.open && c.count%askEvery == askFrom
	}
	letter.Kept = w.keep(t, letter.To, letter.Value)
	w.report(t, letter)
}

func (w *Worker) isHere(address traffic.Address) bool { return address.Session == w.seal.session }

func (w *Worker) reaches(address traffic.Address) bool {
	return address.Epoch != 0 && (w.isHere(address) || w.config.Peers.Linked(address))
}

func (w *Worker) postDirectly(t *task, c *channel, letter retained) {
	if t.engine.UsesFiles() { // Its reader may be about to change what it has read.
		w.sendLog(t)
	}
	w.flushOutput() // What it has printed comes before whatever its reader prints.
	w.stashLog(t)
	c.retained = append(c.retained, letter)
	c.flow.Letters, c.flow.Bytes = c.flow.Letters+1, c.flow.Bytes+uint64(len(letter.Tag)+len(letter.Value))
	w.retained += letter.size()
	w.transmit(t, c, letter)
}

func (w *Worker) transmit(t *task, c *channel, letter retained) {
	w.markUnsealed(t)
	direct := traffic.Direct{
		Letter:   wire.Letter{From: t.id, Tag: letter.Tag, Value: letter.Value, Number: letter.Number},
		Previous: letter.previous, Needs: traffic.Dependency{Session: w.seal.session, Clock: w.seal.clock},
	}
	m := traffic.Message{Task: letter.To, Epoch: c.address.Epoch, Body: direct}
	if w.isHere(c.address) {
		w.Receive(m)
	} else {
		w.config.Peers.Post(c.address, m)
		t.posted, t.outgoing = true, true
	}
}

// relay sends the keeper a channel's retained letters. The task may be running, so its log is left alone: the seal has enough of that.
func (w *Worker) relay(t *task, c *channel) {
	if len(c.retained) == 0 {
		return
	}
	w.flushOutput()
	for _, letter := range c.retained {
		w.push(t.id, t.epoch, letter.Send)
	}
	w.cover(c, c.last)
}

func (w *Worker) relayAll(t *task) {
	for _, reader := range t.channels.readers() {
		w.relay(t, t.channels[reader])
	}
}

// cover lets go of a channel's letters up to a number.
func (w *Worker) cover(c *channel, through uint64) {
	if c == nil {
		return
	}
	congested := w.retainsTooMuch()
	for len(c.retained) > 0 && c.retained[0].Number <= through {
		w.retained -= c.retained[0].size()
		c.retained[0], c.retained = retained{}, c.retained[1:]
	}
	if congested && !w.retainsTooMuch() {
		w.release()
	}
}

func (w *Worker) closeChannels(all channels) {
	for _, c := range all {
		w.cover(c, c.last)
	}
	clear(all)
}

// route points a channel at its reader's new stay, which may lack any letter that is not covered.
func (w *Worker) route(t *task, m traffic.Route) {
	c := t.channels[m.Task]
	if c == nil || t.failed {
		return
	}
	w.seal.session, w.seal.peers[m.To.Session] = m.Session, m.To
	t.talker, c.open, c.address = true, true, m.To
	w.cover(c, m.Through)
	if !w.reaches(c.address) {
		w.relay(t, c)
		return
	}
	for _, letter := range c.retained {
		w.transmit(t, c, letter)
	}
}

// Unlinked says that messages to the worker with that session may have been lost. They go through the keeper instead.
func (w *Worker) Unlinked(session string) {
	w.strand(session)
	for _, t := range w.talkers() {
		for _, reader := range t.channels.readers() {
			if c := t.channels[reader]; c.address.Session == session {
				w.relay(t, c)
			}
		}
	}
}

// StopPosting sends the keeper every letter that is retained, for a worker that will not be there to supply it.
func (w *Worker) StopPosting() {
	for _, t := range w.talkers() {
		w.stopPosting(t)
	}
}

// stopPosting has all of a task's letters go through the keeper, with those that it retains.
func (w *Worker) stopPosting(t *task) {
	w.relayAll(t)
	for _, c := range t.channels {
		c.address = traffic.Address{}
	}
}

func (w *Worker) talkers() []*task { return w.sorted(func(t *task) bool { return t.talker }) }

// sorted goes by the tasks' ids, so that one seed gives a simulation one schedule.
func (w *Worker) sorted(suits func(*task) bool) (list []*task) {
	for _, t := range w.tasks {
		if suits(t) {
			list = append(list, t)
		}
	}
	slices.SortFunc(list, func(a, b *task) int { return traffic.CompareIDs(a.id, b.id) })
	return list
}

// tellFlows counts for the keeper what it has not seen.
func (w *Worker) tellFlows() {
	var flows []traffic.Flow
	for _, t := range w.talkers() {
		for reader, c := range t.channels {
			if c.flow.Letters > 0 && w.timing {
				c.flow.From, c.flow.To = t.id, reader
				flows = append(flows, c.flow)
			}
			c.flow = traffic.Flow{}
		}
	}
	if len(flows) > 0 {
		w.emit(traffic.Flows{Flows: flows})
	}
}
