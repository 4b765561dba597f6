// Package membership knows who is trusted, and who is alive.
//
// A [Roster] has the members' keys. A [Directory] finds the processes on this machine, a [Book]
// remembers the hosts that were met elsewhere, and [Gossip] says which of those still answer.
package membership
