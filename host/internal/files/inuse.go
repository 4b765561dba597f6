package files

import (
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/godwit-vm/godwit/wire"
)

// inUse is what a job has read of some files. The servers of one job's share have one between them.
// All its maps go by the key of a path.
type inUse struct {
	mu sync.Mutex
	// referred holds the files of which some task's log has a checksum in place of the bytes.
	referred map[string]bool
	// changing holds the files that the job is overwriting. They are logged as they are.
	// Invariant: once a file is here, no new checksum of it is logged.
	changing map[string]bool
	// read has the sum of each file from its start, as far as that is known, and its last stamp.
	read map[string]*wire.Stamp
}

// mostSummed is how many small files have their sums kept.
const mostSummed = 1024

func newInUse() *inUse {
	return &inUse{referred: map[string]bool{}, changing: map[string]bool{}, read: map[string]*wire.Stamp{}}
}

// refer reports whether a checksum of the file may be logged, and notes that it has been.
func (u *inUse) refer(path string) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	path = key(path)
	if u.changing[path] {
		return false
	}
	u.referred[path] = true
	return true
}

// covers reports whether a file is at a path, or below it.
func covers(path, file string) bool {
	rest, ok := strings.CutPrefix(file, path)
	return ok && (rest == "" || rest[0] == '/')
}

// release reports whether what is at some paths may be destroyed. If not, it may once the job has been saved.
func (u *inUse) release(saved bool, paths ...string) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	free := true
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return path == "" }) {
		path = key(path)
		u.changing[path] = true
		delete(u.read, path)
		for file := range u.referred {
			switch {
			case !covers(path, file):
			case saved:
				delete(u.referred, file)
			default:
				u.changing[file], free = true, false
			}
		}
	}
	return free
}

// destroyed says that some paths now lead to other files, or to none.
func (u *inUse) destroyed(paths ...string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, path := range paths {
		delete(u.changing, key(path))
	}
}

// restart is for a file that is opened, and may be another than before.
func (u *inUse) restart(path string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if known := u.read[key(path)]; known != nil && known.Summed <= summedAlways {
		delete(u.read, key(path))
	}
}

// noteRead sums a file as it is read, so that a save need not read a huge one again.
func (u *inUse) noteRead(path string, offset int64, data []byte) {
	u.mu.Lock()
	defer u.mu.Unlock()
	path = key(path)
	known := u.read[path]
	if offset == 0 && (known == nil || known.Summed > summedAlways) {
		known = new(wire.Stamp)
		u.keep(path, known)
	}
	if known == nil || offset > known.Summed || offset+int64(len(data)) <= known.Summed || u.changing[path] {
		return
	}
	data = data[known.Summed-offset:]
	*known = wire.Stamp{Summed: known.Summed + int64(len(data)), Sum: crc32.Update(known.Sum, castagnoli, data)}
}

func (u *inUse) keep(path string, known *wire.Stamp) {
	if len(u.read) >= mostSummed {
		maps.DeleteFunc(u.read, func(_ string, other *wire.Stamp) bool { return other.Summed <= summedAlways })
	}
	u.read[path] = known
}

// known returns what has been summed of a file. It is a whole stamp if it has a path.
func (u *inUse) known(path string) wire.Stamp {
	u.mu.Lock()
	defer u.mu.Unlock()
	if known := u.read[key(path)]; known != nil && !u.changing[key(path)] {
		return *known
	}
	return wire.Stamp{}
}

// learn keeps a stamp, unless the file has been read further meanwhile.
func (u *inUse) learn(stamp wire.Stamp) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if known := u.read[key(stamp.Path)]; known == nil || known.Summed <= stamp.Summed {
		u.keep(key(stamp.Path), &stamp)
	}
}
