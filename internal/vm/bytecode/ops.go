package bytecode

// An Op is an instruction's operation. The numbers are part of the file
// formats: add new ones at the end.
type Op uint8

// The operations. Wherever an argument of some type is due, one that is
// [Types.Assignable] to it will do, and likewise for Dst.
const (
	// Constants and moves.

	ConstInt   Op = iota
	ConstFloat    // Imm holds the bits
	ConstBool     // Imm is 0 or 1
	ConstStr
	ConstNil // Dst is a T? or any
	Move     // the argument is assignable to Dst

	// Ints. They wrap, and division rounds down.

	AddInt
	SubInt
	MulInt
	DivInt // throws zero
	ModInt // throws zero
	PowInt // throws value
	NegInt
	AbsInt
	MinInt
	MaxInt
	And
	Or
	Xor
	Invert // ~
	Shl    // <<; the shifts throw value
	Shr    // >>
	Ushr   // >>>

	// Floats.

	AddFloat
	SubFloat
	MulFloat
	DivFloat      // /
	FloorDivFloat // //
	ModFloat
	NegFloat
	AbsFloat
	MinFloat // b if b < a, else a
	MaxFloat // b if b > a, else a
	SqrtFloat
	FloorFloat
	CeilFloat
	RoundFloat // ties to even
	ToFloat
	ToInt // truncates; throws value if it does not fit

	// Comparisons. For > and >=, swap the arguments.

	EqInt // two ints or two bools, as are the next three
	NeInt
	LtInt
	LeInt
	EqFloat
	NeFloat
	LtFloat
	LeFloat
	Eq // the language's == on any two references
	Lt // two strs, tuples or lists of one ordered type
	Le
	Not
	IsNil

	// Control.

	Jump // forward only, as are the next two
	JumpIf
	JumpUnless
	Loop        // the only jump that goes back
	Call        // a function without captures
	CallClosure // the closure, then its arguments
	CallGo
	Return  // one argument, or none if the result is void
	Throw   // fills in the error's trace if that is empty
	Closure // the function's captures; with none, it equals every other closure of that function

	// Top-level variables.

	GlobalGet // throws nil while it is unset
	GlobalSet
	GlobalIsSet

	// Optionals and any.

	Box  // an int, float or bool to its T? or to any
	Cast // T? to T, any to any type, task[T] to task; throws nil or type
	Is
	AnyGet // container, index or key; throws type, index or key
	AnySet // container, index or key, value

	// Records, tuples and cells.

	New      // every field of Dst's type
	FieldGet // the argument cannot be a T?: cast it first
	FieldSet // not on a tuple

	// Any sequence. A slice clamps its bounds, so "to the end" is the largest int.

	Len    // of a str, bytes, list, map, or an any that holds one
	Slice  // str, bytes or list; throws index
	Concat // one or more strs, bytes or lists
	Repeat

	// Lists. Bytes count as a list of ints, and throw value outside 0 to 255.

	ListNew // the elements; for a long literal, push the rest
	ListGet // throws index, as do set, pop, insert and remove
	ListSet
	ListPush
	ListPop
	ListInsert // at 0 to len
	ListRemove // cheap near either end
	ListExtend
	ListClear
	ListReserve // a hint that this many pushes will follow

	// Strs.

	StrByte // throws index
	StrChar // the character that starts at a byte; throws index
	ToStr   // any value as print shows it

	// Maps.

	MapNew
	MapGet  // throws key
	MapFind // gives V?, or V if that can hold nil
	MapGetOr
	MapHas
	MapSet
	MapRemove // throws key
	MapClear
	CursorNew  // stands before the first entry
	CursorNext // false at the end; throws value if a key came or went
	CursorKey  // of the entry that next found
	CursorValue

	// The rest.

	Copy       // deep; Dst has the argument's type
	RandomNext // the next 64 bits of xoshiro256**
	RandomSeed // through splitmix64

	// Ints again. These throw overflow where their namesakes wrap.

	AddChecked
	SubChecked
	MulChecked
	DivChecked // also throws zero
	PowChecked // also throws value
	NegChecked
	AbsChecked

	ArrayAt // an array, and an index for each axis; throws index

	NumOps int = iota
)

