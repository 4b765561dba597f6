// Package vm runs Godwit bytecode.
//
// A [Program] is verified code with its Go functions bound. A [Task] is one
// run of it. Whenever [Task.Run] is not running, the task is plain data: it
// can be inspected, hashed, or written out and restored on any other CPU.
// The package does no I/O and reads no clock.
//
// Embedders may rely on [Engine] and its values. The rest is exported for Godwit's
// other folders, and is no promise.
package vm

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/heap"
	"github.com/godwit-vm/godwit/vm/internal/interp"
)

// A Program is ready to run. Any number of tasks may share it, at once.
type Program struct {
	code   *bytecode.Program
	layout *heap.Layout
	image  *interp.Image
	sites  []site  // for each of the image's instructions
	bound  []*Func // for each import
	starts starts
	fates  func() []fate // for each instruction; found at the first error
	spare  sync.Pool     // of tasks: see Task.Recycle
	tier   tier

	// These are for a debugger: see WithTraps.
	traps   bytecode.Traps
	trapped []bool // for each of the image's instructions
	stepper *interp.Stepper
}

// A site is an instruction with what the slow paths need to know of it.
type site struct {
	*bytecode.Instr
	goFunc    *Func             // that it calls
	goTypes   []bytecode.TypeID // of its parameters, then its result
	bit       uint64            // its own in Task.wereLong, shared with every 64th
	fn        int32
	key       bytecode.TypeID // of the key that it looks up in a map, if that is a reference; otherwise Void
	safePoint bool
	writes    bool
	dst, arg  bytecode.TypeID // the types of Dst and of the first argument
}

// MissingError lists the Go functions that a program needs and the host lacks,
// each with the signature that it is wanted with.
type MissingError struct{ Funcs []string }

func (e *MissingError) Error() string {
	return "the program needs functions that this host does not have: " + strings.Join(e.Funcs, "; ")
}

// Load verifies a program and binds its imports to funcs. It keeps both.
func Load(units []*bytecode.Unit, funcs []Func) (*Program, error) {
	code, err := bytecode.Link(units...)
	if err != nil {
		return nil, err
	}
	return load(code, funcs)
}

// Extend is Load for the program's own units followed by more.
func (p *Program) Extend(units []*bytecode.Unit, funcs []Func) (*Program, error) {
	code, err := p.code.Extend(units...)
	if err != nil {
		return nil, err
	}
	return load(code, funcs)
}

func load(code *bytecode.Program, funcs []Func) (_ *Program, err error) {
	p := &Program{code: code, layout: heap.NewLayout(code)}
	p.fates = sync.OnceValue(p.findFates)
	if err := p.bind(funcs); err != nil {
		return nil, err
	}
	if p.image, err = interp.Lower(p.layout, nil); err != nil {
		return nil, err
	}
	p.sites = make([]site, 0, len(p.image.Code))
	for id, f := range code.Funcs {
		for pc := range f.Code {
			in := &f.Code[pc]
			s := site{Instr: in, fn: int32(id), safePoint: in.Op.Info().Flags&bytecode.SafePoint != 0, writes: in.Writes()}
			s.key = keyType(f, in)
			s.bit = 1 << (len(p.sites) % 64)
			if s.writes {
				s.dst = f.Regs[in.Dst]
			}
			if len(in.Args) > 0 {
				s.arg = f.Regs[in.Args[0]]
			}
			if in.Op == bytecode.CallGo {
				s.goFunc, s.goTypes = p.bound[in.Imm], code.Types.At(code.Imports[in.Imm].Type).Elems
			}
			p.sites = append(p.sites, s)
		}
	}
	return p, nil
}

// Code returns the program's bytecode, which must not be changed.
func (p *Program) Code() *bytecode.Program { return p.code }

func (p *Program) bind(funcs []Func) error {
	var missing []string
	for _, imp := range p.code.Imports {
		signature := p.code.Types.Name(imp.Type)
		i := slices.IndexFunc(funcs, func(f Func) bool {
			return f.Name == imp.Name && (f.Signature == signature || matchSignature(f.Signature, signature))
		})
		if i < 0 {
			missing = append(missing, fmt.Sprintf("%q as %q", imp.Name, signature))
			continue
		}
		p.bound = append(p.bound, &funcs[i])
	}
	if missing != nil {
		return &MissingError{missing}
	}
	return nil
}

// matchSignature reports whether a signature fits a pattern in which _ stands
// for any one type.
func matchSignature(pattern, signature string) bool {
	for {
		literal, rest, wild := strings.Cut(pattern, "_")
		var ok bool
		if signature, ok = strings.CutPrefix(signature, literal); !ok || !wild {
			return ok && signature == ""
		}
		end, depth := 0, 0
		for ; end < len(signature) && (depth > 0 || !strings.ContainsRune(",:)]}", rune(signature[end]))); end++ {
			switch signature[end] {
			case '(', '[', '{':
				depth++
			case ')', ']', '}':
				depth--
			}
		}
		if strings.HasPrefix(rest, "?") && end > 0 {
			end--
		}
		pattern, signature = rest, signature[end:]
	}
}

// locate returns the function that holds an instruction, and the place in it.
func (p *Program) locate(at uint32) (f *bytecode.Func, id, pc int) {
	id = int(p.sites[at].fn)
	return p.code.Funcs[id], id, int(at - p.image.Funcs[id].Start)
}

func keyType(f *bytecode.Func, in *bytecode.Instr) bytecode.TypeID {
	switch in.Op {
	case bytecode.MapGet, bytecode.MapFind, bytecode.MapGetOr, bytecode.MapHas, bytecode.MapSet, bytecode.MapRemove:
		if key := f.Regs[in.Args[1]]; key.IsRef() {
			return key
		}
	}
	return bytecode.Void
}
