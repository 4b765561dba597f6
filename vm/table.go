package vm

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"

	"github.com/godwit-vm/godwit/vm/internal/heap"
)

// This file keeps the large arrays of a new task out of its state, so that many tasks can share them.

// A Table is most of a large str, bytes or list of numbers. It never changes.
type Table = heap.Table

// TableUnit divides the size of every Table.
const TableUnit = heap.TableUnit

// tablesMark begins a state that has tables. It is a 0 in three bytes, with which no other state begins.
const tablesMark = "\x80\x80\x00"

var errTables = errors.New("invalid task state: its tables do not match it")

// NewTable returns one whose bytes fill must write.
func NewTable(units int, fill func([]byte) error) (*Table, error) {
	return heap.NewTable(units*TableUnit, fill)
}

// AppendSharingChild is [Call.AppendChild] for [Program.RestoreSharing]. If there are no tables, the state is the same.
func (c *Call) AppendSharingChild(out []byte, fn Value) (state []byte, tables []*Table) {
	e := c.task.heap.NewEncoder(out)
	e.MakesTables = true
	state = c.appendChild(e, fn)
	if len(e.Tables) == 0 {
		return state, nil
	}
	head := binary.AppendUvarint([]byte(tablesMark), uint64(len(e.Tables)))
	for _, table := range e.Tables {
		head = binary.AppendUvarint(head, uint64(len(table.Bytes())/TableUnit))
	}
	return bytes.Join([][]byte{state[:len(out)], head, state[len(out):]}, nil), e.Tables
}

// HasTables reports whether a state is one that goes with tables.
func HasTables(state []byte) bool { return bytes.HasPrefix(state, []byte(tablesMark)) }

// cutTableSizes returns the units of each table, which must come to at most a limit, and the rest of the state.
func cutTableSizes(state []byte, limit int) (units []int, rest []byte, err error) {
	rest = bytes.TrimPrefix(state, []byte(tablesMark))
	limit = min(limit, math.MaxInt/TableUnit)
	next := func() int {
		n, size := binary.Uvarint(rest)
		if size <= 0 || n == 0 || n > uint64(limit) {
			err = errTables
			return 0
		}
		rest = rest[size:]
		return int(n)
	}
	for count := next(); count > 0 && err == nil; count-- {
		n := next()
		units, limit = append(units, n), limit-n
	}
	return units, rest, err
}

// RestoreSharing is [Program.Restore] for a state that HasTables, which have so many units in all.
// It calls table for each, with the number of its first unit and their count.
func (p *Program) RestoreSharing(state []byte, units int, table func(first, count int) (*Table, error), opts Options) (*Task, error) {
	return p.restoreSharing(p, state, units, table, opts)
}

func (p *Program) restoreSharing(writer *Program, state []byte, units int, table func(first, count int) (*Table, error), opts Options) (*Task, error) {
	sizes, rest, err := cutTableSizes(state, units)
	if err != nil {
		return nil, err
	}
	t := p.emptyTask(opts)
	if err := t.loadTables(writer, rest, sizes, table); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *Task) loadTables(writer *Program, state []byte, sizes []int, table func(first, count int) (*Table, error)) (err error) {
	defer t.recoverMemory(&err)
	d, first := t.heap.NewDecoder(state), 0
	for _, count := range sizes {
		t.heap.Afford(uint64(first+count), TableUnit)
		next, err := table(first, count)
		if err != nil {
			return err
		}
		d.Tables, first = append(d.Tables, next), first+count
	}
	return t.restore(d, writer)
}

// restoreWholeTables takes a state that is followed by its tables.
func (p *Program) restoreWholeTables(writer *Program, whole []byte, opts Options) (*Task, error) {
	sizes, _, err := cutTableSizes(whole, len(whole)/TableUnit)
	if err != nil {
		return nil, err
	}
	units := 0
	for _, count := range sizes {
		units += count
	}
	end := len(whole) - units*TableUnit
	return p.restoreSharing(writer, whole[:end], units, func(first, count int) (*Table, error) {
		return heap.PlainTable(whole[end+first*TableUnit:][:count*TableUnit]), nil
	}, opts)
}
