package traffic

import (
	"strings"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/replica"
	"github.com/godwit-vm/godwit/wire"
)

// A Conn delivers frames in order until it breaks.
type Conn interface {
	// Send never waits. A failure shows in Receive.
	Send(Frame)
	// Unsent returns how many bytes of what Send was given have yet to go to the network.
	Unsent() int
	Receive() (Frame, error)
	// Close ends Receive on both sides, after what was sent has been delivered.
	Close()
}

// Transmit has what the line holds sent on the connection that is then in conn,
// if any. The caller holds lock. The sending is left to another goroutine, so
// that what is put meanwhile shares its frame.
func (l *Line) Transmit(lock sync.Locker, conn *Conn) {
	if l.sending || *conn == nil || l.sent == len(l.unheard) && len(l.open.data) == 0 && !l.owesAck {
		return
	}
	l.sending = true
	go func() {
		lock.Lock()
		defer lock.Unlock()
		l.sending = false
		if *conn == nil {
			return
		}
		for frame, ok := l.Next(); ok; frame, ok = l.Next() {
			(*conn).Send(frame)
		}
	}()
}

// Terms say how a worker is to run a job's tasks.
type Terms struct {
	Job     string    `json:"job"`
	Program wire.Hash `json:"program"`
	// Session names the worker. With Resume, it is one that the host should have already.
	Session string `json:"session"`
	Resume  bool   `json:"resume,omitzero"`
	// Keeper is the ID of the process that is the job's home, and Deputy that of
	// the host which keeps it while the home is away, if one does.
	Keeper string `json:"keeper"`
	Deputy string `json:"deputy,omitzero"`
	// View is the one under which the worker is taken on. It is zero if only the keeper can ever lead the job.
	View replica.View `json:"view,omitzero"`
	Mode engine.Mode  `json:"mode"`
	// Checkpoints says that the keeper has somewhere to keep a checkpoint().
	Checkpoints bool `json:"checkpoints"`
	// KeepsFailures says that it wants the state of a task that fails.
	KeepsFailures bool `json:"keeps_failures,omitzero"`
	// Replicated says that the keeper's disk is copied to another host.
	Replicated bool `json:"replicated,omitzero"`
	// Life is that of files.Server, and Lenient says that the job accepts changed files.
	Life    string        `json:"life,omitzero"`
	Lenient bool          `json:"lenient,omitzero"`
	Every   time.Duration `json:"every"`   // Between a task's own checkpoints, or 0.
	Elapsed time.Duration `json:"elapsed"` // The job's clock.
}

// An Admission is what it took for a host to give a job a worker.
type Admission struct {
	// Sent is the bytes of the program that the host lacked.
	Sent int
	// Acts says that the job's tasks can act on the world there: by commands, requests or shares.
	Acts bool
}

// NameInViews returns what views call a worker, and the deputy that its mirror may become.
func NameInViews(host, session string) string { return host + "/" + session }

// HostOf returns the host in such a name.
func HostOf(name string) string {
	host, _, _ := strings.Cut(name, "/")
	return host
}
