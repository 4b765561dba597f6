//go:build linux || darwin || freebsd || windows

package native

import (
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/godwit-vm/godwit/vm/internal/native/internal/amd64"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/mach"
)

var backend = func() mach.Backend {
	if !cpu.X86.HasSSE41 {
		return nil
	}
	return amd64.Backend{AVX: cpu.X86.HasAVX}
}()

// enter runs native code, and calls serve each time that it comes back.
func enter(m *machine, ctx *mach.Context, gate uintptr)

// syncInstructions has nothing to do: this CPU keeps its caches in step.
func syncInstructions(unsafe.Pointer, uintptr) {}
