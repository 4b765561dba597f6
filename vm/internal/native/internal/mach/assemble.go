package mach

// This file holds what every back end needs while it assembles.

// NoLabel stands where there is no label.
const NoLabel = -1

// A Stub is the way out for a check that has failed. It lies after the code,
// and comes back to Resume if Go lets it.
type Stub struct {
	Label, Resume int
	Exit          *Exit
}

// A Pool holds the constants that lie after the code.
type Pool struct {
	Constants []Pooled
	labels    map[int64]int
}

// Pooled is one constant of a Pool.
type Pooled struct {
	Bits  int64
	Label int
}

// Label returns the label of a constant, adding it if it is new.
func (p *Pool) Label(bits int64, newLabel func() int) int {
	label, ok := p.labels[bits]
	if !ok {
		if label = newLabel(); p.labels == nil {
			p.labels = map[int64]int{}
		}
		p.Constants, p.labels[bits] = append(p.Constants, Pooled{bits, label}), label
	}
	return label
}
