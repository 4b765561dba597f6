package keeper

import (
	"bytes"
	"math"

	"github.com/godwit-vm/godwit/host/internal/ledger"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// A census finds the endings that some task can still ask for.
//
// With no Handles it looks for ids, which stand in states and messages as strs, and
// whatever looks like one counts as one. That is quick, and never drops too much.
type census struct {
	handles Handles
	from    func(id string) (ledger.Ending, bool)
	kept    ledger.Endings
	unread  [][]byte // Messages, and results that are kept, which may hold handles themselves.
	scanned uint64
}

// takeCensus reports false if some task's handles could not be found.
func (k *Keeper) takeCensus(handles Handles) (c *census, complete bool) {
	c = &census{handles: handles, from: k.ledger.Ending}
	for r := range k.ledger.All() {
		if r.Saved() == nil || r.Stateless() || !c.takeIn(r.ID(), r.Saved(), r.Mail(), r.After()) {
			return c, false
		}
	}
	for f := range k.ledger.AllFailed() {
		if !c.takeIn(f.ID, &f.Saved, f.Since.Mail, f.After) {
			return c, false
		}
	}
	for id := range k.ledger.EndedSinceCheckpoint {
		c.keep(id)
	}
	for _, e := range k.ledger.Unheeded() {
		c.keep(e.ID)
	}
	for ; len(c.unread) > 0; c.unread = c.unread[1:] {
		c.readMessage(c.unread[0])
	}
	return c, true
}

func (c *census) keep(ids ...string) {
	for _, id := range ids {
		if _, done := c.kept.Get(id); done {
			continue
		}
		if e, ok := c.from(id); ok {
			c.kept.Put(id, e)
			c.unread = append(c.unread, e.Result)
		}
	}
}

func (c *census) takeIn(id string, saved *wire.Checkpoint, mail []wire.Letter, after []string) bool {
	if !c.readState(saved) {
		return false
	}
	for _, letters := range [][]wire.Letter{saved.Inbox, mail} {
		for _, letter := range letters {
			c.unread = append(c.unread, letter.Value)
		}
	}
	c.keep(after...)
	c.keep(traffic.Parent(id))
	return true
}

func (c *census) readState(saved *wire.Checkpoint) bool {
	if len(saved.Heap) > 0 { // In an image an id does not follow its length, so a scan would miss it.
		return c.readImage(saved)
	}
	_, state, err := saved.Unpack(math.MaxInt)
	if err != nil {
		return false
	}
	c.read(state, func() ([]string, error) { return c.handles.InState(saved) })
	return true
}

func (c *census) readImage(saved *wire.Checkpoint) bool {
	if c.handles == nil {
		return false
	}
	ids, err := c.handles.InState(saved)
	c.scanned += uint64(len(saved.Heap)) * wire.BlockSize
	c.keep(ids...)
	return err == nil
}

func (c *census) readMessage(message []byte) {
	c.read(message, func() ([]string, error) { return c.handles.InMessage(message) })
}

// read keeps the endings that data refers to. It calls exactly only if it might refer to a new one.
func (c *census) read(data []byte, exactly func() ([]string, error)) {
	c.scanned += uint64(len(data))
	var ids []string
	scanIDs(data, func(id []byte) {
		_, ended := c.from(string(id))
		_, kept := c.kept.Get(string(id))
		switch {
		case !ended || kept:
		case c.handles == nil:
			c.keep(string(id))
		default:
			ids = append(ids, string(id))
		}
	})
	if len(ids) == 0 {
		return
	}
	if exact, err := exactly(); err == nil {
		ids = exact
	}
	c.keep(ids...)
}

// scanIDs looks for a length and then that many digits and slashes.
func scanIDs(data []byte, found func(id []byte)) {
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
			length = length<<7 | int(data[from]&0x7f)
			if length > 0 && length <= end-at && looksLikeID(data[at:at+length]) {
				found(data[at : at+length])
			}
		}
	}
}

func looksLikeID(text []byte) bool {
	const longestCount = 20
	return text[0] > '0' && text[len(text)-1] != '/' && (len(text) <= longestCount || bytes.IndexByte(text[:longestCount+1], '/') > 0)
}
