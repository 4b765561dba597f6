package files

import (
	"fmt"

	"github.com/godwit-vm/godwit/stdlib"
)

// A search is for a share that the task's place does not have.
type search struct {
	// mayMove reports whether the task has a site that could take it elsewhere.
	mayMove func() bool
	share   string
	failure string // Of the last search, until the call that began it has been told.
}

// SeekShares has the client put off a call on a share that is not here, for as long as mayMove says so.
func (c *Client) SeekShares(mayMove func() bool) { c.search.mayMove = mayMove }

// Missing returns the share for which a call was put off, if any, and whether the task has used it before.
func (c *Client) Missing() (share string, used bool) {
	share = c.search.share
	return share, share != "" && c.notes.ofShare(share).Resets > 0
}

// Forgo makes the call that was put off fail when it is made again, unless why is empty.
func (c *Client) Forgo(why string) { c.search.share, c.search.failure = "", why }

func (c *Client) seek(share string, denial error) error {
	s := &c.search
	switch failure := s.failure; {
	case s.mayMove == nil || !s.mayMove() || share == "":
		return denial
	case failure != "":
		s.failure = ""
		return fmt.Errorf("%w: there is no share %q here (a plain file is ./@%[2]s), and %s", stdlib.ErrDenied, share, failure)
	}
	s.share = share
	return stdlib.ErrLater
}
