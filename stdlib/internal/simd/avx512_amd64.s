#include "go_asm.h"
#include "textflag.h"

// In every loop DI is the output, SI and DX are the inputs, AX is the index, and CX its end.
#define NEXT(label) \
	ADDQ $8, AX; \
	CMPQ AX, CX; \
	JLT  label

// A long array comes a little at a time, in turn with others, which the CPU does not foresee by itself.
#define FETCH(p) PREFETCHT0 2048(p)(AX*8)

#define BINARY(OP) \
	XORQ    AX, AX; \
loop: \
	FETCH(SI); \
	FETCH(DX); \
	FETCH(DI); \
	VMOVUPD (SI)(AX*8), Z0; \
	OP      (DX)(AX*8), Z0, Z0; \
	VMOVUPD Z0, (DI)(AX*8); \
	NEXT(loop); \
	VZEROUPPER

TEXT ·addAVX512(SB), NOSPLIT, $0-32
	MOVQ out+0(FP), DI
	MOVQ a+8(FP), SI
	MOVQ b+16(FP), DX
	MOVQ n+24(FP), CX
	BINARY(VADDPD)
	RET

TEXT ·subAVX512(SB), NOSPLIT, $0-32
	MOVQ out+0(FP), DI
	MOVQ a+8(FP), SI
	MOVQ b+16(FP), DX
	MOVQ n+24(FP), CX
	BINARY(VSUBPD)
	RET

TEXT ·mulAVX512(SB), NOSPLIT, $0-32
	MOVQ out+0(FP), DI
	MOVQ a+8(FP), SI
	MOVQ b+16(FP), DX
	MOVQ n+24(FP), CX
	BINARY(VMULPD)
	RET

TEXT ·divAVX512(SB), NOSPLIT, $0-32
	MOVQ out+0(FP), DI
	MOVQ a+8(FP), SI
	MOVQ b+16(FP), DX
	MOVQ n+24(FP), CX
	BINARY(VDIVPD)
	RET

TEXT ·sqrtAVX512(SB), NOSPLIT, $0-24
	MOVQ out+0(FP), DI
	MOVQ a+8(FP), SI
	MOVQ n+16(FP), CX
	XORQ AX, AX

loop:
	VSQRTPD (SI)(AX*8), Z0
	VMOVUPD Z0, (DI)(AX*8)
	NEXT(loop)
	VZEROUPPER
	RET

TEXT ·addScaledAVX512(SB), NOSPLIT, $0-32
	MOVQ         y+0(FP), DI
	MOVQ         x+8(FP), SI
	MOVQ         n+16(FP), CX
	VBROADCASTSD scale+24(FP), Z1
	XORQ         AX, AX

loop:
	VMOVUPD     (DI)(AX*8), Z0
	VFMADD231PD (SI)(AX*8), Z1, Z0
	VMOVUPD     Z0, (DI)(AX*8)
	NEXT(loop)
	VZEROUPPER
	RET

TEXT ·sumAVX512(SB), NOSPLIT, $0-24
	MOVQ   a+0(FP), SI
	MOVQ   n+8(FP), CX
	VXORPD X0, X0, X0
	VXORPD X1, X1, X1
	VXORPD X2, X2, X2
	VXORPD X3, X3, X3

loop:
	VADDPD 0(SI), Z0, Z0
	VADDPD 64(SI), Z1, Z1
	VADDPD 128(SI), Z2, Z2
	VADDPD 192(SI), Z3, Z3
	ADDQ   $(8*const_Lanes), SI
	SUBQ   $const_Lanes, CX
	JGT    loop

	VADDPD        Z2, Z0, Z0
	VADDPD        Z3, Z1, Z1
	VADDPD        Z1, Z0, Z0
	VEXTRACTF64X4 $1, Z0, Y1
	VADDPD        Y1, Y0, Y0
	VEXTRACTF128  $1, Y0, X1
	VADDPD        X1, X0, X0
	VHADDPD       X0, X0, X0
	VZEROUPPER
	MOVSD         X0, ret+16(FP)
	RET

// These load the table's entry for the next byte of R11. That is quicker than a gather.
#define FIND \
	MOVBQZX R11, R10; \
	SHRQ    $8, R11; \
	ADDQ    R10, R10

#define FIRST(to) \
	FIND; \
	VMOVUPD (R9)(R10*8), to

#define INSERT(part, to) \
	FIND; \
	VINSERTF32X4 $part, (R9)(R10*8), to, to

TEXT ·expAVX512(SB), NOSPLIT, $0-40
	MOVQ         out+0(FP), DI
	MOVQ         a+8(FP), SI
	MOVQ         n+16(FP), CX
	MOVQ         recipe+24(FP), R8
	VBROADCASTSD 0(R8), Z6       // Limit
	VBROADCASTSD 8(R8), Z7       // StepsPerUnit
	VBROADCASTSD 16(R8), Z8      // Rounder
	VBROADCASTSD 24(R8), Z9      // StepHead
	VBROADCASTSD 32(R8), Z10     // NegativeRest
	VBROADCASTSD 40(R8), Z11     // Curve
	VBROADCASTSD 48(R8), Z12
	VBROADCASTSD 56(R8), Z13
	VBROADCASTSD 64(R8), Z14
	MOVQ         72(R8), R9      // Table
	MOVQ         $0x7fffffffffffffff, AX
	VMOVQ        AX, X15
	VBROADCASTSD X15, Z15
	XORQ         AX, AX

