package homing

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/files"
	"github.com/godwit-vm/godwit/host/internal/home"
	"github.com/godwit-vm/godwit/host/internal/localfs"
	"github.com/godwit-vm/godwit/host/internal/network"
)

// JournalSuffix, added to a checkpoint's name, gives the file that notes what
// the job has done to its files.
const JournalSuffix = ".files"

// Files are a job's files and input as its home serves them.
type Files struct {
	Server *files.Server // Nil if the job was given none.
	Serve  func(request []byte) []byte
}

// ServeFiles serves the folders to expose too, and keeps a journal beside the checkpoint, unless that is "".
func ServeFiles(c *network.Cluster, job *home.Job, expose []string, checkpoint string) (Files, error) {
	for _, folder := range expose {
		if _, err := os.Stat(folder); err != nil {
			return Files{}, fmt.Errorf("cannot expose %q: there is no such folder\nhint: check the path, or make the folder", folder)
		}
	}
	server := job.Surroundings().Files.Home
	served := Files{server, engine.NewDesk(job.Surroundings().Means).Serve}
	if server == nil {
		return served, nil
	}
	if local, ok := server.Files().(*localfs.Files); ok {
		if start, unconfined := local.Start(); unconfined {
			// A param of "/" is far more likely a separator than a path.
			paths := slices.DeleteFunc(job.Source().Given(), func(value string) bool { return strings.Trim(value, `/\`) == "" })
			for _, folder := range expose {
				whole, err := filepath.Abs(folder)
				if err != nil {
					return Files{}, err
				}
				paths = append(paths, whole)
			}
			server.Gate = files.NewGate(start, paths, c.Folder)
		}
	}
	if checkpoint == "" {
		return served, nil
	}
	return served, server.Remember(checkpoint+JournalSuffix, job.Source().Identity(), checkpoint)
}

// Before puts the files and their journal on disk ahead of each state that speaks of them.
func (f Files) Before(store func() func([][]byte) error) func() func([][]byte) error {
	if store == nil || f.Server == nil {
		return store
	}
	return func() func([][]byte) error {
		write := store()
		return func(parts [][]byte) error {
			if err := f.Server.Sync(); err != nil {
				return err
			}
			return write(parts)
		}
	}
}

// Close writes what is left, and removes the journal unless a checkpoint still needs it.
func (f Files) Close() {
	if f.Server != nil {
		_ = f.Server.Files().Flush(false) // Only tasks that were cut short have left anything.
		f.Server.Forget()
	}
}
