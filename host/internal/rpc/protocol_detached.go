package rpc

import (
	"time"

	"github.com/godwit-vm/godwit/host/internal/custody"
)

// The requests that concern a job's output, and jobs whose home is a host. Like
// all requests to a home, they name their Job.
const (
	Jobs Kind = "jobs" // To a host. Answered by Done with a list of JobStatus as Body.
	// Lodge offers a host a new job, with a custody.Record as Body. After Done come the
	// job's folder as Pieces and another Done, which is answered once the job is safe.
	// That answer's Problem says why it has no second copy, if a host failed to take one.
	Lodge Kind = "lodge"
	// Piece is Body at Offset in the file Path, or else the folder Path/.
	Piece Kind = "piece"
	// Fetch is answered by the job's work folder as Pieces, then Done.
	Fetch Kind = "fetch"
	// Logs and Follow are answered by Stdout and Stderr from byte Offset on, and
	// Warning, then by Done with any custody.Ending as Body. Follow and Wait last
	// until the job ends or leaves this home, and Wait sends no output.
	Logs    Kind = "logs"
	Follow  Kind = "follow"
	Wait    Kind = "wait"
	Stdout  Kind = "stdout"
	Stderr  Kind = "stderr"
	Warning Kind = "warning"
	// More comes amid a long run of messages, and must be answered before it goes on.
	More Kind = "more"
)

// JobStatus describes a job whose home is a host.
type JobStatus struct {
	Name    string    `json:"name"`
	Started time.Time `json:"started"`
	Ended   bool      `json:"ended"`
	// The rest is from its custody.Status.
	Term    custody.Term `json:"term"`
	Role    custody.Role `json:"role"`
	Second  string       `json:"second,omitzero"`
	Covered bool         `json:"covered,omitzero"`
	Alone   bool         `json:"alone,omitzero"`
}
