#include "go_asm.h"
#include "textflag.h"

// In every loop DI is the output, SI and DX are the inputs, AX is the index, and CX its end.
#define NEXT(label) \
	ADDQ $4, AX; \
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
	VMOVUPD (SI)(AX*8), Y0; \
	OP      (DX)(AX*8), Y0, Y0; \
	VMOVUPD Y0, (DI)(AX*8); \
	NEXT(loop); \
	VZEROUPPER

TEXT ·addAVX2(SB), NOSPLIT, $0-32
	MOVQ out+0(FP), DI
	MOVQ a+8(FP), SI
	MOVQ b+16(FP), DX
	MOVQ n+24(FP), CX
	BINARY(VADDPD)
	RET

TEXT ·subAVX2(SB), NOSPLIT, $0-32
	MOVQ out+0(FP), DI
	MOVQ a+8(FP), SI
	MOVQ b+16(FP), DX
	MOVQ n+24(FP), CX
	BINARY(VSUBPD)
	RET

TEXT ·mulAVX2(SB), NOSPLIT, $0-32
	MOVQ out+0(FP), DI
	MOVQ a+8(FP), SI
	MOVQ b+16(FP), DX
	MOVQ n+24(FP), CX
	BINARY(VMULPD)
	RET

TEXT ·divAVX2(SB), NOSPLIT, $0-32
	MOVQ out+0(FP), DI
	MOVQ a+8(FP), SI
	MOVQ b+16(FP), DX
	MOVQ n+24(FP), CX
	BINARY(VDIVPD)
	RET

TEXT ·sqrtAVX2(SB), NOSPLIT, $0-24
	MOVQ out+0(FP), DI
	MOVQ a+8(FP), SI
	MOVQ n+16(FP), CX
	XORQ AX, AX

loop:
	VSQRTPD (SI)(AX*8), Y0
	VMOVUPD Y0, (DI)(AX*8)
	NEXT(loop)
	VZEROUPPER
	RET

TEXT ·addScaledAVX2(SB), NOSPLIT, $0-32
	MOVQ         y+0(FP), DI
	MOVQ         x+8(FP), SI
	MOVQ         n+16(FP), CX
	VBROADCASTSD scale+24(FP), Y1
	XORQ         AX, AX

loop:
	VMOVUPD     (DI)(AX*8), Y0
	VFMADD231PD (SI)(AX*8), Y1, Y0
	VMOVUPD     Y0, (DI)(AX*8)
	NEXT(loop)
	VZEROUPPER
	RET

TEXT ·sumAVX2(SB), NOSPLIT, $0-24
	MOVQ   a+0(FP), SI
	MOVQ   n+8(FP), CX
	VXORPD X0, X0, X0
	VXORPD X1, X1, X1
	VXORPD X2, X2, X2
	VXORPD X3, X3, X3
	VXORPD X4, X4, X4
	VXORPD X5, X5, X5
	VXORPD X6, X6, X6
	VXORPD X7, X7, X7

loop:
	VADDPD 0(SI), Y0, Y0
	VADDPD 32(SI), Y1, Y1
	VADDPD 64(SI), Y2, Y2
	VADDPD 96(SI), Y3, Y3
	VADDPD 128(SI), Y4, Y4
	VADDPD 160(SI), Y5, Y5
	VADDPD 192(SI), Y6, Y6
	VADDPD 224(SI), Y7, Y7
	ADDQ   $(8*const_Lanes), SI
	SUBQ   $const_Lanes, CX
	JGT    loop

	VADDPD        Y4, Y0, Y0
	VADDPD        Y5, Y1, Y1
	VADDPD        Y6, Y2, Y2
	VADDPD        Y7, Y3, Y3
	VADDPD        Y2, Y0, Y0
	VADDPD        Y3, Y1, Y1
	VADDPD        Y1, Y0, Y0
	VEXTRACTF128  $1, Y0, X1
	VADDPD        X1, X0, X0
	VHADDPD       X0, X0, X0
	VZEROUPPER
	MOVSD         X0, ret+16(FP)
	RET

DATA lowBytes<>+0(SB)/8, $0x0c080400
GLOBL lowBytes<>(SB), RODATA|NOPTR, $16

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
	VINSERTF128 $part, (R9)(R10*8), to, to

