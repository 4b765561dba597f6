// Package cluster lets jobs move between processes and machines.
//
// All processes that open the same folder, which the godwit command takes from
// GODWIT_HOME, trust and find each other. [Cluster.Serve] offers a process as a
// host, [Cluster.Run] runs a job that can be moved, and [Cluster.Migrate] moves it.
// Each folder is one member; [Cluster.Invite] and [Cluster.Join] bring in others.
package cluster

// This package joins the parts under host/internal, which decide, to QUIC, the disk
// and the clock. Start with cluster.go. The other files are grouped by the start of
// their names, and are best read in this order:
//
//	net       a dialer and a listener, the channel that a request travels on, and the
//	          mesh and the scout, by which hosts and other processes hear of hosts
//	member    tickets, joining and revoking
//	run       the home of an attached job (a base): Run, and the REPL's Session
//	host      Serve (a server): what it offers, and the visits of jobs to it
//	job       finding a job, and both ends of each request about it
//	deputy    keeping an attached job while its home is away, and giving it back
//	detached  jobs whose home is a host (lodgers), and their second copies
//	sweep     the home of a sweep, its points, and the workshops that run commands
