package heap

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// A printer writes values as literals. The containers that it is inside carry
// seenBit.
type printer struct {
	*Heap
	meter   *Meter
	out     []byte
	most    uint64
	abridge bool
	open    []opened
}

// opened is a container whose parts are being printed.
type opened struct {
	object   Ref
	pos      uint64
	started  bool
	atValue  Ref // the map entry whose key was the last thing printed
	keysOnly bool
}

// AppendLiteral appends a value's literal. It stops early, and says so, once
// out is longer than most bytes. With abridge, it shows only the ends of a large array.
func (h *Heap) AppendLiteral(m *Meter, out []byte, v Value, most uint64, abridge bool) (text []byte, whole bool) {
	h.liftMarks()
	p := printer{Heap: h, meter: m, out: out, most: most, abridge: abridge}
	if h.OnYield == nil {
		return p.print(v)
	}
	suspendable := p // Only this one is allocated.
	defer h.track(&suspendable)()
	return suspendable.print(v)
}

func (p *printer) print(v Value) (text []byte, whole bool) {
	defer p.flipMarks() // even if it is abandoned
	p.begin(v)
	for len(p.open) > 0 && uint64(len(p.out)) <= p.most {
		p.meter.Spend(printUnits)
		p.makeRoom(1 << 10)
		p.step(&p.open[len(p.open)-1])
	}
	return p.out, uint64(len(p.out)) <= p.most
}

func (p *printer) flipMarks() {
	for _, o := range p.open {
		p.Store(o.object, p.Load(o.object)^seenBit)
	}
}

func (p *printer) liftMarks() (replace func()) {
	p.flipMarks()
	return p.flipMarks
}

// makeRoom keeps append from having to copy a text that is already long.
func (p *printer) makeRoom(extra int) {
	if len(p.out) >= Piece {
		p.out = growHuge(p.Heap, p.out, extra)
	}
}

// quote prints the inside of a str or bytes, in pieces that end between characters.
func (p *printer) quote(text string, appendPiece func(out []byte, piece string) []byte) {
	const pieceSize, mostPerByte = 1 << 14, len(`\u{1f}`)
	for text != "" {
		cut := min(len(text), pieceSize)
		for cut < min(len(text), pieceSize+utf8.UTFMax) && !utf8.RuneStart(text[cut]) {
			cut++
		}
		p.meter.Spend(int64(cut) * printUnits / 8)
		p.makeRoom(cut * mostPerByte)
		p.out, text = appendPiece(p.out, text[:cut]), text[cut:]
	}
	p.write(`"`)
}

func (p *printer) write(text string) { p.out = append(p.out, text...) }

// clip returns no more of text than it takes to pass the limit.
func (p *printer) clip(text string) string {
	return text[:min(uint64(len(text)), p.most+utf8.UTFMax)]
}

// begin prints a simple value, or the start of a container.
func (p *printer) begin(v Value) {
	v = p.Dynamic(v)
	switch t := p.Program.Types.At(v.Type); t.Kind {
	case bytecode.KindVoid, bytecode.KindInt, bytecode.KindFloat, bytecode.KindBool:
		p.out = AppendSimpleLiteral(p.out, v)
	case bytecode.KindStr:
		p.write(`"`)
		p.quote(p.clip(p.Str(v.Word)), appendText)
	case bytecode.KindBytes:
		p.write(`b"`)
		p.quote(p.clip(p.elementBytes(v.Word)), appendBytes)
	case bytecode.KindFunc:
		p.write("<fn " + p.Program.Funcs[p.Aux(v.Word)].Name + ">")
	case bytecode.KindTask:
		p.write("<task " + cmp.Or(p.Str(p.Field(v.Word, 0)), "main") + ">")
	case bytecode.KindCursor:
		p.write("<cursor>")
	case bytecode.KindCell:
		p.begin(Value{t.Elems[0], p.Field(v.Word, 0)})
	default:
		switch {
		case t.Numeric != bytecode.NotNumeric:
			p.numeric(v.Word, t)
		case t.IsGenerator() && p.Program.Types.Kind(t.Elems[0]) == bytecode.KindFunc:
			p.write(p.generatorName(v.Word))
		default:
			p.enter(v.Word, t)
		}
	}
}

// generatorName is that of the function which resumes it, less any type arguments: <generator squares>.
func (p *printer) generatorName(generator Ref) string {
	name := p.Program.Funcs[p.Aux(p.Field(generator, 0))].Name
	if plain, _, isGeneric := strings.Cut(name, "["); isGeneric {
		return plain + ">"
	}
	return name
}

