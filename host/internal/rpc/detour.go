package rpc

import "time"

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

// A Look is what a connection has seen so far. One is taken each second.
type Look struct {
	Delay, LeastDelay    time.Duration
	Sent, Lost, Received uint64
	// Carried says that it goes through a third, and Broken that the third has stopped.
	Carried, Broken bool
}

// Advice says which paths to try, the direct one first, and how soon a probe must come back to be worth it.
type Advice struct {
	Direct, Third bool
	Limit         time.Duration
}

// A Judge watches one connection. The zero value is ready to use.
type Judge struct {
	last, window      Look
	slow, silent      int
	losing            bool
	rested, extraRest int
}

// Consider takes the next look.
func (j *Judge) Consider(look Look) Advice {
	count := func(streak *int, holds bool) bool {
		*streak++
		if !holds {
			*streak = 0
		}
		return *streak >= inARow
	}
	if look.Carried != j.last.Carried {
		j.slow, j.losing, j.window, j.rested = 0, false, look, 0
	}
	if sent := look.Sent - j.window.Sent; sent >= leastPackets {
		j.losing, j.window = look.Lost > j.window.Lost && (look.Lost-j.window.Lost)*lossy >= sent, look
	}
	congested := count(&j.slow, j.losing || look.Delay > 2*look.LeastDelay+longQueue)
	silent := count(&j.silent, look.Received == j.last.Received)
	j.last, j.rested = look, j.rested+1
	switch {
	case look.Broken || silent:
		return Advice{Direct: look.Carried, Third: true, Limit: anyDelay}
	case look.Carried && j.rested > firstRest+j.extraRest:
		j.rest()
		return Advice{Direct: true, Limit: look.LeastDelay*3/2 + longQueue/2}
	case look.Carried || !congested || j.rested <= j.extraRest:
		return Advice{}
	case j.losing:
		j.rest()
		return Advice{Third: true, Limit: 2*look.Delay + longQueue}
	}
	j.rest()
	return Advice{Third: true, Limit: look.Delay / 2}
}

func (j *Judge) rest() { j.rested, j.extraRest = 0, min(2*j.extraRest+firstRest, longestRest) }
