package ssa

import "slices"

// This file is escape analysis: it finds the small objects that need not be made.

const maxVirtualWords = 9

// A virtual is an Alloc, or a Phi that one can reach, whose object is only ever read.
// A Phi may also be given real objects.
type virtual struct {
	words     []*Value        // of an Alloc, header first. A Phi has those of some Alloc that reaches it, as its shape
	mayBeReal bool            // of a Phi
	read      map[int64]Alias // the words that are loaded from it, or from a Phi that it flows into
}

// A user is a value that has another as an argument, or in its state.
type user struct {
	*Value
	arg int // -1 for the state
}

type escapes struct {
	*Graph
	order    []*Value // every candidate, so that compiling does not depend on a map's order
	virtuals map[*Value]*virtual
	users    map[*Value][]user
}

func (g *Graph) findVirtuals() *escapes {
	e := &escapes{Graph: g, virtuals: map[*Value]*virtual{}, users: map[*Value][]user{}}
	e.findUsers()
	for _, b := range g.Blocks {
		for _, v := range b.Values {
			if words := e.wordsOf(v); words != nil {
				e.order, e.virtuals[v] = append(e.order, v), &virtual{words: words}
			}
		}
	}
	for i := 0; i < len(e.order); i++ {
		for _, u := range e.users[e.order[i]] {
			if u.Op == Phi && e.virtuals[u.Value] == nil {
				e.order, e.virtuals[u.Value] = append(e.order, u.Value), &virtual{}
			}
		}
	}
	for count := -1; count != len(e.order); {
		count = len(e.order)
		e.spread()
		e.order = slices.DeleteFunc(e.order, func(v *Value) bool {
			if e.stays(v) {
				return false
			}
			delete(e.virtuals, v)
			return true
		})
	}
	return e
}

func (e *escapes) findUsers() {
	note := func(v *Value, u user) {
		if v.Op == Alloc || v.Op == Phi && !v.Float {
			e.users[v] = append(e.users[v], u)
		}
	}
	for _, b := range e.Blocks {
		for _, v := range slices.Concat(b.Phis, b.Values) {
			for i, arg := range v.Args {
				note(arg, user{v, i})
			}
			for s := v.State; s != nil; s = s.Caller {
				for _, kept := range s.Values {
					note(kept, user{v, -1})
				}
			}
		}
	}
}

// wordsOf returns what a small object is filled with, or nil if v makes no such thing.
func (e *escapes) wordsOf(v *Value) []*Value {
	if v.Op != Alloc || v.Args[0].Op != Const || v.Args[0].Imm > 8*maxVirtualWords {
		return nil
	}
	words := make([]*Value, v.Args[0].Imm/8)
	for _, u := range e.users[v] {
		if u.Op == Store && u.Fresh && u.reachesWord(len(words)) {
			if words[u.Imm/8] != nil || u.Block != v.Block {
				return nil
			}
			words[u.Imm/8] = u.Args[2]
		}
	}
	if len(words) == 0 || slices.Contains(words, nil) {
		return nil
	}
	return words
}

// reachesWord reports whether a load or store is of one whole word of the object that it uses.
func (u user) reachesWord(words int) bool {
	return u.arg == 1 && u.Args[0].Op == HeapBase && u.Width == 8 && u.Scale == 0 && u.Imm%8 == 0 && 0 <= u.Imm && u.Imm < int64(8*words)
}

// spread carries shapes and real objects forwards through the phis, and reads backwards.
func (e *escapes) spread() {
	for _, v := range e.order {
		o := e.virtuals[v]
		if o.read = map[int64]Alias{}; v.Op == Phi {
			o.words, o.mayBeReal = nil, false
		}
		for _, u := range e.users[v] {
			if u.Op == Load {
				o.read[u.Imm/8] = u.Alias
			}
		}
	}
	for changed := true; changed; {
		changed = false
		for _, v := range e.order {
			if v.Op != Phi {
				continue
			}
			for _, arg := range v.Args {
				changed = e.virtuals[v].join(e.virtuals[arg]) || changed
			}
		}
	}
}

// join notes that from, which is nil for a real object, flows into o. It reports whether that was news.
func (o *virtual) join(from *virtual) (changed bool) {
	if !o.mayBeReal && (from == nil || from.mayBeReal) {
		o.mayBeReal, changed = true, true
	}
	if from == nil {
		return changed
	}
	if o.words == nil && from.words != nil {
		o.words, changed = from.words, true
	}
	before := len(from.read)
	for word, alias := range o.read {
		from.read[word] = alias
	}
	return changed || len(from.read) != before
}

// stays reports whether v can be virtual, if all the other candidates are.
func (e *escapes) stays(v *Value) bool {
	o, flows := e.virtuals[v], false
	if o.words == nil || v.Op == Phi && o.words[0].Op != Const {
		return false
	}
	for _, u := range e.users[v] {
		switch {
		case u.arg < 0:
		case u.Op == Load && u.reachesWord(len(o.words)):
			// A phi whose header is read may hold objects of other sizes, whose words must not be read ahead.
			if v.Op == Phi && u.Imm == 0 {
				return false
			}
		case u.Op == Store && u.Fresh && v.Op == Alloc && u.reachesWord(len(o.words)):
		case u.Op == Return && u.State != nil && v.Op == Phi && v.Block.IsHeader():
		case u.Op == Phi && e.virtuals[u.Value] != nil:
			flows = true
		default:
			return false
		}
	}
	if v.Op == Phi && slices.ContainsFunc(v.Args, func(arg *Value) bool { return !o.hasShapeOf(e.virtuals[arg]) }) {
		return false
	}
	if !flows && !o.mayBeReal {
		return true
	}
	live := e.liveIn(v)
	return e.keepsIdentity(v, live) && (!o.mayBeReal || !e.changesWhileLive(v, live))
}

func (o *virtual) hasShapeOf(other *virtual) bool {
	return other == nil || other.words == nil || other.words[0] == o.words[0] && len(other.words) == len(o.words)
}

// liveIn returns the blocks that v is carried into, other than by a phi.
func (e *escapes) liveIn(v *Value) map[*Block]bool {
	live := map[*Block]bool{}
	var todo []*Block
	for _, u := range e.users[v] {
		if u.Op == Phi {
			todo = append(todo, u.Block.Preds[u.arg])
		} else {
			todo = append(todo, u.Block)
		}
	}
	for len(todo) > 0 {
		b := todo[len(todo)-1]
		if todo = todo[:len(todo)-1]; b != v.Block && !live[b] {
			live[b], todo = true, append(todo, b.Preds...)
		}
	}
	return live
}

// keepsIdentity reports whether v's object has only one name after each edge. Two would be made into two objects.
func (e *escapes) keepsIdentity(v *Value, live map[*Block]bool) bool {
	taken := map[*Block]bool{} // by the edge's source, which has no other successor
	for _, u := range e.users[v] {
		if u.Op != Phi {
			continue
		}
		from := u.Block.Preds[u.arg]
		if live[u.Block] || taken[from] {
			return false
		}
		taken[from] = true
	}
	return true
}

// changesWhileLive reports whether a real object in v may change after its words have been read ahead.
func (e *escapes) changesWhileLive(v *Value, live map[*Block]bool) bool {
	live[v.Block] = true
	for b := range live {
		for _, other := range b.Values {
			for _, written := range other.changes() {
				for _, read := range e.virtuals[v].read {
					if read.Space != Immutable && (written == read || written.Space == Anything) {
						return true
					}
				}
			}
		}
	}
	return false
}
