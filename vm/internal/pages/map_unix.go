//go:build unix

package pages

import "golang.org/x/sys/unix"

// Map returns n bytes of zeroed, writable memory that Go's collector ignores.
func Map(n int) ([]byte, error) {
	return unix.Mmap(-1, 0, n, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
}

// Unmap gives back what Map or Resize returned.
func Unmap(mem []byte) { _ = unix.Munmap(mem) } // fails only for memory that is not mapped

// Seal makes whole pages of mapped memory executable, and no longer writable.
func Seal(mem []byte) error { return unix.Mprotect(mem, unix.PROT_READ|unix.PROT_EXEC) }
