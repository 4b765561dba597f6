package rpc

import "github.com/godwit-vm/godwit/host/internal/custody"

// The requests by which hosts keep a detached job between them.
type (
	// Confer tells what one host has stored, and asks the same of the other.
	Confer struct {
		Returns[Claims]
		Claims Claims
	}
	// Copy offers a host to be a job's second. After the answer come Pieces that
	// describe the folder that the host has. Then, any number of times, the caller
	// sends Copied and the Pieces of one list of changes, and hears Done once they are on disk.
	Copy struct {
		Returns[Done]
		Record custody.Record
	}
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
