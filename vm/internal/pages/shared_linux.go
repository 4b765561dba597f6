package pages

import (
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// mostShared bounds the file descriptors that are spent on sharing.
const mostShared = 256

// Shared is memory that can lie in many mappings at once. Whoever writes to it there gets a page of their own.
type Shared struct {
	// Bytes may be written only where no mapping has them yet. They last as long as the Shared does.
	Bytes []byte
	fd    int
}

// all counts what is yet to be freed. Go's collector cannot see that memory, and so must be asked.
var all struct {
	sync.Mutex
	count, bytes, collectAt int64
}

func nextCollection() int64 { return 2*all.bytes + 64<<20 }

func reserve(n int) bool {
	all.Lock()
	due := all.bytes > all.collectAt
	if due || all.count == 0 {
		all.collectAt = nextCollection()
	}
	ok := all.count < mostShared
	if ok {
		all.count++
		all.bytes += int64(n)
	}
	all.Unlock()
	if due {
		runtime.GC()
	}
	return ok
}

func unreserve(n int) {
	all.Lock()
	defer all.Unlock()
	all.count--
	all.bytes -= int64(n)
	all.collectAt = min(all.collectAt, nextCollection())
}

// NewShared returns n bytes of zeros, or nil if the system has none to share.
func NewShared(n int) *Shared {
	if !reserve(n) {
		return nil
	}
	fd, err := unix.MemfdCreate("godwit-table", unix.MFD_CLOEXEC)
	if err != nil {
		unreserve(n)
		return nil
	}
	s := Shared{fd: fd}
	if unix.Ftruncate(fd, int64(n)) == nil {
		s.Bytes, _ = unix.Mmap(fd, 0, n, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED) // It gives nil.
	}
	free := func(s Shared) {
		Unmap(s.Bytes)
		_ = unix.Close(s.fd) // The mappings that have its pages keep them.
		unreserve(n)
	}
	if s.Bytes == nil {
		free(s)
		return nil
	}
	made := new(s)
	runtime.AddCleanup(made, free, s)
	return made
}

// MapOver puts the bytes from an offset on in the place of whole pages of a mapping, which [Resize] may then refuse.
// After an error those pages may be gone.
func (s *Shared) MapOver(mem []byte, offset int) error {
	defer runtime.KeepAlive(s)
	_, err := unix.MmapPtr(s.fd, int64(offset), unsafe.Pointer(unsafe.SliceData(mem)), uintptr(len(mem)), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_FIXED)
	return err
}

// Discard frees the pages of a mapping that begin in mem, whose start is that of a page. They must not be read again.
func Discard(mem []byte) { _ = unix.Madvise(mem, unix.MADV_DONTNEED) } // They go with their mapping in any case.