// ops is the one description of the instruction set. The verifier, the
// disassembler, the file formats and both engines read it.
var ops = [NumOps]Info{
	ConstInt:      {Name: "int", Result: AnInt, Imm: ImmInt},
	ConstFloat:    {Name: "float", Result: AFloat, Imm: ImmFloat},
	ConstBool:     {Name: "bool", Result: ABool, Imm: ImmInt},
	ConstStr:      {Name: "str", Result: AStr, Imm: ImmStr},
	ConstNil:      {Name: "nil", Result: Special},
	Move:          {Name: "move", Result: Special, Args: []Operand{Special}},
	AddInt:        {Name: "add.int", Result: AnInt, Args: []Operand{AnInt, AnInt}},
	SubInt:        {Name: "sub.int", Result: AnInt, Args: []Operand{AnInt, AnInt}},
	MulInt:        {Name: "mul.int", Result: AnInt, Args: []Operand{AnInt, AnInt}},
	DivInt:        {Name: "div.int", Result: AnInt, Args: []Operand{AnInt, AnInt}},
	ModInt:        {Name: "mod.int", Result: AnInt, Args: []Operand{AnInt, AnInt}},
	PowInt:        {Name: "pow.int", Result: AnInt, Args: []Operand{AnInt, AnInt}},
	NegInt:        {Name: "neg.int", Result: AnInt, Args: []Operand{AnInt}},
	AbsInt:        {Name: "abs.int", Result: AnInt, Args: []Operand{AnInt}},
	MinInt:        {Name: "min.int", Result: AnInt, Args: []Operand{AnInt, AnInt}},
	MaxInt:        {Name: "max.int", Result: AnInt, Args: []Operand{AnInt, AnInt}},
	And:           {Name: "and", Result: AnInt, Args: []Operand{AnInt, AnInt}},
	Or:            {Name: "or", Result: AnInt, Args: []Operand{AnInt, AnInt}},
	Xor:           {Name: "xor", Result: AnInt, Args: []Operand{AnInt, AnInt}},
	Invert:        {Name: "invert", Result: AnInt, Args: []Operand{AnInt}},
	Shl:           {Name: "shl", Result: AnInt, Args: []Operand{AnInt, AnInt}},
	Shr:           {Name: "shr", Result: AnInt, Args: []Operand{AnInt, AnInt}},
	Ushr:          {Name: "ushr", Result: AnInt, Args: []Operand{AnInt, AnInt}},
	AddFloat:      {Name: "add.float", Result: AFloat, Args: []Operand{AFloat, AFloat}},
	SubFloat:      {Name: "sub.float", Result: AFloat, Args: []Operand{AFloat, AFloat}},
	MulFloat:      {Name: "mul.float", Result: AFloat, Args: []Operand{AFloat, AFloat}},
	DivFloat:      {Name: "div.float", Result: AFloat, Args: []Operand{AFloat, AFloat}},
	FloorDivFloat: {Name: "floordiv.float", Result: AFloat, Args: []Operand{AFloat, AFloat}},
	ModFloat:      {Name: "mod.float", Result: AFloat, Args: []Operand{AFloat, AFloat}},
	NegFloat:      {Name: "neg.float", Result: AFloat, Args: []Operand{AFloat}},
	AbsFloat:      {Name: "abs.float", Result: AFloat, Args: []Operand{AFloat}},
	MinFloat:      {Name: "min.float", Result: AFloat, Args: []Operand{AFloat, AFloat}},
	MaxFloat:      {Name: "max.float", Result: AFloat, Args: []Operand{AFloat, AFloat}},
	SqrtFloat:     {Name: "sqrt.float", Result: AFloat, Args: []Operand{AFloat}},
	FloorFloat:    {Name: "floor.float", Result: AFloat, Args: []Operand{AFloat}},
	CeilFloat:     {Name: "ceil.float", Result: AFloat, Args: []Operand{AFloat}},
	RoundFloat:    {Name: "round.float", Result: AFloat, Args: []Operand{AFloat}},
	ToFloat:       {Name: "to.float", Result: AFloat, Args: []Operand{AnInt}},
	ToInt:         {Name: "to.int", Result: AnInt, Args: []Operand{AFloat}},
	EqInt:         {Name: "eq.int", Result: ABool, Args: []Operand{AWord, AWord}},
	NeInt:         {Name: "ne.int", Result: ABool, Args: []Operand{AWord, AWord}},
	LtInt:         {Name: "lt.int", Result: ABool, Args: []Operand{AWord, AWord}},
	LeInt:         {Name: "le.int", Result: ABool, Args: []Operand{AWord, AWord}},
	EqFloat:       {Name: "eq.float", Result: ABool, Args: []Operand{AFloat, AFloat}},
	NeFloat:       {Name: "ne.float", Result: ABool, Args: []Operand{AFloat, AFloat}},
	LtFloat:       {Name: "lt.float", Result: ABool, Args: []Operand{AFloat, AFloat}},
	LeFloat:       {Name: "le.float", Result: ABool, Args: []Operand{AFloat, AFloat}},
	Eq:            {Name: "eq", Result: ABool, Args: []Operand{AnAny, AnAny}},
	Lt:            {Name: "lt", Result: ABool, Args: []Operand{Special, Special}},
	Le:            {Name: "le", Result: ABool, Args: []Operand{Special, Special}},
	Not:           {Name: "not", Result: ABool, Args: []Operand{ABool}},
	IsNil:         {Name: "is.nil", Result: ABool, Args: []Operand{AnAny}},
	Jump:          {Name: "jump", Imm: ImmTarget, Flags: Ends},
	JumpIf:        {Name: "jump.if", Args: []Operand{ABool}, Imm: ImmTarget},
	JumpUnless:    {Name: "jump.unless", Args: []Operand{ABool}, Imm: ImmTarget},
	Loop:          {Name: "loop", Imm: ImmTarget, Flags: Ends | SafePoint},
	Call:          {Name: "call", Result: Special, Imm: ImmFunc, Flags: Calls | SafePoint | Variadic},
	CallClosure:   {Name: "call.closure", Result: Special, Flags: Calls | SafePoint | Variadic},
	CallGo:        {Name: "call.go", Result: Special, Imm: ImmImport, Flags: Calls | SafePoint | Variadic},
	Return:        {Name: "return", Flags: Ends | Variadic},
	Throw:         {Name: "throw", Args: []Operand{AnError}, Flags: Ends},
	Closure:       {Name: "closure", Result: Special, Imm: ImmFunc, Flags: Variadic},
	GlobalGet:     {Name: "global.get", Result: Special, Imm: ImmGlobal},
	GlobalSet:     {Name: "global.set", Args: []Operand{Special}, Imm: ImmGlobal},
	GlobalIsSet:   {Name: "global.is_set", Result: ABool, Imm: ImmGlobal},
	Box:           {Name: "box", Result: Special, Args: []Operand{Special}},
	Cast:          {Name: "cast", Result: Special, Args: []Operand{Special}},
	Is:            {Name: "is", Result: ABool, Args: []Operand{AnAny}, Imm: ImmType},
	AnyGet:        {Name: "any.get", Result: AnAny, Args: []Operand{AnAny, AnAny}},
	AnySet:        {Name: "any.set", Args: []Operand{AnAny, AnAny, AnAny}},
	New:           {Name: "new", Result: Special, Flags: Variadic},
	FieldGet:      {Name: "field.get", Result: Special, Args: []Operand{Special}, Imm: ImmField},
	FieldSet:      {Name: "field.set", Args: []Operand{Special, Special}, Imm: ImmField},
	Len:           {Name: "len", Result: AnInt, Args: []Operand{Special}},
	Slice:         {Name: "slice", Result: ASeq, Args: []Operand{ASeq, AnInt, AnInt}},
	Concat:        {Name: "concat", Result: ASeq, Flags: Variadic},
	Repeat:        {Name: "repeat", Result: ASeq, Args: []Operand{ASeq, AnInt}},
	ListNew:       {Name: "list.new", Result: AList, Flags: Variadic},
	ListGet:       {Name: "list.get", Result: AnElem, Args: []Operand{AList, AnInt}},
	ListSet:       {Name: "list.set", Args: []Operand{AList, AnInt, AnElem}},
	ListPush:      {Name: "list.push", Args: []Operand{AList, AnElem}},
	ListPop:       {Name: "list.pop", Result: AnElem, Args: []Operand{AList}},
	ListInsert:    {Name: "list.insert", Args: []Operand{AList, AnInt, AnElem}},
	ListRemove:    {Name: "list.remove", Result: AnElem, Args: []Operand{AList, AnInt}},
	ListExtend:    {Name: "list.extend", Args: []Operand{AList, AList}},
	ListClear:     {Name: "list.clear", Args: []Operand{AList}},
	ListReserve:   {Name: "list.reserve", Args: []Operand{AList, AnInt}},
	StrByte:       {Name: "str.byte", Result: AnInt, Args: []Operand{AStr, AnInt}},
	StrChar:       {Name: "str.char", Result: AStr, Args: []Operand{AStr, AnInt}},
	ToStr:         {Name: "to.str", Result: AStr, Args: []Operand{Special}},
	MapNew:        {Name: "map.new", Result: AMap},
	MapGet:        {Name: "map.get", Result: AValue, Args: []Operand{AMap, AKey}},
	MapFind:       {Name: "map.find", Result: Special, Args: []Operand{AMap, AKey}},
	MapGetOr:      {Name: "map.get_or", Result: AValue, Args: []Operand{AMap, AKey, AValue}},
	MapHas:        {Name: "map.has", Result: ABool, Args: []Operand{AMap, AKey}},
	MapSet:        {Name: "map.set", Args: []Operand{AMap, AKey, AValue}},
	MapRemove:     {Name: "map.remove", Result: AValue, Args: []Operand{AMap, AKey}},
	MapClear:      {Name: "map.clear", Args: []Operand{AMap}},
	CursorNew:     {Name: "cursor.new", Result: ACursor, Args: []Operand{AMap}},
	CursorNext:    {Name: "cursor.next", Result: ABool, Args: []Operand{ACursor}},
	CursorKey:     {Name: "cursor.key", Result: AKey, Args: []Operand{ACursor}},
	CursorValue:   {Name: "cursor.value", Result: AValue, Args: []Operand{ACursor}},
	Copy:          {Name: "copy", Result: Special, Args: []Operand{Special}},
	RandomNext:    {Name: "random.next", Result: AnInt},
	RandomSeed:    {Name: "random.seed", Args: []Operand{AnInt}},
	AddChecked:    {Name: "add.checked", Result: AnInt, Args: []Operand{AnInt, AnInt}},
	SubChecked:    {Name: "sub.checked", Result: AnInt, Args: []Operand{AnInt, AnInt}},
	MulChecked:    {Name: "mul.checked", Result: AnInt, Args: []Operand{AnInt, AnInt}},
	DivChecked:    {Name: "div.checked", Result: AnInt, Args: []Operand{AnInt, AnInt}},
	PowChecked:    {Name: "pow.checked", Result: AnInt, Args: []Operand{AnInt, AnInt}},
	NegChecked:    {Name: "neg.checked", Result: AnInt, Args: []Operand{AnInt}},
	AbsChecked:    {Name: "abs.checked", Result: AnInt, Args: []Operand{AnInt}},
	ArrayAt:       {Name: "array.at", Result: AnInt, Flags: Variadic},
}
