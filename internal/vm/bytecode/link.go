package bytecode

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"
)

// Limits on what [Link] accepts.
const (
	MaxTypes    = 1 << 20
	MaxTypeSize = 10_000 // the nodes of a type written out, counting a record as one
	MaxRegs     = int(NoReg)
	MaxCode     = 1 << 22 // instructions in one function
)

// A Program is a list of verified units, with their tables joined. Nothing in
// it may be changed.
type Program struct {
	Units   []*Unit
	Types   *Types
	Strs    []string
	Imports []Import
	Globals []Global
	Funcs   []*Func
	Params  []Param
	Live    []*Liveness // for each of Funcs

	traits []trait // for each of Types
}

// A trait is what follows from a type's whole structure.
type trait struct {
	size         int
	key, ordered bool
}

// Link verifies units and joins them. Whatever it accepts is safe to run: no
// instruction can meet a value of another type than it expects.
func Link(units ...*Unit) (*Program, error) {
	if len(units) == 0 {
		return nil, errors.New("invalid bytecode: no units")
	}
	p := &Program{Units: units, Types: NewTypes()}
	for id := range FirstType {
		key := id == Int || id == Bool || id == Str
		p.traits = append(p.traits, trait{size: 1, key: key, ordered: key || id == Float || id == Bytes})
	}
	return p.addAll(units)
}

// Extend returns the program with more units, and verifies only those.
func (p *Program) Extend(units ...*Unit) (*Program, error) {
	return (&Program{
		Units: slices.Concat(p.Units, units), Types: &Types{slices.Clip(p.Types.list), maps.Clone(p.Types.byForm)},
		Strs: slices.Clip(p.Strs), Imports: slices.Clip(p.Imports), Globals: slices.Clip(p.Globals), Funcs: slices.Clip(p.Funcs),
		Params: slices.Clip(p.Params), Live: slices.Clip(p.Live), traits: slices.Clip(p.traits),
	}).addAll(units)
}

func (p *Program) addAll(units []*Unit) (*Program, error) {
	for _, u := range units {
		if err := p.add(u); err != nil {
			return nil, fmt.Errorf("invalid bytecode: %w", err)
		}
	}
	return p, nil
}

// Grows reports whether the program has grown, and so may again.
func (p *Program) Grows() bool { return len(p.Units) > 1 }

// Signature returns the type of a function.
func (p *Program) Signature(f *Func) *Type { return p.Types.At(f.Type) }

// Captures returns the types of the values that a closure of f holds.
func (p *Program) Captures(f *Func) []TypeID {
	return f.Regs[len(p.Signature(f).Params()):][:f.Captures]
}

func (p *Program) add(u *Unit) error {
	if err := p.addTypes(u.Types); err != nil {
		return err
	}
	if err := p.addNames(u); err != nil {
		return err
	}
	for i, f := range u.Funcs {
		if f == nil || !p.validHead(f) {
			return fmt.Errorf("function %d: its registers do not fit its type", i)
		}
	}
	p.Funcs = append(p.Funcs, u.Funcs...)
	for _, f := range u.Funcs {
		live, err := p.verify(f)
		if err != nil {
			return fmt.Errorf("function %q: %w", f.Name, err)
		}
		p.Live = append(p.Live, live)
	}
	if !within(u.Main, len(p.Funcs)) {
		return errors.New("no main function")
	}
	if main := p.Funcs[u.Main]; len(p.Signature(main).Params())+main.Captures > 0 {
		return errors.New("the main function takes arguments")
	}
	return nil
}

func (p *Program) addNames(u *Unit) error {
	for _, s := range u.Strs {
		if !utf8.ValidString(s) {
			return fmt.Errorf("the constant %q is not UTF-8", s)
		}
	}
	for _, imp := range u.Imports {
		if !p.hasKind(imp.Type, KindFunc) {
			return fmt.Errorf("import %q is not a function", imp.Name)
		}
	}
	for _, g := range u.Globals {
		if !p.hasType(g.Type) || !p.Types.IsValue(g.Type) {
			return fmt.Errorf("variable %q has no type", g.Name)
		}
	}
	p.Strs = append(p.Strs, u.Strs...)
	p.Imports = append(p.Imports, u.Imports...)
	p.Globals = append(p.Globals, u.Globals...)
	for _, param := range u.Params {
		if !within(param.Global, len(p.Globals)) || p.Globals[param.Global].Type > Str {
			return errors.New("a param is not an int, float, bool or str")
		}
	}
	p.Params = append(p.Params, u.Params...)
	return nil
}

