package cluster

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/internal/copier"
	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/hint"
)

// Fetched is what [Cluster.Fetch] did. Names have slashes, and start in its folder.
type Fetched struct {
	Names []string
	// SetAside are the new names of files that were in the way, and had been edited since the job was started.
	SetAside []string
}

// Fetch copies the work folder of a detached job into a folder here. No file is replaced until all have come.
func (c *Cluster) Fetch(ctx context.Context, job, folder string) (fetched Fetched, err error) {
	err = callJob(ctx, c, job, "", rpc.Fetch{}, func(t *jobCall[rpc.Done]) error {
		draft := ".fetch-" + rand.Text()[:8]
		defer os.RemoveAll(filepath.Join(folder, draft)) //nolint:errcheck // What stays only takes room.
		if err := copier.Receive(t, filepath.Join(folder, draft)); err != nil {
			return err
		}
		root, err := os.OpenRoot(folder)
		if err != nil {
			return err
		}
		defer root.Close() //nolint:errcheck // Nothing is written through it.
		if err := fetched.moveIn(root, draft, t.entry.Started); err != nil {
			return err
		}
		t.Send(rpc.Done{})
		_ = t.AwaitDone() // If the host has not heard, it only guards its copy for longer.
		return nil
	})
	return fetched, err
}

// hasUnfetchedFiles reports whether a job has succeeded, and its files are still only on its hosts.
func (c *Cluster) hasUnfetchedFiles(ctx context.Context, job string) bool {
	unfetched, err := askJob(ctx, c, job, "", rpc.CheckFetched{})
	return err == nil && bool(unfetched)
}

// moveIn moves all that is in the folder draft up into root.
func (f *Fetched) moveIn(root *os.Root, draft string, started time.Time) error {
	// A time in whole seconds tells a file of an earlier fetch from one that the user has saved.
	stamp := time.Now().Truncate(time.Second)
	return fs.WalkDir(root.FS(), draft, func(from string, entry fs.DirEntry, err error) error {
		name := path.Join(".", from[len(draft):])
		if err != nil {
			return err
		} else if entry.IsDir() {
			if err := root.MkdirAll(name, 0o777); err != nil {
				return hint.Errorf("cannot use %s as a folder in %s: %w", name, root.Name(), errors.Unwrap(err)).
					Suggest("fetch into a new folder; a link that leads out of this one is not followed")
			}
			return nil
		}
		old, absent := root.Lstat(name)
		if absent == nil && old.Mode().IsRegular() && old.ModTime().After(started) && old.ModTime().Nanosecond() != 0 && digest(root, name) != digest(root, from) {
			aside := disk.AsideName(name, root.Lstat)
			if err := root.Rename(name, aside); err != nil {
				return err
			}
			f.SetAside = append(f.SetAside, aside)
		}
		_ = root.Chtimes(from, stamp, stamp) // Then the next fetch keeps a copy that is not needed.
		f.Names = append(f.Names, name)
		return root.Rename(from, name)
	})
}

func digest(root *os.Root, name string) string {
	sum := sha256.New()
	file, err := root.Open(name)
	if err == nil {
		defer file.Close() //nolint:errcheck // It is only read.
		_, err = io.Copy(sum, file)
	}
	if err != nil {
		return "unreadable " + name
	}
	return string(sum.Sum(nil))
}
