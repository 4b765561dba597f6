package cluster

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/files"
	"github.com/godwit-vm/godwit/host/internal/home"
	"github.com/godwit-vm/godwit/host/internal/localfs"
	"github.com/godwit-vm/godwit/host/internal/protocol"
)

// journalSuffix, added to a checkpoint's name, gives the file that notes what
// the job has done to its files.
const journalSuffix = ".files"

// homeFiles are a job's files and input as its home serves them.
type homeFiles struct {
	server *files.Server // Nil if the job was given none.
	serve  func(request []byte) []byte
}

func (c *Cluster) serveFiles(job *home.Job, options RunOptions) (homeFiles, error) {
	for _, folder := range options.Expose {
		if _, err := os.Stat(folder); err != nil {
			return homeFiles{}, fmt.Errorf("cannot expose %q: there is no such folder\nhint: check the path, or make the folder", folder)
		}
	}
	server := job.Surroundings().Files.Home
	served := homeFiles{server, engine.NewDesk(job.Surroundings().Means).Serve}
	if server == nil {
		return served, nil
	}
	if local, ok := server.Files().(*localfs.Files); ok {
		if start, unconfined := local.Start(); unconfined {
			// A param of "/" is far more likely a separator than a path.
			paths := slices.DeleteFunc(job.Source().Given(), func(value string) bool { return strings.Trim(value, `/\`) == "" })
			for _, folder := range options.Expose {
				whole, err := filepath.Abs(folder)
				if err != nil {
					return homeFiles{}, err
				}
				paths = append(paths, whole)
			}
			server.Gate = files.NewGate(start, paths, c.folder)
		}
	}
	if options.Checkpoint == "" {
		return served, nil
	}
	return served, server.Remember(options.Checkpoint+journalSuffix, job.Source().Identity(), options.Checkpoint)
}

// before puts the files and their journal on disk ahead of each state that speaks of them.
func (f homeFiles) before(store func() func([][]byte) error) func() func([][]byte) error {
	if store == nil || f.server == nil {
		return store
	}
	return func() func([][]byte) error {
		write := store()
		return func(parts [][]byte) error {
			if err := f.server.Sync(); err != nil {
				return err
			}
			return write(parts)
		}
	}
}

func (f homeFiles) close() {
	if f.server != nil {
		_ = f.server.Files().Flush(false) // Only tasks that were cut short have left anything.
		f.server.Forget()
	}
}

func (c *Cluster) openShares(options HostOptions) (*files.Shares, error) {
	folders := map[string]*files.Folder{}
	for name, share := range options.Offer.Shares {
		folder, err := files.Confine(share.Folder, share.Writable, c.folder)
		if err != nil {
			for _, opened := range folders {
				opened.Close()
			}
			return nil, fmt.Errorf("cannot share %q as %s: %w\nhint: check that this user may read it", share.Folder, name, err)
		}
		folders[name] = folder
	}
	shares := files.NewShares(options.Name, folders, filepath.Join(c.folder, "share-journals"))
	go shares.Tidy()
	return shares, nil
}

// surroundings are what a visiting job's tasks see, and so all that they may do.
func (s *server) surroundings(terms protocol.Terms) engine.Surroundings {
	return engine.Surroundings{
		HostName: s.options.Name,
		Peers:    func() []string { return s.cluster.peers(terms.Keeper, s.options.Name) },
		Find: func(wanted engine.Wanted) string {
			if offers(*s.mesh.describe(), wanted) {
				return s.options.Name
			}
			return s.mesh.dialer.findOffer(terms.Keeper, wanted)
		},
		Means: engine.Means{System: s.options.Offer.system(""), Files: files.Place{Away: true, Shares: s.shares, Run: terms.Keeper + "/" + terms.Job}},
	}
}

func offers(h HostStatus, wanted engine.Wanted) bool {
	return slices.Contains(h.Shares, wanted.Share) || slices.Contains(h.Labels, wanted.Label)
}

// findOffer returns the host with most room among those that have what is wanted, or "".
func (d *dialer) findOffer(run string, wanted engine.Wanted) string {
	hosts := d.describe(context.Background(), d.cluster.hostsFor(run))
	return roomiest(slices.DeleteFunc(hosts, func(h HostStatus) bool { return !offers(h, wanted) }), "", false)
}
