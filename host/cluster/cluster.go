package cluster

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/godwit-vm/godwit/host/internal/contacts"
	"github.com/godwit-vm/godwit/host/internal/directory"
	"github.com/godwit-vm/godwit/host/internal/home"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/private"
	"github.com/godwit-vm/godwit/host/internal/protocol"
	"github.com/godwit-vm/godwit/host/internal/roster"
	"github.com/godwit-vm/godwit/wire/link"
)

// folderVariable names the environment variable that holds the cluster's folder.
const folderVariable = "GODWIT_HOME"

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
type Cluster struct {
	folder    string
	directory directory.Directory
	roster    roster.Roster
	book      contacts.Book
	scout     *scout
	identity  func() (*link.Identity, error)
}

// Open returns the cluster whose keys and addresses are in folder. It touches
// nothing: the folder is made on first use.
func Open(folder string) *Cluster {
	c := &Cluster{
		folder:    folder,
		roster:    roster.In(folder),
		book:      contacts.At(filepath.Join(folder, "known-hosts")),
		directory: directory.At(filepath.Join(folder, "live")),
		identity: sync.OnceValues(func() (*link.Identity, error) {
			if folder == "" {
				return nil, errors.New("this user has no configuration folder\nhint: set " + folderVariable + " to a folder of your own")
			}
			if err := private.CheckFormat(folder); err != nil {
				return nil, err
			}
			private.MarkFormat(folder)
			identity, err := roster.In(folder).Identity()
			return identity, aboutFolder(err)
		}),
	}
	c.scout = &scout{cluster: c}
	return c
}

// Default opens the folder named by GODWIT_HOME, or else godwit in the user's
// configuration folder.
func Default() *Cluster {
	folder := os.Getenv(folderVariable)
	if config, err := os.UserConfigDir(); folder == "" && err == nil {
		folder = filepath.Join(config, "godwit")
	}
	return Open(folder)
}

// Folder returns the one that the cluster was opened with. It is empty if the user has none.
func (c *Cluster) Folder() string { return c.folder }

func aboutFolder(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot use %s: %w\nhint: set it to a folder that you can write", folderVariable, err)
}

// list returns the live processes of a kind. Hosts that were heard of over the
// network come first and this folder's last, each group with its oldest first.
func (c *Cluster) list(kind directory.Kind) ([]directory.Entry, error) {
	entries, err := c.listHere(kind)
	if kind != directory.Host || err != nil {
		return entries, err
	}
	return append(c.scout.hostsBeyond(entries), entries...), nil
}

// listHere returns the live processes of a kind that use this folder, oldest first.
func (c *Cluster) listHere(kind directory.Kind) ([]directory.Entry, error) {
	if c.folder == "" {
		return nil, nil
	}
	if err := private.CheckFormat(c.folder); err != nil {
		return nil, err
	}
	entries, err := c.directory.List(kind)
	return entries, aboutFolder(err)
}

// known returns the hosts that this folder has met.
func (c *Cluster) known() []contacts.Contact {
	if c.folder == "" || private.CheckFormat(c.folder) != nil {
		return nil
	}
	return c.book.All()
}

// hostsFor returns the hosts that a run may use, by name. The run's own
// throwaway hosts hide others of the same name.
func (c *Cluster) hostsFor(run string) []directory.Entry {
	entries, _ := c.list(directory.Host) // With no folder to read there are no hosts.
	byName := map[string]directory.Entry{}
	for _, e := range entries {
		if e.Owner == run || e.Owner == "" && byName[e.Name].Owner == "" {
			byName[e.Name] = e
		}
	}
	entries = slices.DeleteFunc(entries, func(e directory.Entry) bool { return byName[e.Name].ID != e.ID })
	slices.SortFunc(entries, func(a, b directory.Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries
}

// peers names the hosts that a run's task could move to from the one that it is on.
func (c *Cluster) peers(run, current string) []string {
	return names(slices.DeleteFunc(c.hostsFor(run), func(e directory.Entry) bool { return e.Silent || e.Name == current }))
}

func names(entries []directory.Entry) []string {
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.Name
	}
	return names
}

func fitsName(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-_.", r)
}

func checkName(kind directory.Kind, name string) error {
	reserved := kind == directory.Job && name == lastJob || kind == directory.Host && (name == protocol.Home || name == protocol.AnyHost)
	switch {
	case reserved:
		return fmt.Errorf("a %s cannot be named %q, which has a meaning of its own\nhint: choose another name", kind, name)
	case name == "" || len(name) > 100 || name[0] == '-' || strings.ContainsFunc(name, func(r rune) bool { return !fitsName(r) }):
		return fmt.Errorf("%q cannot name a %s\nhint: use up to 100 letters, digits, '.', '_' and '-', and do not begin with '-'", name, kind)
	}
	return nil
}
