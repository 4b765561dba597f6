// Package store keeps on disk what a host has of jobs. One whose home is the host has a
// folder, with its record, its states, its output and its files.
package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/godwit-vm/godwit/host/internal/custody"
	"github.com/godwit-vm/godwit/internal/disk"
)

// ErrLocked says that another process has the store.
var ErrLocked = errors.New("the store is in use")

// lockPatience lets a process that is ending let go of the store.
const lockPatience = time.Second

// Version is that of all that a store holds.
const Version = 2

var format = disk.Format{Name: "store", Version: Version, Instead: "choose another name"}

// A Record is what is known of a job beside its folder.
type Record = custody.Record

// A Store is the jobs of one host's name.
type Store struct {
	path string
	lock *disk.Lock
}

// Open locks the store in a folder, and returns its records. It tells damaged of
// whatever it cannot read, and keeps the rest.
func Open(path string, owner Owner, damaged func(string)) (*Store, []Record, error) {
	if err := os.MkdirAll(filepath.Join(path, "jobs"), 0o700); err != nil {
		return nil, nil, err
	}
	if err := checkFormat(path, damaged); err != nil {
		return nil, nil, err
	}
	lock, err := disk.TakeLock(filepath.Join(path, "lock"), lockPatience)
	if errors.Is(err, disk.ErrLocked) {
		return nil, nil, ErrLocked
	} else if err != nil {
		return nil, nil, err
	}
	s := &Store{path: path, lock: lock}
	records, err := s.load(owner, damaged)
	if err != nil {
		return nil, nil, errors.Join(err, s.Close())
	}
	return s, records, nil
}

func checkFormat(path string, damaged func(string)) error {
	version, err := format.CheckFolder(path)
	if errors.Is(err, disk.ErrDamaged) {
		damaged(fmt.Sprintf("%v; the store is taken to have format %d", err, Version))
	} else if err != nil || version == Version {
		return err
	}
	return format.MarkFolder(path)
}

// IsFull reports whether an error comes of a disk with no room.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// MayPass reports whether an error comes of the disk, and says nothing of what is
// stored there. Nothing may be given up for it, since another try may succeed.
func MayPass(err error) bool {
	_, bySystem := errors.AsType[syscall.Errno](err)
	return bySystem && !errors.Is(err, os.ErrNotExist)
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
func (s *Store) Close() error { return s.lock.Close() }
