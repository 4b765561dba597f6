// Simulates n customers who queue for 50 tellers, event by event.

//go:build ignore

package main

import (
	"container/heap"
	"fmt"
	"os"
	"strconv"
)

var state = 1

func draw(below int) int {
	state = state * 48271 % 2147483647
	return state % below
}

const (
	arrives = iota
	leaves
)

type event struct{ time, kind int }

type calendar []event

func (c calendar) Len() int      { return len(c) }
func (c calendar) Swap(i, j int) { c[i], c[j] = c[j], c[i] }
func (c *calendar) Push(e any)   { *c = append(*c, e.(event)) }

func (c calendar) Less(i, j int) bool {
	return c[i].time < c[j].time || c[i].time == c[j].time && c[i].kind < c[j].kind
}

func (c *calendar) Pop() any {
	last := (*c)[len(*c)-1]
	*c = (*c)[:len(*c)-1]
	return last
}

func main() {
	n := 1_000_000
	if len(os.Args) > 1 {
		n, _ = strconv.Atoi(os.Args[1])
	}
	events := &calendar{{0, arrives}}
	var waiting []int
	free, arrived, waited, longest := 50, 0, 0, 0
	for events.Len() > 0 {
		e := heap.Pop(events).(event)
		if e.kind == arrives {
			waiting = append(waiting, e.time)
			arrived++
			if arrived < n {
				heap.Push(events, event{e.time + draw(21), arrives})
			}
		} else {
			free++
		}
		if free > 0 && len(waiting) > 0 {
			free--
			waited += e.time - waiting[0]
			waiting = waiting[1:]
			heap.Push(events, event{e.time + draw(970), leaves})
		}
		longest = max(longest, len(waiting))
	}
	fmt.Println(waited, longest)
}
