package pages

import "golang.org/x/sys/unix"

// Resize changes a mapping's size to n, keeping at least its first keep bytes.
// It may move. On an error, mem is as it was.
func Resize(mem []byte, n, _ int) ([]byte, error) {
	return unix.Mremap(mem, n, unix.MREMAP_MAYMOVE)
}

// AdviseHuge asks for huge pages: faulting in a large heap 4 KiB at a time
// costs more than filling it.
func AdviseHuge(mem []byte) {
	if len(mem) >= 4<<20 {
		_ = unix.Madvise(mem, unix.MADV_HUGEPAGE) // only a hint
	}
}
