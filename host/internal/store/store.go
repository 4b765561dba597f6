// Package store keeps on disk what a host has of jobs. One whose home is the host has a folder,
// with its states as checksummed files, and a small record in a bbolt file. bbolt
// needs flock, so on a disk without that the spare records in the folders serve alone.
package store

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/godwit-vm/godwit/host/internal/custody"
	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/hint"
)

// ErrLocked says that another process has the store.
var ErrLocked = errors.New("the store is in use")

var bucket = []byte("jobs")

const (
	recordsName = "records.db"
	// lockPatience lets a process that is ending let go of the store.
	lockPatience = time.Second
)

// Version is that of all that a store holds. It stands in a file of its
// own, which any release can read on any CPU.
const (
	Version    = 2
	formatLine = "godwit store %d\n"
)

// A Record is what is known of a job beside its folder.
type Record = custody.Record

// A Store is the jobs of one host's name.
type Store struct {
	path string
	lock *disk.Lock
	db   *bbolt.DB // Nil on a disk without locks.
}

// Open locks the store in a folder, and returns its records. It tells damaged of
// whatever it cannot read, and keeps the rest.
func Open(path string, owner Owner, damaged func(string)) (*Store, []Record, error) {
	if err := os.MkdirAll(filepath.Join(path, "jobs"), 0o700); err != nil {
		return nil, nil, err
	}
	if err := checkFormat(filepath.Join(path, "format"), damaged); err != nil {
		return nil, nil, err
	}
	lock, err := disk.TakeLock(filepath.Join(path, "lock"), lockPatience)
	if errors.Is(err, disk.ErrLocked) {
		return nil, nil, ErrLocked
	} else if err != nil {
		return nil, nil, err
	}
	s := &Store{path: path, lock: lock}
	var records []Record
	if lock.BySystem() {
		records, err = s.openRecords(damaged)
	} else {
		_, missing := os.Stat(filepath.Join(path, recordsName))
		records, err = s.salvage(nil, missing == nil)
	}
	if err == nil {
		err = s.migrate(records, owner)
	}
	if err != nil {
		return nil, nil, errors.Join(err, s.Close())
	}
	return s, records, nil
}

// openRecords opens the bbolt file, and mends it from the folders.
func (s *Store) openRecords(damaged func(string)) ([]Record, error) {
	file := filepath.Join(s.path, recordsName)
	records, err := s.load(file)
	sound, broken := len(records), err != nil
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, ErrLocked
	case MayPass(err):
		return nil, err
	case broken:
		damaged(fmt.Sprintf("%s is damaged (%v); it is kept as records.damaged, and the jobs are taken from their folders", file, err))
		if s.db != nil {
			_ = s.db.Close() // It is only read.
		}
		if err := os.Rename(file, filepath.Join(s.path, "records.damaged")); err != nil {
			return nil, err
		}
		if _, err := s.load(file); err != nil {
			return nil, err
		}
		sound = 0
	}
	records, err = s.salvage(records, broken)
	if err != nil {
		return nil, err
	}
	for _, r := range records[sound:] {
		if err := s.Put(r); err != nil {
			return nil, err
		}
	}
	return records, nil
}

func checkFormat(file string, damaged func(string)) error {
	var found int
	text, err := os.ReadFile(file)
	switch _, unreadable := fmt.Sscanf(string(text), formatLine, &found); {
	case errors.Is(err, os.ErrNotExist):
	case err != nil:
		return err
	case unreadable != nil:
		damaged(fmt.Sprintf("%s is damaged; the store is taken to have format %d", file, Version))
	case found > Version:
		return &TooNewError{filepath.Dir(file), found}
	case found == Version:
		return nil
	}
	return disk.WriteFile(file, 0o600, fmt.Appendf(nil, formatLine, Version))
}

// A TooNewError says that a store was written by a later release.
type TooNewError struct {
	path   string
	format int
}

func (e *TooNewError) Error() string {
	return hint.Join(fmt.Sprintf("its store, %s, has format %d, and this release of Godwit reads up to %d; nothing in it was changed", e.path, e.format, Version),
		"upgrade Godwit on this machine to the release that wrote the store, or choose another name")
}

// IsFull reports whether an error comes of a disk with no room.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// MayPass reports whether an error comes of the disk, and says nothing of what is
// stored there. Nothing may be given up for it, since another try may succeed.
func MayPass(err error) bool {
	_, bySystem := errors.AsType[syscall.Errno](err)
	return bySystem && !errors.Is(err, os.ErrNotExist)
}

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

