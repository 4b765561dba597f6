package ssa

// Unmade stands in a state for an object that has not been allocated. No reference is odd.
const Unmade = 1

// A Virtual says how to make the object in one of a state's registers, should that hold [Unmade].
type Virtual struct {
	Index        int // of the register, in the state
	Identity     int // registers of one native frame that agree in this hold one object
	First, Words int // where in the state's Values its header and fields are
}

// scalars are what stands for a virtual object.
type scalars struct {
	ref   *Value // Unmade, or the real object
	words []*Value
}

// replaceWithScalars keeps the fields of objects that do not escape in values of their own.
// Such an object is made only if the code leaves or returns it.
func (g *Graph) replaceWithScalars() {
	e := g.findVirtuals()
	parts := map[*Value]scalars{}
	for _, v := range e.order {
		parts[v] = g.scalarsOf(v, e.virtuals[v])
	}
	for _, v := range e.order {
		if v.Op == Phi {
			g.connectScalars(v, e.virtuals[v], parts)
		}
		for _, u := range e.users[v] {
			switch {
			case u.arg < 0:
			case u.Op == Load:
				u.replacement = parts[v].words[u.Imm/8]
			case u.Op == Return:
				u.Args = []*Value{g.materialise(parts[v], u.Value)}
			}
		}
	}
	described := map[*State]bool{}
	for _, b := range g.Blocks {
		if b.Last().Op == Return {
			b.Last().State = nil
		}
		for _, v := range b.Values {
			for s := v.State; s != nil && len(parts) > 0 && !described[s]; s = s.Caller {
				described[s] = true
				s.describe(parts)
			}
		}
	}
	g.sweep(func(v *Value) bool { return e.virtuals[v] == nil && (v.Op != Store || e.virtuals[v.Args[1]] == nil) })
}

func (g *Graph) scalarsOf(v *Value, o *virtual) scalars {
	s := scalars{g.constant(Unmade, false), o.words}
	if v.Op == Alloc {
		return s
	}
	if o.mayBeReal {
		s.ref = g.newPhi(v.Block, false)
	}
	s.words = []*Value{o.words[0]}
	for _, like := range o.words[1:] {
		s.words = append(s.words, g.newPhi(v.Block, like.Float))
	}
	return s
}

// connectScalars gives the phis that replace one their arguments. Of a real object, only the words that will be read are loaded.
func (g *Graph) connectScalars(phi *Value, o *virtual, parts map[*Value]scalars) {
	to := parts[phi]
	for i, arg := range phi.Args {
		from, isVirtual := parts[arg]
		if !isVirtual {
			from = g.readAhead(arg, o, phi.Block.Preds[i])
		}
		if o.mayBeReal {
			to.ref.Args = append(to.ref.Args, from.ref)
		}
		for word := 1; word < len(to.words); word++ {
			to.words[word].Args = append(to.words[word].Args, from.words[word])
		}
	}
}

func (g *Graph) readAhead(ref *Value, o *virtual, at *Block) scalars {
	s := scalars{ref: ref}
	g.before(at, func(b *Builder) {
		for word, like := range o.words {
			value := b.Bits(0, like.Float)
			if alias, read := o.read[int64(word)]; read {
				value = b.Emit(Value{Op: Load, Args: []*Value{b.heapBase, ref}, Imm: int64(8 * word), Width: 8, Float: like.Float, Alias: alias})
			}
			s.words = append(s.words, value)
		}
	})
	return s
}

// materialise makes an object just before the value that returns it.
func (g *Graph) materialise(s scalars, last *Value) (ref *Value) {
	g.before(last.Block, func(b *Builder) {
		ref = b.Emit(Value{Op: Alloc, Args: []*Value{b.Int(int64(8 * len(s.words)))}, State: last.State})
		for word, value := range s.words {
			b.Emit(Value{Op: Store, Args: []*Value{b.heapBase, ref, value}, Imm: int64(8 * word), Width: 8, Fresh: true})
		}
		ref = b.Select(Test{Eq, s.ref, b.Int(Unmade)}, ref, s.ref)
	})
	return ref
}

func (s *State) describe(parts map[*Value]scalars) {
	for i := range s.Regs {
		v := s.Values[i]
		if p, ok := parts[v]; ok {
			s.Virtuals = append(s.Virtuals, Virtual{Index: i, Identity: v.ID, First: len(s.Values), Words: len(p.words)})
			s.Values = append(s.Values, p.words...)
			s.Values[i] = p.ref
		}
	}
}
