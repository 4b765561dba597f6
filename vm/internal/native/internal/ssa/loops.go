package ssa

import "slices"

// A Loop is a header and the blocks that can come back to it.
type Loop struct {
	Blocks []*Block // in order, those of inner loops included
	Outer  *Loop

	writes map[Alias]bool
}

// Holds reports whether the block is in the loop. A constant's nil block is not.
func (l *Loop) Holds(b *Block) bool {
	if b == nil {
		return false
	}
	inner := b.Loop
	for inner != nil && inner != l {
		inner = inner.Outer
	}
	return inner == l
}

// Calls reports whether the loop calls other native code.
func (l *Loop) Calls() bool {
	return slices.ContainsFunc(l.Blocks, func(b *Block) bool {
		return !b.Cold && slices.ContainsFunc(b.Values, func(v *Value) bool { return v.Op == Call })
	})
}

func (l *Loop) changes(a Alias) bool {
	return a.Space != Immutable && (l.writes[a] || l.writes[Alias{Space: Anything}])
}

// everyPass reports whether b runs on each pass that comes round again.
func (l *Loop) everyPass(b *Block) bool {
	return !slices.ContainsFunc(l.Blocks[0].Preds[1:], func(latch *Block) bool { return !b.dominates(latch) })
}

func (b *Block) dominates(other *Block) bool { return b.enter <= other.enter && other.exit <= b.exit }

// analyse numbers the blocks, and finds their dominators and loops.
func (g *Graph) analyse() {
	for id, b := range g.Blocks {
		b.ID, b.Loop, b.idom = id, nil, nil
	}
	g.findDominators()
	g.Loops = nil
	for _, header := range slices.Backward(g.Blocks) {
		if n := len(header.Preds); n > 1 && header.Preds[n-1].ID >= header.ID {
			g.Loops = append(g.Loops, findLoop(header))
		}
	}
}

func (g *Graph) findDominators() {
	for _, b := range g.Blocks[1:] {
		b.idom = b.Preds[0]
		for _, other := range b.Preds[1:] {
			for other.ID < b.ID && other != b.idom {
				if other.ID > b.idom.ID {
					other = other.idom
				} else {
					b.idom = b.idom.idom
				}
			}
		}
	}
	sizes := make([]int, len(g.Blocks))
	for _, b := range slices.Backward(g.Blocks) {
		if sizes[b.ID]++; b.idom != nil {
			sizes[b.idom.ID] += sizes[b.ID]
		}
	}
	next := make([]int, len(g.Blocks)) // the first number that is free under each block
	for _, b := range g.Blocks {
		if b.enter = 0; b.idom != nil {
			b.enter = next[b.idom.ID]
			next[b.idom.ID] += sizes[b.ID]
		}
		b.exit, next[b.ID] = b.enter+sizes[b.ID], b.enter+1
	}
}

func findLoop(header *Block) *Loop {
	l := &Loop{Blocks: []*Block{header}, writes: map[Alias]bool{}}
	seen := map[*Block]bool{header: true}
	for todo := slices.Clone(header.Preds[1:]); len(todo) > 0; {
		b := todo[len(todo)-1]
		if todo = todo[:len(todo)-1]; !seen[b] {
			seen[b] = true
			l.Blocks, todo = append(l.Blocks, b), append(todo, b.Preds...)
		}
	}
	slices.SortFunc(l.Blocks, func(a, b *Block) int { return a.ID - b.ID })
	for _, b := range l.Blocks {
		if b.Loop == nil {
			b.Loop = l
		} else if b.Loop.Outer == nil && b.Loop != l {
			b.Loop.Outer = l
		}
		for _, v := range b.Values {
			for _, a := range v.changes() {
				l.writes[a] = true
			}
		}
	}
	return l
}

// changes returns the memory that v may write.
func (v *Value) changes() []Alias {
	if v.Op == Store && !v.Fresh {
		return []Alias{v.Alias}
	}
	return v.Writes
}

// before runs build with a builder that adds to the end of a finished block.
func (g *Graph) before(b *Block, build func(*Builder)) {
	last := b.Last()
	b.Values = b.Values[:len(b.Values)-1]
	build(&Builder{Graph: g, block: b})
	b.Values = append(b.Values, last)
}
