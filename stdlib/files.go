package stdlib

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/internal/table"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/stdlib/internal/text"
	"github.com/godwit-vm/godwit/stdlib/internal/window"
	"github.com/godwit-vm/godwit/vm"
)

// Errors that a host's [Files] and [System] wrap, to choose what the task sees.
// Any other error is thrown with kind io.
var (
	// ErrDenied is thrown with kind denied. It is for what the host forbids,
	// and not for what the operating system does.
	ErrDenied = errors.New("not allowed")
	// ErrLater says that an operation on a file has done nothing, and cannot for
	// now. The task is left waiting with a [Stalled] request. It is for a home
	// that is out of reach: an ordinary round trip should block, since a gzip
	// file must be unpacked from its start again afterwards.
	ErrLater = errors.New("out of reach for now")
)

// Files is all that a task does to files. No operation depends on an earlier
// one, so each can be sent to another machine, logged or repeated.
//
// A path is as the program wrote it, and is never empty. A method may keep the
// path, but not the data. Writes may be buffered, so long as every later
// operation sees them; a late failure is reported by Close or Flush.
type Files interface {
	// ReadAt fills some of p, and returns 0 only at the end of the file.
	ReadAt(path string, p []byte, offset int64) (n int, err error)
	// WriteAt writes to a file that exists.
	WriteAt(path string, data []byte, offset int64) error
	// Append adds to the end of a file, which it makes if need be. After a
	// crash, it is for the host to skip those that had been done.
	Append(path string, data []byte) error
	// Create makes a file, or empties it.
	Create(path string) error
	// Close says that the task is done with a file for now, and that others
	// should see what it wrote. The file may be used again.
	Close(path string) error

	// Stat follows links. It is called whenever a file is opened to be read.
	// Its error for an absent file wraps fs.ErrNotExist.
	Stat(path string) (FileInfo, error)
	// List gives what a folder holds, in any order.
	List(path string) ([]Entry, error)
	// Remove removes a file or an empty folder.
	Remove(path string) error
	// Rename replaces any file at to.
	Rename(from, to string) error
	// Mkdir makes a folder and its parents, unless it is there.
	Mkdir(path string) error

	// Flush lets others see all that was written, and if durable is set, puts it
	// on disk. Only the host calls it, through [FileView.Flush].
	Flush(durable bool) error
}

// A Holder is a [Files] that wants to know which files the program has open.
type Holder interface {
	// Hold is called with true when a file has been opened, and false when it is closed.
	Hold(path string, open bool)
}

// A Recorder is a [Files] that logs what is read, so that lost work can read it again.
// How a call is cut into operations depends on what has been read ahead, so it counts the calls.
type Recorder interface {
	// Begin is called whenever a call is tried. With opens, it opens a file to read it.
	Begin(opens bool)
	// End is called once for each call, when it has returned or thrown.
	End()
	// Recorded returns how much of the start of a file goes in the log whole.
	Recorded() int64
}

// FileInfo describes a file or folder.
type FileInfo struct {
	Size   int64
	Folder bool
	// Stream is for a pipe or a device, which cannot be read twice.
	Stream bool
	// Modified may be left out.
	Modified time.Time
}

// An Entry is one name in a folder.
type Entry struct {
	Name   string
	Folder bool // false for a link to one
}

// A FileWorld is a [World] that has files. In any other, fs and csv throw denied.
type FileWorld interface {
	// FileView returns the same view each time, and no other task's.
	FileView() *FileView
}

// A FileView is one task's way to its files, with what it has read ahead. None
// of it is the task's state: a new view is as good as an old one.
type FileView struct {
	Files Files // if nil, the task has none

	readers []*reader // the most recently used last
	// call is the read that is under way, if it may be made again, and got how much that has gone through.
	call *vm.Call
	got  int64
}

// Flush forgets what was read ahead, and calls [Files.Flush]. Call it with true
// before a task is saved, and with false when it ends or before something else
// may use its files.
func (v *FileView) Flush(durable bool) error {
	if v.Files == nil {
		return nil
	}
	// A stream cannot be read again, and to unpack a large file again is slow.
	// A small one is fetched anew, since the log after a checkpoint must have all of it.
	small := v.recorded()
	v.readers = slices.DeleteFunc(v.readers, func(r *reader) bool {
		return r.sized && (r.Coding() == window.Plain || durable && *r.fetched <= small)
	})
	return v.Files.Flush(durable)
}

func (v *FileView) recorded() int64 {
	if recorder, ok := v.Files.(Recorder); ok {
		return recorder.Recorded()
	}
	return 0
}

// progress lets a long read be stopped. A task that is saved meanwhile reads all of
// it again, so that is only for a file whose start is not all in the log.
func (v *FileView) progress(bytes int) {
	const long = 4 << 20
	v.got += int64(bytes)
	if v.call != nil && v.got > max(long, v.recorded()) {
		v.call.Yield()
	}
}

type reader struct {
	*window.Window
	path, cleaned string
	fetched       *int64    // how far the file has been read
	sized         bool      // known to be a regular file, not a pipe
	row           table.Row // room for one
}

const mostReaders = 128

