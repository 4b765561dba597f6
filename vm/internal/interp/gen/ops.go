package main

// An op is the Go code of one instruction.
//
//	$b, $c, $a   an operand as a word; $ib as an int; $fb as a float
//	$in          the instruction itself, and $k its constant
//	$v =         sets the result, whose Go type is kind
//	STOP         leaves the instruction undone, for the caller of Run
//	$jump        goes to the instruction's target
//
// An op that has the name of a bytecode operation serves it, unless lower.go
// picks another.
type op struct {
	name string
	kind kind
	code string
}

type kind int

const (
	noResult kind = iota
	aWord
	anInt
	aFloat
	aBool
	movesOn // the code itself says where to go next
)

const (
	floorDiv = `x, y := $ib, $ic
		if y == 0 { STOP }
		q, r := x/y, x%y
		if r != 0 && r^y < 0 { `
	shift = "n := $c\nif int64(n) < 0 { STOP }\n"
	index = "list, i := $b, $c\nif i >= heap.Load(mem, list+heap.ListLen) { STOP }\n"
	alloc = "top := heap.Load(mem, heap.TopAt)\nif top+size > heap.Load(mem, heap.ThresholdAt) { STOP }\n" +
		"heap.Store(mem, heap.TopAt, top+size)\nheap.Store(mem, top, uint64($k))\n"

	// In a call, c is the size of the caller's frame. The low half of k is the
	// callee, and the high half a second argument or a list of them.
	direct = "callee := &s.Funcs[uint32($k)]\n"
	frame  = `next := unsafe.Add(regs, 8*uintptr($in.c))
		if fuel == 0 || s.Depth >= len(s.Calls) || uintptr(next)+8*uintptr(callee.Size) >= regsEnd { STOP }
		`
	listed = `list := s.lists[$k>>32:]
		n := uint16(list[0])
		for i := range n { *word(next, i) = *word(regs, uint16(list[1+int(i)])) }
		`
	enter = `s.Calls[s.Depth] = uint32((uintptr(unsafe.Pointer($in)) - uintptr(unsafe.Pointer(code))) / instrSize)
		s.Depth++
		fuel--
		in, regs = at(code, uintptr(callee.Start)), next`
	leave = `if s.Depth == 0 { STOP }
		s.Depth--
		call := at(code, uintptr(s.Calls[s.Depth]))
		in, regs = at(call, 1), unsafe.Add(regs, -8*int(call.c))
		`
)

