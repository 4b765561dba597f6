package nd

import (
	"strconv"
	"strings"
	"sync"

	"github.com/godwit-vm/godwit/internal/vm/strided"
)

// A Formula is an elementwise expression. Its text is in postfix order, with a number for each
// operand: a * b + c is "0 1 mul.float 2 add.float". Programs store that text, so its words never change.
//
// Its values are numbered: first the operands, and then the registers.
type Formula struct {
	steps             []step
	values, registers int
	result            int
	eighths           int64 // of a unit, for each element
	throws            bool
}

type step struct {
	*operation
	in  [3]int
	out int
}

// MaxOperands bounds the memory of a formula, which has a block for each.
const MaxOperands = 64

var formulas = struct {
	sync.RWMutex
	byText map[string]*Formula
}{byText: map[string]*Formula{}}

// Parse returns the formula of some text, for that many operands.
func Parse(text string, operands int) (*Formula, error) {
	formulas.RLock()
	f := formulas.byText[text]
	formulas.RUnlock()
	if f == nil {
		f = parse(text)
		remember(text, f)
	}
	if f == nil || f.operands() != operands {
		return nil, errorf("error", "the program has a formula that this release cannot compute: %.200q", text)
	}
	return f, nil
}

func remember(text string, f *Formula) {
	const most = 4096
	formulas.Lock()
	defer formulas.Unlock()
	if len(formulas.byText) == most {
		clear(formulas.byText)
	}
	if f != nil {
		formulas.byText[strings.Clone(text)] = f
	}
}

func (f *Formula) operands() int { return f.values - f.registers }

// parse returns nil for text that is no formula. The operands must stand in their order, once each.
func parse(text string) *Formula {
	const mostWords = 16 * MaxOperands
	words := strings.SplitN(text, " ", mostWords)
	f := &Formula{}
	for _, word := range words {
		if word == strconv.Itoa(f.values) {
			f.values++
		}
	}
	operands, pushed := f.values, 0
	var stack, free []int
	for _, word := range words {
		if word == strconv.Itoa(pushed) {
			stack = append(stack, pushed)
			pushed++
			continue
		}
		s := step{operation: operations[word]}
		if s.operation == nil || len(s.takes) > len(stack) {
			return nil
		}
		// The result's register is never an input's, whose elements may be smaller.
		if len(free) == 0 {
			free = append(free, f.values)
			f.values++
		}
		s.out, free = free[len(free)-1], free[:len(free)-1]
		rest := len(stack) - len(s.takes)
		for i, value := range stack[rest:] {
			s.in[i] = value
			if value >= operands {
				free = append(free, value)
			}
		}
		stack = append(stack[:rest], s.out)
		f.steps = append(f.steps, s)
		f.eighths += s.eighths
		f.throws = f.throws || s.throws
	}
	if len(stack) != 1 || operands > MaxOperands {
		return nil
	}
	f.registers, f.result = f.values-operands, stack[0]
	f.eighths += int64(operands + 1)
	return f
}

// Shape returns the shape that the operands take together.
func Shape(operands []strided.Array) (shape []int, err error) {
	for _, operand := range operands {
		both, ok := strided.Broadcast(shape, operand.Shape)
		if !ok {
			return nil, errorf("shape", "arrays of the shapes %s and %s do not fit together\n"+
				"hint: counted from the last, each two lengths must be equal, or one of them 1; a[:, nil] adds an axis of length 1",
				strided.Spell(shape), strided.Spell(operand.Shape))
		}
		shape = both
	}
	if !strided.IsShape(shape) {
		return nil, TooLarge(shape)
	}
	return shape, nil
}

// TooLarge is the error for a shape that no array can have.
func TooLarge(shape []int) error {
	return errorf("shape", "an array cannot have the shape %s: it takes at most %d axes, no length below 0, and at most %d elements",
		strided.Spell(shape), strided.MaxAxes, int64(strided.MaxSize))
}

// Units returns the work for that many elements.
func (f *Formula) Units(size int) int64 { return int64(size) * f.eighths / 8 }

// Fill computes every element of a new array, which has the operands' Shape. Its Units must have been spent.
func (f *Formula) Fill(task Task, out strided.Array, operands []strided.Array) error {
	e, err := f.bind(out, operands)
	if err != nil {
		return err
	}
	size, each := out.Size(), f.pieceSize()
	if size <= each {
		return e.compute(0, size)
	}
	return Make(task, f.Units(size), piecesOf(size, each), func(piece int) error {
		return e.compute(piece*each, min(each, size-piece*each))
	})
}

func (f *Formula) pieceSize() int { return max(int(8*pieceUnits/f.eighths)/blockSize, 1) * blockSize }
