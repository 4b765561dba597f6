package amd64

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"golang.org/x/arch/x86/x86asm"

	"github.com/godwit-vm/godwit/vm/internal/native/internal/mach"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/ssa"
)

func decode(t *testing.T, code []byte) (all []x86asm.Inst) {
	t.Helper()
	for len(code) > 0 {
		in, err := x86asm.Decode(code, 64)
		if err != nil || in.Op == 0 {
			t.Fatalf("cannot decode % x: %v", code, err)
		}
		all, code = append(all, in), code[in.Len:]
	}
	return all
}

func TestEveryAddressForm(t *testing.T) {
	for n := range 16 * 16 * 16 {
		r, base, index := mach.Reg(n&15), mach.Reg(n>>4&15), mach.Reg(n>>8)
		for i, disp := range []int64{0, 127, 128, -128, -129, math.MaxInt32} {
			m, want := mem(base, disp), x86asm.Mem{Base: x86asm.RAX + x86asm.Reg(base), Disp: disp}
			if index != rsp { // which cannot be one
				m.kind, m.index, m.scale = indexed, index, uint8(i%4)
				want.Index, want.Scale = x86asm.RAX+x86asm.Reg(index), 1<<m.scale
			}
			var e encoder
			e.op(opLoad, r, m)
			all := decode(t, e.code)
			got, _ := all[0].Args[1].(x86asm.Mem)
			if got.Disp = int64(int32(got.Disp)); got.Index == 0 {
				got.Scale = 0
			}
			if len(all) != 1 || all[0].Op != x86asm.MOV || all[0].Args[0] != x86asm.RAX+x86asm.Reg(r) || got != want {
				t.Fatalf("loading r%d from %+v gave %v", r, m, all)
			}
		}
	}
}

func TestJumpsReachTheirLabels(t *testing.T) {
	for gap := range 140 {
		var e encoder
		back, ahead := e.newLabel(), e.newLabel()
		e.bind(back)
		e.bytes(slices.Repeat([]byte{0x90}, gap)...)
		e.jump(ccLt, back)
		e.jump(always, ahead)
		e.align(32)
		e.bind(ahead)
		code := e.finish()
		all := decode(t, code)
		first, second := all[gap], all[gap+1]
		if first.Op != x86asm.JL || first.Args[0] != x86asm.Rel(-gap-first.Len) || len(code)%32 != 0 ||
			second.Op != x86asm.JMP || second.Args[0] != x86asm.Rel(len(code)-gap-first.Len-second.Len) ||
			slices.ContainsFunc(all[gap+2:], func(in x86asm.Inst) bool { return in.Op != x86asm.NOP }) {
			t.Fatalf("after %d bytes: %v", gap, all[gap:])
		}
	}
}

func TestInstructions(t *testing.T) {
	rbx, rsi, r9, x1, x9, k := mach.InReg(3), mach.InReg(6), mach.InReg(9), mach.InReg(33), mach.InReg(41), mach.Const
	op := func(op ssa.Op, dst mach.Loc, args ...mach.Loc) mach.Instr {
		return mach.Instr{Op: op, Dst: dst, Args: args}
	}
	for want, in := range map[string]mach.Instr{
		"mov r9d, 0x7":                                     op(ssa.Move, r9, k(7)),
		"mov r9, -0x7":                                     op(ssa.Move, r9, k(-7)),
		"mov rbx, 0x100000000":                             op(ssa.Move, rbx, k(1<<32)),
		"movq xmm9, rbx":                                   op(ssa.Move, x9, rbx),
		"movq r9, xmm1":                                    op(ssa.Move, r9, x1),
		"movsd qword ptr [rsp+0x10], xmm9":                 op(ssa.Move, mach.Loc{Kind: mach.InSlot, N: 2}, x9),
		"add rbx, 0x80":                                    op(ssa.Add, rbx, rbx, k(128)),
		"lea rbx, ptr [rsi+r9]":                            op(ssa.Add, rbx, rsi, r9),
		"mov rax, r9; mov r9, rsi; sub r9, rax":            op(ssa.Sub, r9, rsi, r9),
		"xor r9, rsi":                                      op(ssa.Xor, r9, rsi, r9),
		"lea rbx, ptr [r9+4*r9]":                           op(ssa.Mul, rbx, r9, k(5)),
		"imul rbx, r9, 0x7":                                op(ssa.Mul, rbx, r9, k(7)),
		"mov rax, r9; mul rsi; mov rbx, rdx":               op(ssa.MulHigh, rbx, rsi, r9),
		"mov rax, rsi; xor edx, edx; div r9; mov rbx, rdx": op(ssa.URem, rbx, rsi, r9),
		"sar r9, 0x3f":                                     op(ssa.Shr, r9, r9, k(63)),
		"rol r9, 0x7":                                      op(ssa.Rotl, r9, r9, k(7)),
		"bswap r9":                                         op(ssa.ByteSwap, r9, r9),
		"divsd xmm1, xmm9":                                 op(ssa.FDiv, x1, x1, x9),
		"minsd xmm9, xmm1":                                 op(ssa.FMin, x9, x1, x9),
		"sqrtsd xmm9, xmm9":                                op(ssa.FSqrt, x9, x9),
		"roundsd xmm9, xmm9, 0x9":                          op(ssa.FFloor, x9, x9),
		"cvttsd2si r9, xmm1":                               op(ssa.ToInt, r9, x1),
		"mov byte ptr [rbx], sil":                          {Op: ssa.Store, Width: 1, Args: []mach.Loc{rbx, k(0), rsi}},
		"mov esi, dword ptr [rbx+4*r9]":                    {Op: ssa.Load, Width: 4, Scale: 2, Dst: rsi, Args: []mach.Loc{rbx, r9}},
		"ucomisd xmm9, xmm1; setnbe al; movzx esi, al":     {Op: ssa.Compare, Cond: ssa.FLt, Dst: rsi, Args: []mach.Loc{x1, x9}},
		"cmp rbx, 0x1; cmovnl rsi, r9":                     {Op: ssa.Select, Cond: ssa.Lt, Dst: rsi, Args: []mach.Loc{rbx, k(1), rsi, r9}},
	} {
		var a assembler
		a.instruction(&in)
		var lines []string
		for _, in := range decode(t, a.finish()) {
			lines = append(lines, x86asm.IntelSyntax(in, 0, nil))
		}
		if got := strings.Join(lines, "; "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// The decoder above does not know AVX, so these bytes are GNU as's, with {vex3}.
func TestFloatArithmeticWithAVX(t *testing.T) {
	x1, x2, x9 := mach.InReg(33), mach.InReg(34), mach.InReg(41)
	for want, in := range map[string]mach.Instr{
		"c4 c1 6b 5c c9": {Op: ssa.FSub, Dst: x1, Args: []mach.Loc{x2, x9}}, // vsubsd xmm1, xmm2, xmm9
		"c4 61 73 5e ca": {Op: ssa.FDiv, Dst: x9, Args: []mach.Loc{x1, x2}}, // vdivsd xmm9, xmm1, xmm2
		"c4 e1 33 5d ca": {Op: ssa.FMin, Dst: x1, Args: []mach.Loc{x2, x9}}, // vminsd xmm1, xmm9, xmm2
	} {
		a := assembler{avx: true}
		a.instruction(&in)
		if got := fmt.Sprintf("% x", a.finish()); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTheGateEndsInAJumpToGo(t *testing.T) {
	if all := decode(t, Backend{}.Gate()); all[len(all)-1].Op != x86asm.JMP {
		t.Error(all)
	}
}
