package rpc

import (
	"time"
)

// PollEvery is how often to look whether a process on this machine has died,
// which QUIC would take seconds to notice.
const PollEvery = 200 * time.Millisecond

// WhenGone calls act if a process on this machine dies before until is closed.
func (c *Cluster) WhenGone(id string, until <-chan struct{}, act func()) {
	ticker := time.NewTicker(PollEvery)
	defer ticker.Stop()
	entry, ok := c.Directory.Find(id)
	for ok {
		select {
		case <-until:
			return
		case <-ticker.C:
		}
		if c.Directory.Gone(entry) {
			act()
			return
		}
	}
}
