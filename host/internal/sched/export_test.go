package sched

import "time"

// HasRoom judges whether a task could use that much memory on a host without paging.
func (v *View) HasRoom(now time.Duration, host, owner string, bytes uint64) bool {
	e := v.find(host, owner)
	return e != nil && e.alive(now) && e.hasRoom(now, bytes)
}
