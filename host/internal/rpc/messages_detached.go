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
