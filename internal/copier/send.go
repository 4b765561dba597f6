package copier

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// coarseClock is the longest that a file can change without its time of change showing it.
const coarseClock = 2 * time.Second

// A Sender writes lists of changes for one [Target]. It remembers what that has, so
// each list holds only the blocks that differ. After an error it is of no more use.
type Sender struct {
	out    *bufio.Writer
	theirs map[string]*copied
	// listed counts the bytes of files in the list under way.
	listed int
}

// copied is what the target has under a name.
type copied struct {
	verb verb
	size int64
	sums []byte
	// read is the file here when that was last compared, or nil, and settled says
	// that any later change would show in it.
	read    fs.FileInfo
	settled bool
}

func (c *copied) current(info fs.FileInfo) bool {
	return c.settled && os.SameFile(c.read, info) && c.size == info.Size() && c.read.Mode() == info.Mode() && c.read.ModTime().Equal(info.ModTime())
}

// NewSender returns one for a target that is empty, unless Learn says otherwise.
func NewSender(w io.Writer) *Sender {
	return &Sender{out: bufio.NewWriterSize(w, bufferSize), theirs: map[string]*copied{}}
}

// Send writes one list for a target that is empty, with all that fill adds.
func Send(w io.Writer, fill func(*Sender) error) error {
	s := NewSender(w)
	if err := fill(s); err != nil {
		return err
	}
	_, err := s.End()
	return err
}

// SendFolder is Send for all that is in one folder.
func SendFolder(w io.Writer, folder string) error {
	return Send(w, func(s *Sender) error { return s.Add(folder, ".") })
}

// Learn reads what [Target.Describe] has written.
func (s *Sender) Learn(description io.Reader) error {
	return readEdits(description, func(e edit) error {
		if c := s.theirs[e.path]; e.verb == hasSums && c != nil {
			c.sums = append(c.sums, e.data...)
		} else {
			s.theirs[e.path] = &copied{verb: e.verb, size: e.number}
		}
		return nil
	})
}

// End closes a list, and returns how many bytes of files it has.
func (s *Sender) End() (listed int, err error) {
	listed, s.listed = s.listed, 0
	if err := (edit{verb: endOfList}).writeTo(s.out); err != nil {
		return 0, err
	}
	return listed, s.out.Flush()
}

// Add sends a file or folder, or what a link leads to, under another name. See [Walk] for what is left out.
func (s *Sender) Add(from, as string, leftOut ...string) error {
	from, err := filepath.EvalSymlinks(from)
	if err != nil {
		return err
	}
	_, err = s.addTree(from, as, leftOut)
	return err
}

// Sync makes what the target has at or below a name the same as from, which need not exist.
func (s *Sender) Sync(from, as string) error {
	present, err := s.addTree(from, as, nil)
	if err != nil {
		return err
	}
	return s.Drop(func(name string) bool { return !present[name] && (name == as || isBelow(name, as)) })
}

func isBelow(name, folder string) bool { return strings.HasPrefix(name, folder+"/") }

func (s *Sender) addTree(from, as string, leftOut []string) (present map[string]bool, err error) {
	present = map[string]bool{}
	return present, Walk(from, as, leftOut, func(file, name string, info fs.FileInfo) (err error) {
		switch c := s.theirs[name]; {
		case info.IsDir() && (c == nil || c.verb != isFolder):
			s.theirs[name] = &copied{verb: isFolder}
			err = headOf(name, info).writeTo(s.out)
		case !info.IsDir() && (c == nil || !c.current(info)):
			err = s.AddFile(file, name, false)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // A running job has just removed it.
		}
		present[name] = true
		return err
	})
}

// Drop has the target remove the names that are gone.
func (s *Sender) Drop(gone func(name string) bool) error {
	names := slices.DeleteFunc(slices.Collect(maps.Keys(s.theirs)), func(name string) bool { return !gone(name) })
	slices.Sort(names)
	for _, name := range names {
		delete(s.theirs, name)
		if err := (edit{verb: isGone, path: name}).writeTo(s.out); err != nil {
			return err
		}
	}
	return nil
}

// HasSent reports whether the target's file of that name has come from this sender, or been compared by it.
func (s *Sender) HasSent(name string) bool {
	return s.theirs[name] != nil && s.theirs[name].read != nil
}

// AddFile sends one file, or gives [fs.ErrNotExist]. With grown, it is known only
// to have been added to since it was last sent, so its start is not read again.
func (s *Sender) AddFile(from, as string, grown bool) error {
	began := time.Now()
	file, err := os.Open(from)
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
	now := &copied{verb: headOf(as, info).verb, size: info.Size(), read: info, settled: began.Sub(info.ModTime()).Abs() > coarseClock}
	if old := s.theirs[as]; grown && s.HasSent(as) {
		wholeBlocks := min(old.size, now.size) / blockSize
		now.sums = slices.Clip(old.sums[:wholeBlocks*sumSize])
	}
	return s.addBlocks(file, as, now)
}

// AddBytes sends a file that is at hand.
func (s *Sender) AddBytes(data []byte, as string) error {
	return s.addBlocks(bytes.NewReader(data), as, &copied{verb: isFile, size: int64(len(data))})
}

// addBlocks sends those that the target lacks, from the first that now has no sum of.
func (s *Sender) addBlocks(file io.ReaderAt, name string, now *copied) error {
	var old copied
	if s.theirs[name] != nil {
		old = *s.theirs[name]
	}
	s.theirs[name] = now
	if old.verb == isFolder {
		if err := s.Drop(func(other string) bool { return isBelow(other, name) }); err != nil {
			return err
		}
	}
	if old.verb != now.verb || old.size != now.size {
		if err := (edit{verb: now.verb, path: name, number: now.size}).writeTo(s.out); err != nil {
			return err
		}
	}
	end, err := eachBlock(file, int64(len(now.sums)/sumSize)*blockSize, now.size, func(offset int64, block []byte) error {
		sum, at := sumOf(block), len(now.sums)
		now.sums = append(now.sums, sum[:]...)
		if len(old.sums) >= len(now.sums) && [sumSize]byte(old.sums[at:]) == sum {
			return nil
		}
		s.listed += len(block)
		return edit{hasBlock, name, offset, block}.writeTo(s.out)
	})
	if err != nil || end == now.size {
		return err
	}
	// The file has just been cut. Its copy must not end in zeros that it never had.
	now.size, now.settled = end, false
	return edit{verb: now.verb, path: name, number: end}.writeTo(s.out)
}
