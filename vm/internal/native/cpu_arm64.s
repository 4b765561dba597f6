//go:build linux || darwin || freebsd || windows

#include "funcdata.h"
#include "textflag.h"

// Generated code switches the stacks, so that this is an ordinary frame to Go.

// func enter(m *machine, ctx *mach.Context, gate uintptr)
TEXT ·enter(SB), 0, $16-24
	NO_LOCAL_POINTERS
	MOVD ctx+8(FP), R16
	MOVD gate+16(FP), R17
	ISB  $15 // another core may have written the code
	CALL (R17)

	// The gate keeps this address, and native code always jumps back to it.
	MOVD m+0(FP), R0
	MOVD R0, 8(RSP)
	CALL ·serve(SB)
	MOVD 16(RSP), R17
	CBZ  R17, done
	MOVD ctx+8(FP), R16
	JMP  (R17)

done:
	RET

// The register that gives the size of a cache line cannot be read on every
// system, so this steps by the least size that there is.

// func cleanCaches(from, to uintptr)
TEXT ·cleanCaches(SB), NOSPLIT, $0-16
	MOVD from+0(FP), R1
	MOVD to+8(FP), R2
	MOVD R1, R0

data:
	DC  CVAU, R0
	ADD $16, R0
	CMP R2, R0
	BLO data
	DSB $11 // inner shareable
	MOVD R1, R0

	// Some of Apple's CPUs need a barrier after every 20 of these, as its own
	// sys_icache_invalidate has. R3 counts them down.
batch:
	MOVD $20, R3

instructions:
	WORD $0xd50b7520 // IC IVAU, R0
	ADD  $16, R0
	CMP  R2, R0
	BHS  finish
	SUB  $1, R3
	CBNZ R3, instructions
	DSB  $11
	B    batch

finish:
	DSB  $11
	ISB  $15
	RET
