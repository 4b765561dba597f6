package update

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// This file spells instructions so that those of two programs can be compared.

type symbolKind uint8

const (
	aType symbolKind = iota
	aFunction
	aGlobal
	aField // Its name follows its record's and a dot.
	aLocal
)

// A symbol is a name that an edit may change.
type symbol struct {
	kind symbolKind
	name string
}

var wrapping = map[bytecode.Op]bytecode.Op{
	bytecode.AddChecked: bytecode.AddInt, bytecode.SubChecked: bytecode.SubInt, bytecode.MulChecked: bytecode.MulInt, bytecode.DivChecked: bytecode.DivInt,
	bytecode.PowChecked: bytecode.PowInt, bytecode.NegChecked: bytecode.NegInt, bytecode.AbsChecked: bytecode.AbsInt,
}

var commuting = []bytecode.Op{
	bytecode.AddInt, bytecode.MulInt, bytecode.AddChecked, bytecode.MulChecked, bytecode.AddFloat, bytecode.MulFloat,
	bytecode.And, bytecode.Or, bytecode.Xor, bytecode.EqInt, bytecode.NeInt, bytecode.EqFloat, bytecode.NeFloat,
}

var identifier = regexp.MustCompile(`[\pL_][\pL\pN_]*`)

// newName returns what the new program calls a symbol.
func (p *program) newName(s symbol) string { return cmp.Or(p.renamed[s], s.name) }

func (f *function) newName(s symbol) string { return cmp.Or(f.renamed[s], f.program.newName(s)) }

// withNewTypes replaces the names of records that have been renamed.
func (p *program) withNewTypes(text string) string {
	text = withoutOwner(text)
	if len(p.renamed) == 0 {
		return text
	}
	return identifier.ReplaceAllStringFunc(text, func(word string) string { return p.newName(symbol{aType, word}) })
}

func (p *program) typeName(t bytecode.TypeID) string { return p.withNewTypes(p.Types.Name(t)) }

func (p *program) fieldSymbol(record bytecode.TypeID, i int) symbol {
	return symbol{aField, p.typeName(record) + "." + p.Types.At(record).Fields[i]}
}

func (p *program) globalSymbol(g int) symbol { return symbol{aGlobal, p.Globals[g].Name} }

func (f *function) symbol() symbol {
	name := f.program.withNewTypes(f.Name)
	switch {
	case f.Library:
		name = "library " + name
	case f.Name == topLevel && f != f.program.main:
		name += f.File
	}
	return symbol{aFunction, name}
}

// spell returns a token for each instruction, and a key for each statement.
func (f *function) spell(name func(symbol) string) (tokens, keys []string) {
	names, written := f.namer(), make([]int, len(f.Regs))
	for pc := range f.Code {
		in := &f.Code[pc]
		parts := []string{f.program.comparableOp(in.Op).String(), f.spellImmediate(pc, name)}
		temporaries := filter(in.Args, func(r bytecode.Reg) bool { return names(r, pc) == "" })
		slices.SortStableFunc(temporaries, func(a, b bytecode.Reg) int { return cmp.Compare(written[a], written[b]) })
		for _, r := range in.Args {
			if variable := names(r, pc); variable != "" {
				parts = append(parts, name(symbol{aLocal, variable}))
			} else { // The order in which they were computed tells `x - 1` from `1 - x`.
				parts = append(parts, "_"+strconv.Itoa(slices.Index(temporaries, r)))
			}
		}
		if slices.Contains(commuting, in.Op) {
			slices.Sort(parts[2:])
		}
		if in.Writes() && f.nameOfResult(pc, names) != "" {
			parts = append(parts, name(symbol{aLocal, f.nameOfResult(pc, names)}))
		} else if in.Writes() {
			parts = append(parts, "_")
		}
		if in.Writes() {
			written[in.Dst] = pc
		}
		tokens = append(tokens, strings.Join(parts, " "))
	}
	declared := map[*statement][]string{}
	for _, v := range f.named() {
		if s := f.declaration(v); s != nil {
			declared[s] = append(declared[s], "let "+name(symbol{aLocal, v.Name}))
		} else if int(v.Reg) < f.params() && v.Start == 0 {
			declared[f.statements[0]] = append(declared[f.statements[0]], strconv.Itoa(int(v.Reg))+" "+name(symbol{aLocal, v.Name}))
		}
	}
	for _, s := range f.statements {
		lines := declared[s]
		for _, pc := range s.own {
			lines = append(lines, tokens[pc])
		}
		keys = append(keys, strings.Join(lines, "\n"))
	}
	return tokens, keys
}

// nameOfResult also names the variable of a loop that an instruction gives its value.
func (f *function) nameOfResult(pc int, names func(bytecode.Reg, int) string) string {
	if f.owners[pc].isLoop() {
		return names(f.Code[pc].Dst, pc+1)
	}
	return names(f.Code[pc].Dst, pc)
}

func (f *function) makeTokens() {
	var keys []string
	f.tokens, keys = f.spell(f.newName)
	for i, s := range f.statements {
		s.key = keys[i]
	}
}

func (p *program) comparableOp(op bytecode.Op) bytecode.Op {
	if other, isChecked := wrapping[op]; isChecked && p.wraps {
		return other
	}
	return op
}

// namer returns a function that names the variable in a register, for pcs that never go down.
func (f *function) namer() func(r bytecode.Reg, pc int) string {
	ahead := map[bytecode.Reg][]bytecode.Var{}
	for _, v := range f.variables() {
		ahead[v.Reg] = append(ahead[v.Reg], v)
	}
	return func(r bytecode.Reg, pc int) string {
		for len(ahead[r]) > 0 && ahead[r][0].End <= pc {
			ahead[r] = ahead[r][1:]
		}
		if len(ahead[r]) > 0 && ahead[r][0].Start <= pc {
			return ahead[r][0].Name
		}
		return ""
	}
}

func (f *function) spellImmediate(pc int, name func(symbol) string) string {
	p, in := f.program, &f.Code[pc]
	switch in.Op.Info().Imm {
	case bytecode.ImmInt, bytecode.ImmFloat:
		return strconv.FormatInt(in.Imm, 10)
	case bytecode.ImmStr:
		return strconv.Quote(p.Strs[in.Imm])
	case bytecode.ImmTarget:
		if loops := f.loopsAround(pc); len(loops) > 0 && int(in.Imm) > loops[0].back {
			return "break"
		}
	case bytecode.ImmFunc:
		if callee := p.funcs[in.Imm]; !callee.isAnonymous() {
			return name(callee.symbol())
		}
		return withoutOwner(p.Funcs[in.Imm].Name)
	case bytecode.ImmImport:
		return p.Imports[in.Imm].Name
	case bytecode.ImmGlobal:
		return name(p.globalSymbol(int(in.Imm)))
	case bytecode.ImmType:
		return p.typeName(bytecode.TypeID(in.Imm))
	case bytecode.ImmField:
		if of := f.Regs[in.Args[0]]; p.Types.Kind(of) == bytecode.KindRecord {
			return name(p.fieldSymbol(of, int(in.Imm)))
		}
		return strconv.FormatInt(in.Imm, 10)
	case bytecode.ImmNone:
		if in.Op == bytecode.New || in.Op == bytecode.ListNew || in.Op == bytecode.MapNew || in.Op == bytecode.Cast {
			return p.typeName(p.Types.Required(f.Regs[in.Dst]))
		}
	}
	return ""
}
