package rpc

// The requests that concern sweeps.
const (
	// Sweep asks a job's home for its sweep.Status as Body, with up to Offset rows. Other jobs refuse it.
	Sweep Kind = "sweep"
	// SweepEnd is answered by Done at once, and like Sweep when the sweep ends.
	SweepEnd Kind = "sweep-end"
	// Stock has a host open an executor for Terms.Session. After Done come the files as
	// Pieces and another Done, which is answered. The executor lasts as long as the Conn.
	Stock Kind = "stock"
	// Command runs the sweep.CommandOrder in Body, in the executor of Terms.Session, until the
	// Conn is closed. It is answered by Done, and later by Over if the host is draining,
	// or else by Stdout, Done with a sweep.CommandReport as Body, the collected Pieces, and Done.
	Command Kind = "command"
)
