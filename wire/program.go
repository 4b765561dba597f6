package wire

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"io/fs"
	"slices"
	"sync"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// maxProgram is the most that a program's section may unpack to.
const maxProgram = 64 << 20

// A Hash is a SHA-256 digest.
type Hash [sha256.Size]byte

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// A Program is a list of units that have not been verified. It must not be
// changed or copied once one of its methods has been called.
type Program struct {
	// Source is a digest of the source files' text. Unlike the program's Hash,
	// it does not depend on where the files were, or on the compiler's release.
	Source Hash
	Units  []*bytecode.Unit
	// Files is that source, in the order in which it was read. It is nil in format 1, and for a session.
	Files []SourceFile

	once    sync.Once
	hash    Hash
	section []byte
}

// A SourceFile is one of those that a program was compiled from.
type SourceFile struct {
	Name string // Without its folder.
	Text []byte
}

// Reader returns a function that gives a compiler the program's source files, whatever their paths were.
func (p *Program) Reader() func(path string) ([]byte, error) {
	left := p.Files
	return func(string) ([]byte, error) {
		if len(left) == 0 {
			return nil, fs.ErrNotExist
		}
		text := left[0].Text
		left = left[1:]
		return text, nil
	}
}

// Hash returns the digest of the program's encoding, before compression.
func (p *Program) Hash() Hash {
	p.encode()
	return p.hash
}

// Bytes returns the program as a .gwc file.
func (p *Program) Bytes() []byte {
	p.encode()
	return slices.Concat(header(programMagic), p.section)
}

// encode waits until it is needed, since most runs never save.
func (p *Program) encode() {
	p.once.Do(func() {
		var c coder
		c.program(p)
		p.hash, p.section = sha256.Sum256(c.data), pack(c.data)
	})
}

// DecodeProgram reads a .gwc file.
func DecodeProgram(data []byte) (*Program, error) {
	_, section, err := cutHeader(data, programMagic, ErrNotProgram)
	if err != nil {
		return nil, err
	}
	return unpackProgram(section)
}

func unpackProgram(section []byte) (*Program, error) {
	raw, err := unpack(section, "program", maxProgram)
	if err != nil {
		return nil, err
	}
	p, c := new(Program), coder{data: raw, reading: true}
	c.program(p)
	if err := c.finish("program"); err != nil {
		return nil, err
	}
	p.once.Do(func() { p.hash, p.section = sha256.Sum256(raw), slices.Clone(section) })
	return p, nil
}

func (c *coder) program(p *Program) {
	c.fixed(p.Source[:])
	list(c, &p.Units, func(c *coder, u **bytecode.Unit) {
		if c.reading {
			*u = new(bytecode.Unit)
		}
		c.unit(*u)
	})
	// A snapshot copies its program's section as it is, so the header cannot tell which format that has.
	if !c.reading || len(c.data) > 0 {
		c.details(p)
	}
}

// details codes what came with format 2.
func (c *coder) details(p *Program) {
	list(c, &p.Files, func(c *coder, f *SourceFile) {
		c.text(&f.Name)
		c.bytes(&f.Text)
	})
	for _, u := range p.Units {
		for _, f := range u.Funcs {
			for i := range f.Vars {
				c.flag(&f.Vars[i].Kept)
			}
		}
	}
}

func (c *coder) unit(u *bytecode.Unit) {
	list(c, &u.Types, func(c *coder, t *bytecode.Type) {
		unsigned(c, &t.Kind)
		list(c, &t.Elems, unsigned)
		if t.Kind == bytecode.KindRecord {
			c.text(&t.Name)
			list(c, &t.Fields, (*coder).text)
			list(c, &t.Defaults, (*coder).text)
			c.recordSort(t)
		}
	})
	list(c, &u.Strs, (*coder).text)
	list(c, &u.Imports, func(c *coder, imp *bytecode.Import) {
		c.text(&imp.Name)
		unsigned(c, &imp.Type)
	})
	list(c, &u.Globals, func(c *coder, g *bytecode.Global) {
		c.text(&g.Name)
		unsigned(c, &g.Type)
	})
	list(c, &u.Funcs, func(c *coder, f **bytecode.Func) {
		if c.reading {
			*f = new(bytecode.Func)
		}
		c.function(*f)
	})
	list(c, &u.Params, func(c *coder, p *bytecode.Param) {
		unsigned(c, &p.Global)
		c.flag(&p.Required)
		c.text(&p.Default)
		c.text(&p.Doc)
	})
	unsigned(c, &u.Main)
}

func (c *coder) function(f *bytecode.Func) {
	c.text(&f.Name)
	c.text(&f.File)
	c.flag(&f.Library)
	unsigned(c, &f.Type)
	list(c, &f.Regs, unsigned)
	unsigned(c, &f.Captures)
	list(c, &f.Code, (*coder).instruction)
	list(c, &f.Handlers, func(c *coder, h *bytecode.Handler) {
		unsigned(c, &h.Start)
		unsigned(c, &h.End)
		unsigned(c, &h.Target)
		unsigned(c, &h.Reg)
	})
	list(c, &f.Vars, func(c *coder, v *bytecode.Var) {
		c.text(&v.Name)
		unsigned(c, &v.Reg)
		unsigned(c, &v.Start)
		unsigned(c, &v.End)
	})
}

// instruction codes only the fields that the instruction table gives the operation.
func (c *coder) instruction(in *bytecode.Instr) {
	if unsigned(c, &in.Op); int(in.Op) >= bytecode.NumOps {
		c.fail()
		return
	}
	info := in.Op.Info()
	unsigned(c, &in.Line)
	if info.Result != bytecode.None {
		unsigned(c, &in.Dst)
	}
	switch info.Imm {
	case bytecode.ImmNone:
	case bytecode.ImmFloat:
		bits := binary.LittleEndian.AppendUint64(nil, uint64(in.Imm))
		if c.fixed(bits); c.reading {
			in.Imm = int64(binary.LittleEndian.Uint64(bits))
		}
	default:
		c.signed(&in.Imm)
	}
	if info.Flags&bytecode.Variadic != 0 {
		list(c, &in.Args, unsigned)
		return
	}
	if c.reading && len(info.Args) > 0 {
		in.Args = make([]bytecode.Reg, len(info.Args))
	}
	for i := range in.Args {
		unsigned(c, &in.Args[i])
	}
}

// recordSort codes 1 for a library collection, 2 for a member of a union, 3 to 5 for what is numeric, and else 0.
func (c *coder) recordSort(t *bytecode.Type) {
	const wraps, tagged = 1, 2
	var sort uint8
	switch {
	case t.Wraps:
		sort = wraps
	case t.Numeric != bytecode.NotNumeric:
		sort = tagged + uint8(t.Numeric)
	case t.Tagged:
		sort = tagged
	}
	unsigned(c, &sort)
	if sort > tagged+uint8(bytecode.ComplexArray) {
		c.fail()
	} else if c.reading {
		t.Wraps, t.Tagged = sort == wraps, sort == tagged
		t.Numeric = bytecode.Numeric(max(sort, tagged) - tagged)
	}
}
