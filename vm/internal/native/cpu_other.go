//go:build !((amd64 || arm64) && (linux || darwin || freebsd || windows))

package native

import (
	"unsafe"

	"github.com/godwit-vm/godwit/vm/internal/native/internal/mach"
)

// There is no back end here, so nothing reaches the functions below.
var backend mach.Backend

func enter(*machine, *mach.Context, uintptr) { panic("native: no back end") }

func syncInstructions(unsafe.Pointer, uintptr) {}
