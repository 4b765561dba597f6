package update

import "slices"

// mostCells bounds the table of one alignment. What lies between the first and the last difference of longer sequences stays unpaired.
const mostCells = 4 << 20

// unpaired stands for no index.
const unpaired = -1

// align pairs the items of two sequences in order, so that the sum of their scores is highest, and returns the
// partner of each of the first. It gives only the pairs that all such alignments have: a tie must not decide where a job goes on.
func align(a, b []string, score func(i, j int) int32) []int {
	partners := slices.Repeat([]int{unpaired}, len(a))
	front, back := 0, 0
	if len(a)*len(b) > mostCells/4 || slices.Equal(a, b) {
		front, back = commonEnds(a, b)
	}
	for i := range front {
		partners[i] = i
	}
	for i := 1; i <= back; i++ {
		partners[len(a)-i] = len(b) - i
	}
	n, m := len(a)-front-back, len(b)-front-back
	if n == 0 || m == 0 || n > mostCells/m {
		return partners
	}
	for i, j := range certainPairs(n, m, func(i, j int) int32 { return score(front+i, front+j) }) {
		if j != unpaired {
			partners[front+i] = front + j
		}
	}
	return partners
}

// commonEnds returns how many items at each end are equal, less a margin in which a repeated item can show that it is ambiguous.
func commonEnds(a, b []string) (front, back int) {
	const margin = 50
	shortest := min(len(a), len(b))
	for front < shortest && a[front] == b[front] {
		front++
	}
	if front == len(a) && front == len(b) {
		return front, 0
	}
	for back < shortest-front && a[len(a)-1-back] == b[len(b)-1-back] {
		back++
	}
	return max(0, front-margin), max(0, back-margin)
}

func certainPairs(n, m int, score func(i, j int) int32) []int {
	at := func(i, j int) int { return i*(m+1) + j }
	scores := make([]int32, (n+1)*(m+1))
	// The best sums for the items before (i, j), and for those from there on.
	before, after := slices.Clone(scores), slices.Clone(scores)
	for i := range n {
		for j := range m {
			scores[at(i, j)] = score(i, j)
			before[at(i+1, j+1)] = max(before[at(i, j+1)], before[at(i+1, j)], before[at(i, j)]+scores[at(i, j)])
		}
	}
	for i := n - 1; i >= 0; i-- {
		for j := m - 1; j >= 0; j-- {
			after[at(i, j)] = max(after[at(i, j+1)], after[at(i+1, j)], after[at(i+1, j+1)]+scores[at(i, j)])
		}
	}
	best, partners := after[0], make([]int, n)
	for i := range n {
		ways := 0
		partners[i] = unpaired
		for j := range m + 1 {
			if before[at(i, j)]+after[at(i+1, j)] == best {
				ways++
			}
			if j < m && scores[at(i, j)] > 0 && before[at(i, j)]+scores[at(i, j)]+after[at(i+1, j+1)] == best {
				ways++
				partners[i] = j
			}
		}
		if ways > 1 {
			partners[i] = unpaired
		}
	}
	return partners
}
