package files

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"slices"

	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/wire"
)

// This file sees that the files which a saved job has open are still the same when it goes on.

const (
	// summedAlways is how much of a file is summed even if the job has not read that far.
	summedAlways = 64 << 20
	// Of the rest, that many blocks are.
	samples, sampleSize = 256, 4 << 10
)

// AcceptFlag is the flag of the command that makes a job lenient.
const AcceptFlag = "accept-changed-files"

// A ChangedError says that a file does not agree with what a saved job has seen of it.
type ChangedError struct {
	Path, How string
}

func (e *ChangedError) Error() string { return e.Unwrap().Error() }

func (e *ChangedError) Unwrap() error {
	return hint.Errorf("%s %s; the job's last save is kept", e.Path, e.How).
		Suggest("put the file back as it was, or add --%s to go on with it as it is", AcceptFlag)
}

// Stamps describes the files that some tasks have open here.
func (s *Server) Stamps(tasks map[string]Saved) (stamps []wire.Stamp) {
	open := counts{}
	for _, task := range tasks {
		maps.Copy(open, readNotes(task.Notes).open)
	}
	for _, path := range slices.Sorted(maps.Keys(open)) {
		_, _, shared := splitShare(path)
		// A stamp tells something of a file, so it is not for one that a host merely claims to have open.
		if shared || !s.isHeld(path) && s.admit(verbRead, path, "") != nil {
			continue
		}
		if stamp, ok := s.stamp(path); ok {
			stamps = append(stamps, stamp)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stamps = [2][]wire.Stamp{stamps, s.stamps[0]}
	return stamps
}

// stamp reports false for what is not a file that can be read.
func (s *Server) stamp(path string) (wire.Stamp, bool) {
	info, err := s.files.Stat(path)
	if err != nil || info.Folder || info.Stream {
		return wire.Stamp{}, false
	}
	stamp, modified := s.inUse.known(path), nanoseconds(info)
	if stamp.Path != "" && stamp.Size == info.Size && stamp.Modified == modified {
		return stamp, true
	}
	// Only growth leaves the start of a file as it was summed.
	if stamp.Summed > info.Size || stamp.Path != "" && stamp.Size >= info.Size {
		stamp = wire.Stamp{}
	}
	stamp.Path, stamp.Size, stamp.Modified = path, info.Size, modified
	if until := min(info.Size, summedAlways); stamp.Summed < until {
		stamp.Sum, err = s.sum(path, stamp.Sum, stamp.Summed, until)
		stamp.Summed = until
	}
	if err == nil {
		stamp.Samples, err = s.sample(stamp)
	}
	if err == nil {
		s.inUse.learn(stamp)
	}
	return stamp, err == nil
}

func nanoseconds(info stdlib.FileInfo) int64 {
	if info.Modified.IsZero() {
		return 0
	}
	return info.Modified.UnixNano()
}

var errShorter = errors.New("it is shorter than its size")

// sum goes on with a checksum over a stretch of a file.
func (s *Server) sum(path string, sum uint32, from, until int64) (uint32, error) {
	block := make([]byte, max(0, min(until-from, largestRead)))
	for from < until {
		part := block[:min(until-from, int64(len(block)))]
		n, err := s.readFull(path, part, from)
		if err != nil {
			return 0, err
		}
		if n < len(part) {
			return 0, errShorter
		}
		sum, from = crc32.Update(sum, castagnoli, part), from+int64(n)
	}
	return sum, nil
}

// sample sums blocks that are spread evenly over what the stamp has not summed, up to its very end.
func (s *Server) sample(stamp wire.Stamp) (sum uint32, err error) {
	stride := max((stamp.Size-stamp.Summed)/samples, sampleSize)
	for until := stamp.Size; until > stamp.Summed && err == nil; until -= stride {
		sum, err = s.sum(stamp.Path, sum, max(until-sampleSize, stamp.Summed), until)
	}
	return sum, err
}

// check returns a *ChangedError unless a file is as it was stamped, or has only grown.
func (s *Server) check(stamp wire.Stamp) error {
	changed := func(how string, args ...any) error {
		return &ChangedError{s.name(stamp.Path), fmt.Sprintf(how, args...)}
	}
	info, err := s.files.Stat(stamp.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return changed("is gone, and the job had it open")
	case err != nil:
		return changed("cannot be read (%v), and the job had it open", problemOf(err))
	case info.Size < stamp.Size:
		return changed("has %d bytes, and had %d when the job was saved with it open", info.Size, stamp.Size)
	}
	sum := stamp.Sum
	if untouched := stamp.Modified != 0 && stamp.Modified == nanoseconds(info); !untouched || stamp.Summed <= summedAlways {
		sum, err = s.sum(stamp.Path, 0, 0, stamp.Summed)
	}
	sampled, sampleErr := s.sample(stamp)
	_ = s.files.Close(stamp.Path) // It was only read.
	if err != nil || sampleErr != nil || sum != stamp.Sum || sampled != stamp.Samples {
		return changed("has changed since the job was saved with it open")
	}
	s.inUse.learn(stamp)
	return nil
}
