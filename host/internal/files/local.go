package files

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/godwit-vm/godwit/stdlib"
)

// Local keeps some files open, and gathers small writes. Tasks may share it,
// and then see each other's writes at once.
type Local struct {
	tree Tree

	mu       sync.Mutex
	handles  []*handle        // the most recently used last
	failed   map[string]error // late failures that nobody has been told of
	unsynced map[string]bool  // written to since the last durable flush
}

const mostHandles = 64

// NewLocal returns the files of a tree.
func NewLocal(tree Tree) *Local {
	return &Local{tree: tree, failed: map[string]error{}, unsynced: map[string]bool{}}
}

// Start is [Tree.Start].
func (f *Local) Start() (folder string, confined bool) { return f.tree.Start() }

// handle returns an open file.
func (f *Local) handle(path string, flag int) (*handle, error) {
	for i, h := range slices.Backward(f.handles) {
		if h.path == path && h.flag == flag {
			if i < len(f.handles)-1 {
				f.handles = append(slices.Delete(f.handles, i, i+1), h)
			}
			return h, nil
		}
	}
	return f.open(path, flag, 0)
}

func (f *Local) open(path string, flag, once int) (*handle, error) {
	f.drain()
	if len(f.handles) == mostHandles {
		// A pipe would lose its place.
		oldest := f.handles[max(0, slices.IndexFunc(f.handles, func(h *handle) bool { return !h.stream }))]
		f.release(func(h *handle) bool { return h == oldest })
	}
	file, err := f.tree.OpenFile(path, flag|once, 0o666)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	h := &handle{path: path, flag: flag, file: file, info: info, stream: !info.Mode().IsRegular()}
	f.handles = append(f.handles, h)
	return h, nil
}

// drain writes out all the buffers: two paths may name one file.
func (f *Local) drain() {
	for _, h := range f.handles {
		f.drainOne(h)
	}
}

func (f *Local) drainOne(h *handle) {
	if len(h.pending) > 0 {
		f.note(h, h.drain())
	}
}

// note records a write to a file, and how it went.
func (f *Local) note(h *handle, err error) {
	if !h.stream {
		f.unsynced[h.path] = true
	}
	if err != nil && f.failed[h.path] == nil {
		f.failed[h.path] = err
	}
}

// failure returns a file's late failure, once.
func (f *Local) failure(path string) error {
	if len(f.failed) == 0 {
		return nil
	}
	defer delete(f.failed, path)
	return f.failed[path]
}

// release closes the handles that are picked.
func (f *Local) release(pick func(*handle) bool) {
	f.handles = slices.DeleteFunc(f.handles, func(h *handle) bool {
		if !pick(h) {
			return false
		}
		f.drainOne(h)
		if err := h.file.Close(); err != nil && h.flag != os.O_RDONLY {
			f.note(h, err)
		}
		return true
	})
}

func regular(h *handle) bool { return !h.stream }

// ReadAt implements stdlib.Files.
func (f *Local) ReadAt(path string, p []byte, offset int64) (int, error) {
	f.mu.Lock()
	f.drain()
	h, err := f.handle(path, os.O_RDONLY)
	if err == nil && h.stream {
		// A pipe may keep its reader waiting, but must not keep the other tasks.
		f.mu.Unlock()
		return h.readStream(p, offset)
	}
	defer f.mu.Unlock()
	if err != nil {
		return 0, err
	}
	return withoutEOF(h.file.ReadAt(p, offset))
}

const appending = os.O_WRONLY | os.O_APPEND | os.O_CREATE

// WriteAt implements stdlib.Files.
func (f *Local) WriteAt(path string, data []byte, offset int64) error {
	return f.write(path, os.O_WRONLY, data, offset)
}

// Append implements stdlib.Files.
func (f *Local) Append(path string, data []byte) error { return f.write(path, appending, data, 0) }

