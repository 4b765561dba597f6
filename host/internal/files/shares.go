package files

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/stdlib"
)

// journalLife is how long after its last write a task may still be recovered
// without repeating writes to a share.
const journalLife = 7 * 24 * time.Hour

// Shares are the folders that a host offers.
type Shares struct {
	host     string
	journals string
	folders  map[string]*Folder
	files    map[string]stdlib.Files
	// appending is the Turn of all their servers.
	appending sync.Mutex
}

// NewShares takes over some folders. What tasks do to them is noted below journals,
// for any host that goes on with such a task and shares the same folder.
func NewShares(host string, folders map[string]*Folder, journals string) *Shares {
	s := &Shares{host: host, journals: journals, folders: folders, files: map[string]stdlib.Files{}}
	for name, folder := range folders {
		s.files[name] = NewLocal(folder)
	}
	return s
}

// Close ends the shares' use.
func (s *Shares) Close() {
	for name, folder := range s.folders {
		_ = s.files[name].Flush(false) // No task is left to tell.
		folder.Close()
	}
}

// Tidy removes the journals of runs that are long over.
func (s *Shares) Tidy() {
	runs, _ := os.ReadDir(s.journals) // No folder, no journals.
	for _, run := range runs {
		folder := filepath.Join(s.journals, run.Name())
		journals, _ := os.ReadDir(folder)
		if !slices.ContainsFunc(append(journals, run), func(file fs.DirEntry) bool {
			info, err := file.Info()
			return err != nil || time.Since(info.ModTime()) < journalLife
		}) {
			_ = os.RemoveAll(folder) // Or the next time.
		}
	}
}

// JobShares are a host's shares as one job has them.
type JobShares struct {
	*Shares
	life, run string
	lenient   bool
	inUse     map[string]*inUse
}

// For returns the shares for a job. Its life is that of [Server.Life], and its run
// differs each time that it is started or resumed.
func (s *Shares) For(life, run string, lenient bool) *JobShares {
	if s == nil {
		return nil
	}
	job := &JobShares{Shares: s, life: life, run: run, lenient: lenient, inUse: map[string]*inUse{}}
	for name := range s.folders {
		job.inUse[name] = newInUse()
	}
	return job
}

// server returns one for a single task, so that its journal has a single writer
// however many hosts share the folder. Without one, it says why.
func (s *JobShares) server(name string) (*Server, error) {
	switch {
	case s == nil:
		return nil, fmt.Errorf("%w: a path that starts with @ names a host's share, and here there is none; migrate to host.sharing(%q), or write ./@ for a plain file", stdlib.ErrDenied, name)
	case s.folders[name] == nil:
		offered := cmp.Or(strings.Join(slices.Sorted(maps.Keys(s.folders)), ", "), "nothing")
		return nil, fmt.Errorf("%w: the host %q shares %s; migrate to host.sharing(%q)", stdlib.ErrDenied, s.host, offered, name)
	}
	server := NewServer(s.files[name])
	server.share, server.inUse, server.lenient, server.Turn = name, s.inUse[name], s.lenient, &s.appending
	return server, nil
}

// resume gives a share's server the journal of its task.
func (s *JobShares) resume(server *Server, task string, from Start) error {
	if folder := s.folders[server.share]; folder.writable {
		from.Job = s.life
		from.Journal = filepath.Join(s.journals, disk.Digest(s.life), disk.Digest(folder.root.Name()+"\x00"+task))
	}
	_, err := server.Resume(from)
	return err
}
