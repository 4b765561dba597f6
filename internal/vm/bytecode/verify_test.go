package bytecode

import (
	"slices"
	"strings"
	"testing"
)

// The sample's types.
const (
	tMain = FirstType + iota
	tFunc
	tList
	tMap
	tTuple
	tOptional
	tRecord
	tCell
	tCursor
	tNext
)

// The registers of the sample's subject, all but the last of them set on entry.
const (
	rInt Reg = iota
	rFloat
	rBool
	rStr
	rAny
	rError
	rFunc
	rList
	rMap
	rTuple
	rOptional
	rRecord
	rCell
	rCursor
	rUnset
)

// The sample's functions.
const (
	fMain = iota
	fPlain
	fSubject
)

func of(kind Kind, elems ...TypeID) Type { return Type{Kind: kind, Elems: elems} }

func instr(op Op, dst Reg, imm int64, args ...Reg) Instr {
	return Instr{Op: op, Dst: dst, Imm: imm, Args: args}
}

// sample returns a sound unit, with some code at the start of its subject.
func sample(code ...Instr) *Unit {
	giveInt := instr(Return, 0, 0, rInt)
	return &Unit{
		Types: []Type{
			of(KindFunc, Void), of(KindFunc, Int, Int), of(KindList, Int), of(KindMap, Str, Int), of(KindTuple, Int, Str),
			of(KindOptional, Int), {Kind: KindRecord, Name: "R", Fields: []string{"n"}, Elems: []TypeID{Int}},
			of(KindCell, Int), of(KindCursor, tMap),
		},
		Strs: []string{"text"}, Imports: []Import{{"f", tFunc}}, Globals: []Global{{"g", Int}}, Params: []Param{{}},
		Funcs: []*Func{
			{Type: tMain, Code: []Instr{{Op: Return}}},
			{Type: tFunc, Regs: []TypeID{Int}, Code: []Instr{giveInt}},
			{
				Type: tFunc, Captures: int(rUnset) - 1, Code: append(code, giveInt),
				Regs: []TypeID{Int, Float, Bool, Str, Any, Error, tFunc, tList, tMap, tTuple, tOptional, tRecord, tCell, tCursor, Int},
			},
		},
	}
}

func expectRefusal(t *testing.T, name string, u *Unit, want string) {
	t.Helper()
	if _, err := Link(u); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got %v, want %q", name, err, want)
	}
}

func TestLinkRefusesUnsoundTables(t *testing.T) {
	withType := func(added Type) func(*Unit) { return func(u *Unit) { u.Types = append(u.Types, added) } }
	for name, c := range map[string]struct {
		spoil func(*Unit)
		want  string
	}{
		"unknown kind":         {withType(of(99)), "malformed"},
		"second int":           {withType(of(KindInt)), "malformed"},
		"list of itself":       {withType(of(KindList, tNext)), "malformed"},
		"list of void":         {withType(of(KindList, Void)), "malformed"},
		"list of cells":        {withType(of(KindList, tCell)), "malformed"},
		"list of two types":    {withType(of(KindList, Int, Int)), "malformed"},
		"float keys":           {withType(of(KindMap, Float, Int)), "malformed"},
		"empty tuple":          {withType(of(KindTuple)), "malformed"},
		"void parameter":       {withType(of(KindFunc, Void, Int)), "malformed"},
		"optional optional":    {withType(of(KindOptional, tOptional)), "malformed"},
		"task of two results":  {withType(of(KindTask, Int, Int)), "malformed"},
		"cursor over a list":   {withType(of(KindCursor, tList)), "malformed"},
		"list that wraps":      {withType(Type{Kind: KindList, Elems: []TypeID{Str}, Wraps: true}), "malformed"},
		"unnamed field":        {withType(of(KindRecord, Int)), "malformed"},
		"field of no type":     {withType(Type{Kind: KindRecord, Fields: []string{"x"}, Elems: []TypeID{99}}), "malformed"},
		"record wraps an int":  {withType(Type{Kind: KindRecord, Fields: []string{"x"}, Elems: []TypeID{Int}, Wraps: true}), "malformed"},
		"repeated type":        {withType(of(KindList, Int)), "stands twice"},
		"huge type":            {withType(of(KindTuple, slices.Repeat([]TypeID{tTuple}, MaxTypeSize/2)...)), "parts"},
		"too many types":       {func(u *Unit) { u.Types = make([]Type, MaxTypes) }, "types"},
		"str is not UTF-8":     {func(u *Unit) { u.Strs[0] = "\xff" }, "not UTF-8"},
		"import of an int":     {func(u *Unit) { u.Imports[0].Type = Int }, "not a function"},
		"global cell":          {func(u *Unit) { u.Globals[0].Type = tCell }, "has no type"},
		"list param":           {func(u *Unit) { u.Globals[0].Type = tList }, "a param"},
		"param of no global":   {func(u *Unit) { u.Params[0].Global = -1 }, "a param"},
		"no main":              {func(u *Unit) { u.Main = 3 }, "no main"},
		"main with parameters": {func(u *Unit) { u.Main = fPlain }, "takes arguments"},
		"nil function":         {func(u *Unit) { u.Funcs[fPlain] = nil }, "do not fit"},
	} {
		u := sample()
		c.spoil(u)
		expectRefusal(t, name, u, c.want)
	}
	if _, err := Link(); err == nil {
		t.Error("linked no units")
	}
}

