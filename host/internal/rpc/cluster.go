// Package rpc finds and reaches the other processes of a cluster, and defines what they ask of each other.
//
// Those that share a folder find each other there. Hosts hear of the rest by gossip,
// in a [Mesh], and any process can ask one of them (discovery.go). A [Dialer] leads
// requests to them, directly or through a third, and a [Listener] takes them.
//
// Each request is a type that names the type of its answer, and has a [Channel] of its own:
//
//	status, err := rpc.Ask(ctx, dialer, host, rpc.Describe{}, rpc.AnswerTime)
//
//	rpc.Handle(func(*rpc.Call, rpc.Describe) (rpc.HostStatus, error) { … })
//
// A handler's error reaches the caller as a [Refusal], with its hint.
package rpc

import (
	"errors"
	"path/filepath"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/link"
)

// FolderVariable names the environment variable that holds the cluster's folder.
const FolderVariable = "GODWIT_HOME"

// PollEvery is how often to look whether a process on this machine has died,
// which QUIC would take seconds to notice.
const PollEvery = 200 * time.Millisecond

// A Cluster is what one folder knows of its cluster.
type Cluster struct {
	Folder    string
	Directory membership.Directory
	Roster    membership.Roster
	Book      membership.Book
	Votes     membership.Votes
	discovery *discovery
	Identity  func() (*link.Identity, error)
}

// Open returns the cluster whose keys and addresses are in folder. It touches
// nothing: the folder is made on first use.
func Open(folder string) *Cluster {
	c := &Cluster{
		Folder:    folder,
		Roster:    membership.OpenRoster(folder),
		Book:      membership.OpenBook(filepath.Join(folder, "known-hosts")),
		Votes:     membership.Votes(filepath.Join(folder, "votes")),
		Directory: membership.OpenDirectory(filepath.Join(folder, "live")),
		Identity: sync.OnceValues(func() (*link.Identity, error) {
			if folder == "" {
				return nil, hint.Errorf("this user has no configuration folder").Suggest("set %s to a folder of your own", FolderVariable)
			}
			if err := membership.CheckHomeFormat(folder); err != nil {
				return nil, err
			}
			membership.MarkHomeFormat(folder)
			identity, err := membership.OpenRoster(folder).Identity()
			return identity, AboutFolder(err)
		}),
	}
	c.discovery = &discovery{cluster: c}
	return c
}

// AboutFolder blames an error, if there is one, on the folder.
func AboutFolder(err error) error {
	if err == nil {
		return nil
	}
	return hint.Errorf("cannot use %s: %w", FolderVariable, err).Suggest("set it to a folder that you can write")
}

// Writable reports whether a process could announce itself in the folder.
func (c *Cluster) Writable() bool {
	_, err := c.Identity()
	return err == nil && c.Directory.Writable()
}

// List returns the live processes of a kind. Hosts that were heard of over the
// network come first and this folder's last, each group with its oldest first.
func (c *Cluster) List(kind membership.Kind) ([]membership.Entry, error) {
	entries, err := c.ListHere(kind)
	if kind != membership.Host || err != nil {
		return entries, err
	}
	return append(c.discovery.hostsBeyond(entries), entries...), nil
}

// ListHere returns the live processes of a kind that use this folder, oldest first.
func (c *Cluster) ListHere(kind membership.Kind) ([]membership.Entry, error) {
	if c.Folder == "" {
		return nil, nil
	}
	if err := membership.CheckHomeFormat(c.Folder); err != nil {
		return nil, err
	}
	entries, err := c.Directory.List(kind)
	return entries, AboutFolder(err)
}

// Known returns the hosts that this folder has met.
func (c *Cluster) Known() []membership.Contact {
	if c.Folder == "" || membership.CheckHomeFormat(c.Folder) != nil {
		return nil
	}
	return c.Book.All()
}

// NoteHosts remembers the hosts that are not this folder's own, and returns them.
// The first was reached at via, unless that is empty.
func (c *Cluster) NoteHosts(cards []membership.Card, via string) (noted []membership.Contact, err error) {
	for _, card := range cards {
		if !c.isHere(card) {
			contact, failure := c.Book.Note(card, via)
			noted, err = append(noted, contact), errors.Join(err, failure)
		}
		via = ""
	}
	return noted, AboutFolder(err)
}

func (c *Cluster) isHere(card membership.Card) bool {
	return card.Machine == c.Directory.Machine() && card.Folder == c.folderTag()
}

func (c *Cluster) folderTag() string {
	path, _ := filepath.Abs(c.Folder) // An empty path is as good a tag.
	if real, err := filepath.EvalSymlinks(path); err == nil {
		path = real
	}
	return disk.Digest(path)
}

// entryOf reports false for a host that has no address that leads there from here.
func (c *Cluster) entryOf(contact membership.Contact) (membership.Entry, bool) {
	routes := contact.Routes(c.Directory.Machine())
	if len(routes) == 0 {
		return membership.Entry{}, false
	}
	return membership.Entry{
		ID: contact.ID, Kind: membership.Host, Name: contact.Name, Machine: contact.Machine, Started: time.UnixMilli(contact.Started),
		Address: routes[0], Fallbacks: routes[1:], Foreign: true, Member: contact.Member.String(),
	}, true
}

// WhenGone calls act if a process on this machine dies before until is closed.
func (c *Cluster) WhenGone(id string, until <-chan struct{}, act func()) {
	ticker := time.NewTicker(PollEvery)
	defer ticker.Stop()
	entry, ok := c.Directory.Find(id)
	for ok {
		select {
		case <-until:
			return
		case <-ticker.C:
		}
		if c.Directory.Gone(entry) {
			act()
			return
		}
	}
}
