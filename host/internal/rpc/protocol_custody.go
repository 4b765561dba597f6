package rpc

import "github.com/godwit-vm/godwit/host/internal/custody"

// The requests by which hosts keep a detached job between them.
const (
	// Confer has Claims as Body, and so has the Done that answers it.
	Confer Kind = "confer"
	// Copy offers a host to be a job's second, with a custody.Record as Body. It is
	// answered by Done, and then by Pieces that describe the folder that the host has.
	Copy Kind = "copy"
	// Changes follows a Copy any number of times, with Copied as Body. Then come Pieces
	// with one list of changes, which Done answers once they are on disk.
	Changes Kind = "changes"
)

// Claims are what a host says of itself and of jobs.
type Claims struct {
	Host     HostStatus        `json:"host"`
	Machine  string            `json:"machine"`
	Messages []custody.Message `json:"messages"`
}

// Copied is the job that a list of changes leads to.
type Copied struct {
	Record custody.Record `json:"record"`
	// Last says that a hand-over is to follow.
	Last bool `json:"last,omitzero"`
}
