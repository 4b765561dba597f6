// Runs a loop of n passes on a small stack machine.

//go:build ignore

package main

import (
	"fmt"
	"os"
	"strconv"
)

const (
	push = iota
	load
	store
	add
	mul
	mod
	jumpIfLess
)

type instruction struct{ op, operand int }

type machine struct {
	stack, memory []int
	pc            int
}

func (m *machine) push(x int) { m.stack = append(m.stack, x) }

func (m *machine) pop() int {
	x := m.stack[len(m.stack)-1]
	m.stack = m.stack[:len(m.stack)-1]
	return x
}

func (m *machine) run(code []instruction) {
	for m.pc < len(code) {
		in := code[m.pc]
		m.pc++
		switch in.op {
		case push:
			m.push(in.operand)
		case load:
			m.push(m.memory[in.operand])
		case store:
			m.memory[in.operand] = m.pop()
		case add:
			m.push(m.pop() + m.pop())
		case mul:
			m.push(m.pop() * m.pop())
		case mod:
			m.push(m.pop() % in.operand)
		default:
			if m.pop() < in.operand {
				m.pc = 0
			}
		}
	}
}

func main() {
	n := 8_000_000
	if len(os.Args) > 1 {
		n, _ = strconv.Atoi(os.Args[1])
	}
	m := &machine{memory: make([]int, 2)}
	m.run([]instruction{
		{load, 1}, {push, 31}, {mul, 0}, {load, 0}, {add, 0}, {mod, 1_000_003}, {store, 1},
		{load, 0}, {push, 1}, {add, 0}, {store, 0}, {load, 0}, {jumpIfLess, n},
	})
	fmt.Println(m.memory[1])
}
