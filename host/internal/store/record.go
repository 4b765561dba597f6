package store

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"time"

	"github.com/godwit-vm/godwit/host/internal/custody"
	"github.com/godwit-vm/godwit/internal/disk"
)

// This file keeps each job's record in its folder, with a spare beside it.

func encode(r Record) []byte {
	text, _ := json.Marshal(r) // No field can fail to encode.
	return append(binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(text)), text...)
}

func decode(name string, value []byte) (r Record, sound bool) {
	sound = len(value) >= 4 && binary.LittleEndian.Uint32(value) == crc32.ChecksumIEEE(value[4:]) && json.Unmarshal(value[4:], &r) == nil
	if sound && r.View.Term == 0 {
		r.View = viewOfFormat1(value[4:])
	}
	return r, sound && r.Name == name && r.Role != ""
}

// load returns the records of all folders, and clears those that a removal has left.
func (s *Store) load(owner Owner, damaged func(string)) (records []Record, err error) {
	if err := s.migrateDatabase(damaged); err != nil {
		return nil, err
	}
	folders, err := os.ReadDir(filepath.Join(s.path, "jobs"))
	if err != nil {
		return nil, err
	}
	for _, entry := range folders {
		if !entry.IsDir() {
			continue
		}
		r, err := s.loadRecord(entry.Name(), damaged)
		if err != nil {
			return nil, err
		}
		if r.Role == "" {
			s.Folder(entry.Name()).Clear()
		} else {
			records = append(records, r)
		}
	}
	return records, s.migrate(records, owner)
}

// loadRecord makes one up for a folder that has lost both of its own. That has no role if the job had been removed.
func (s *Store) loadRecord(name string, damaged func(string)) (Record, error) {
	folder, lost := s.Folder(name), false
	for _, file := range []string{recordName, spareName} {
		value, err := os.ReadFile(folder.Path(file))
		if MayPass(err) {
			return Record{}, err
		}
		if r, sound := decode(name, value); sound {
			return r, nil
		}
		if err == nil {
			lost = true
			damaged(fmt.Sprintf("%s is damaged; the job is taken from the rest of its folder", folder.Path(file)))
		}
	}
	info, err := os.Stat(string(folder))
	if err != nil {
		return Record{}, err
	}
	states, err := folder.states()
	r := Record{Name: name, Started: info.ModTime(), Role: custody.Leader}
	switch {
	case len(states) > 0:
	case lost:
		r.Ending = &custody.Ending{Problem: "the record of how the job ended was damaged", At: time.Now()}
	default:
		r.Role = ""
	}
	return r, err
}

// Put returns once a record is on disk.
func (s *Store) Put(r Record) error {
	value, folder := encode(r), s.Folder(r.Name)
	if err := disk.WritePrivate(folder.Path(recordName), value); err != nil {
		return err
	}
	disk.SyncFolder(filepath.Dir(string(folder)))          // The job's own may be new.
	_ = os.WriteFile(folder.Path(spareName), value, 0o600) // It is needed only after damage.
	return nil
}

// Remove forgets a job, but leaves the bulk of its folder to Clear.
func (s *Store) Remove(name string) error {
	// The states go first, or a folder with no record would be taken for a damaged job.
	folder := s.Folder(name)
	if err := folder.DropStates(); err != nil {
		return err
	}
	for _, file := range []string{spareName, recordName} {
		if err := os.Remove(folder.Path(file)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	disk.SyncFolder(string(folder))
	return nil
}
