package files

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Still calls act while the files and the journal are as a crash could leave them,
// and stay so.
func (s *Server) Still(act func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return act()
}

// Sync returns once all that has been done to the files is on disk, and in the journal there.
func (s *Server) Sync() error {
	if err := s.files.Flush(true); err != nil {
		return err
	}
	s.mu.Lock()
	j := s.journal
	unsynced := j != nil && j.unsynced
	if unsynced {
		j.unsynced = false
	}
	s.mu.Unlock()
	if !unsynced {
		return nil
	}
	err := j.sync() // Tasks need not wait for it.
	if err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		j.unsynced = true
	}
	return err
}

func (j *journal) sync() error {
	file, err := os.OpenFile(j.path, os.O_WRONLY, 0)
	if err == nil {
		err = errors.Join(file.Sync(), file.Close())
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // Then the next record writes it anew.
		return fmt.Errorf("cannot sync %s: %w", j.path, err)
	}
	// Its name may be new too. Not every system can sync a folder.
	if folder, err := os.Open(filepath.Dir(j.path)); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
	return nil
}

// After a power cut, the journal and a file may each have lost any part of what came
// after the last Sync. The journal says where it last knew the file to end.

// mostAnchors is how many files of a run have the start of their appends synced at once.
const mostAnchors = 100

// anchor makes the record of a file's first append last, ahead of the data.
func (j *journal) anchor() error {
	if j.anchors++; j.anchors > mostAnchors {
		return nil
	}
	return j.sync()
}

// rewind takes back the appends that a file of that size has lost.
func (h *history) rewind(entries []entry, size int64) {
	for _, e := range slices.Backward(entries) {
		if e.End != h.end || len(e.Pieces) == 0 {
			break
		}
		p := h.done[e.Task]
		for _, piece := range slices.Backward(e.Pieces) {
			if h.end > size && p.Appends > 0 {
				p.Appends, h.end = p.Appends-1, h.end-int64(piece)
			}
		}
		if h.end <= size {
			p.torn, h.end = int(size-h.end), size
			return
		}
	}
	// Someone has cut or removed the file, so nothing can be skipped.
	clear(h.done)
	h.end = size
}

// landed returns how much of an append is already in the file, beyond the end that the journal knew.
func (s *Server) landed(path string, h *history, data []byte) int {
	there := make([]byte, min(h.surplus, int64(len(data))))
	if len(there) == 0 {
		return 0
	}
	if n, err := s.files.ReadAt(path, there, h.end); err != nil || !bytes.Equal(there[:n], data[:len(there)]) {
		h.surplus = 0 // Someone else has added it.
		return 0
	}
	h.surplus -= int64(len(there))
	return len(there)
}