func TestLinkRefusesUnsoundFunctions(t *testing.T) {
	handled := func(h Handler) func(*Func) { return func(f *Func) { f.Handlers = []Handler{h} } }
	for name, c := range map[string]struct {
		spoil func(*Func)
		want  string
	}{
		"not a function type":    {func(f *Func) { f.Type = tList }, "do not fit"},
		"parameter's register":   {func(f *Func) { f.Regs[0] = Float }, "do not fit"},
		"void register":          {func(f *Func) { f.Regs[rUnset] = Void }, "do not fit"},
		"too many captures":      {func(f *Func) { f.Captures += 2 }, "do not fit"},
		"no code":                {func(f *Func) { f.Code = nil }, "instructions"},
		"no end":                 {func(f *Func) { f.Code = f.Code[:1] }, "runs past"},
		"variable's register":    {func(f *Func) { f.Vars = []Var{{Reg: 99}} }, "no register"},
		"handler before its end": {handled(Handler{0, 2, 1, rError}), "handler"},
		"handler past the code":  {handled(Handler{0, 1, 3, rError}), "handler"},
		"handler's range":        {handled(Handler{-1, 1, 1, rError}), "handler"},
		"handler's register":     {handled(Handler{0, 1, 1, rStr}), "handler"},
		"unset in a handler":     {handled(Handler{0, 1, 1, rError}), "before it is written"},
		"unset on one path":      {func(f *Func) { f.Code = slices.Insert(f.Code, 0, instr(JumpIf, 0, 2, rBool)) }, "before it is written"},
	} {
		u := sample(instr(DivInt, rUnset, 0, rInt, rInt), instr(Move, rInt, 0, rUnset))
		if _, err := Link(u); err != nil {
			t.Fatal(err)
		}
		c.spoil(u.Funcs[fSubject])
		expectRefusal(t, name, u, c.want)
	}
}

func TestLinkRefusesOperandsThatDoNotExist(t *testing.T) {
	expectRefusal(t, "operation", sample(Instr{Op: Op(NumOps)}), "unknown operation")
	for _, in := range []Instr{
		instr(AddInt, rInt, 0, rInt), instr(NegInt, rInt, 0, 99), instr(NegInt, 99, 0, rInt), instr(NegInt, NoReg, 0, rInt),
		instr(ConstStr, rStr, 1), instr(ConstBool, rBool, 2), instr(Call, rInt, 3, rInt), instr(CallGo, rInt, -1, rInt),
		instr(GlobalGet, rInt, 1), instr(Is, rBool, int64(tNext), rAny), instr(FieldGet, rInt, 1, rRecord),
		instr(Jump, 0, 0), instr(Jump, 0, 2), instr(Loop, 0, 1),
	} {
		expectRefusal(t, in.Op.String(), sample(in), "missing or out of range")
	}
}

