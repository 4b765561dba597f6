// Package cluster lets jobs move between processes and machines.
//
// All processes that open the same folder, which the godwit command takes from
// GODWIT_HOME, trust and find each other. [Cluster.Serve] offers a process as a host:
//
//	err := cluster.Default().Serve(ctx, cluster.HostOptions{Name: "lab", Runtime: runtime})
//
// [Cluster.Run] runs a job whose tasks can move to such hosts:
//
//	stats, err := cluster.Default().Run(ctx, job, cluster.RunOptions{Stdout: os.Stdout})
//
// # What is promised
//
// Later releases keep [Default], [Open], [Formats], [Cluster.Serve] with [HostOptions],
// and [Cluster.Run] with [RunOptions] and its errors. host/testdata/api.txt is the list.
//
// The rest is exported only because the godwit command needs it, and is no promise.
// To list, move, detach or sweep jobs from a program, run that command, whose flags
// and JSON are kept.
package cluster
