package store

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"time"
)

// coarseClock is the longest that a file can change without its time of change showing it.
const coarseClock = 2 * time.Second

// A Source keeps another host's copy of a folder up to date. After an error it is of no more use.
type Source struct {
	folder Folder
	theirs map[string]*copied
}

// copied is what the other host has at a path.
type copied struct {
	verb verb
	size int64
	sums []byte
	// read is the file here when that was last compared, or nil, and settled says
	// that any later change would show in it.
	read    fs.FileInfo
	settled bool
}

// NewSource reads what Describe has written of the other host's folder.
func NewSource(folder Folder, description io.Reader) (*Source, error) {
	s := &Source{folder, map[string]*copied{}}
	return s, readEdits(description, func(e edit) error {
		if c := s.theirs[e.path]; e.verb == hasSums && c != nil {
			c.sums = append(c.sums, e.data...)
		} else {
			s.theirs[e.path] = &copied{verb: e.verb, size: e.number}
		}
		return nil
	})
}

// SendState writes the changes that give the other host the newest state, and the
// output that belongs to it. With grown, the output is known only to have been
// added to since the last call.
func (s *Source) SendState(w io.Writer, grown bool) error {
	for {
		states, err := s.folder.states()
		if err != nil {
			return err
		}
		if len(states) == 0 {
			break // The other host drops its own once it has recorded the end.
		}
		newest := states[0].name()
		if err := s.drop(w, func(name string) bool { return isState(name) && name != newest }); err != nil {
			return err
		}
		if sent := s.theirs[newest]; sent != nil && sent.read != nil && grown { // Within a run, a state never changes.
			break
		}
		if err := s.sendFile(w, newest, false); err == nil {
			break
		} else if !errors.Is(err, fs.ErrNotExist) { // Or else later saves have just replaced it.
			return err
		}
	}
	if err := s.sendFile(w, Output, grown); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return s.drop(w, func(name string) bool { return name == Output })
}

// SendFiles writes the changes to the work folder and its journal. Those may be
// ahead of the state, as they are after a crash, but must agree with each other:
// the last call before End must be made while the job changes no file.
func (s *Source) SendFiles(w io.Writer) error {
	present := map[string]bool{}
	for _, top := range []string{Journal, Work} {
		err := s.folder.walk(top, func(name string, info fs.FileInfo) (err error) {
			switch c := s.theirs[name]; {
			case info.IsDir() && (c == nil || c.verb != isFolder):
				s.theirs[name] = &copied{verb: isFolder}
				err = headOf(name, info).writeTo(w)
			case !info.IsDir() && (c == nil || !c.current(info)):
				err = s.sendFile(w, name, false)
			}
			present[name] = err == nil
			return err
		})
		if err != nil {
			return err
		}
	}
	return s.drop(w, func(name string) bool { return !present[name] && name != Output && !isState(name) })
}

// End closes a list of changes.
func (s *Source) End(w io.Writer) error { return edit{verb: endOfList}.writeTo(w) }

func (c *copied) current(info fs.FileInfo) bool {
	return c.settled && os.SameFile(c.read, info) && c.size == info.Size() && c.read.Mode() == info.Mode() && c.read.ModTime().Equal(info.ModTime())
}

func (s *Source) drop(w io.Writer, gone func(name string) bool) error {
	names := slices.DeleteFunc(slices.Collect(maps.Keys(s.theirs)), func(name string) bool { return !gone(name) })
	slices.Sort(names)
	for _, name := range names {
		delete(s.theirs, name)
		if err := (edit{verb: isGone, path: name}).writeTo(w); err != nil {
			return err
		}
	}
	return nil
}

func (s *Source) sendFile(w io.Writer, name string, grown bool) error {
	began := time.Now()
	file, err := os.Open(s.folder.Path(name))
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // It was only read.
	info, err := file.Stat()
	if err != nil {
		return err
	} else if info.IsDir() {
		return fs.ErrNotExist // The file has just been replaced.
	}
	old, head := s.theirs[name], headOf(name, info)
	if old != nil && old.verb == isFolder {
		if err := s.drop(w, func(other string) bool { return strings.HasPrefix(other, name+"/") }); err != nil {
			return err
		}
	}
	if old == nil {
		old = new(copied)
	}
	now := &copied{verb: head.verb, size: info.Size(), read: info, settled: began.Sub(info.ModTime()).Abs() > coarseClock}
	if grown && old.read != nil {
		now.sums = old.sums[: min(old.size, now.size)/blockSize*sumSize : min(old.size, now.size)/blockSize*sumSize]
	}
	if old.verb != now.verb || old.size != now.size {
		if err := head.writeTo(w); err != nil {
			return err
		}
	}
	s.theirs[name] = now
	return eachBlock(file, int64(len(now.sums)/sumSize)*blockSize, now.size, func(offset int64, block []byte) error {
		sum, at := sumOf(block), len(now.sums)
		now.sums = append(now.sums, sum[:]...)
		if len(old.sums) >= len(now.sums) && [sumSize]byte(old.sums[at:]) == sum {
			return nil
		}
		return edit{hasBlock, name, offset, block}.writeTo(w)
	})
}