loop:
	FETCH(SI)
	FETCH(DI)
	VMOVUPD (SI)(AX*8), Z0
	VPANDQ   Z0, Z15, Z1
	VCMPPD   $5, Z6, Z1, K1 // not less, which a NaN is too
	KORTESTW K1, K1
	JNE      done

	// The number of steps is in the low bits of Z1, and Z0 becomes the rest, r.
	VMULPD Z7, Z0, Z1
	VADDPD Z8, Z1, Z1
	VSUBPD Z8, Z1, Z2
	VMULPD Z9, Z2, Z3
	VSUBPD Z3, Z0, Z0
	VMULPD Z10, Z2, Z2
	VADDPD Z2, Z0, Z0

	// Z4 becomes the power of two, and Z5 its excess.
	VPMOVQB Z1, X4
	VMOVQ   X4, R11
	FIRST(X2)
	FIRST(X3)
	INSERT(1, Z2)
	INSERT(1, Z3)
	INSERT(2, Z2)
	INSERT(2, Z3)
	INSERT(3, Z2)
	INSERT(3, Z3)
	VUNPCKLPD Z3, Z2, Z4
	VUNPCKHPD Z3, Z2, Z5
	VPSRLQ    $8, Z1, Z1
	VPSLLQ    $52, Z1, Z1
	VPADDQ    Z1, Z4, Z4

	// Z2 becomes the curve.
	VMULPD Z0, Z0, Z1
	VMULPD Z12, Z0, Z2
	VADDPD Z11, Z2, Z2
	VMULPD Z1, Z2, Z2
	VMULPD Z14, Z0, Z3
	VADDPD Z13, Z3, Z3
	VMULPD Z1, Z1, Z1
	VMULPD Z1, Z3, Z3
	VADDPD Z3, Z2, Z2

	VADDPD  Z0, Z5, Z5
	VADDPD  Z2, Z5, Z5
	VMULPD  Z4, Z5, Z5
	VADDPD  Z4, Z5, Z5
	VMOVUPD Z5, (DI)(AX*8)
	NEXT(loop)

done:
	VZEROUPPER
	MOVQ AX, done+32(FP)
	RET

// Each row of the tile is three vectors.
#define LOAD(x, y, z) \
	VMOVUPD (R8), x; \
	VMOVUPD 64(R8), y; \
	VMOVUPD 128(R8), z; \
	ADDQ    R9, R8

#define STEP(row, x, y, z) \
	VBROADCASTSD (row*8*const_Depth)(SI), Z27; \
	VFMADD231PD  Z24, Z27, x; \
	VFMADD231PD  Z25, Z27, y; \
	VFMADD231PD  Z26, Z27, z

#define STORE(x, y, z) \
	VMOVUPD    x, (DI); \
	VMOVUPD    y, 64(DI); \
	VMOVUPD    z, 128(DI); \
	ADDQ       R9, DI

TEXT ·tileAVX512(SB), NOSPLIT, $0-40
	MOVQ depth+0(FP), CX
	MOVQ a+8(FP), SI
	MOVQ b+16(FP), DX
	MOVQ c+24(FP), DI
	MOVQ rowBytes+32(FP), R9
	MOVQ DI, R8
	LOAD(Z0, Z1, Z2)
	LOAD(Z3, Z4, Z5)
	LOAD(Z6, Z7, Z8)
	LOAD(Z9, Z10, Z11)
	LOAD(Z12, Z13, Z14)
	LOAD(Z15, Z16, Z17)
	LOAD(Z18, Z19, Z20)
	LOAD(Z21, Z22, Z23)

loop:
	VMOVUPD (DX), Z24
	VMOVUPD 64(DX), Z25
	VMOVUPD 128(DX), Z26
	STEP(0, Z0, Z1, Z2)
	STEP(1, Z3, Z4, Z5)
	STEP(2, Z6, Z7, Z8)
	STEP(3, Z9, Z10, Z11)
	STEP(4, Z12, Z13, Z14)
	STEP(5, Z15, Z16, Z17)
	STEP(6, Z18, Z19, Z20)
	STEP(7, Z21, Z22, Z23)
	ADDQ $8, SI
	ADDQ $192, DX
	DECQ CX
	JGT  loop

	STORE(Z0, Z1, Z2)
	STORE(Z3, Z4, Z5)
	STORE(Z6, Z7, Z8)
	STORE(Z9, Z10, Z11)
	STORE(Z12, Z13, Z14)
	STORE(Z15, Z16, Z17)
	STORE(Z18, Z19, Z20)
	STORE(Z21, Z22, Z23)
	VZEROUPPER
	RET
