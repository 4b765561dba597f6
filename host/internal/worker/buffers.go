package worker

import (
	"bytes"
	"sync"

	"github.com/godwit-vm/godwit/stdlib"
)

// This file uses the memory of large letters again. Go's collector would take longer over each than the copying does.

const (
	leastReused, mostReused = 32 << 10, 16 << 20
	mostLent                = 256
)

// buffers are only for a home that keeps no log. Anywhere else a letter is kept after it has been read, in case its reader is lost.
//
// Invariant: a lent letter is in no checkpoint and no saved ledger, so it is of no use once it has been read.
type buffers struct {
	spare  sync.Pool // Of *[]byte.
	spares int       // At most so many are in that. It spares small letters a search.
	lent   map[*byte]bool
}

// share is called whenever a checkpoint or a ledger may have come to hold the letters that are unread.
func (b *buffers) share() { clear(b.lent) }

// copyOut answers a Send, and returns the message.
func (w *Worker) copyOut(t *task, reader string) (value []byte) {
	b := &w.buffers
	var room []byte
	if b.spares > 0 {
		b.spares--
		if spare, ok := b.spare.Get().(*[]byte); ok {
			room = *spare
		}
	}
	w.sized(t.progress.HeapBytes, func() { value = stdlib.GrantSend(t.engine.VM(), room) })
	if room != nil && len(value) < cap(value)/2 { // It would take more memory than it counts for.
		value = bytes.Clone(value)
	}
	if len(value) < leastReused || len(value) > mostReused || !w.config.Home || w.tasks[reader] == nil {
		return value
	}
	if b.lent == nil || len(b.lent) == mostLent { // Some may never be read.
		b.lent = map[*byte]bool{}
	}
	b.lent[&value[0]] = true
	return value
}

// copyIn answers a Receive.
func (w *Worker) copyIn(t *task, value []byte) {
	w.grantValue(t, value)
	b := &w.buffers
	if len(value) < leastReused || !b.lent[&value[0]] {
		return
	}
	delete(b.lent, &value[0])
	// The ledger goes on collecting the mail of a task that has failed.
	if w.config.Home && !w.held && !t.failed {
		b.spare.Put(new(value[:0]))
		b.spares++
	}
}
