// Package store keeps on disk the jobs whose home is a host. Each has a folder,
// with its states as checksummed files, and a small record in a bbolt file that
// also locks the store.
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
	"github.com/godwit-vm/godwit/wire"
)

// ErrLocked says that another process has the store.
var ErrLocked = errors.New("the store is in use")

var bucket = []byte("jobs")

// Version is that of all that a store holds. It stands in a file of its
// own, which any release can read on any CPU.
const (
	Version    = 1
	formatLine = "godwit store %d\n"
)

// A Record is what is known of a job beside its folder.
type Record = custody.Record

// A Store is the jobs of one host's name.
type Store struct {
	path string
	db   *bbolt.DB
}

// Open locks the store in a folder, and returns its records. It tells damaged of
// whatever it cannot read, and keeps the rest.
func Open(path string, damaged func(string)) (*Store, []Record, error) {
	if err := os.MkdirAll(filepath.Join(path, "jobs"), 0o700); err != nil {
		return nil, nil, err
	}
	if err := checkFormat(filepath.Join(path, "format"), damaged); err != nil {
		return nil, nil, err
	}
	s, file := &Store{path: path}, filepath.Join(path, "records.db")
	records, err := s.load(file)
	broken := err != nil
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, nil, ErrLocked
	} else if errors.Is(err, os.ErrPermission) || IsFull(err) {
		return nil, nil, err
	} else if broken {
		damaged(fmt.Sprintf("%s is damaged (%v); it is kept as records.damaged, and the jobs are taken from their folders", file, err))
		if s.db != nil {
			_ = s.db.Close() // It is only read.
		}
		if err := os.Rename(file, filepath.Join(path, "records.damaged")); err != nil {
			return nil, nil, err
		}
		if _, err := s.load(file); err != nil {
			return nil, nil, err
		}
	}
	sound := len(records)
	if records = s.salvage(records, broken); broken {
		sound = 0
	}
	for _, r := range records[sound:] {
		if err := s.Put(r); err != nil {
			return nil, nil, errors.Join(err, s.Close())
		}
	}
	return s, records, nil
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
	default:
		return nil
	}
	return wire.WriteFile(file, 0o600, fmt.Appendf(nil, formatLine, Version))
}

// A TooNewError says that a store was written by a later release.
type TooNewError struct {
	path   string
	format int
}

func (e *TooNewError) Error() string {
	return fmt.Sprintf("its store, %s, has format %d, and this release of Godwit reads up to %d; nothing in it was changed\n"+
		"hint: upgrade Godwit on this machine to the release that wrote the store, or choose another name", e.path, e.format, Version)
}

// IsFull reports whether an error comes of a disk with no room.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

func encode(r Record) []byte {
	text, _ := json.Marshal(r) // No field can fail to encode.
	return append(binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(text)), text...)
}

func decode(name string, value []byte) (r Record, sound bool) {
	sound = len(value) >= 4 && binary.LittleEndian.Uint32(value) == crc32.ChecksumIEEE(value[4:]) && json.Unmarshal(value[4:], &r) == nil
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
	if s.db, err = bbolt.Open(file, 0o600, &bbolt.Options{Timeout: time.Second}); err != nil {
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
func (s *Store) salvage(records []Record, lost bool) []Record {
	folders, _ := os.ReadDir(filepath.Join(s.path, "jobs")) // Open has just made it.
	for _, entry := range folders {
		info, err := entry.Info()
		if err != nil || slices.ContainsFunc(records, func(r Record) bool { return r.Name == entry.Name() }) {
			continue
		}
		folder := s.Folder(entry.Name())
		spare, _ := os.ReadFile(folder.Path(spareRecord)) // Then it is not sound.
		r, sound := decode(entry.Name(), spare)
		if !sound {
			r = Record{Name: entry.Name(), Started: info.ModTime(), Role: custody.First}
		}
		switch {
		case sound || len(folder.states()) > 0:
		case lost:
			r.Ending = &custody.Ending{Problem: "the record of how the job ended was damaged", At: time.Now()}
		default:
			folder.Clear()
			continue
		}
		records = append(records, r)
	}
	return records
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
	_ = os.WriteFile(folder.Path(spareRecord), value, 0o600) // It is needed only after damage.
	return nil
}

// Remove forgets a job, but leaves the bulk of its folder to Clear.
func (s *Store) Remove(name string) error {
	// These go first, so that no salvage can revive it.
	folder := s.Folder(name)
	folder.DropStates()
	_ = os.Remove(folder.Path(spareRecord)) // It may have none.
	return s.update(func(jobs *bbolt.Bucket) error { return jobs.Delete([]byte(name)) })
}

func (s *Store) update(change func(*bbolt.Bucket) error) error {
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
func (s *Store) Close() error { return s.db.Close() }
