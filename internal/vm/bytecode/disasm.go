package bytecode

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Disassemble lists the program's functions as text.
func (p *Program) Disassemble() string {
	var out strings.Builder
	for id, f := range p.Funcs {
		if id > 0 {
			out.WriteByte('\n')
		}
		fmt.Fprintf(&out, "%s: %s  # %s\n", plain(f.Name), plain(p.Types.Name(f.Type)), plain(f.File))
		for r, t := range f.Regs {
			fmt.Fprintf(&out, "       r%d: %s\n", r, plain(p.Types.Name(t)))
		}
		for pc := range f.Code {
			in := &f.Code[pc]
			fmt.Fprintf(&out, "%5d  %-44s # line %d\n", pc, p.describe(f, in, false), in.Line)
		}
		for _, h := range f.Handlers {
			fmt.Fprintf(&out, "       catch %d..%d into r%d, -> %d\n", h.Start, h.End, h.Reg, h.Target)
		}
	}
	return out.String()
}

// describe spells one well-formed instruction.
func (p *Program) describe(f *Func, in *Instr, withTypes bool) string {
	reg := func(r Reg) string {
		if withTypes {
			return fmt.Sprintf("r%d:%s", r, plain(p.Types.Name(f.Regs[r])))
		}
		return fmt.Sprintf("r%d", r)
	}
	var words []string
	if in.Writes() {
		words = append(words, reg(in.Dst), "=")
	}
	words = append(words, in.Op.String())
	if kind := in.Op.Info().Imm; kind != ImmNone && kind != ImmTarget {
		words = append(words, p.describeImm(kind, in.Imm))
	}
	for _, r := range in.Args {
		words = append(words, reg(r))
	}
	if in.Op.Info().Imm == ImmTarget {
		words = append(words, fmt.Sprintf("-> %d", in.Imm))
	}
	return strings.Join(words, " ")
}

func (p *Program) describeImm(kind ImmKind, imm int64) string {
	switch kind {
	case ImmFloat:
		return strconv.FormatFloat(math.Float64frombits(uint64(imm)), 'g', -1, 64)
	case ImmStr:
		return strconv.Quote(p.Strs[imm])
	case ImmFunc:
		return plain(p.Funcs[imm].Name)
	case ImmImport:
		return plain(p.Imports[imm].Name)
	case ImmGlobal:
		return plain(p.Globals[imm].Name)
	case ImmType:
		return plain(p.Types.Name(TypeID(imm)))
	case ImmField:
		return fmt.Sprintf(".%d", imm)
	}
	return strconv.FormatInt(imm, 10)
}

// plain escapes what a terminal would act on: names come from a file that
// anyone may have made.
func plain(name string) string {
	quoted := strconv.Quote(name)
	return quoted[1 : len(quoted)-1]
}
