package cluster

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
)

// HostStatus describes a host.
// Its fields are Address, Arch, Busy, Cores, Load, MemoryFree, Name, OS, Offer, State and Tasks.
type HostStatus = rpc.HostStatus

// TaskStatus describes a task.
// Its fields are Done, HeapBytes, Host, ID, NativeSteps, Place, Seconds, State, Steps, Total, WaitingFor and
// Why.
type TaskStatus = rpc.TaskStatus

// A HostError says that a host could not be reached, refused, or was lost.
// Its fields are Hint and Reason.
type HostError = keeper.HostError

// An OutputError says that a job's output could not be written.
// Its field is Err.
type OutputError = runner.OutputError

// A Cluster is the processes that share a folder, and the members that it has joined.
type Cluster struct{ network *rpc.Cluster }

// Open returns the cluster whose keys and addresses are in folder. It touches
// nothing: the folder is made on first use.
func Open(folder string) *Cluster { return &Cluster{rpc.Open(folder)} }

// A caller is the dialer of one request to the cluster.
type caller struct{ *rpc.Dialer }

func (c *Cluster) newCaller() caller { return caller{c.network.NewDialer()} }

// notify calls the Notice of some options, which may be nil.
func notify(notice func(string), format string, args ...any) {
	if notice != nil {
		notice(fmt.Sprintf(format, args...))
	}
}

// Default opens the folder named by GODWIT_HOME, or else godwit in the user's
// configuration folder.
func Default() *Cluster {
	folder := os.Getenv(rpc.FolderVariable)
	if config, err := os.UserConfigDir(); folder == "" && err == nil {
		folder = filepath.Join(config, "godwit")
	}
	return Open(folder)
}

// Folder returns the one that the cluster was opened with. It is empty if the user has none.
func (c *Cluster) Folder() string { return c.network.Folder }
