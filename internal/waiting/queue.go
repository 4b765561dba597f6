package waiting

import "sync"

// This file is a queue whose senders never wait. Two loops that talk
// through such queues cannot deadlock; their protocol must bound what piles up.

// A Queue holds values for one reader.
type Queue[T any] struct {
	mu     sync.Mutex
	items  []T
	closed bool
	ready  chan struct{}
}

// NewQueue returns an empty box.
func NewQueue[T any]() *Queue[T] { return &Queue[T]{ready: make(chan struct{}, 1)} }

// Put adds a value, unless the box is closed.
func (b *Queue[T]) Put(item T) {
	b.mu.Lock()
	if !b.closed {
		b.items = append(b.items, item)
	}
	b.mu.Unlock()
	b.signal()
}

// Close makes Take fail once the values that are already there are taken.
func (b *Queue[T]) Close() {
	b.mu.Lock()
	b.closed = true
	b.mu.Unlock()
	b.signal()
}

// Take waits for the oldest value. It reports false when none will come.
func (b *Queue[T]) Take() (T, bool) {
	for {
		item, ok, closed := b.pop()
		if ok || closed {
			return item, ok
		}
		<-b.ready
	}
}

func (b *Queue[T]) pop() (item T, ok, closed bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if ok = len(b.items) > 0; ok {
		item, b.items[0] = b.items[0], item
		b.items = b.items[1:]
	}
	return item, ok, b.closed
}

func (b *Queue[T]) signal() {
	select {
	case b.ready <- struct{}{}:
	default:
	}
}