func (p *printer) enter(r Ref, t *bytecode.Type) {
	if p.Load(r)&seenBit != 0 {
		p.write("...")
		return
	}
	p.Store(r, p.Load(r)|seenBit)
	keysOnly := false
	if n := len(p.open); n > 0 {
		keysOnly = t.Kind == bytecode.KindMap && p.Program.Types.At(p.TypeOf(p.open[n-1].object)).Wraps
	}
	p.open = append(p.open, opened{object: r, keysOnly: keysOnly})
	name, _, _ := strings.Cut(t.Name, "[")
	p.write(name)
	p.write(brackets(t.Kind, keysOnly)[:1])
}

func brackets(kind bytecode.Kind, keysOnly bool) string {
	switch {
	case kind == bytecode.KindList || keysOnly:
		return "[]"
	case kind == bytecode.KindMap:
		return "{}"
	}
	return "()"
}

// step begins the next part of the innermost container, or closes it.
func (p *printer) step(o *opened) {
	t := p.Program.Types.At(p.TypeOf(o.object))
	if entry := o.atValue; entry != 0 {
		o.atValue = 0
		p.write(": ")
		p.begin(Value{t.Elems[1], p.Load(entry + EntryValue)})
		return
	}
	label, part, ok := p.next(o, t)
	if !ok {
		if t.Kind == bytecode.KindTuple && len(t.Elems) == 1 {
			p.write(",")
		}
		p.write(brackets(t.Kind, o.keysOnly)[1:])
		p.Store(o.object, p.Load(o.object)&^seenBit)
		p.open = p.open[:len(p.open)-1]
		return
	}
	if o.started {
		p.write(", ")
	}
	if o.started = true; label != "" {
		p.write(label)
		p.write("=")
	}
	p.begin(part)
}

func (p *printer) next(o *opened, t *bytecode.Type) (label string, part Value, ok bool) {
	i := o.pos
	o.pos++
	switch {
	case t.Kind == bytecode.KindMap:
		var entry Ref
		if entry, o.pos = p.nextEntry(o.object, i); entry == 0 {
			return "", Value{}, false
		}
		if !o.keysOnly {
			o.atValue = entry
		}
		return "", Value{t.Elems[0], p.Load(entry + EntryKey)}, true
	case t.Kind == bytecode.KindList:
		if i == p.Len(o.object) {
			return "", Value{}, false
		}
		return "", Value{t.Elems[0], p.Elem(o.object, i)}, true
	case i == uint64(len(t.Elems)) || t.Wraps && i == 1:
		return "", Value{}, false
	case t.Kind == bytecode.KindRecord && !t.Wraps:
		label = t.Fields[i]
	}
	return label, Value{t.Elems[i], p.Field(o.object, int(i))}, true
}

// AppendSimpleLiteral appends nil, a number or a bool.
func AppendSimpleLiteral(out []byte, v Value) []byte {
	switch v.Type {
	case bytecode.Int:
		return strconv.AppendInt(out, int64(v.Word), 10)
	case bytecode.Float:
		return AppendFloat(out, math.Float64frombits(v.Word))
	case bytecode.Bool:
		return strconv.AppendBool(out, v.Word != 0)
	}
	return append(out, "nil"...)
}

// AppendFloat appends a float as Python's repr spells it.
func AppendFloat(out []byte, x float64) []byte {
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return append(out, "nan"...)
	case math.IsInf(x, 1):
		return append(out, "inf"...)
	case math.IsInf(x, -1):
		return append(out, "-inf"...)
	case size >= 1e16 || size < 1e-4 && size != 0:
		return strconv.AppendFloat(out, x, 'e', -1, 64)
	}
	start := len(out)
	if out = strconv.AppendFloat(out, x, 'f', -1, 64); bytes.IndexByte(out[start:], '.') < 0 {
		out = append(out, ".0"...)
	}
	return out
}

func appendText(out []byte, text string) []byte {
	for _, r := range text {
		// Only control characters are escaped: which others are printable
		// changes with the version of Unicode, and so with Go's.
		if escaped, ok := appendEscape(out, r); ok {
			out = escaped
		} else if unicode.IsControl(r) {
			out = fmt.Appendf(out, `\u{%x}`, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}

func appendBytes(out []byte, data string) []byte {
	for _, b := range []byte(data) {
		if escaped, ok := appendEscape(out, rune(b)); ok {
			out = escaped
		} else if b < ' ' || b > '~' {
			out = fmt.Appendf(out, `\x%02x`, b)
		} else {
			out = append(out, b)
		}
	}
	return out
}

func appendEscape(out []byte, r rune) ([]byte, bool) {
	if i := strings.IndexRune("\"\\\n\t\r", r); i >= 0 {
		return append(out, '\\', `"\ntr`[i]), true
	}
	return out, false
}