// load opens the file, and returns the records that are sound even if some are not.
func (s *Store) load(file string) (records []Record, err error) {
	// bbolt trusts its pages, so damage shows as a panic or a wild read.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	s.db, err = bbolt.Open(file, 0o600, &bbolt.Options{Timeout: lockPatience})
	if err != nil {
		return nil, err
	}
	err = s.db.View(func(tx *bbolt.Tx) (problem error) {
		jobs := tx.Bucket(bucket)
		if jobs == nil {
			return nil
		}
		return cmp.Or(jobs.ForEach(func(name, value []byte) error {
			if r, sound := decode(string(name), value); sound {
				records = append(records, r)
			} else {
				problem = fmt.Errorf("the record of %q fails its checksum", name)
			}
			return nil
		}), problem)
	})
	return records, err
}

// salvage adds a record for each folder that has none, from the spare in it.
// Unless records were lost, a folder without that is what a removal left.
func (s *Store) salvage(records []Record, lost bool) ([]Record, error) {
	folders, err := os.ReadDir(filepath.Join(s.path, "jobs"))
	if err != nil {
		return nil, err
	}
	for _, entry := range folders {
		if !entry.IsDir() || slices.ContainsFunc(records, func(r Record) bool { return r.Name == entry.Name() }) {
			continue
		}
		folder := s.Folder(entry.Name())
		info, err := entry.Info()
		if err != nil {
			return nil, err
		}
		states, err := folder.states()
		if err != nil {
			return nil, err
		}
		spare, err := os.ReadFile(folder.Path(spareRecord))
		if MayPass(err) {
			return nil, err
		}
		r, sound := decode(entry.Name(), spare)
		if !sound {
			r = Record{Name: entry.Name(), Started: info.ModTime(), Role: custody.Leader}
		}
		switch {
		case sound || len(states) > 0:
		case lost:
			r.Ending = &custody.Ending{Problem: "the record of how the job ended was damaged", At: time.Now()}
		default:
			folder.Clear()
			continue
		}
		records = append(records, r)
	}
	return records, nil
}

// Put returns once a record is on disk.
func (s *Store) Put(r Record) error {
	value, folder := encode(r), s.Folder(r.Name)
	if err := os.MkdirAll(string(folder), 0o700); err != nil {
		return err
	}
	if err := s.update(func(jobs *bbolt.Bucket) error { return jobs.Put([]byte(r.Name), value) }); err != nil {
		return err
	}
	if s.db == nil {
		return disk.WriteFile(folder.Path(spareRecord), 0o600, value)
	}
	_ = os.WriteFile(folder.Path(spareRecord), value, 0o600) // It is needed only after damage.
	return nil
}

// Remove forgets a job, but leaves the bulk of its folder to Clear.
func (s *Store) Remove(name string) error {
	// These go first, so that no salvage can revive it.
	folder := s.Folder(name)
	if err := folder.DropStates(); err != nil {
		return err
	}
	if err := removeIfThere(folder.Path(spareRecord)); err != nil {
		return err
	}
	return s.update(func(jobs *bbolt.Bucket) error { return jobs.Delete([]byte(name)) })
}

func removeIfThere(path string) error {
	if err := os.Remove(path); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

// update changes the bbolt file. If that cannot be opened here it is removed, or a
// machine with locks would later believe its old records.
func (s *Store) update(change func(*bbolt.Bucket) error) error {
	if s.db == nil {
		return removeIfThere(filepath.Join(s.path, recordsName))
	}
	return s.db.Update(func(tx *bbolt.Tx) error {
		jobs, err := tx.CreateBucketIfNotExists(bucket)
		if err != nil {
			return err
		}
		return change(jobs)
	})
}

// Folder returns the folder of a job, which need not exist.
func (s *Store) Folder(name string) Folder { return folderIn(s.path, name) }

func folderIn(store, job string) Folder { return Folder(filepath.Join(store, "jobs", job)) }

// Has reports whether the store at a path has a job's folder. The store may be in use.
func Has(path, job string) bool {
	_, err := os.Stat(string(folderIn(path, job)))
	return err == nil && filepath.IsLocal(job) && job != "."
}

// Close unlocks the store.
func (s *Store) Close() error {
	if s.db == nil {
		return s.lock.Close()
	}
	return errors.Join(s.db.Close(), s.lock.Close())
}
