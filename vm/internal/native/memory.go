package native

import (
	"os"
	"sync"
	"unsafe"

	"github.com/godwit-vm/godwit/vm/internal/pages"
)

// maxCodeBytes bounds a program's machine code. Past it, the rest is interpreted.
const maxCodeBytes = 256 << 20

// codeMemory holds machine code. A page is written once and then sealed, so
// none is ever writable and executable, or changed while a CPU may be running it.
type codeMemory struct {
	chunks [][]byte
	free   []byte
	used   int
	count  int
}

// install returns the address of a copy of code, or 0 if the system refuses.
func (m *codeMemory) install(code []byte) uint64 {
	page := os.Getpagesize()
	size := (len(code) + page - 1) / page * page
	if m.used += size; code == nil || m.used > maxCodeBytes {
		return 0
	}
	if size > len(m.free) {
		chunk, err := pages.Map(int(pages.RoundUp(uint64(max(size, 16*page)))))
		if err != nil {
			return 0
		}
		m.chunks, m.free = append(m.chunks, chunk), chunk
	}
	mem := m.free[:size]
	m.free = m.free[size:]
	// If every function began a page, all would compete for the same cache sets.
	m.count++
	at := mem[64*(m.count*11%((size-len(code))/64+1)):]
	copy(at, code)
	if pages.Seal(mem) != nil {
		return 0
	}
	syncInstructions(unsafe.Pointer(&at[0]), uintptr(len(code)))
	return uint64(uintptr(unsafe.Pointer(&at[0])))
}

func (m *codeMemory) release() {
	for _, chunk := range m.chunks {
		pages.Unmap(chunk)
	}
}

// gate is the address of the code by which Go enters, or 0.
var gate = sync.OnceValue(func() uint64 {
	if backend == nil || pages.Hardened() {
		return 0
	}
	return new(codeMemory).install(backend.Gate())
})

// Available reports whether this CPU has a back end, and this system allows
// executable memory.
func Available() bool { return gate() != 0 }

// Supported is like [Available], but does not ask the system.
func Supported() bool { return backend != nil }
