// Package points says which combinations of values a sweep runs. A point is
// worked out from its number, so any amount of them takes no memory.
package points

import (
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/godwit-vm/godwit/internal/hint"
)

// Most is the number of points that one sweep may have.
const Most = 1_000_000_000

// An axis gives values to one or more names.
type axis interface {
	names() []string
	size() int64
	appendValues(to []string, i int64) []string
	// witnesses gives enough positions to show every form that the values take.
	witnesses(yield func(int64) bool)
	// locate returns the position that has those values.
	locate(values []string) (position int64, found bool)
	// ordered reports whether neighbouring positions have neighbouring numbers.
	ordered() bool
	// identify writes what tells the axis from any other.
	identify(io.Writer)
}

// A Spec is what the user has asked for.
type Spec struct {
	Table *Table   // Or nil. It varies slowest.
	Args  []string // Each is NAME=VALUES.
	// Sample, unless it is 0, is how many points to draw in place of them all.
	Sample int64
	Seed   uint64
	// Floats are the names whose ranges have more than whole numbers to draw from.
	Floats []string
	// AsText, if not nil, says of a name that its ranges keep the spelling that they were written in.
	AsText func(name string) bool
}

// A Set is the points of a sweep, in their order.
type Set struct {
	axes   []axis
	names  []string
	size   int64
	sample bool
	seed   uint64
}

// New checks a spec.
func New(spec Spec) (*Set, error) {
	if spec.Sample < 0 || spec.Sample > Most {
		return nil, hint.Errorf("cannot draw %d points", spec.Sample).Suggest("give --sample a number from 1 to %d", Most)
	}
	s := &Set{size: max(spec.Sample, 1), sample: spec.Sample > 0}
	if s.sample {
		s.seed = spec.Seed
	}
	if spec.Table != nil {
		s.axes = append(s.axes, spec.Table)
	}
	for _, arg := range spec.Args {
		name, values, ok := strings.Cut(arg, "=")
		if !ok || name == "" {
			return nil, hint.Errorf("unexpected argument %q", arg).Suggest("values are written NAME=1..=10 or NAME=a,b with no spaces, and a command stands after --")
		} else if !utf8.ValidString(arg) || strings.ContainsRune(arg, 0) {
			return nil, hint.Errorf("%q is not text", arg).Suggest("give names and values in UTF-8")
		}
		as := reading{sample: spec.Sample, float: slices.Contains(spec.Floats, name), text: spec.AsText != nil && spec.AsText(name)}
		list, err := parseList(name, values, as)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", arg, err)
		}
		s.axes = append(s.axes, list)
	}
	for _, a := range s.axes {
		for _, name := range a.names() {
			if slices.Contains(s.names, name) {
				return nil, hint.Errorf("the param %q is given twice", name).Suggest("keep one of them; several values are written %s=a,b", name)
			}
			s.names = append(s.names, name)
		}
		if s.sample {
			continue
		} else if a.size() > Most/s.size {
			return nil, hint.Errorf("that is more than %d points", Most).Suggest("use fewer values, or draw some with --sample N")
		}
		s.size *= a.size()
	}
	if len(s.axes) == 0 {
		return nil, hint.Errorf("there is nothing to vary").Suggest("give values such as seed=1..=100, or --table points.csv")
	}
	return s, nil
}

// Names returns those of the parameters.
func (s *Set) Names() []string { return s.names }

// TableNames returns those of them, at the start, that a table gives.
func (s *Set) TableNames() []string {
	if table, ok := s.axes[0].(*Table); ok {
		return table.columns
	}
	return nil
}

// Size returns the number of points.
func (s *Set) Size() int64 { return s.size }

// At returns the values of a point, in the order of the names. Points count from 0.
func (s *Set) At(point int64) []string {
	values, stride := make([]string, 0, len(s.names)), s.size
	for n, a := range s.axes {
		if s.sample {
			values = a.appendValues(values, s.draw(n, point))
		} else {
			stride /= a.size()
			values = a.appendValues(values, point/stride%a.size())
		}
	}
	return values
}

// Check calls check with every value that was written out, and with enough of
// each range to show its form. It returns the first error.
func (s *Set) Check(check func(name, value string) error) error {
	for _, a := range s.axes {
		for i := range a.witnesses {
			for n, value := range a.appendValues(nil, i) {
				if err := check(a.names()[n], value); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// Digest is the same for two sets only if they have the same points. Journals of version 1 hold it.
func (s *Set) Digest() [sha256.Size]byte {
	digest := sha256.New()
	write(digest, "%q %d %t %d\n", s.names, s.size, s.sample, s.seed)
	for _, a := range s.axes {
		a.identify(digest)
	}
	return [sha256.Size]byte(digest.Sum(nil))
}

func write(digest io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintf(digest, format, args...) // A hash takes all that it is given.
}
