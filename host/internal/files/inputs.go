package files

import (
	"maps"
	"slices"
	"sync"

	"github.com/godwit-vm/godwit/internal/hint"
)

// This file finds the input that someone has mended after a job failed.

// mostInputs bounds the memory that a job's inputs take, and the time to look at them.
const mostInputs = 1 << 14

// inputs are the paths that a job has opened or asked about.
type inputs struct {
	mu sync.Mutex
	// kept are those whose answers a save or the journal has. The fresh ones would be asked again.
	kept, fresh map[string]bool
}

func (in *inputs) add(path string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.kept[path] && len(in.kept)+len(in.fresh) < mostInputs {
		in.fresh[path] = true
	}
}

func (in *inputs) keep() {
	in.mu.Lock()
	defer in.mu.Unlock()
	maps.Copy(in.kept, in.fresh)
	clear(in.fresh)
}

// An Input is a file as it was when a job failed.
type Input struct {
	Path string `json:"path"`
	// Size is -1 if it was absent, and 0 for what is not a regular file.
	Size int64 `json:"size"`
	// A small file has a Sum, so that it may be copied, and a large one a date.
	Sum      uint32 `json:"sum,omitzero"`
	Modified int64  `json:"modified,omitzero"`
}

func (s *Server) input(path string) Input {
	info, err := s.files.Stat(path)
	switch {
	case err != nil:
		return Input{Path: path, Size: -1}
	case info.Folder || info.Stream || isDevice(path):
		return Input{Path: path}
	case info.Size > smallFile:
		return Input{Path: path, Size: info.Size, Modified: nanoseconds(info)}
	}
	sum, _ := s.sum(path, 0, 0, info.Size) // One that cannot be read has none.
	_ = s.files.Close(path)                // It was only read.
	return Input{Path: path, Size: info.Size, Sum: sum}
}

// Inputs describes the files that the job would not look at again, were it to go on. Its tasks must have ended.
func (s *Server) Inputs() (all []Input) {
	s.inputs.mu.Lock()
	defer s.inputs.mu.Unlock()
	for _, path := range slices.Sorted(maps.Keys(s.inputs.kept)) {
		all = append(all, s.input(path))
	}
	return all
}

// CheckInputs refuses a failed job, saved in snapshot, whose inputs are not as [Server.Inputs] found them.
func (s *Server) CheckInputs(before []Input, snapshot string) error {
	for _, was := range before {
		if !s.lenient && s.input(was.Path) != was {
			return hint.Errorf("%s has changed since the job failed, and its saved work rests on the old one; the job's last save is kept", was.Path).
				Suggest("add --%s to go on from that save all the same, or remove %s to start afresh", AcceptFlag, snapshot)
		}
		s.inputs.add(was.Path)
	}
	s.inputs.keep()
	return nil
}
