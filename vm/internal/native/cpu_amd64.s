//go:build linux || darwin || freebsd || windows

#include "funcdata.h"

// Generated code switches the stacks, so that this is an ordinary frame to Go.

// func enter(m *machine, ctx *mach.Context, gate uintptr)
TEXT ·enter(SB), 0, $16-24
	NO_LOCAL_POINTERS
	MOVQ ctx+8(FP), AX
	MOVQ gate+16(FP), DX
	CALL DX

	// The gate keeps this address, and native code always jumps back to it.
	MOVQ  m+0(FP), AX
	MOVQ  AX, 0(SP)
	CALL  ·serve(SB)
	MOVQ  8(SP), DX
	TESTQ DX, DX
	JZ    done
	MOVQ  ctx+8(FP), AX
	JMP   DX

done:
	RET
