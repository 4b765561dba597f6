package compiler

import (
	"slices"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// pageLen is the number of instructions in each full page of a codeBuffer.
const pageLen = 4096

// A codeBuffer gathers a function's instructions. It grows by pages, since one
// slice would leave four times its own size behind as garbage on the way.
type codeBuffer struct {
	full [][]bytecode.Instr
	last []bytecode.Instr
}

func (b *codeBuffer) len() int { return len(b.full)*pageLen + len(b.last) }

func (b *codeBuffer) add(in bytecode.Instr) {
	if len(b.last) == pageLen {
		b.full = append(b.full, b.last)
		b.last = make([]bytecode.Instr, 0, pageLen)
	}
	b.last = append(b.last, in)
}

func (b *codeBuffer) at(pc int) *bytecode.Instr {
	if page := pc / pageLen; page < len(b.full) {
		return &b.full[page][pc%pageLen]
	}
	return &b.last[pc%pageLen]
}

// joined returns all the instructions.
func (b *codeBuffer) joined() []bytecode.Instr { return slices.Concat(append(b.full, b.last)...) }
