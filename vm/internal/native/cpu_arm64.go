//go:build linux || darwin || freebsd || windows

package native

import (
	"runtime"
	"unsafe"

	"github.com/godwit-vm/godwit/vm/internal/native/internal/arm64"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/mach"
)

var backend mach.Backend = arm64.Backend{}

// enter runs native code, and calls serve each time that it comes back.
func enter(m *machine, ctx *mach.Context, gate uintptr)

// syncInstructions makes new code visible to every core's instruction fetch.
// No core can have fetched from these pages before, since they have never been
// executable.
func syncInstructions(code unsafe.Pointer, size uintptr) {
	if runtime.GOOS != "windows" { // there it is the system's job, and Seal has asked
		cleanCaches(uintptr(code), uintptr(code)+size)
	}
}

func cleanCaches(from, to uintptr)
