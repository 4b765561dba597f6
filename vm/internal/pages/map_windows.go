package pages

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

var flushInstructionCache = windows.NewLazySystemDLL("kernel32.dll").NewProc("FlushInstructionCache")

// Map returns n bytes of zeroed, writable memory that Go's collector ignores.
func Map(n int) ([]byte, error) {
	at, err := windows.VirtualAlloc(0, uintptr(n), windows.MEM_RESERVE|windows.MEM_COMMIT, windows.PAGE_READWRITE)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&at)), n), nil
}

// Unmap gives back what Map or Resize returned.
func Unmap(mem []byte) { _ = windows.VirtualFree(address(mem), 0, windows.MEM_RELEASE) } // fails only for memory that is not mapped

// Seal makes whole pages of mapped memory executable, and no longer writable.
func Seal(mem []byte) error {
	var old uint32
	if err := windows.VirtualProtect(address(mem), uintptr(len(mem)), windows.PAGE_EXECUTE_READ, &old); err != nil {
		return err
	}
	if ok, _, err := flushInstructionCache.Call(uintptr(windows.CurrentProcess()), address(mem), uintptr(len(mem))); ok == 0 {
		return err
	}
	return nil
}

func address(mem []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(mem))) }
