package rpc

import (
	"github.com/godwit-vm/godwit/host/internal/custody"
)

// The requests that concern jobs whose home is a host.
type (
	// Jobs asks a host which it keeps.
	Jobs    struct{ Returns[JobList] }
	JobList []custody.Status

	// Detach offers a host a new job. After the answer the caller sends the job's
	// folder, and hears Detached once the job is safe.
	Detach struct {
		Returns[Done]
		Record custody.Record
	}
	Detached struct {
		// NoCopy says why the job has no second copy, if a host failed to take one.
		NoCopy string
	}

	// Fetch has the addressed job's work folder sent. It is answered after the caller's Done, which says that the files are in place.
	Fetch struct{ Returns[Done] }

	// CheckFetched asks whether the job has succeeded, and its files are still only on its hosts.
	CheckFetched struct{ Returns[Unfetched] }
	Unfetched    bool
)

// The requests by which hosts keep a detached job between them.
type (
	// Confer tells what one host has stored, and asks the same of the other.
	Confer struct {
		Returns[Claims]
		Claims Claims
		Quiet  bool `json:",omitzero"` // See AskQuietly.
	}
	// Copy offers a host to be a job's follower. After the answer come Pieces that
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