TEXT ·expAVX2(SB), NOSPLIT, $0-40
	MOVQ         out+0(FP), DI
	MOVQ         a+8(FP), SI
	MOVQ         n+16(FP), CX
	MOVQ         recipe+24(FP), R8
	VBROADCASTSD 0(R8), Y6       // Limit
	VBROADCASTSD 8(R8), Y7       // StepsPerUnit
	VBROADCASTSD 16(R8), Y8      // Rounder
	VBROADCASTSD 24(R8), Y9      // StepHead
	VBROADCASTSD 32(R8), Y10     // NegativeRest
	VBROADCASTSD 40(R8), Y11     // Curve
	VBROADCASTSD 48(R8), Y12
	VBROADCASTSD 56(R8), Y13
	VBROADCASTSD 64(R8), Y14
	MOVQ         72(R8), R9      // Table
	MOVQ         $0x7fffffffffffffff, AX
	VMOVQ        AX, X15
	VBROADCASTSD X15, Y15
	XORQ         AX, AX

loop:
	FETCH(SI)
	FETCH(DI)
	VMOVUPD (SI)(AX*8), Y0
	VANDPD  Y0, Y15, Y1
	VCMPPD  $5, Y6, Y1, Y1 // not less, which a NaN is too
	VTESTPD Y1, Y1
	JNE     done

	// The number of steps is in the low bits of Y1, and Y0 becomes the rest, r.
	VMULPD Y7, Y0, Y1
	VADDPD Y8, Y1, Y1
	VSUBPD Y8, Y1, Y2
	VMULPD Y9, Y2, Y3
	VSUBPD Y3, Y0, Y0
	VMULPD Y10, Y2, Y2
	VADDPD Y2, Y0, Y0

	// Y4 becomes the power of two, and Y5 its excess.
	VEXTRACTI128 $1, Y1, X4
	VSHUFPS      $0x88, X4, X1, X4
	VPSHUFB      lowBytes<>(SB), X4, X4
	VMOVQ        X4, R11
	FIRST(X2)
	FIRST(X3)
	INSERT(1, Y2)
	INSERT(1, Y3)
	VUNPCKLPD Y3, Y2, Y4
	VUNPCKHPD Y3, Y2, Y5
	VPSRLQ    $8, Y1, Y1
	VPSLLQ    $52, Y1, Y1
	VPADDQ    Y1, Y4, Y4

	// Y2 becomes the curve.
	VMULPD Y0, Y0, Y1
	VMULPD Y12, Y0, Y2
	VADDPD Y11, Y2, Y2
	VMULPD Y1, Y2, Y2
	VMULPD Y14, Y0, Y3
	VADDPD Y13, Y3, Y3
	VMULPD Y1, Y1, Y1
	VMULPD Y1, Y3, Y3
	VADDPD Y3, Y2, Y2

	VADDPD  Y0, Y5, Y5
	VADDPD  Y2, Y5, Y5
	VMULPD  Y4, Y5, Y5
	VADDPD  Y4, Y5, Y5
	VMOVUPD Y5, (DI)(AX*8)
	NEXT(loop)

done:
	VZEROUPPER
	MOVQ AX, done+32(FP)
	RET

// Each row of the tile is three vectors.
#define LOAD(x, y, z) \
	VMOVUPD (R8), x; \
	VMOVUPD 32(R8), y; \
	VMOVUPD 64(R8), z; \
	ADDQ    R9, R8

#define STEP(row, x, y, z) \
	VBROADCASTSD (row*8*const_Depth)(SI), Y15; \
	VFMADD231PD  Y12, Y15, x; \
	VFMADD231PD  Y13, Y15, y; \
	VFMADD231PD  Y14, Y15, z

#define STORE(x, y, z) \
	VMOVUPD    x, (DI); \
	VMOVUPD    y, 32(DI); \
	VMOVUPD    z, 64(DI); \
	ADDQ       R9, DI

TEXT ·tileAVX2(SB), NOSPLIT, $0-40
	MOVQ depth+0(FP), CX
	MOVQ a+8(FP), SI
	MOVQ b+16(FP), DX
	MOVQ c+24(FP), DI
	MOVQ rowBytes+32(FP), R9
	MOVQ DI, R8
	LOAD(Y0, Y1, Y2)
	LOAD(Y3, Y4, Y5)
	LOAD(Y6, Y7, Y8)
	LOAD(Y9, Y10, Y11)

loop:
	VMOVUPD (DX), Y12
	VMOVUPD 32(DX), Y13
	VMOVUPD 64(DX), Y14
	STEP(0, Y0, Y1, Y2)
	STEP(1, Y3, Y4, Y5)
	STEP(2, Y6, Y7, Y8)
	STEP(3, Y9, Y10, Y11)
	ADDQ $8, SI
	ADDQ $96, DX
	DECQ CX
	JGT  loop

	STORE(Y0, Y1, Y2)
	STORE(Y3, Y4, Y5)
	STORE(Y6, Y7, Y8)
	STORE(Y9, Y10, Y11)
	VZEROUPPER
	RET
