package waiting

// A Turn is a lock that may be held while the network is waited for. Unlike the wait for a
// sync.Mutex, that for a Turn lets the clock of testing/synctest run on.
type Turn chan struct{}

// NewTurn returns one that nobody has.
func NewTurn() Turn { return make(Turn, 1) }

// Take waits for the turn, and returns the function that gives it up.
func (t Turn) Take() (release func()) {
	t <- struct{}{}
	return func() { <-t }
}
