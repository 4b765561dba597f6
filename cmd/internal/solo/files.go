package solo

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"

	"github.com/godwit-vm/godwit/stdlib"
)

// A fileLog holds all that one task has learnt of files.
//
// When a task reads depends on what it has read ahead, which is no part of its state. So reads are
// kept by their place in the file, and a call that is repeated gets what had last been read there.
type fileLog struct {
	answers tape[*fileAnswer]  // To all but reads. Nil is a success with nothing to say.
	reads   map[string][]chunk // By path, in the order of their calls.
	calls   uint64             // How many the task has ever completed.
}

type fileAnswer struct {
	info    stdlib.FileInfo
	entries []stdlib.Entry
	err     error
}

// A chunk is what one read gave. With no size, it is the end of the file or a failure.
type chunk struct {
	call         uint64
	offset, size int64
	spooled      int64 // Where its bytes are.
	err          error
}

// fileMarks count what a task's completed calls have done.
type fileMarks struct{ calls, answers uint64 }

// loggedFiles is a task's stdlib.Files, and a stdlib.Recorder.
type loggedFiles struct {
	*outside
	task *Task
	at   uint64 // On the tape of answers. A call that is tried again begins at the same place.
}

func (f *loggedFiles) log() *fileLog {
	if f.fileLogs[f.task.ID] == nil {
		f.fileLogs[f.task.ID] = &fileLog{reads: map[string][]chunk{}}
	}
	return f.fileLogs[f.task.ID]
}

func (f *loggedFiles) Begin(bool)    { f.at = f.task.files.answers }
func (*loggedFiles) Recorded() int64 { return 0 }

func (f *loggedFiles) End() {
	f.task.files = fileMarks{f.task.files.calls + 1, f.at}
	f.log().calls = max(f.log().calls, f.task.files.calls)
}

func (f *loggedFiles) ReadAt(path string, p []byte, offset int64) (int, error) {
	log, call := f.log(), f.task.files.calls
	if call < log.calls {
		return f.reread(log.reads[path], p, offset)
	}
	n, err := f.options.Files.ReadAt(path, p, offset)
	if err != nil { // A pipe cannot give again what the task had read ahead before it went back.
		if again, _ := f.reread(log.reads[path], p, offset); again > 0 {
			return again, nil
		}
	}
	read := chunk{call: call, offset: offset, err: err}
	if n > 0 {
		read.spooled, read.err = f.spool.keep(p[:n])
	}
	if read.err == nil {
		read.size = int64(n)
	}
	log.reads[path] = append(log.reads[path], read)
	return int(read.size), read.err
}

func (f *loggedFiles) reread(chunks []chunk, p []byte, offset int64) (int, error) {
	later, _ := slices.BinarySearchFunc(chunks, f.task.files.calls+1, func(c chunk, call uint64) int { return cmp.Compare(c.call, call) })
	covers := func(c chunk) bool { return c.offset == offset || c.offset < offset && offset < c.offset+c.size }
	found := -1
	for i := later - 1; i >= 0 && found < 0; i-- {
		if covers(chunks[i]) {
			found = i
		}
	}
	if found < 0 { // It reads ahead sooner than it did at first.
		found = slices.IndexFunc(chunks, covers)
	}
	if found < 0 {
		return 0, nil
	}
	c := chunks[found]
	if c.size == 0 {
		return 0, c.err
	}
	return f.spool.file.ReadAt(p[:min(int64(len(p)), c.offset+c.size-offset)], c.spooled+offset-c.offset)
}

// once makes a change, unless the task has made it before.
func (f *loggedFiles) once(change func(stdlib.Files) error) error {
	answer := f.log().answers.next(&f.at, func() *fileAnswer {
		if err := change(f.options.Files); err != nil {
			return &fileAnswer{err: err}
		}
		return nil
	})
	return cmp.Or(answer, &fileAnswer{}).err
}

func (f *loggedFiles) WriteAt(path string, data []byte, offset int64) error {
	return f.once(func(files stdlib.Files) error { return files.WriteAt(path, data, offset) })
}

func (f *loggedFiles) Append(path string, data []byte) error {
	return f.once(func(files stdlib.Files) error { return files.Append(path, data) })
}

func (f *loggedFiles) Create(path string) error {
	return f.once(func(files stdlib.Files) error { return files.Create(path) })
}

func (f *loggedFiles) Close(path string) error {
	return f.once(func(files stdlib.Files) error { return files.Close(path) })
}

func (f *loggedFiles) Remove(path string) error {
	return f.once(func(files stdlib.Files) error { return files.Remove(path) })
}

func (f *loggedFiles) Rename(from, to string) error {
	return f.once(func(files stdlib.Files) error { return files.Rename(from, to) })
}

func (f *loggedFiles) Mkdir(path string) error {
	return f.once(func(files stdlib.Files) error { return files.Mkdir(path) })
}

func (f *loggedFiles) Stat(path string) (stdlib.FileInfo, error) {
	answer := cmp.Or(f.log().answers.next(&f.at, func() *fileAnswer {
		info, err := f.options.Files.Stat(path)
		return &fileAnswer{info: info, err: err}
	}), &fileAnswer{})
	return answer.info, answer.err
}

func (f *loggedFiles) List(path string) ([]stdlib.Entry, error) {
	answer := cmp.Or(f.log().answers.next(&f.at, func() *fileAnswer {
		entries, err := f.options.Files.List(path)
		return &fileAnswer{entries: entries, err: err}
	}), &fileAnswer{})
	return slices.Clone(answer.entries), answer.err
}

// Flush has nothing to do: the tasks share one set of files, which the job flushes.
func (*loggedFiles) Flush(bool) error { return nil }

// sharedFiles are those of a job that cannot go back.
type sharedFiles struct{ stdlib.Files }

func (sharedFiles) Flush(bool) error { return nil }

// A spool keeps what has been read in a temporary file, and the same bytes only once.
type spool struct {
	file   *os.File
	size   int64
	places map[[sha256.Size]byte]int64
}

func (s *spool) keep(data []byte) (place int64, err error) {
	if s.file == nil {
		s.file, err = os.CreateTemp("", "godwit-debug-")
		if err != nil {
			return 0, fmt.Errorf("the debugger cannot keep a copy of it: %w", err)
		}
		_ = os.Remove(s.file.Name()) // Where an open file can be removed, not even a crash leaves it behind.
		s.places = map[[sha256.Size]byte]int64{}
	}
	sum := sha256.Sum256(data)
	if place, known := s.places[sum]; known {
		return place, nil
	}
	if _, err := s.file.WriteAt(data, s.size); err != nil {
		return 0, fmt.Errorf("the debugger cannot keep a copy of it: %w", err)
	}
	place = s.size
	s.places[sum], s.size = place, place+int64(len(data))
	return place, nil
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close() // Nothing in it is wanted.
		_ = os.Remove(s.file.Name())
	}
}
