package pages

import (
	"os"
	"syscall"
	"unsafe"
)

// These are from xnu's codesign.h and cs_blobs.h.
const (
	csOpsStatus = 0
	csRuntime   = 0x10000
)

// Hardened reports whether the program was signed for the hardened runtime, or may have
// been. There [Seal] succeeds, and the system kills the process when it runs the page.
func Hardened() bool {
	var flags uint32
	_, _, errno := syscall.Syscall6(syscall.SYS_CSOPS, uintptr(os.Getpid()), csOpsStatus, uintptr(unsafe.Pointer(&flags)), unsafe.Sizeof(flags), 0, 0)
	return errno != 0 || flags&csRuntime != 0
}
