package mach

import "unsafe"

// Native code has a stack of its own, since Go may move a goroutine's. It lies
// in a region that is aligned to its size, with the Context at the bottom, so
// the stack pointer alone finds the Context, and shows when the stack is full.
const (
	RegionSize = 8 << 20
	// The stack is full when no bit of StackMask is set in the stack pointer.
	// Below that there is still room for two frames.
	StackFloor   = 64 << 10
	StackMask    = RegionSize - StackFloor
	MaxFrameSize = 16 << 10
	// A native frame has at least this for each bytecode frame that waits in it.
	BytesPerCall = 32

	MaxInlined = 8    // bytecode frames in one native frame
	MaxArgs    = 1024 // of a call, a helper or an entry
)

// A Context is what native code and Go pass each other. To go to Go, code saves
// Exit, Resume, SP and Fuel, takes up Go's stack and frame pointers, and jumps
// to GoPC. Go jumps back to Resume with the Context's address in a register.
// Neither is a call, so the CPU goes on predicting returns on both sides.
type Context struct {
	GoSP, GoFP, GoPC uint64
	Exit             uint64 // an *Exit, or 0 after a return
	Resume           uint64
	SP               uint64
	Fuel             int64 // steps left; a Step leaves when this goes below 0
	HeapBase         uint64
	Target           uint64 // for the gate
	Result           uint64 // of a Helper
	Regs             [64]uint64
	Args             [MaxArgs]uint64
}

// The offsets of a Context's fields.
const (
	GoSPAt     = int64(unsafe.Offsetof(Context{}.GoSP))
	GoFPAt     = int64(unsafe.Offsetof(Context{}.GoFP))
	GoPCAt     = int64(unsafe.Offsetof(Context{}.GoPC))
	ExitAt     = int64(unsafe.Offsetof(Context{}.Exit))
	ResumeAt   = int64(unsafe.Offsetof(Context{}.Resume))
	SPAt       = int64(unsafe.Offsetof(Context{}.SP))
	FuelAt     = int64(unsafe.Offsetof(Context{}.Fuel))
	HeapBaseAt = int64(unsafe.Offsetof(Context{}.HeapBase))
	TargetAt   = int64(unsafe.Offsetof(Context{}.Target))
	ResultAt   = int64(unsafe.Offsetof(Context{}.Result))
	regsAt     = int64(unsafe.Offsetof(Context{}.Regs))
	argsAt     = int64(unsafe.Offsetof(Context{}.Args))
)

// RegAt returns the offset at which a register is saved.
func RegAt(r Reg) int64 { return regsAt + 8*int64(r) }

// ArgAt returns the offset of one of Args.
func ArgAt(i int64) int64 { return argsAt + 8*i }
