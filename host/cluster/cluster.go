package cluster

import (
	"os"
	"path/filepath"

	"github.com/godwit-vm/godwit/host/internal/home"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/network"
	"github.com/godwit-vm/godwit/host/internal/protocol"
)

type (
	// HostStatus describes a host.
	HostStatus = protocol.HostStatus
	// OfferStatus is the part of a HostStatus that comes of its [Offer].
	OfferStatus = protocol.Offer
	// TaskStatus describes a task.
	TaskStatus = protocol.TaskStatus
	// A HostError says that a host could not be reached, refused, or was lost.
	HostError = keeper.HostError
	// An OutputError says that a job's output could not be written.
	OutputError = home.OutputError
)

// A Cluster is the processes that share a folder, and the members that it has joined.
type Cluster struct{ network *network.Cluster }

// Open returns the cluster whose keys and addresses are in folder. It touches
// nothing: the folder is made on first use.
func Open(folder string) *Cluster { return &Cluster{network.Open(folder)} }

// A caller is the dialer of one request to the cluster.
type caller struct{ *network.Dialer }

func (c *Cluster) newCaller() caller { return caller{c.network.NewDialer()} }

// Default opens the folder named by GODWIT_HOME, or else godwit in the user's
// configuration folder.
func Default() *Cluster {
	folder := os.Getenv(network.FolderVariable)
	if config, err := os.UserConfigDir(); folder == "" && err == nil {
		folder = filepath.Join(config, "godwit")
	}
	return Open(folder)
}

// Folder returns the one that the cluster was opened with. It is empty if the user has none.
func (c *Cluster) Folder() string { return c.network.Folder }
