package update

import (
	"errors"
	"fmt"
	"slices"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// This file finds a value for each register of a new frame. It never makes one up.

// A resumption is the plan of one new frame.
type resumption struct {
	u    *updater
	from site
	cut  cut
	ran  []int // What the old frame has run since the cut.

	to        *function
	pc        int
	calling   bool
	firstPass []loop
	caller    *resumption // Or nil.

	sources map[bytecode.Reg]*origin
	// absent are the variables that cannot be had, and that nothing will read.
	absent []bytecode.Var
	// changed has the registers whose values are not the old ones.
	changed map[bytecode.Reg]bool
	notes   []string

	// For a frame that stays in a call: passed has the callee's parameters that get new values, and stale those that
	// should, and cannot. With strandsArgument, an edit of the call is the cause. passesNews says that either has any.
	passed          map[int]*origin
	stale           map[int]bool
	strandsArgument bool
	passesNews      bool

	gains, repeatsLong bool
}

// An origin is where a new register's value comes from: an old register, a recipe, or else the caller's frame.
type origin struct {
	reg      bytecode.Reg
	from, to bytecode.TypeID

	recipe *recipe
	inputs []*origin

	inCaller *origin
}

func (r *resumption) hasChanged(reg bytecode.Reg) bool { return r.changed[reg] }

func (r *resumption) note(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

// resolve plans a frame that goes on at a cut.
func (u *updater) resolve(s site, c cut, ran []int, calling bool, outer []*resumption) (*resumption, error) {
	if s.isGenerator() {
		if err := u.checkGenerator(s.function); err != nil {
			return nil, err
		}
	}
	if err := s.checkCut(c); err != nil {
		return nil, err
	}
	r := &resumption{u: u, from: s, cut: c, ran: ran, to: s.twin, pc: c.next, calling: calling, sources: map[bytecode.Reg]*origin{}, changed: map[bytecode.Reg]bool{}}
	r.from.regs = nil
	if len(outer) > 0 {
		r.caller = outer[len(outer)-1]
	}
	for _, l := range s.firstPass {
		if back := s.twinPCs[l.back]; back != unpaired {
			r.firstPass = append(r.firstPass, loop{int(r.to.Code[back].Imm), back})
		}
	}
	needed := r.to.needed(r.pc, calling)
	for _, reg := range r.to.live(r.pc, calling) {
		_, err := r.originOf(reg)
		if v, named := r.to.variableIn(reg, r.pc); err != nil && named && !slices.Contains(needed, reg) {
			r.absent = append(r.absent, v)
		} else if err != nil && !slices.Contains(needed, reg) && slices.ContainsFunc(r.to.Vars, func(v bytecode.Var) bool { return v.Name == "" && v.Reg == reg }) {
			r.absent = append(r.absent, bytecode.Var{Reg: reg, Start: r.pc, End: r.pc + 1})
		} else if err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *resumption) originOf(reg bytecode.Reg) (o *origin, err error) {
	if r.sources[reg] != nil {
		return r.sources[reg], nil
	}
	if v, named := r.to.variableIn(reg, r.pc); named {
		o, err = r.variable(v)
	} else {
		o, err = r.temporary(reg)
	}
	if err == nil {
		r.sources[reg] = o
	}
	return o, err
}

// oldRegister returns nil unless the state has the register as it was at the cut, and its value suits the new one.
func (r *resumption) oldRegister(old, next bytecode.Reg) *origin {
	s := r.from
	if !slices.Contains(s.live(s.pc, s.calling), old) || s.writes(r.ran, old) || !r.u.fits(s.Regs[old], r.to.Regs[next]) {
		return nil
	}
	return &origin{reg: old, from: s.Regs[old], to: r.to.Regs[next]}
}

// argument returns the new value that the caller has for a parameter, or nil.
func (r *resumption) argument(reg bytecode.Reg) *origin {
	if r.caller == nil || r.caller.passed[int(reg)] == nil {
		return nil
	}
	r.changed[reg] = true
	return &origin{inCaller: r.caller.passed[int(reg)]}
}

func (r *resumption) variable(v bytecode.Var) (*origin, error) {
	if passed := r.argument(v.Reg); passed != nil {
		r.note("`%s` of %s takes the new value of its argument", v.Name, r.to.title())
		return passed, nil
	}
	old, existed := r.oldVariable(v)
	var kept *origin
	if existed {
		kept = r.oldRegister(old.Reg, v.Reg)
	}
	declaration := r.to.declaration(v)
	if kept != nil && (declaration == nil || !declaration.givesNewValue()) {
		return kept, nil
	}
	why := errors.New("its value comes from a call or a pass that has already begun")
	if declaration != nil {
		var computed *origin
		computed, why = r.declare(v, declaration, kept == nil)
		if why == nil {
			r.changed[v.Reg] = true
			r.note("`%s` of %s takes its value from line %d", v.Name, r.to.title(), declaration.line)
			return computed, nil
		}
	}
	switch {
	case kept != nil:
		r.note("`%s` of %s keeps its value, though line %d has changed: %v", v.Name, r.to.title(), declaration.line, why)
		return kept, nil
	case !existed:
		return nil, r.from.refusal("the variable `%s` (line %d) is new, and cannot be given a value: %v", v.Name, r.to.line(max(v.Start-1, 0)), why).
			Suggest("declare it below line %d, or at the top level as a param", r.to.line(r.pc))
	case !r.u.fits(r.from.Regs[old.Reg], r.to.Regs[v.Reg]):
		return nil, r.from.refusal("the variable `%s` was %s and is now %s", v.Name, r.u.old.contentName(r.from.Regs[old.Reg]), r.u.next.contentName(r.to.Regs[v.Reg])).
			Suggest("keep its type, and convert it in a new variable below line %d", r.to.line(r.pc))
	}
	return nil, r.from.refusal("the new code reads `%s`, which the old code had no more use for, so the saved state lacks it", v.Name).
		Suggest("compute it again below line %d, under another name", r.to.line(r.pc))
}

// givesNewValue reports whether a declaration that has run says something else now. A variable that was only computed from a changed value keeps its own.
func (s *statement) givesNewValue() bool { return s.edited() || s.beginsWith("const") && s.changed() }

func (p *program) contentName(t bytecode.TypeID) string { return p.Types.Name(contentOf(p.Types, t)) }

func contentOf(types *bytecode.Types, t bytecode.TypeID) bytecode.TypeID {
	if types.Kind(t) == bytecode.KindCell {
		return types.At(t).Elems[0]
	}
	return t
}

// oldVariable goes by name. Of several with one name, it goes by their order, or else by their declarations.
func (r *resumption) oldVariable(v bytecode.Var) (old bytecode.Var, found bool) {
	s := r.from
	was := filter(s.inScope(r.cut.old), func(other bytecode.Var) bool { return s.newName(symbol{aLocal, other.Name}) == v.Name })
	is := filter(r.to.inScope(r.pc), func(other bytecode.Var) bool { return other.Name == v.Name })
	declaration, i := r.to.declaration(v), slices.Index(is, v)
	if len(was) != len(is) {
		i = slices.IndexFunc(was, func(other bytecode.Var) bool {
			return declaration == nil && s.declaration(other) == nil || declaration != nil && declaration.twin != nil && declaration.twin == s.declaration(other)
		})
	}
	if i < 0 {
		return old, false
	}
	// A declaration that is new makes another variable, unless it has only moved.
	earlier := s.declaration(was[i])
	return was[i], declaration == nil || declaration.twin != nil || earlier != nil && earlier.key == declaration.key
}

// temporary finds a value that has no name: a part of an expression, or what a loop keeps.
func (r *resumption) temporary(reg bytecode.Reg) (*origin, error) {
	definers := r.to.definers(reg, r.pc)
	if passed := r.argument(reg); passed != nil && slices.Equal(definers, []int{onEntry}) {
		return passed, nil
	}
	if given := r.spawnArgument(reg); given != nil && slices.Equal(definers, []int{onEntry}) {
		r.changed[reg] = true
		return given, nil
	}
	kept := r.oldTemporary(reg, definers)
	if kept != nil && !r.differs(definers, map[int]bool{}) {
		return kept, nil
	}
	loops := r.to.loopsAround(r.pc)
	beforeLoop := len(loops) > 0 && !slices.ContainsFunc(definers, loops[0].contains)
	ofLoop := len(loops) > 0 && definers[0] >= 0 && definers[0] < loops[0].head // A counter is also set within it.
	// A loop may follow a new bound. On another list its position would mean nothing.
	if t := r.to.Regs[reg]; !beforeLoop || t == bytecode.Int || t == bytecode.Bool {
		if computed := r.recompute(reg); computed != nil {
			r.changed[reg] = true
			if beforeLoop && r.to.owners[definers[0]].isLoop() {
				r.note("the loop at %s follows its new range, but the passes that it has made stay made", r.to.place(r.to.owners[definers[0]].start))
			}
			return computed, nil
		}
	}
	if kept != nil && !slices.ContainsFunc(definers, func(pc int) bool { return pc >= 0 && !r.to.isSame(pc) }) {
		if ofLoop {
			r.note("%s goes on with what it had computed from the old values", r.to.place(definers[0]))
		}
		return kept, nil
	}
	if ofLoop {
		return nil, r.from.refusal("line %d has changed in what was worked out before the running loop began", r.to.line(definers[0])).
			Suggest("keep that part as it was; the end of a range may change")
	}
	if operand := r.oldOperand(reg); operand != nil && (r.calling || !r.from.failed) {
		r.note("the part of %s that had run keeps its old result", r.to.place(r.pc))
		return operand, nil
	}
	return nil, r.from.refusal("the statement has changed in a part that has already run").
		Suggest("keep the statement as it was up to where it stands, and change what follows")
}

// spawnArgument returns the new value of a task's argument, if that is a top-level variable which gets one. Otherwise it gives nil.
func (r *resumption) spawnArgument(reg bytecode.Reg) *origin {
	u := r.u
	if r.caller != nil || !r.to.isSpawned() || int(reg) >= r.to.Captures || len(u.renewed) == 0 {
		return nil
	}
	for _, parent := range u.next.funcs {
		pc := slices.IndexFunc(parent.Code, func(in bytecode.Instr) bool { return in.Op == bytecode.Closure && int(in.Imm) == r.to.id })
		if pc < 0 {
			continue
		}
		arg := parent.Code[pc].Args[reg]
		definers := parent.definers(arg, pc)
		if len(definers) != 1 || definers[0] < 0 || parent.Code[definers[0]].Op != bytecode.GlobalGet || parent.Regs[arg] != r.to.Regs[reg] {
			return nil
		}
		if g := int(parent.Code[definers[0]].Imm); u.renewed[globalPlace(g)] && u.next.isImmutable(parent.Regs[arg]) && u.isSettled(g) {
			return &origin{recipe: &recipe{from: parent, pcs: definers, output: arg, what: "a part of " + parent.place(pc)}}
		}
	}
	return nil
}

// oldTemporary returns the old register that the twins of some instructions have defined, or nil.
func (r *resumption) oldTemporary(reg bytecode.Reg, definers []int) *origin {
	s, to := r.from, r.to
	if slices.Equal(definers, []int{onEntry}) {
		if s.params() != to.params() || s.Captures != to.Captures || !slices.Equal(s.definers(reg, r.cut.old), definers) {
			return nil
		}
		return r.oldRegister(reg, reg)
	}
	wanted := slices.Clone(definers)
	for i, pc := range definers {
		if pc >= 0 && to.twinPCs[pc] == unpaired {
			return nil
		} else if pc >= 0 {
			wanted[i] = to.twinPCs[pc]
		}
	}
	for _, old := range s.live(s.pc, s.calling) {
		if found := r.oldRegister(old, reg); found != nil && slices.Equal(s.definers(old, r.cut.old), wanted) {
			return found
		}
	}
	return nil
}

// oldOperand returns the old register that was waiting to be used as a new one is, or nil.
func (r *resumption) oldOperand(reg bytecode.Reg) *origin {
	to, s := r.to, r.from
	for pc := r.pc; pc < to.owners[r.pc].end; pc++ {
		i := slices.Index(to.Code[pc].Args, reg)
		if i < 0 {
			continue
		}
		old := to.twinPCs[pc]
		if !to.isSame(pc) || !slices.Equal(to.definers(reg, pc), to.definers(reg, r.pc)) {
			return nil
		}
		// Operands that commute may have changed places, but have not changed the order in which they are computed.
		was := filter(s.Code[old].Args, func(arg bytecode.Reg) bool {
			_, named := s.variableIn(arg, old)
			return !named && slices.Equal(s.definers(arg, old), s.definers(arg, r.cut.old)) && (arg == s.Code[old].Args[i] || slices.Contains(commuting, to.Code[pc].Op))
		})
		if len(was) != 1 {
			return nil
		}
		return r.oldRegister(was[0], reg)
	}
	return nil
}

// differs reports whether some new instructions might give other values than their twins did.
func (r *resumption) differs(pcs []int, seen map[int]bool) bool {
	for _, pc := range pcs {
		if pc < 0 || seen[pc] {
			continue
		}
		seen[pc] = true
		if !r.to.isSame(pc) || r.u.seesChange(r.to.effectsOf([]int{pc})) {
			return true
		}
		for _, arg := range r.to.Code[pc].Args {
			if r.operandDiffers(arg, pc, seen) {
				return true
			}
		}
	}
	return false
}

func (r *resumption) operandDiffers(reg bytecode.Reg, pc int, seen map[int]bool) bool {
	v, _ := r.to.variableIn(reg, pc)
	if v.Name == "" {
		return r.spawnArgument(reg) != nil && r.to.definers(reg, pc)[0] == onEntry || r.differs(r.to.definers(reg, pc), seen)
	}
	if _, named := r.to.variableIn(reg, r.pc); named {
		_, _ = r.originOf(reg) // Only to learn whether it changes.
	}
	return r.changed[reg]
}

// passArguments deals with the arguments of the call under way. A parameter that the callee never
// changes follows its argument, as a variable follows its declaration. One that is new must.
func (r *resumption) passArguments(callee *function) {
	r.passed, r.stale = map[int]*origin{}, map[int]bool{}
	edited := r.to.owners[r.pc].edited()
	for i, arg := range r.to.arguments(r.pc) {
		param := bytecode.Reg(i)
		v, named := callee.variableIn(param, 0)
		isNew := named && !slices.ContainsFunc(callee.twin.Vars, func(old bytecode.Var) bool { return callee.twin.newName(symbol{aLocal, old.Name}) == v.Name })
		was, _ := callee.twin.variableIn(param, 0)
		moved := named && callee.twin.newName(symbol{aLocal, was.Name}) != v.Name
		if !moved && !r.argumentDiffers(i, arg) {
			continue
		}
		follows := isNew || r.u.next.isImmutable(callee.Regs[i]) && (edited || r.isDirect(arg))
		value := r.operand(arg)
		if named && follows && value != nil && r.to.Regs[arg] == callee.Regs[i] && !callee.writes(span(0, len(callee.Code)), param) {
			r.passed[i] = value
		} else {
			r.stale[i], r.strandsArgument = true, r.strandsArgument || edited || moved
		}
		r.passesNews = true
	}
}

func (r *resumption) argumentDiffers(i int, arg bytecode.Reg) bool {
	s := r.from
	is, _ := r.to.variableIn(arg, r.pc)
	var was bytecode.Var
	if old := s.arguments(s.pc); len(old) == len(r.to.arguments(r.pc)) {
		was, _ = s.variableIn(old[i], s.pc)
		if s.newName(symbol{aLocal, was.Name}) != is.Name {
			return true
		}
	}
	return r.operandDiffers(arg, r.pc, map[int]bool{})
}

// isDirect reports whether an operand is a variable or a constant itself, and not computed from one.
func (r *resumption) isDirect(reg bytecode.Reg) bool {
	if _, named := r.to.variableIn(reg, r.pc); named || r.spawnArgument(reg) != nil {
		return true
	}
	definers := r.to.definers(reg, r.pc)
	return len(definers) == 1 && definers[0] >= 0 && len(r.to.Code[definers[0]].Args) == 0 && r.to.Code[definers[0]].Op.Info().Flags&bytecode.Calls == 0
}

// operand returns the value that the new code would pass to the call under way, or nil.
func (r *resumption) operand(reg bytecode.Reg) *origin {
	if given := r.spawnArgument(reg); given != nil && r.to.definers(reg, r.pc)[0] == onEntry {
		return given
	}
	if v, _ := r.to.variableIn(reg, r.pc); v.Name == "" {
		return r.recompute(reg)
	}
	o, _ := r.originOf(reg) // The callee says what it lacks.
	return o
}
