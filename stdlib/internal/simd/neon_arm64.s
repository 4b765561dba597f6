#include "go_asm.h"
#include "textflag.h"

// Go's assembler lacks these instructions on pairs of floats. The operands are the numbers of registers.
#define FADD(n, m, to) WORD $(0x4e60d400 | (m)<<16 | (n)<<5 | (to))
#define FSUB(n, m, to) WORD $(0x4ee0d400 | (m)<<16 | (n)<<5 | (to))
#define FMUL(n, m, to) WORD $(0x6e60dc00 | (m)<<16 | (n)<<5 | (to))
#define FDIV(n, m, to) WORD $(0x6e60fc00 | (m)<<16 | (n)<<5 | (to))
#define FSQRT(n, to) WORD $(0x6ee1f800 | (n)<<5 | (to))
#define FADDP(n, to) WORD $(0x7e70d800 | (n)<<5 | (to))

// In every loop R0 is the output, R1 and R2 are the inputs, and R3 counts down.
#define BINARY(OP) \
loop: \
	VLD1.P 64(R1), [V0.D2, V1.D2, V2.D2, V3.D2]; \
	VLD1.P 64(R2), [V4.D2, V5.D2, V6.D2, V7.D2]; \
	OP(0, 4, 0); \
	OP(1, 5, 1); \
	OP(2, 6, 2); \
	OP(3, 7, 3); \
	VST1.P [V0.D2, V1.D2, V2.D2, V3.D2], 64(R0); \
	SUBS   $const_group, R3; \
	BGT    loop

TEXT ·addNEON(SB), NOSPLIT, $0-32
	MOVD out+0(FP), R0
	MOVD a+8(FP), R1
	MOVD b+16(FP), R2
	MOVD n+24(FP), R3
	BINARY(FADD)
	RET

TEXT ·subNEON(SB), NOSPLIT, $0-32
	MOVD out+0(FP), R0
	MOVD a+8(FP), R1
	MOVD b+16(FP), R2
	MOVD n+24(FP), R3
	BINARY(FSUB)
	RET

TEXT ·mulNEON(SB), NOSPLIT, $0-32
	MOVD out+0(FP), R0
	MOVD a+8(FP), R1
	MOVD b+16(FP), R2
	MOVD n+24(FP), R3
	BINARY(FMUL)
	RET

TEXT ·divNEON(SB), NOSPLIT, $0-32
	MOVD out+0(FP), R0
	MOVD a+8(FP), R1
	MOVD b+16(FP), R2
	MOVD n+24(FP), R3
	BINARY(FDIV)
	RET

TEXT ·sqrtNEON(SB), NOSPLIT, $0-24
	MOVD out+0(FP), R0
	MOVD a+8(FP), R1
	MOVD n+16(FP), R3

loop:
	VLD1.P 64(R1), [V0.D2, V1.D2, V2.D2, V3.D2]
	FSQRT(0, 0)
	FSQRT(1, 1)
	FSQRT(2, 2)
	FSQRT(3, 3)
	VST1.P [V0.D2, V1.D2, V2.D2, V3.D2], 64(R0)
	SUBS   $const_group, R3
	BGT    loop
	RET

TEXT ·addScaledNEON(SB), NOSPLIT, $0-32
	MOVD y+0(FP), R0
	MOVD x+8(FP), R1
	MOVD n+16(FP), R3
	MOVD scale+24(FP), R2
	VDUP R2, V8.D2

loop:
	VLD1   (R0), [V0.D2, V1.D2, V2.D2, V3.D2]
	VLD1.P 64(R1), [V4.D2, V5.D2, V6.D2, V7.D2]
	VFMLA  V8.D2, V4.D2, V0.D2
	VFMLA  V8.D2, V5.D2, V1.D2
	VFMLA  V8.D2, V6.D2, V2.D2
	VFMLA  V8.D2, V7.D2, V3.D2
	VST1.P [V0.D2, V1.D2, V2.D2, V3.D2], 64(R0)
	SUBS   $const_group, R3
	BGT    loop
	RET

