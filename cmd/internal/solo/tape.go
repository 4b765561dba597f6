package solo

import (
	"cmp"
	"slices"
)

// A tape holds the answers to a series of questions. Equal answers in a row take the room of one.
type tape[T comparable] struct{ runs []run[T] }

type run[T comparable] struct {
	answer T
	end    uint64 // The position after its last.
}

func (t *tape[T]) has(position uint64) bool {
	return len(t.runs) > 0 && position < t.runs[len(t.runs)-1].end
}

// last returns the latest answer, if there is any.
func (t *tape[T]) last() (answer T) {
	if len(t.runs) > 0 {
		answer = t.runs[len(t.runs)-1].answer
	}
	return answer
}

// next returns the answer at a position, and moves that on. It asks only for one that the tape lacks.
func (t *tape[T]) next(position *uint64, ask func() T) T {
	at := *position
	*position++
	if t.has(at) {
		i, _ := slices.BinarySearchFunc(t.runs, at+1, func(r run[T], end uint64) int { return cmp.Compare(r.end, end) })
		return t.runs[i].answer
	}
	answer := ask()
	if n := len(t.runs); n > 0 && t.runs[n-1].answer == answer {
		t.runs[n-1].end++
	} else {
		t.runs = append(t.runs, run[T]{answer, at + 1})
	}
	return answer
}
