package keeper

import (
	"bytes"
	"fmt"
	"math"

	"github.com/dustin/go-humanize"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

// This file holds to the job's limit what only the keeper has: results, and tasks
// that wait to start. A result is let go once no task could ever ask for it.

const (
	// About what a record and an ending take beside their contents.
	recordCost = 2 << 10
	endingCost = 48
	// firstCensus is how much in results is worth stopping the home's tasks for.
	firstCensus = 32 << 20
)

type holdings struct {
	limit uint64
	// results is the size of the endings, and nextCensus that at which to look for dead ones.
	results, nextCensus uint64
	// taken is how much has been spawned or sent to waiting tasks since they were last counted.
	taken uint64
}

func (e ending) size() uint64 {
	size := endingCost + len(e.result)
	if f := e.failure; f != nil {
		size += endingCost + len(f.Message) + len(f.Trace)
	}
	return uint64(size)
}

func (all endings) size() (size uint64) {
	for _, p := range all {
		for _, e := range p.endings {
			size += e.size()
		}
	}
	return size
}

func (h *holdings) due() bool {
	return h.taken > h.limit/8 || h.results > max(h.nextCensus, min(firstCensus, h.limit/4))
}

// tendHoldings must be called when the keeper is in the middle of nothing.
func (k *Keeper) tendHoldings() {
	if h := &k.holdings; h.taken > h.limit/8 {
		h.taken = 0
		k.countWaiting()
	} else {
		k.beginCensus()
	}
}

func (k *Keeper) beginCensus() {
	if k.round == nil && k.nextRound == nil && !k.retired && !k.over {
		k.nextRound = &round{withStates: true, census: true}
		k.advanceRound()
	}
}

func (k *Keeper) countWaiting() {
	var need uint64
	for _, r := range k.live {
		if need += recordCost + uint64(len(r.id)); r.site != nil || r.saved == nil {
			continue
		}
		need += uint64(len(r.saved.State))
		for _, letter := range r.mail {
			need += endingCost + uint64(len(letter.Value))
		}
	}
	if len(k.live) > 1 && need > max(k.holdings.limit, 64*recordCost) {
		k.exhaust(fmt.Sprintf("the job's %d tasks need %s together", len(k.live), humanize.IBytes(need)))
	}
}

func (k *Keeper) exhaust(what string) {
	k.finish(engine.Outcome{Failure: &engine.Failure{
		Kind: vm.KindMemory, Message: fmt.Sprintf("out of memory: %s, and its limit is %s", what, humanize.IBytes(k.holdings.limit)),
	}})
}

// census drops the endings that no task can reach. It needs a checkpoint of every
// task, and keeps all if one is in a call that cannot be saved.
func (k *Keeper) census() {
	h, c := &k.holdings, census{from: k.ended, kept: endings{}}
	complete := true
	for _, r := range k.live {
		complete = complete && c.takeIn(r)
	}
	if complete {
		c.takeInUnborn(k.live)
		for ; len(c.unread) > 0; c.unread = c.unread[1:] {
			c.scan(c.unread[0])
		}
		if c.size < h.results {
			k.mirror.moves = -1 // So that the mirror begins again, without them.
		}
		k.ended, h.results = c.kept, c.size
	}
	if h.nextCensus = min(2*h.results+c.scanned, max(h.limit, h.results+h.limit/8)); h.results > h.limit {
		k.exhaust("the results that tasks can still await take " + humanize.IBytes(h.results))
	}
}

// A census finds handles by their ids, which stand in states and messages as strs. Whatever
// looks like one counts as one: a mistake keeps a result that is not needed, and no more.
type census struct {
	from, kept    endings
	unread        [][]byte // Results that are kept, and may hold handles themselves.
	size, scanned uint64
}

func (c *census) keep(id string) {
	if _, done := c.kept.get(id); done {
		return
	}
	if e, ok := c.from.get(id); ok {
		c.kept.put(id, e)
		c.size, c.unread = c.size+e.size(), append(c.unread, e.result)
	}
}

func (c *census) takeIn(r *record) bool {
	if r.saved == nil || r.isBare() {
		return false
	}
	state := r.saved.State
	if !r.saved.Raw {
		var err error
		if _, state, err = wire.PackedTask(state).Unpack(math.MaxInt); err != nil {
			return false
		}
	}
	c.scan(state)
	for _, letters := range [][]wire.Letter{r.saved.Inbox, r.mail} {
		for _, letter := range letters {
			c.scan(letter.Value)
		}
	}
	for _, id := range r.after {
		c.keep(id)
	}
	c.keep(traffic.Parent(r.id))
	return true
}

// takeInUnborn keeps the children that a task has had since its checkpoint, whose handles it would get again.
func (c *census) takeInUnborn(live map[string]*record) {
	for key, p := range c.from {
		parent := live[key.parent]
		for i := 0; parent != nil && i < len(p.endings); i++ {
			if count := key.number*pageSize + uint64(i); count > parent.saved.Marks.Children {
				c.keep(traffic.Child(key.parent, count))
			}
		}
	}
}

// scan looks for a length and then that many digits and slashes.
func (c *census) scan(data []byte) {
	c.scanned += uint64(len(data))
	inID := func(b byte) bool { return '/' <= b && b <= '9' }
	for at, end := 1, 0; at < len(data); at++ {
		if !inID(data[at]) {
			continue
		}
		for end = max(end, at); end < len(data) && inID(data[end]); {
			end++
		}
		// The length may have several bytes, the last of which is just before.
		for length, from := 0, at-1; from >= max(0, at-4) && (data[from] < 0x80) == (from == at-1); from-- {
			if length = length<<7 | int(data[from]&0x7f); length > 0 && length <= end-at {
				c.keepIfID(data[at : at+length])
			}
		}
	}
}

func (c *census) keepIfID(text []byte) {
	const longestCount = 20
	if text[0] > '0' && text[len(text)-1] != '/' && (len(text) <= longestCount || bytes.IndexByte(text[:longestCount+1], '/') > 0) {
		c.keep(string(text))
	}
}
