package server

import (
	"context"
	"fmt"
	"time"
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
