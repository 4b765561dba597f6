package rpc

import (
	"time"

	"github.com/godwit-vm/godwit/internal/link"
)

// This file decides when a connection should go through a third host, and
// when it should come back. It does no I/O.

const (
	// A path is congested once its queue has been this long, beyond twice its
	// least delay, or it has lost one packet in lossy, for some looks in a row.
	longQueue = 100 * time.Millisecond
	lossy     = 8
	// leastPackets is how many must be sent for their loss to mean anything.
	leastPackets = 16
	inARow       = 3
	// The looks between tries, which double while nothing better is found.
	firstRest, longestRest = 8, 600
	// anyDelay is the limit where any path that works will do.
	anyDelay = time.Second
)

// A pathAdvice says which paths to try, the direct one first, and how soon a probe must come back to be worth it.
type pathAdvice struct {
	Direct, Third bool
	Limit         time.Duration
}

// A pathMonitor watches one connection. The zero value is ready to use.
type pathMonitor struct {
	last, window      link.Health
	slow, silent      int
	losing            bool
	rested, extraRest int
}

// consider takes the next look at the connection. One is due each second.
func (m *pathMonitor) consider(look link.Health) pathAdvice {
	if look.Carried != m.last.Carried {
		m.slow, m.losing, m.window, m.rested = 0, false, look, 0
	}
	if sent := look.Sent - m.window.Sent; sent >= leastPackets {
		m.losing, m.window = look.Lost > m.window.Lost && (look.Lost-m.window.Lost)*lossy >= sent, look
	}
	m.slow = streak(m.slow, m.losing || look.Delay > 2*look.LeastDelay+longQueue)
	m.silent = streak(m.silent, look.Received == m.last.Received)
	m.last, m.rested = look, m.rested+1
	switch {
	case look.Broken || m.silent >= inARow:
		return pathAdvice{Direct: look.Carried, Third: true, Limit: anyDelay}
	case look.Carried && m.rested > firstRest+m.extraRest:
		m.rest()
		return pathAdvice{Direct: true, Limit: look.LeastDelay*3/2 + longQueue/2}
	case look.Carried || m.slow < inARow || m.rested <= m.extraRest:
		return pathAdvice{}
	case m.losing:
		m.rest()
		return pathAdvice{Third: true, Limit: 2*look.Delay + longQueue}
	}
	m.rest()
	return pathAdvice{Third: true, Limit: look.Delay / 2}
}

func (m *pathMonitor) rest() { m.rested, m.extraRest = 0, min(2*m.extraRest+firstRest, longestRest) }

// streak counts the looks in a row at which something has held.
func streak(before int, holds bool) int {
	if holds {
		return before + 1
	}
	return 0
}