func (p *Program) addTypes(types []Type) error {
	first := p.Types.Len()
	if first+len(types) > MaxTypes {
		return fmt.Errorf("more than %d types", MaxTypes)
	}
	for i, t := range types {
		tr := trait{size: 1}
		if t.Kind != KindRecord {
			if !p.validStructure(&t) {
				return fmt.Errorf("type %d is malformed", first+i)
			}
			tr.key, tr.ordered = t.Kind == KindTuple, t.Kind == KindTuple || t.Kind == KindList
			for _, e := range t.Elems {
				part := p.traits[e]
				tr = trait{min(tr.size+part.size, MaxTypeSize+1), tr.key && part.key, tr.ordered && part.ordered}
			}
		}
		if tr.size > MaxTypeSize {
			return fmt.Errorf("type %d has more than %d parts", first+i, MaxTypeSize)
		}
		if int(p.Types.Add(t)) != first+i {
			return fmt.Errorf("type %d stands twice", first+i)
		}
		p.traits = append(p.traits, tr)
	}
	for i := range types {
		if t := &types[i]; t.Kind == KindRecord && !p.validRecord(t) {
			return fmt.Errorf("record %q is malformed", t.Name)
		}
	}
	return nil
}

func (p *Program) validStructure(t *Type) bool {
	n := len(t.Elems)
	for i, e := range t.Elems {
		mayBeVoid := t.Kind == KindTask || t.Kind == KindFunc && i == n-1
		if !p.hasType(e) || !p.Types.IsValue(e) && (e != Void || !mayBeVoid) {
			return false
		}
	}
	if t.Wraps || t.Numeric != NotNumeric {
		return false
	}
	switch t.Kind {
	case KindList, KindCell:
		return n == 1
	case KindMap:
		return n == 2 && p.traits[t.Elems[0]].key
	case KindTuple, KindFunc:
		return n >= 1
	case KindOptional:
		return n == 1 && !p.Types.Nullable(t.Elems[0])
	case KindTask:
		return n <= 1
	case KindCursor:
		return n == 1 && p.hasKind(t.Elems[0], KindMap)
	}
	return false
}

func (p *Program) validRecord(t *Type) bool {
	for _, e := range t.Elems {
		if !p.hasType(e) || !p.Types.IsValue(e) {
			return false
		}
	}
	if t.Wraps && (len(t.Elems) == 0 || !p.hasKind(t.Elems[0], KindList) && !p.hasKind(t.Elems[0], KindMap)) {
		return false
	}
	return len(t.Fields) == len(t.Elems) && len(t.Elems) <= MaxRegs && p.validNumeric(t)
}

func (p *Program) validNumeric(t *Type) bool {
	isListOf := func(field int, elems ...TypeID) bool {
		return p.hasKind(t.Elems[field], KindList) && slices.Contains(elems, p.Types.At(t.Elems[field]).Elems[0])
	}
	switch {
	case t.Numeric == NotNumeric:
		return true
	case t.Numeric == Complex:
		return slices.Equal(t.Elems, []TypeID{Float, Float})
	case !t.IsArray() || len(t.Elems) != ArrayFields:
		return false
	}
	hasData := isListOf(ArrayData, Float) || t.Numeric == RealArray && isListOf(ArrayData, Int, Bool)
	isOther := func(field TypeID) bool { return field != Int }
	return hasData && isListOf(ArrayShape, Int) && isListOf(ArrayStrides, Int) && !slices.ContainsFunc(t.Elems[ArrayOffset:], isOther)
}

func (p *Program) validHead(f *Func) bool {
	if !p.hasKind(f.Type, KindFunc) || len(f.Regs) > MaxRegs {
		return false
	}
	params := p.Signature(f).Params()
	if !within(f.Captures, len(f.Regs)-len(params)+1) {
		return false
	}
	for r, t := range f.Regs {
		if !p.hasType(t) || t == Void || r < len(params) && t != params[r] {
			return false
		}
	}
	return true
}

func (p *Program) hasType(id TypeID) bool { return uint64(id) < uint64(p.Types.Len()) }

func (p *Program) hasKind(id TypeID, kind Kind) bool {
	return p.hasType(id) && p.Types.Kind(id) == kind
}

func within(i, n int) bool { return 0 <= i && i < n }
