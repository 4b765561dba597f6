package files

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/host/internal/replica"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/wire"
)

// splitShare takes a path such as "@data/x.csv" apart.
func splitShare(path string) (share, rest string, ok bool) {
	rest, ok = strings.CutPrefix(path, "@")
	share, rest, _ = strings.Cut(rest, "/")
	return share, cmp.Or(strings.TrimLeft(rest, "/"), "."), ok
}

// openShare makes the channel to a share, and checks that its files agree with the task.
func (c *Client) openShare(name string) error {
	shares := c.place.Shares
	server, denial := shares.server(name)
	if server == nil {
		return c.seek(name, denial)
	}
	from := Start{Tasks: map[string]Saved{c.task.ID(): {Notes: c.notes.bytes()}}}
	// Within one run a task meets changed files as any program does. Work that is repeated is checked as it goes.
	if c.notes.stampedIn != shares.run && c.log.Left() == 0 {
		for _, stamp := range c.notes.stamps {
			if share, rest, _ := splitShare(stamp.Path); share == name {
				stamp.Path = rest
				from.Stamps = append(from.Stamps, stamp)
			}
		}
	}
	if err := shares.resume(server, c.task.ID(), from); err != nil {
		return c.abort(err)
	}
	c.shares[name] = c.newChannel(name, server)
	c.shares[name].commit = c.commit
	return nil
}

// commit is for a change that does not pass through the home. It is asked for even with
// nothing new in the log, since a task that has been given up must stop writing.
func (c *Client) commit() error {
	now := time.Now()
	// The wall clock too, since the other one stands still while a machine is suspended.
	age := max(now.Sub(c.committed), now.Round(0).Sub(c.committed))
	if !c.log.Unsent() && (age < replica.Lease || !c.log.On()) {
		return nil
	}
	err := c.task.Commit()
	if err == nil && time.Since(now) > replica.Lease { // The answer may have lain in the network through an outage.
		now = time.Now()
		err = c.task.Commit()
	}
	if err == nil {
		c.log.Sent()
		c.committed = now
	}
	return err
}

// closeElsewhere closes a file on a share that is not here. What was written there
// was flushed when the task left, so this is not worth a move. It is logged all the same,
// since repeated work may be at the share.
func (c *Client) closeElsewhere(path string) error {
	name, rest, _ := splitShare(path)
	_, err := c.ask(&channel{progress: cmp.Or(c.notes.progress[name], new(progress))}, op{verb: verbClose, path: rest})
	c.forget(path)
	return err
}

// stampShares brings up to date the stamps of the files that are open on the shares here.
func (c *Client) stampShares() {
	n := &c.notes
	n.stamps = slices.DeleteFunc(n.stamps, func(stamp wire.Stamp) bool {
		share, _, _ := splitShare(stamp.Path)
		return n.open[stamp.Path] == 0 || c.shares[share] != nil
	})
	if len(c.shares) == 0 {
		return
	}
	if len(n.stamps) == 0 {
		n.stampedIn = c.place.Shares.run
	}
	for _, path := range slices.Sorted(maps.Keys(n.open)) {
		share, rest, shared := splitShare(path)
		if !shared || c.shares[share] == nil {
			continue
		}
		if stamp, ok := c.shares[share].server.stamp(rest); ok {
			stamp.Path = path
			n.stamps = append(n.stamps, stamp)
		}
	}
}

// SharesUsed returns the names of those that the task has opened at this place.
// It returns known, which is an earlier answer, if there have been no more.
func (c *Client) SharesUsed(known []string) []string {
	if len(c.shares) == len(known) {
		return known
	}
	return slices.Sorted(maps.Keys(c.shares))
}

// A search is for a share that the task's place does not have.
type search struct {
	share   string
	failure string // Of the last search, until the call that began it has been told.
}

// Missing returns the share for which a call was put off, if any, and whether the task has used it before.
func (c *Client) Missing() (share string, used bool) {
	share = c.search.share
	return share, share != "" && (c.notes.progress[share] != nil || c.notes.usedShareBefore(share))
}

// Forgo makes the call that was put off fail when it is made again, unless why is empty.
func (c *Client) Forgo(why string) { c.search.share, c.search.failure = "", why }

func (c *Client) seek(share string, denial error) error {
	s := &c.search
	switch failure := s.failure; {
	case !c.task.MayWait() || share == "":
		return denial
	case failure != "":
		s.failure = ""
		return fmt.Errorf("%w: there is no share %q here (a plain file is ./@%[2]s), and %s", stdlib.ErrDenied, share, failure)
	}
	s.share = share
	return stdlib.ErrLater
}
