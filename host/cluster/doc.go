// Package cluster lets jobs move between processes and machines.
//
// All processes that open the same folder, which the godwit command takes from
// GODWIT_HOME, trust and find each other. [Cluster.Serve] offers a process as a
// host, [Cluster.Run] runs a job that can be moved, and [Cluster.Migrate] moves it.
// Each folder is one member; [Cluster.Invite] and [Cluster.Join] bring in others.
package cluster
