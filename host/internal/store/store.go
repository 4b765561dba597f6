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
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/vm"
)

// ErrLocked says that another process has the store.
var ErrLocked = errors.New("the store is in use")

var bucket = []byte("jobs")

// A Phase is how far a job has come with this host.
//
// A job passes between hosts once. The target stores it as Held; the source
// records Leaving, which is the decision; the target is told, again after any
// crash, and records Running; the source forgets it.
type Phase string

// The phases.
const (
	Held    Phase = "held"
	Running Phase = "running"
	Leaving Phase = "leaving"
	Ended   Phase = "ended"
)

// A Record is what is known of a job beside its folder.
type Record struct {
	Name    string        `json:"name"`
	Started time.Time     `json:"started"`
	Every   time.Duration `json:"every,omitzero"`
	Engine  vm.Engine     `json:"engine,omitzero"`
	Phase   Phase         `json:"phase"`
	// Token names the hand-over that brought the job or, if it is Leaving, that takes it To a host.
	Token  string  `json:"token,omitzero"`
	To     string  `json:"to,omitzero"`
	Ending *Ending `json:"ending,omitzero"`
}

// An Ending is how a job's run ended.
type Ending struct {
	engine.Outcome
	Problem string    `json:"problem,omitzero"` // If it did not end by itself.
	At      time.Time `json:"at"`
}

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
	s, file := &Store{path: path}, filepath.Join(path, "records.db")
	records, err := s.load(file)
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, nil, ErrLocked
	} else if errors.Is(err, os.ErrPermission) {
		return nil, nil, err
	} else if err != nil {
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
		records = s.salvage(records)
		for _, r := range records {
			if err := s.Put(r); err != nil {
				return nil, nil, errors.Join(err, s.Close())
			}
		}
	}
	return s, records, nil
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
			var r Record
			if len(value) < 4 || binary.LittleEndian.Uint32(value) != crc32.ChecksumIEEE(value[4:]) || json.Unmarshal(value[4:], &r) != nil || r.Name != string(name) {
				problem = fmt.Errorf("the record of %q fails its checksum", name)
			} else {
				records = append(records, r)
			}
			return nil
		}), problem)
	})
	return records, err
}

// salvage adds a record for each folder that has none.
func (s *Store) salvage(records []Record) []Record {
	folders, _ := os.ReadDir(filepath.Join(s.path, "jobs")) // Open has just made it.
	for _, folder := range folders {
		info, err := folder.Info()
		if err != nil || slices.ContainsFunc(records, func(r Record) bool { return r.Name == folder.Name() }) {
			continue
		}
		r := Record{Name: folder.Name(), Started: info.ModTime(), Phase: Running}
		if len(s.Folder(r.Name).states()) == 0 {
			r.Phase, r.Ending = Ended, &Ending{Problem: "the record of how the job ended was damaged", At: time.Now()}
		}
		records = append(records, r)
	}
	return records
}

// Put returns once a record is on disk.
func (s *Store) Put(r Record) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return s.update(func(jobs *bbolt.Bucket) error {
		return jobs.Put([]byte(r.Name), append(binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(text)), text...))
	})
}

// Remove forgets a job. Its states go first, so that no salvage can revive it.
func (s *Store) Remove(name string) error {
	folder := s.Folder(name)
	folder.DropStates()
	return errors.Join(s.update(func(jobs *bbolt.Bucket) error { return jobs.Delete([]byte(name)) }), os.RemoveAll(string(folder)))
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
func (s *Store) Folder(name string) Folder { return Folder(filepath.Join(s.path, "jobs", name)) }

// Close unlocks the store.
func (s *Store) Close() error { return s.db.Close() }
