package cluster

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/godwit-vm/godwit/host/internal/custody"
	"github.com/godwit-vm/godwit/host/internal/store"
)

// idlePoll is short, so that a stream of brief tasks is not mistaken for none.
const idlePoll = 100 * time.Millisecond

// leaveWhenIdle calls leave once the host has had no work for options.LeaveAfter.
func (s *server) leaveWhenIdle(ctx context.Context, leave func()) {
	if s.options.LeaveAfter <= 0 {
		return
	}
	ticker := time.NewTicker(idlePoll)
	defer ticker.Stop()
	for worked := time.Now(); time.Since(worked) < s.options.LeaveAfter; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if status := s.status(); status.Tasks > 0 || status.Busy > 0 {
			worked = time.Now()
		}
	}
	s.tell(fmt.Sprintf("leaving: no work for %s", s.options.LeaveAfter))
	leave()
}

// Forget removes what this folder remembers of one of its hosts that has stopped
// for good, perhaps on another machine. If the host's store holds detached jobs
// it is kept, and Forget returns their names.
func (c *Cluster) Forget(host string) (kept []string, err error) {
	identity, err := c.identity()
	if err != nil {
		return nil, err
	}
	path := c.storePath(host)
	if _, err := os.Stat(path); err == nil && host != "" {
		held, records, err := store.Open(path, func(string) {})
		if err != nil { // Above all, if the host is running after all.
			return nil, err
		}
		for _, record := range records {
			if record.Role == custody.First { // Another host has the rest.
				kept = append(kept, record.Name)
			}
		}
		if err = held.Close(); err == nil && len(kept) == 0 {
			err = os.RemoveAll(path)
		}
		if err != nil {
			return kept, err
		}
	}
	c.directory.ForgetHost(host)
	c.book.Forget(identity.Member(), host)
	return kept, nil
}
