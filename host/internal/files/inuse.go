package files

import (
	"hash/crc32"
	"io/fs"
	"maps"
	"os"
	"sync"

	"github.com/godwit-vm/godwit/wire"
)

// inUse is what a job has read of some files. The servers of one job's share have one between them.
// All its maps go by the key of a path.
type inUse struct {
	mu sync.Mutex
	// referred holds the files of which some task's log has a checksum in place of the bytes.
	referred map[string]*reference
	// limit is how much of a file every task logs as it is, and saveBytes the size of the job's last save.
	limit     int64
	saveBytes uint64
	// finishes counts the references that have been finished, and awaited has that count for each task that waits for a save.
	finishes uint64
	awaited  map[string]uint64
	// changing holds the files that the job is overwriting. They are logged as they are.
	// Invariant: once a file is here, no new checksum of it is logged.
	changing map[string]bool
	// read has the sum of each file from its start, as far as that is known, and its last stamp.
	read map[string]*wire.Stamp
}

// A reference is where a path led when it was read.
type reference struct {
	real string
	info fs.FileInfo // Or nil.
	// finished is 0 until the file has been closed or read to its end, and then a count of inUse.finishes.
	finished uint64
}

// mostSummed is how many small files have their sums kept.
const mostSummed = 1024

func newInUse() *inUse {
	return &inUse{referred: map[string]*reference{}, awaited: map[string]uint64{}, changing: map[string]bool{}, read: map[string]*wire.Stamp{}}
}

// A locator is [Server.locate].
type locator func(path string) (string, fs.FileInfo)

// refer reports whether a checksum of the file may be logged, and notes that it has been.
func (u *inUse) refer(path string, locate locator) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	r := u.referred[key(path)]
	if r == nil || r.finished > 0 {
		r = new(reference)
		r.real, r.info = locate(path)
	}
	if u.changing[key(path)] || u.changing[r.real] {
		return false
	}
	u.referred[key(path)] = r
	return true
}

// finish is for a file that has been closed or read to its end.
func (u *inUse) finish(path string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if r := u.referred[key(path)]; r != nil && r.finished == 0 {
		u.finishes++
		r.finished = u.finishes
	}
}

// logsUpTo returns the limit for a task that has one of its own.
func (u *inUse) logsUpTo(own int64) int64 {
	u.mu.Lock()
	defer u.mu.Unlock()
	return max(own, u.limit)
}

func (u *inUse) noteSave(bytes int) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.saveBytes = uint64(bytes)
}

// release reports whether what is at some paths may be destroyed. If not, it may once the job has been saved.
// The function that it returns says that they now lead to other files, or to none.
func (u *inUse) release(saved bool, locate locator, paths ...string) (free bool, destroyed func()) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if saved {
		u.limit = cheaperToLog(u.saveBytes)
	}
	free = true
	var names []string
	for _, path := range paths {
		if path == "" {
			continue
		}
		name := key(path)
		real, info := name, fs.FileInfo(nil)
		if len(u.referred) > 0 {
			real, info = locate(path)
		}
		names = append(names, name, real)
		u.changing[name], u.changing[real] = true, true
		delete(u.read, name)
		for file, r := range u.referred {
			switch {
			case !covers(name, file) && !covers(real, r.real) && !os.SameFile(info, r.info):
			case saved:
				names = append(names, file)
				delete(u.referred, file)
				delete(u.read, file)
			default:
				u.changing[file], free = true, false
			}
		}
	}
	return free, func() {
		u.mu.Lock()
		defer u.mu.Unlock()
		for _, name := range names {
			delete(u.changing, name)
		}
	}
}

// releaseFinished is release for a task's command, which might well destroy any file that the job has finished reading.
func (u *inUse) releaseFinished(task string, saved bool) (free bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if saved {
		maps.DeleteFunc(u.referred, func(_ string, r *reference) bool { return r.finished > 0 && r.finished <= u.awaited[task] })
		delete(u.awaited, task)
		u.limit = cheaperToLog(u.saveBytes)
		return true
	}
	for _, r := range u.referred {
		if r.finished > 0 {
			u.awaited[task] = u.finishes
			return false
		}
	}
	return true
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
