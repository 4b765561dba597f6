package interp

import "github.com/godwit-vm/godwit/vm/internal/heap"

// RunAbove is [Run], but stops before a return from the call at that depth.
func RunAbove(s *State, floor int) {
	calls := s.Calls
	s.Calls, s.Depth = calls[floor:], s.Depth-floor
	Run(s)
	s.Calls, s.Depth = calls, s.Depth+floor
}

// A Stepper runs one instruction at a time. It is for one goroutine.
type Stepper struct {
	image *Image // Every instruction in it stops.
	ops   []opcode
}

// NewStepper returns one for a program that [Lower] has taken.
func NewStepper(layout *heap.Layout) *Stepper {
	img, _ := lowerUnfused(layout) // It has not failed before.
	st := &Stepper{image: img, ops: make([]opcode, len(img.Code))}
	for i := range img.Code {
		st.ops[i], img.Code[i].op = img.Code[i].op, opOther
	}
	return st
}

// Step runs the next instruction, and reports whether it could. It never runs a safe point.
func (st *Stepper) Step(s *State) bool {
	image, pc, depth := s.Image, s.PC, s.Depth
	s.Image, s.Fuel, st.image.Code[pc].op = st.image, 0, st.ops[pc]
	Run(s)
	s.Image, st.image.Code[pc].op = image, opOther
	return s.PC != pc || s.Depth != depth
}