func (f *Local) write(path string, flag int, data []byte, offset int64) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	h, err := f.handle(path, flag)
	if err != nil {
		return err
	}
	// Writes to one file must land in their order, whichever handle took them.
	for _, other := range f.handles {
		if other != h && len(other.pending) > 0 && os.SameFile(other.info, h.info) {
			f.drainOne(other)
		}
	}
	if !h.continuesAt(offset) || len(h.pending)+len(data) > handleBuffer {
		f.drainOne(h)
		h.offset = offset
	}
	if len(data) > handleBuffer || h.stream {
		f.note(h, h.put(data))
	} else {
		h.pending = append(h.pending, data...)
	}
	return f.failure(path)
}

// Create implements stdlib.Files.
func (f *Local) Create(path string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.release(func(h *handle) bool { return h.path == path })
	delete(f.failed, path)
	h, err := f.open(path, os.O_WRONLY, os.O_CREATE|os.O_TRUNC)
	if err == nil {
		f.note(h, nil)
	}
	return err
}

// Close implements stdlib.Files.
func (f *Local) Close(path string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.release(func(h *handle) bool { return h.path == path })
	return f.failure(path)
}

// Stat implements stdlib.Files.
func (f *Local) Stat(path string) (stdlib.FileInfo, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	// Another file may have taken the name since it was opened.
	f.release(func(h *handle) bool { return h.path == path && !h.stream })
	f.drain()
	info, err := f.tree.Stat(path)
	if err != nil {
		return stdlib.FileInfo{}, belowFile(err)
	}
	return stdlib.FileInfo{Size: info.Size(), Folder: info.IsDir(), Stream: !info.IsDir() && !info.Mode().IsRegular(), Modified: info.ModTime()}, nil
}

// belowFile takes a path that leads through a file to be absent.
func belowFile(err error) error {
	if errors.Is(err, syscall.ENOTDIR) {
		return fs.ErrNotExist
	}
	return err
}

// List implements stdlib.Files.
func (f *Local) List(path string) ([]stdlib.Entry, error) {
	if info, err := f.tree.Stat(path); err != nil {
		return nil, belowFile(err)
	} else if !info.IsDir() {
		return nil, fs.ErrNotExist
	}
	folder, err := f.tree.OpenFile(path, os.O_RDONLY, 0)
	if err != nil {
		return nil, err
	}
	defer folder.Close() //nolint:errcheck // It was only read.
	found, err := folder.ReadDir(-1)
	entries := make([]stdlib.Entry, len(found))
	for i, entry := range found {
		entries[i] = stdlib.Entry{Name: entry.Name(), Folder: entry.IsDir()}
	}
	return entries, err
}

// Remove implements stdlib.Files.
func (f *Local) Remove(path string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.release(regular) // Windows keeps a file that is open, under any name.
	delete(f.unsynced, path)
	return f.tree.Remove(path)
}

// Rename implements stdlib.Files.
func (f *Local) Rename(from, to string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.release(regular)
	err := f.tree.Rename(from, to)
	if link, ok := errors.AsType[*os.LinkError](err); ok {
		return link.Err
	}
	if err == nil && f.unsynced[from] {
		delete(f.unsynced, from)
		f.unsynced[to] = true
	}
	return err
}

// Mkdir implements stdlib.Files.
func (f *Local) Mkdir(path string) error { return f.tree.MkdirAll(path, 0o777) }

// Flush implements stdlib.Files. It leaves no regular file open.
func (f *Local) Flush(durable bool) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.release(regular)
	if durable {
		for path := range f.unsynced {
			// One that cannot be opened has been taken away or protected since.
			if file, err := f.tree.OpenFile(path, os.O_WRONLY, 0); err == nil {
				if err := cmp.Or(file.Sync(), file.Close()); err != nil && !errors.Is(err, errors.ErrUnsupported) && !errors.Is(err, syscall.EINVAL) {
					f.failed[path] = err
				}
			}
		}
		clear(f.unsynced)
	}
	if len(f.failed) == 0 {
		return nil
	}
	path := slices.Min(slices.Collect(maps.Keys(f.failed)))
	err := f.failure(path)
	return fmt.Errorf("cannot write %q: %w", path, cmp.Or(errors.Unwrap(err), err))
}

// Truncate cuts a file to a size.
func (f *Local) Truncate(path string, size int64) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.drain()
	h, err := f.handle(path, os.O_WRONLY)
	if err != nil {
		return err
	}
	f.note(h, nil)
	return h.file.Truncate(size)
}
