package protocol

import "time"

// The requests that concern a job's output, and jobs whose home is a host. Like
// all requests to a home, they name their Job.
const (
	Jobs Kind = "jobs" // To a host. Answered by Done with a list of JobStatus as Body.
	// Lodge offers a host a job, with a store.Record as Body. After Done come the
	// job's folder as Pieces and another Done, which is answered once it is on disk.
	Lodge Kind = "lodge"
	// Commit has the host run the job that it holds by the record in Body.
	Commit Kind = "commit"
	// Piece is Body at Offset in the file Path, or else the folder Path/.
	Piece Kind = "piece"
	// Fetch is answered by the job's work folder as Pieces, then Done.
	Fetch Kind = "fetch"
	// Logs and Follow are answered by Stdout and Stderr from byte Offset on, and
	// Warning, then by Done with any store.Ending as Body. Follow and Wait last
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
}