// ADD4 adds the four registers from one number on to the four from another.
#define ADD4(from, to) \
	FADD(to, from, to); \
	FADD(to+1, from+1, to+1); \
	FADD(to+2, from+2, to+2); \
	FADD(to+3, from+3, to+3)

#define CLEAR(v) VEOR v.B16, v.B16, v.B16

TEXT ·sumNEON(SB), NOSPLIT, $0-24
	MOVD a+0(FP), R1
	MOVD n+8(FP), R3
	CLEAR(V0); CLEAR(V1); CLEAR(V2); CLEAR(V3)
	CLEAR(V4); CLEAR(V5); CLEAR(V6); CLEAR(V7)
	CLEAR(V8); CLEAR(V9); CLEAR(V10); CLEAR(V11)
	CLEAR(V12); CLEAR(V13); CLEAR(V14); CLEAR(V15)

loop:
	VLD1.P 64(R1), [V16.D2, V17.D2, V18.D2, V19.D2]
	ADD4(16, 0)
	VLD1.P 64(R1), [V20.D2, V21.D2, V22.D2, V23.D2]
	ADD4(20, 4)
	VLD1.P 64(R1), [V24.D2, V25.D2, V26.D2, V27.D2]
	ADD4(24, 8)
	VLD1.P 64(R1), [V28.D2, V29.D2, V30.D2, V31.D2]
	ADD4(28, 12)
	SUBS   $const_Lanes, R3
	BGT    loop

	ADD4(8, 0)
	ADD4(12, 4)
	ADD4(4, 0)
	FADD(0, 2, 0)
	FADD(1, 3, 1)
	FADD(0, 1, 0)
	FADDP(0, 0)
	FMOVD F0, ret+16(FP)
	RET

// Each row of the tile is four vectors.
#define STEP(row, factor, w, x, y, z) \
	VLD1R.P 8(row), [factor.D2]; \
	VFMLA   V16.D2, factor.D2, w.D2; \
	VFMLA   V17.D2, factor.D2, x.D2; \
	VFMLA   V18.D2, factor.D2, y.D2; \
	VFMLA   V19.D2, factor.D2, z.D2

TEXT ·tileNEON(SB), NOSPLIT, $0-40
	MOVD depth+0(FP), R3
	MOVD a+8(FP), R4
	MOVD b+16(FP), R2
	MOVD c+24(FP), R8
	MOVD rowBytes+32(FP), R1
	ADD  $(8*const_Depth), R4, R5
	ADD  $(8*const_Depth), R5, R6
	ADD  $(8*const_Depth), R6, R7
	ADD  R1, R8, R9
	ADD  R1, R9, R10
	ADD  R1, R10, R11
	VLD1 (R8), [V0.D2, V1.D2, V2.D2, V3.D2]
	VLD1 (R9), [V4.D2, V5.D2, V6.D2, V7.D2]
	VLD1 (R10), [V8.D2, V9.D2, V10.D2, V11.D2]
	VLD1 (R11), [V12.D2, V13.D2, V14.D2, V15.D2]

loop:
	VLD1.P 64(R2), [V16.D2, V17.D2, V18.D2, V19.D2]
	STEP(R4, V20, V0, V1, V2, V3)
	STEP(R5, V21, V4, V5, V6, V7)
	STEP(R6, V22, V8, V9, V10, V11)
	STEP(R7, V23, V12, V13, V14, V15)
	SUBS   $1, R3
	BGT    loop

	VST1 [V0.D2, V1.D2, V2.D2, V3.D2], (R8)
	VST1 [V4.D2, V5.D2, V6.D2, V7.D2], (R9)
	VST1 [V8.D2, V9.D2, V10.D2, V11.D2], (R10)
	VST1 [V12.D2, V13.D2, V14.D2, V15.D2], (R11)
	RET
