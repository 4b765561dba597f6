package cluster

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/godwit-vm/godwit/host/internal/remote"
	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/hint"
)

// This file holds the states that runs with no checkpoint leave in the cluster's folder.

const (
	keptFolder = "kept"
	// aboutSuffix names the note beside a kept state.
	aboutSuffix = ".about"
	mostKept    = 20
)

// KeepOptions say when a run with no checkpoint leaves its state in the cluster's folder.
type KeepOptions struct {
	// After is how long the run must have lasted when it fails or is interrupted.
	After time.Duration
	// Room is the most bytes that all such states may take. The oldest make way.
	Room uint64
	// Command returns the line that goes on from a file. Updated says that the job has other code than it began with.
	Command func(path string, updated bool) string
}

// A KeptState is one that a run has left, having failed or been interrupted.
type KeptState struct {
	Name  string    `json:"name"`
	Path  string    `json:"path"`
	Bytes uint64    `json:"bytes"`
	Saved time.Time `json:"saved"`
	// Command goes on from it, in Folder. Both are empty if the note beside it is lost.
	Command string `json:"command"`
	Folder  string `json:"folder"`
}

type aboutKept struct {
	Command string `json:"command"`
	Folder  string `json:"folder"`
}

// Kept lists the states that runs have left, the oldest first.
func (c *Cluster) Kept() (states []KeptState, err error) {
	states = []KeptState{}
	if c.Folder() == "" {
		return states, nil
	}
	entries, err := os.ReadDir(filepath.Join(c.Folder(), keptFolder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		name, isState := strings.CutSuffix(entry.Name(), ".gws")
		info, err := entry.Info()
		if !isState || err != nil || strings.HasPrefix(name, ".") {
			continue
		}
		path := c.keptPath(name)
		about, _, _ := disk.ReadRecord[aboutKept](path+aboutSuffix, noteFormat) // The state is of use without it.
		states = append(states, KeptState{name, path, uint64(info.Size()), info.ModTime(), about.Command, about.Folder})
	}
	slices.SortStableFunc(states, func(a, b KeptState) int { return a.Saved.Compare(b.Saved) })
	return states, nil
}

func (c *Cluster) keptPath(name string) string {
	path := filepath.Join(c.Folder(), keptFolder, name+".gws")
	if whole, err := filepath.Abs(path); err == nil {
		return whole
	}
	return path
}

// Remove deletes the state and all that lies beside it, unless a run is going on from it.
func (k KeptState) Remove() error {
	unlock, err := lockCheckpoint(k.Path)
	if err != nil {
		return hint.Errorf("a run is going on from %s, so that has been kept", k.Name).Suggest("`godwit ps` lists it")
	}
	defer unlock()
	if err := os.Remove(k.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, suffix := range []string{aboutSuffix, failureSuffix, leftoverSuffix, remote.JournalSuffix} {
		_ = os.Remove(k.Path + suffix) // Most are not there.
	}
	return nil
}

// keep leaves a state under a new name that starts with the job's, and returns its path.
func (c *Cluster) keep(job string, parts [][]byte, options KeepOptions, updated bool) (path string, err error) {
	if c.Folder() == "" {
		return "", errors.New("this user has no folder for it; set GODWIT_HOME")
	}
	var size uint64
	for _, part := range parts {
		size += uint64(len(part))
	}
	if size > options.Room {
		return "", hint.Errorf("its state takes %s, and kept states may take %s", humanize.IBytes(size), humanize.IBytes(options.Room)).
			Suggest("next time, give --checkpoint FILE, or raise GODWIT_KEEP")
	}
	path = c.keptPath(job)
	for n := 2; exists(path); n++ {
		path = c.keptPath(fmt.Sprintf("%s-%d", job, n))
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	if err := disk.WriteFile(path, 0o600, parts...); err != nil {
		return "", err
	}
	folder, _ := os.Getwd()                                                                               // Then none is shown.
	_ = disk.WriteRecord(path+aboutSuffix, noteFormat, aboutKept{options.Command(path, updated), folder}) // It only serves the list.
	c.trimKept(path, options.Room)
	return path, nil
}

// trimKept removes the oldest states until the rest fit.
func (c *Cluster) trimKept(newest string, room uint64) {
	states, _ := c.Kept() // The folder has just been written to.
	count, size := len(states), uint64(0)
	for _, state := range states {
		size += state.Bytes
	}
	for _, state := range states {
		if (size > room || count > mostKept) && state.Path != newest && state.Remove() == nil {
			count, size = count-1, size-state.Bytes
		}
	}
}