var ops = []op{
	{"Other", movesOn, "STOP"},
	{"ConstInt", anInt, "$v = $k"},
	{"ConstFloat", aFloat, "$v = *(*float64)(unsafe.Pointer(&$k))"},
	{"ConstStr", aWord, "$v = heap.Load(mem, uint64($k))\nif $v == 0 { STOP }"},
	{"Move", aWord, "$v = $b"},

	{"AddInt", anInt, "$v = $ib + $ic"},
	{"SubInt", anInt, "$v = $ib - $ic"},
	{"MulInt", anInt, "$v = $ib * $ic"},
	{"DivInt", anInt, floorDiv + "q-- }\n$v = q"},
	{"ModInt", anInt, "x, y := $ib, $ic\nif y == 0 { STOP }\n$v = x % y\nif $v != 0 && $v^y < 0 { $v += y }"},
	{"NegInt", anInt, "$v = -$ib"},
	{"AbsInt", anInt, "$v = max($ib, -$ib)"},
	{"MinInt", anInt, "$v = min($ib, $ic)"},
	{"MaxInt", anInt, "$v = max($ib, $ic)"},
	{"And", aWord, "$v = $b & $c"},
	{"Or", aWord, "$v = $b | $c"},
	{"Xor", aWord, "$v = $b ^ $c"},
	{"Invert", aWord, "$v = ^$b"},
	{"Shl", aWord, shift + "$v = $b << n"},
	{"Shr", anInt, shift + "$v = $ib >> n"},
	{"Ushr", aWord, shift + "$v = $b >> n"},

	// These spell out package checked, since the loop can call nothing.
	{"AddChecked", anInt, "x, y := $ib, $ic\n$v = x + y\nif (x^$v)&(y^$v) < 0 { STOP }"},
	{"SubChecked", anInt, "x, y := $ib, $ic\n$v = x - y\nif (x^y)&(x^$v) < 0 { STOP }"},
	{"MulChecked", anInt, `x, y := $ib, $ic
		$v = x * y
		if (x|y)>>31 != 0 {
			high, _ := bits.Mul64(uint64(x), uint64(y))
			if int64(high)-x>>63&y-y>>63&x != $v>>63 { STOP }
		}`},
	{"DivChecked", anInt, "if $ic == -1 { STOP }\n" + floorDiv + "q-- }\n$v = q"},
	{"NegChecked", anInt, "$v = -$ib\nif $v == math.MinInt64 { STOP }"},
	{"AbsChecked", anInt, "$v = max($ib, -$ib)\nif $v < 0 { STOP }"},

	// The conversions round, so that Go cannot fuse a product into a sum.
	{"AddFloat", aFloat, "$v = $fb + $fc"},
	{"SubFloat", aFloat, "$v = $fb - $fc"},
	{"MulFloat", aFloat, "$v = float64($fb * $fc)"},
	{"DivFloat", aFloat, "$v = float64($fb / $fc)"},
	{"NegFloat", aWord, "$v = $b ^ 1<<63"},
	{"AbsFloat", aWord, "$v = $b &^ (1<<63)"},
	{"MinFloat", aFloat, "$v = $fb\nif y := $fc; y < $v { $v = y }"},
	{"MaxFloat", aFloat, "$v = $fb\nif y := $fc; y > $v { $v = y }"},
	{"SqrtFloat", aFloat, "$v = math.Sqrt($fb)"},
	{"ToFloat", aFloat, "$v = float64($ib)"},
	{"ToInt", anInt, "x := $fb\nif !(x >= -0x1p63 && x < 0x1p63) { STOP }\n$v = int64(x)"},

	{"EqInt", aBool, "$v = $b == $c"},
	{"NeInt", aBool, "$v = $b != $c"},
	{"LtInt", aBool, "$v = $ib < $ic"},
	{"LeInt", aBool, "$v = $ib <= $ic"},
	{"EqFloat", aBool, "$v = $fb == $fc"},
	{"NeFloat", aBool, "$v = $fb != $fc"},
	{"LtFloat", aBool, "$v = $fb < $fc"},
	{"LeFloat", aBool, "$v = $fb <= $fc"},
	{"Not", aWord, "$v = $b ^ 1"},
	{"IsNil", aBool, "$v = $b == 0"},

	// A jump's k is the distance in bytes.
	{"Jump", movesOn, "in = jump($in, $k)"},
	{"JumpIf", noResult, "if $tb { $jump }"},
	{"JumpUnless", noResult, "if !$tb { $jump }"},
	{"Loop", movesOn, "if fuel == 0 { STOP }\nfuel--\nin = jump($in, $k)"},
	{"Call0", movesOn, direct + frame + enter},
	{"Call1", movesOn, direct + frame + "*word(next, 0) = $b\n" + enter},
	{"Call2", movesOn, direct + frame + "*word(next, 0), *word(next, 1) = $b, *word(regs, uint16($k>>32))\n" + enter},
	{"Call", movesOn, direct + frame + listed + enter},
	{"CallClosure", movesOn, "closure := $b\ncallee := &s.Funcs[heap.Load(mem, closure)>>heap.AuxShift]\n" + frame + listed +
		"for i := range uint16(callee.captures) { *word(next, n+i) = heap.Load(mem, closure+heap.FieldsAt+8*uint64(i)) }\n" + enter},
	{"Return", movesOn, "result := $b\n" + leave + "*word(regs, call.a) = result"},
	{"ReturnVoid", movesOn, leave},

	// Here k is an offset in the heap, or in an object.
	{"GlobalGet", aWord, "if heap.Load(mem, uint64($k)+8) == 0 { STOP }\n$v = heap.Load(mem, uint64($k))"},
	{"GlobalSet", noResult, "heap.Store(mem, uint64($k), $b)\nheap.Store(mem, uint64($k)+8, 1)"},
	{"GlobalIsSet", aWord, "$v = heap.Load(mem, uint64($k)+8)"},
	{"FieldGet", aWord, "$v = heap.Load(mem, $b+uint64($k))"},
	{"FieldSet", noResult, "heap.Store(mem, $b+uint64($k), $c)"},

	// Here k is a type, or a header. New has a list of registers in b and c.
	{"Unwrap", aWord, "$v = $b\nif $v == 0 { STOP }"},
	{"Unbox", aWord, "box := $b\nif heap.Load(mem, box) != uint64($k) { STOP }\n$v = heap.Load(mem, box+heap.FieldsAt)"},
	{"Cast", aWord, "$v = $b\nif heap.Load(mem, $v)&heap.TypeMask != uint64($k) { STOP }"},
	{"New2", aWord, "const size = heap.FieldsAt + 16\n" + alloc +
		"heap.Store(mem, top+heap.FieldsAt, $b)\nheap.Store(mem, top+heap.FieldsAt+8, $c)\n$v = top"},
	{"New", aWord, "list := s.lists[uint32($in.b)|uint32($in.c)<<16:]\nsize := heap.FieldsAt + 8*uint64(list[0])\n" + alloc +
		"for i, r := range list[1:][:list[0]] { heap.Store(mem, top+heap.FieldsAt+8*uint64(i), *word(regs, uint16(r))) }\n$v = top"},

	{"Len", aWord, "$v = heap.Load(mem, $b+heap.ListLen)"},
	{"ListGet", aWord, index + "$v = heap.Load(mem, heap.Load(mem, list+heap.ListData)+8*i)"},
	{"ListSet", noResult, index + "heap.Store(mem, heap.Load(mem, list+heap.ListData)+8*i, $a)"},
	{"BytesGet", aWord, index + "$v = uint64(*(*byte)(unsafe.Add(mem, heap.Load(mem, list+heap.ListData)+i)))"},
	{"BytesSet", noResult, index + "if $a > 255 { STOP }\n*(*byte)(unsafe.Add(mem, heap.Load(mem, list+heap.ListData)+i)) = byte($a)"},
	{"ListPush", noResult, `list := $b
		n := heap.Load(mem, list+heap.ListLen)
		if n == heap.Load(mem, list+heap.ListCap) { STOP }
		heap.Store(mem, heap.Load(mem, list+heap.ListData)+8*n, $c)
		heap.Store(mem, list+heap.ListLen, n+1)`},
	{"BytesPush", noResult, `list := $b
		n := heap.Load(mem, list+heap.ListLen)
		if n == heap.Load(mem, list+heap.ListCap) || $c > 255 { STOP }
		*(*byte)(unsafe.Add(mem, heap.Load(mem, list+heap.ListData)+n)) = byte($c)
		heap.Store(mem, list+heap.ListLen, n+1)`},
	{"ListPop", aWord, `list := $b
		n := heap.Load(mem, list+heap.ListLen)
		if n == 0 { STOP }
		heap.Store(mem, list+heap.ListLen, n-1)
		$v = heap.Load(mem, heap.Load(mem, list+heap.ListData)+8*(n-1))`},
	{"ListClear", noResult, "heap.Store(mem, $b+heap.ListLen, 0)"},
	{"StrLen", aWord, "$v = heap.Load(mem, $b) >> heap.AuxShift"},
	{"StrByte", aWord, `str, i := $b, $c
		if i >= heap.Load(mem, str)>>heap.AuxShift { STOP }
		$v = uint64(*(*byte)(unsafe.Add(mem, heap.Load(mem, str+heap.StrData)+i)))`},
}

