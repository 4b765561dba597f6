package arm64

import (
	"fmt"
	"math/bits"
	"strings"
	"testing"

	"golang.org/x/arch/arm64/arm64asm"

	"github.com/godwit-vm/godwit/vm/internal/native/internal/mach"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/ssa"
)

func disassemble(t *testing.T, code []byte) string {
	t.Helper()
	var lines []string
	for ; len(code) > 0; code = code[4:] {
		in, err := arm64asm.Decode(code)
		if err != nil {
			t.Fatalf("cannot decode % x: %v", code[:4], err)
		}
		lines = append(lines, strings.TrimSpace(arm64asm.GNUSyntax(in)))
	}
	return strings.Join(lines, "; ")
}

func TestEveryLogicalConstant(t *testing.T) {
	for ones := 1; ones < 64; ones++ {
		for turn := range 64 {
			n := bits.RotateLeft64(1<<ones-1, turn)
			imm, ok := logicalImm(int64(n))
			var e encoder
			e.op(opAndImm|imm, 1, 2, 0)
			if got := disassemble(t, e.finish()); !ok || got != fmt.Sprintf("and x1, x2, #%#x", n) {
				t.Fatalf("%#x gave %s", n, got)
			}
		}
	}
	for _, n := range []int64{0, -1, 0b101} {
		if _, ok := logicalImm(n); ok {
			t.Errorf("encoded %#x", n)
		}
	}
}

func TestJumpsReachTheirLabels(t *testing.T) {
	var e encoder
	back, ahead := e.newLabel(), e.newLabel()
	e.bind(back)
	e.jump(always, ahead)
	e.jump(ccLt, back)
	e.refer(opCall, back)
	e.bind(ahead)
	if got := disassemble(t, e.finish()); got != "b .+0xc; b.lt .+0xfffffffffffffffc; bl .+0xfffffffffffffff8" {
		t.Error(got)
	}
	if e.align(reach); e.finish() != nil {
		t.Error("finished code that its branches cannot span")
	}
}

func TestInstructions(t *testing.T) {
	x1, x2, x24, d1, d29, k := mach.InReg(1), mach.InReg(2), mach.InReg(24), mach.InReg(33), mach.InReg(61), mach.Const
	op := func(op ssa.Op, dst mach.Loc, args ...mach.Loc) mach.Instr {
		return mach.Instr{Op: op, Dst: dst, Args: args}
	}
	load := func(width, scale uint8, disp int64, index mach.Loc) mach.Instr {
		return mach.Instr{Op: ssa.Load, Width: width, Scale: scale, Imm: disp, Dst: x1, Args: []mach.Loc{x2, index}}
	}
	for want, in := range map[string]mach.Instr{
		"mov x1, #0x0":                             op(ssa.Move, x1, k(0)),
		"mov x1, #0xfffffffffffffff9":              op(ssa.Move, x1, k(-7)),
		"mov x1, #0x5; movk x1, #0x3, lsl #48":     op(ssa.Move, x1, k(3<<48|5)),
		"fmov d29, x24":                            op(ssa.Move, d29, x24),
		"str d1, [sp,#16]":                         op(ssa.Move, mach.Loc{Kind: mach.InSlot, N: 2}, d1),
		"add x1, x2, #0xfff":                       op(ssa.Add, x1, x2, k(4095)),
		"sub x1, x2, #0x1, lsl #12":                op(ssa.Add, x1, x2, k(-4096)),
		"mov x17, #0x1001; add x1, x2, x17":        op(ssa.Add, x1, x2, k(4097)),
		"mul x1, x2, x24":                          op(ssa.Mul, x1, x2, x24),
		"umulh x1, x2, x24":                        op(ssa.MulHigh, x1, x2, x24),
		"udiv x27, x2, x24; msub x1, x27, x24, x2": op(ssa.URem, x1, x2, x24),
		"lsl x1, x2, #3":                           op(ssa.Shl, x1, x2, k(3)),
		"asr x1, x2, #63":                          op(ssa.Shr, x1, x2, k(63)),
		"lsr x1, x2, x24":                          op(ssa.Ushr, x1, x2, x24),
		"ror x1, x2, #57":                          op(ssa.Rotl, x1, x2, k(7)),
		"rev x1, x2":                               op(ssa.ByteSwap, x1, x2),
		"fdiv d1, d1, d29":                         op(ssa.FDiv, d1, d1, d29),
		"fcmp d29, d1; fcsel d1, d29, d1, mi":      op(ssa.FMin, d1, d1, d29),
		"frintm d1, d29":                           op(ssa.FFloor, d1, d29),
		"frintn d1, d29":                           op(ssa.FRound, d1, d29),
		"scvtf d1, x2":                             op(ssa.ToFloat, d1, x2),
		"fcvtzs x1, d29":                           op(ssa.ToInt, x1, d29),
		"ldr x1, [x2,#32760]":                      load(8, 0, 32760, k(0)),
		"mov x17, #0x8000; ldr x1, [x2,x17]":       load(8, 0, 32768, k(0)),
		"ldur x1, [x2,#-8]":                        load(8, 0, -8, k(0)),
		"ldr w1, [x2,x24,lsl #2]":                  load(4, 2, 0, x24),
		"add x16, x2, x24; ldrb w1, [x16,#1]":      load(1, 0, 1, x24),
		"fcmp d1, d29; cset x1, ls":                {Op: ssa.Compare, Cond: ssa.FLe, Dst: x1, Args: []mach.Loc{d1, d29}},
		"cmn x2, #0x1; csel x1, x2, x24, lt":       {Op: ssa.Select, Cond: ssa.Lt, Dst: x1, Args: []mach.Loc{x2, k(-1), x2, x24}},
	} {
		var a assembler
		a.instruction(&in)
		if got := disassemble(t, a.finish()); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTheGateKeepsOffReservedRegisters(t *testing.T) {
	code := disassemble(t, Backend{}.Gate())
	if !strings.HasSuffix(code, "br x17") || strings.Contains(code, " x18") || strings.Contains(code, " x28") || strings.Contains(code, " x29") {
		t.Error(code)
	}
}