// reader returns one that can go on from an offset. It makes no call on Files.
func (v *FileView) reader(name string, coding window.Coding, offset int64) *reader {
	for i, r := range slices.Backward(v.readers) {
		if r.path == name && r.Coding() == coding && r.Reaches(offset) {
			if i < len(v.readers)-1 {
				v.readers = append(slices.Delete(v.readers, i, i+1), r)
			}
			return r
		}
	}
	name = strings.Clone(name)
	fetched := new(int64)
	return v.keep(name, window.New(v.source(name, fetched), coding), fetched)
}

func (v *FileView) keep(name string, w *window.Window, fetched *int64) *reader {
	if len(v.readers) == mostReaders {
		v.readers = slices.Delete(v.readers, 0, 1)
	}
	w.Progress = v.progress
	r := &reader{Window: w, path: name, cleaned: path.Clean(name), fetched: fetched, sized: true}
	v.readers = append(v.readers, r)
	return r
}

func (v *FileView) source(name string, fetched *int64) window.Source {
	return func(p []byte, offset int64) (int, error) {
		n, err := v.Files.ReadAt(name, p, offset)
		*fetched = max(*fetched, offset+int64(n))
		return n, err
	}
}

// open reads a file afresh. Unless it is wanted raw, it finds the file's coding.
func (v *FileView) open(name string, raw bool) (*reader, error) {
	v.forget(name)
	info, err := v.Files.Stat(name)
	if err != nil {
		return nil, err
	}
	if info.Folder {
		return nil, errors.New("it is a folder; fs.list gives the names in it")
	}
	fetched := new(int64)
	w := window.New(v.source(name, fetched), window.Plain)
	if !raw {
		if w, err = w.Decoded(strings.EqualFold(path.Ext(name), ".gz")); err != nil {
			return nil, err
		}
	}
	r := v.keep(name, w, fetched)
	r.sized = info.Size > 0
	return r, nil
}

// forget drops what was read ahead in a file.
func (v *FileView) forget(name string) {
	if len(v.readers) > 0 {
		cleaned := path.Clean(name)
		v.readers = slices.DeleteFunc(v.readers, func(r *reader) bool { return r.cleaned == cleaned })
	}
}

// A fileCall is a call that works on the file which its first argument names:
// either as a path, or as the first field of a record.
type fileCall struct {
	*vm.Call
	*FileView
	path string // not to be kept
}

// A mistake is an error of kind value.
type mistake string

func (m mistake) Error() string { return string(m) }

func usesFiles(function string) bool {
	module, _, _ := strings.Cut(function, ".")
	return module == "fs" || module == "file" || module == "csv"
}

func pathArgument(c *vm.Call) string {
	arg := c.Arg(0)
	if arg.Type() >= bytecode.FirstType && c.Types().Kind(arg.Type()) == bytecode.KindRecord && len(c.Types().At(arg.Type()).Elems) > 0 {
		arg = arg.Field(0)
	}
	if arg.Type() != bytecode.Str {
		return "" // Only a stranger's program can have it so.
	}
	return arg.View()
}

// onFile describes a function that needs files. It must be safe to call again
// after an error, which is told as "cannot <verb> <path>".
func onFile(name, signature, verb string, call func(fileCall) error) vm.Func {
	return vm.Func{Name: name, Signature: signature, Call: func(c *vm.Call) {
		f := fileCall{Call: c, path: pathArgument(c)}
		if world, ok := c.Env().(FileWorld); ok {
			f.FileView = world.FileView()
		}
		switch {
		case f.FileView == nil || f.Files == nil:
			c.Throw("denied", "cannot %s %s: this task has been given no files", verb, text.QuotePath(f.path))
		case f.path == "":
			c.Throw("io", "cannot %s \"\": the path is empty; the current folder is \".\"", verb)
		default:
			f.make(verb, call)
		}
	}}
}

func (f fileCall) make(verb string, call func(fileCall) error) {
	recorder, records := f.Files.(Recorder)
	opens := strings.HasSuffix(f.Name(), ".open")
	if records {
		recorder.Begin(opens)
	}
	f.call, f.got = f.Call, 0
	if opens { // It has looked at the file, which is logged.
		f.call = nil
	}
	err := call(f)
	if records && !errors.Is(err, ErrLater) {
		recorder.End()
	}
	if err != nil {
		f.fail(verb, err)
	}
}

// name returns a path that may be kept.
func (f fileCall) name() string { return strings.Clone(f.path) }

// hold tells a [Holder] of the call's file, unless the call failed with err.
func (f fileCall) hold(open bool, err error) error {
	if holder, ok := f.Files.(Holder); ok && err == nil {
		holder.Hold(f.name(), open)
	}
	return err
}

func (f fileCall) fail(verb string, err error) {
	kind := "io"
	if _, ok := errors.AsType[mistake](err); ok {
		kind = "value"
	} else if errors.Is(err, ErrDenied) {
		kind = "denied"
	} else if errors.Is(err, ErrLater) {
		f.Wait([]byte(stalledNote))
		return
	}
	cause := err.Error()
	if errors.Is(err, fs.ErrNotExist) {
		cause = "there is no such file or folder"
	} else if inner, ok := err.(*fs.PathError); ok {
		cause = inner.Err.Error() // Its own path is the host's, not the program's.
	}
	f.Throw(kind, "cannot %s %s: %s", verb, text.QuotePath(f.path), cause)
}
