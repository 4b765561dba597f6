package disk

import (
	"errors"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// This file keeps two processes from using one file at once.
//
// It uses the system's lock, which ends with its process. Lustre and some NFS
// mounts have none. There each process writes a claim beside the file, and
// renews it for as long as it lives.

// ErrLocked says that another process has the lock.
var ErrLocked = errors.New("another process has the lock")

const pollEvery = 50 * time.Millisecond

// A Lock is held until Close, or the end of the process.
type Lock struct {
	system *flock.Flock
	claim  *claim // Nil if the system's lock is held.
}

// TakeLock locks the file at path, which it makes if need be. A holder has as long as patience to let go.
func TakeLock(path string, patience time.Duration) (*Lock, error) {
	deadline := time.Now().Add(patience)
	for {
		lock, err := try(path)
		if !errors.Is(err, ErrLocked) || !time.Now().Before(deadline) {
			return lock, err
		}
		time.Sleep(pollEvery)
	}
}

func try(path string) (*Lock, error) {
	// NFS grants an exclusive lock only on a file that is open for writing.
	system := flock.New(path, flock.SetFlag(os.O_RDWR|os.O_CREATE))
	held, err := system.TryLock()
	if _, cannotOpen := errors.AsType[*os.PathError](err); cannotOpen {
		return nil, err
	}
	if err != nil {
		mine, err := stake(path)
		if err != nil {
			return nil, err
		}
		return &Lock{system, mine}, nil
	}
	if !held {
		return nil, ErrLocked
	}
	// Another machine may have mounted the same disk without locks.
	if err := checkClaims(path, "", time.Now()); errors.Is(err, ErrLocked) {
		return nil, errors.Join(err, system.Close())
	}
	return &Lock{system: system}, nil
}

// BySystem reports whether the file system has locks of its own.
func (l *Lock) BySystem() bool { return l.claim == nil }

// Close lets go of the lock, and leaves the file.
func (l *Lock) Close() error {
	if l.claim != nil {
		l.claim.withdraw()
	}
	return l.system.Close()
}