// byConstant holds shorter code for an op whose c comes from a ConstInt that it
// is fused with. Package interp fuses these only if the constant is not negative.
var byConstant = map[string]string{
	"AddChecked": "x := $ib\n$v = x + $ic\nif $v < x { STOP }",
	"SubChecked": "x := $ib\n$v = x - $ic\nif $v > x { STOP }",
	"DivChecked": floorDiv + "q-- }\n$v = q",
}

// patterns lists the sequences to fuse. Words are parts, and | gives choices.
// After a dot stands the operand that is the result of the part before.
var patterns = []string{
	// The end of a loop, with the test at its head.
	"ConstInt AddInt.c|AddChecked.c Loop LtInt|LeInt JumpUnless.b",
	"ConstInt AddInt.c|AddChecked.c Loop ConstInt|Len|GlobalGet LtInt.c JumpUnless.b",
	"ConstInt AddInt.c Loop Len LtInt.c JumpUnless.b ListGet",
	"ConstInt AddInt.c|AddChecked.c|SubChecked.c Loop",
	"ConstInt AddInt.c|AddChecked.c|SubChecked.c Loop LtInt JumpUnless.b",
	"Loop LtInt|LeInt JumpUnless.b",

	// Conditions.
	"EqInt|NeInt|LtInt|LeInt|EqFloat|NeFloat|LtFloat|LeFloat|IsNil JumpIf.b|JumpUnless.b",
	"ConstInt EqInt.c|NeInt.c|LtInt.b|LtInt.c|LeInt.b|LeInt.c JumpIf.b|JumpUnless.b",
	"ConstFloat LtFloat.b|LtFloat.c|LeFloat.b|LeFloat.c JumpIf.b|JumpUnless.b",
	"BytesGet|FieldGet JumpIf.b|JumpUnless.b",
	"FieldGet|ListGet IsNil.b|EqInt.c|LtInt.c|LeInt.c JumpIf.b|JumpUnless.b",

	// Constant operands.
	"ConstInt AddInt.b|AddInt.c|SubInt.c|MulInt.b|MulInt.c|DivInt.c|ModInt.c|And.c|Xor.c|Shl.c|Shr.c|Ushr.c|ListGet.c|Return.b",
	"ConstInt AddChecked.b|AddChecked.c|SubChecked.c|MulChecked.b|MulChecked.c|DivChecked.c",
	"ConstInt AddChecked.c|SubChecked.c ListGet.c|Call1.b",
	"ConstFloat AddFloat.c|SubFloat.b|SubFloat.c|MulFloat.b|MulFloat.c|DivFloat.b|DivFloat.c",

	// Chains, whose results then stay in the CPU's registers.
	"AddChecked|SubChecked|MulChecked AddChecked.b|AddChecked.c|SubChecked.b|MulChecked.b|MulChecked.c|ListGet.c|ToFloat.b|Return.b",
	"AddChecked|MulChecked ConstInt AddChecked.c|DivChecked.c|ModInt.c",
	"MulInt AddInt.b|AddInt.c",
	"MulInt ConstInt AddInt.c",
	"AddFloat|SubFloat|MulFloat AddFloat.b|AddFloat.c|SubFloat.b|SubFloat.c|MulFloat.b|MulFloat.c",
	"FieldGet|ListGet AddFloat.c|SubFloat.c|MulFloat.b|MulFloat.c|AddChecked.c|FieldGet.b|ListGet.b|Unwrap.b",
	"FieldGet FieldGet SubFloat.c|MulFloat.c",
	"FieldGet MulFloat AddFloat.c|SubFloat.c FieldSet.c",
	"AddFloat|SubFloat|AddChecked FieldSet.c|GlobalSet.b",
	"GlobalGet ListGet.b|ListGet.c|AddChecked.c|MulChecked.c",
	"Unwrap FieldGet.b|Call1.b",

	// Neighbours.
	"FieldGet|ListGet|GlobalGet|Move FieldGet|ListGet|GlobalGet|Move",
	"MulFloat MulFloat",
	"ListGet|ListSet|AddChecked|MulFloat ListSet",
}