func TestEachTypingRule(t *testing.T) {
	for _, c := range []struct{ sound, unsound Instr }{
		{instr(AddInt, rInt, 0, rInt, rInt), instr(AddInt, rInt, 0, rInt, rFloat)},
		{instr(AddInt, rInt, 0, rInt, rInt), instr(AddInt, rAny, 0, rInt, rInt)},
		{instr(EqInt, rBool, 0, rBool, rBool), instr(EqInt, rBool, 0, rStr, rStr)},
		{instr(Eq, rBool, 0, rStr, rList), instr(Eq, rBool, 0, rStr, rInt)},
		{instr(Lt, rBool, 0, rTuple, rTuple), instr(Lt, rBool, 0, rMap, rMap)},
		{instr(Le, rBool, 0, rStr, rStr), instr(Le, rBool, 0, rStr, rList)},
		{instr(ConstNil, rOptional, 0), instr(ConstNil, rRecord, 0)},
		{instr(Move, rAny, 0, rStr), instr(Move, rStr, 0, rAny)},
		{instr(Move, rCell, 0, rCell), instr(Move, rAny, 0, rCell)},
		{instr(JumpIf, 0, 1, rBool), instr(JumpIf, 0, 1, rInt)},
		{instr(Call, rInt, fPlain, rInt), instr(Call, rInt, fSubject, rInt)},
		{instr(Call, NoReg, fMain), instr(Call, rInt, fMain)},
		{instr(CallClosure, rInt, 0, rFunc, rInt), instr(CallClosure, rInt, 0, rTuple, rInt)},
		{instr(CallClosure, rInt, 0, rFunc, rInt), instr(CallClosure, rInt, 0)},
		{instr(CallGo, rInt, 0, rInt), instr(CallGo, NoReg, 0, rInt)},
		{instr(CallGo, rInt, 0, rInt), instr(CallGo, rInt, 0, rInt, rInt)},
		{instr(Return, 0, 0, rInt), instr(Return, 0, 0)},
		{instr(Throw, 0, 0, rError), instr(Throw, 0, 0, rRecord)},
		{instr(Closure, rFunc, fPlain), instr(Closure, rFunc, fSubject)},
		{instr(GlobalGet, rInt, 0), instr(GlobalGet, rStr, 0)},
		{instr(GlobalSet, 0, 0, rInt), instr(GlobalSet, 0, 0, rOptional)},
		{instr(Box, rOptional, 0, rInt), instr(Box, rOptional, 0, rFloat)},
		{instr(Box, rAny, 0, rFloat), instr(Box, rAny, 0, rStr)},
		{instr(Cast, rInt, 0, rAny), instr(Cast, rStr, 0, rInt)},
		{instr(Cast, rList, 0, rAny), instr(Cast, rCell, 0, rAny)},
		{instr(New, rTuple, 0, rInt, rStr), instr(New, rTuple, 0, rInt)},
		{instr(New, rCell, 0, rInt), instr(New, rList, 0, rInt)},
		{instr(FieldGet, rStr, 1, rTuple), instr(FieldGet, rInt, 0, rOptional)},
		{instr(FieldSet, 0, 0, rRecord, rInt), instr(FieldSet, 0, 0, rTuple, rInt)},
		{instr(Len, rInt, 0, rMap), instr(Len, rInt, 0, rRecord)},
		{instr(Slice, rStr, 0, rStr, rInt, rInt), instr(Slice, rList, 0, rStr, rInt, rInt)},
		{instr(Concat, rStr, 0, rStr, rStr), instr(Concat, rStr, 0, rStr, rList)},
		{instr(Concat, rList, 0, rList), instr(Concat, rList, 0)},
		{instr(ListNew, rList, 0, rInt), instr(ListNew, rList, 0, rStr)},
		{instr(ListGet, rInt, 0, rList, rInt), instr(ListGet, rInt, 0, rStr, rInt)},
		{instr(ListPush, 0, 0, rList, rInt), instr(ListPush, 0, 0, rList, rFloat)},
		{instr(ToStr, rStr, 0, rFunc), instr(ToStr, rStr, 0, rCursor)},
		{instr(MapNew, rMap, 0), instr(MapNew, rAny, 0)},
		{instr(MapFind, rOptional, 0, rMap, rStr), instr(MapFind, rInt, 0, rMap, rStr)},
		{instr(MapSet, 0, 0, rMap, rStr, rInt), instr(MapSet, 0, 0, rMap, rInt, rInt)},
		{instr(MapHas, rBool, 0, rMap, rStr), instr(MapHas, rBool, 0, rCursor, rStr)},
		{instr(CursorNew, rCursor, 0, rMap), instr(CursorNew, rAny, 0, rMap)},
		{instr(CursorKey, rStr, 0, rCursor), instr(CursorKey, rStr, 0, rMap)},
		{instr(Copy, rList, 0, rList), instr(Copy, rCursor, 0, rCursor)},
	} {
		if _, err := Link(sample(c.sound)); err != nil {
			t.Error(err)
		}
		expectRefusal(t, c.unsound.Op.String(), sample(c.unsound), "wrong types")
	}
}
