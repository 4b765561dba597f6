package membership

import (
	"os"
	"slices"
	"sync"
	"time"
)

const (
	// stampGrain is the coarsest that a disk's times are. Two changes within it may leave one stamp.
	stampGrain = 2 * time.Second
	// cacheLife is for a disk that is slow to show another machine's changes, or a read that failed.
	cacheLife = time.Minute
)

// A Cache spares a host from reading a file for every other host, over and over, while none changes.
// It relies on files being replaced and never rewritten, so that their folder's time shows each change.
type Cache[T any] struct {
	Folders []string
	Read    func() T

	mu            sync.Mutex
	stamps        []time.Time
	changed, read time.Time // When those stamps were first seen, and when value was read.
	value         T
}

// Get returns what Read would. The caller must not change it.
func (c *Cache[T]) Get() T {
	c.mu.Lock()
	defer c.mu.Unlock()
	stamps := make([]time.Time, len(c.Folders))
	for i, folder := range c.Folders {
		if info, err := os.Stat(folder); err == nil {
			stamps[i] = info.ModTime()
		}
	}
	now := time.Now()
	if !slices.EqualFunc(stamps, c.stamps, time.Time.Equal) {
		c.stamps, c.changed = stamps, now
	}
	if c.read.Sub(c.changed) < stampGrain || now.Sub(c.read) > cacheLife {
		c.value, c.read = c.Read(), now
	}
	return c.value
}
