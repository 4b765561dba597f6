package partition

type candidate struct {
	gain   float64
	vertex int32
}

// A queue is a binary heap, the greatest gain first. container/heap would
// allocate for each push, and pushing is most of a search.
type queue []candidate

func (q *queue) push(c candidate) {
	i := len(*q)
	*q = append(*q, c)
	for ; i > 0 && (*q)[(i-1)/2].gain < c.gain; i = (i - 1) / 2 {
		(*q)[i] = (*q)[(i-1)/2]
	}
	(*q)[i] = c
}

func (q *queue) pop() candidate {
	heap, n := *q, len(*q)-1
	top, last, i := heap[0], heap[n], 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && heap[child+1].gain > heap[child].gain {
			child++
		}
		if heap[child].gain <= last.gain {
			break
		}
		heap[i], i = heap[child], child
	}
	heap[i], *q = last, heap[:n]
	return top
}
