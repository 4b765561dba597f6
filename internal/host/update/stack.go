package update

import (
	"fmt"
	"slices"

	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm"
)

// This file decides where each frame of a task goes on.
//
// A caller stays in its call, and the innermost frame goes back as far as there is something new to run. The
// innermost calls may be dropped, and made again, if they have left no trace. So nothing is ever done twice.

// nearTop is how many frames are looked at one by one. Of those below, such as stand at the same place are taken to be alike.
const nearTop = 64

// A site is a frame of the old state.
type site struct {
	*function
	pc int
	// calling says that it stands in a call, and inner has the effects of that so far, if it could be dropped.
	calling   bool
	inner     *effects
	regs      []uint64
	firstPass []loop
	failed    bool // Its task has.
}

func (u *updater) sitesOf(frames []vm.RawFrame, failed bool) (sites []site) {
	for depth, frame := range frames {
		s := site{function: u.old.funcs[frame.Func], pc: frame.PC, calling: depth < len(frames)-1, regs: frame.Regs, failed: failed}
		if depth >= len(frames)-nearTop {
			s.firstPass = s.firstPasses(s.pc, s.calling, s.regs)
		}
		sites = append(sites, s)
	}
	return sites
}

// effectsOfRun returns those of some instructions that have run, and of the call under way.
func (s site) effectsOfRun(pcs []int, whole bool) *effects {
	s.summary()
	w := &effectWalk{function: s.function, effects: s.effectsWithin(pcs, whole), pcs: pcs, whole: whole}
	if s.inner != nil {
		w.include(s.inner, s.arguments(s.pc), s.pc)
	}
	return w.effects
}

// arguments returns those of a call, without its closure.
func (f *function) arguments(pc int) []bytecode.Reg {
	if f.Code[pc].Op == bytecode.CallClosure {
		return f.Code[pc].Args[1:]
	}
	return f.Code[pc].Args
}

// findDroppable returns the outermost frame whose call could be dropped, and the outermost for which that would lose little time.
func findDroppable(sites []site) (harmless, quick int) {
	top := len(sites) - 1
	harmless, quick = top, top
	type sameRun struct {
		*function
		pc, innerSize int
	}
	known := map[sameRun]*effects{}
	for depth := top; depth > 0; depth-- {
		s := sites[depth]
		key := sameRun{s.function, s.pc, -1}
		if s.inner != nil {
			key.innerSize = s.inner.size()
		}
		if known[key] == nil || len(s.firstPass) > 0 || depth >= top-nearTop {
			known[key] = s.effectsOfRun(s.since(0, s.pc, s.firstPass), true)
		}
		soFar := known[key]
		if soFar.reach == acts || len(soFar.writes) > 0 {
			break
		}
		sites[depth-1].inner, harmless = soFar, depth-1
		if !soFar.long {
			quick = depth - 1
		}
	}
	return harmless, quick
}

// planStack returns the new frames. Only for a task that has failed, and so cannot go on as it is, may long work be repeated.
func (u *updater) planStack(sites []site) (plans []*resumption, err error) {
	failed := sites[0].failed
	harmless, quick := findDroppable(sites)
	tried := map[*resumption]bool{}
	for depth, s := range sites {
		var plan *resumption
		if s.calling {
			plan, err = u.stay(s, sites[depth+1].function, plans)
		} else {
			plan, err = u.resume(s, plans)
		}
		if s.calling && (err != nil || !tried[plan]) && (depth >= quick || depth >= harmless && failed && (err != nil || plan.strandsArgument)) {
			tried[plan] = true
			if again, _ := u.resume(s, plans); again != nil && (err != nil || again.gains || plan.callsNews()) {
				return append(plans, again), nil
			}
		}
		if err != nil {
			break
		}
		plans = append(plans, plan)
	}
	if err == nil {
		return plans, nil
	}
	lowest := quick
	if failed {
		lowest = harmless
	}
	for depth := len(plans) - 1; depth >= max(lowest, len(plans)-nearTop); depth-- {
		if again, _ := u.resume(sites[depth], plans[:depth]); again != nil {
			return append(plans[:depth], again), nil
		}
	}
	return nil, err
}

// callsNews reports whether the call under way would do something else if it were made again.
func (r *resumption) callsNews() bool {
	return r.passesNews || r.u.seesChange(r.to.effectsOf([]int{r.pc}))
}

// A stayKey finds the plan of a frame that depends on no other, which spares a deep recursion most of the work.
type stayKey struct {
	caller, callee *function
	pc             int
}

// stay plans a frame that goes on in its call.
func (u *updater) stay(s site, callee *function, outer []*resumption) (*resumption, error) {
	key, plain := stayKey{s.function, callee, s.pc}, len(s.firstPass) == 0 && (len(outer) == 0 || !outer[len(outer)-1].passesNews)
	if known := u.stays[key]; known != nil && plain {
		return known, nil
	}
	switch {
	case s.twin == nil:
		return nil, s.gone()
	case callee.twin == nil:
		return nil, site{function: callee}.gone()
	}
	pc := s.twinPCs[s.pc]
	if pc == unpaired || !s.twin.mayCall(pc, callee.twin) {
		return nil, s.refusal("it stands in a call of %s, and no call in the new code is surely that one", callee.title()).
			Suggest("keep that call where it is, and change what comes after it")
	}
	plan, err := u.resolve(s, cut{old: s.pc, next: pc}, nil, true, outer)
	if err != nil {
		return nil, err
	}
	plan.passArguments(callee.twin)
	if plain {
		u.stays[key] = plan
	}
	return plan, nil
}

func (f *function) mayCall(pc int, callee *function) bool {
	in := &f.Code[pc]
	return in.Op == bytecode.Call && int(in.Imm) == callee.id || in.Op == bytecode.CallClosure && f.Regs[in.Args[0]] == callee.Type
}

// resume plans the innermost frame. Of the cuts that would do, it takes the earliest that has something new to run.
func (u *updater) resume(s site, outer []*resumption) (best *resumption, problem error) {
	if s.twin == nil {
		return nil, s.gone()
	}
	reached := cut{old: s.pc, next: s.twinPCs[s.pc]}
	if s.calling && !s.isSame(s.pc) {
		reached.next = unpaired
	}
	for c := range s.cuts {
		gains := u.gains(s, c, reached, best)
		if best != nil && !gains {
			continue
		}
		ran, harmless, long := s.repetition(c.old)
		if !harmless || long && (best != nil || !s.mayRepeatLong(ran, c.old)) {
			continue
		}
		plan, err := u.resolve(s, c, ran, false, outer)
		if err != nil {
			problem = firstError(problem, err)
			continue
		}
		plan.gains, plan.repeatsLong = gains || best != nil, long
		best, reached = plan, c
	}
	if best != nil {
		return best, nil
	}
	return nil, firstError(problem, s.refusal("the statement has changed, and cannot begin again, since a part of it has had effects").
		Suggest("keep the statement as it was up to where it stands, and change what follows"))
}

func firstError(first, second error) error {
	if first != nil {
		return first
	}
	return second
}

// repetition returns what would be run again from an earlier instruction, whether that leaves no trace, and whether it might take hours.
func (s site) repetition(from int) (ran []int, harmless, long bool) {
	ran, dominates := s.between(from, s.pc, s.firstPass)
	if !dominates || len(ran) == 0 && !s.calling {
		return ran, dominates, false
	}
	e := s.effectsOfRun(ran, false)
	for _, pc := range ran {
		// A declaration gives its variable the first value, which nothing before it can have seen.
		if in := &s.Code[pc]; in.Op == bytecode.GlobalSet && s.declaresGlobals(s.owners[pc]) {
			delete(e.writes, globalPlace(int(in.Imm)))
		}
	}
	assigns := slices.ContainsFunc(s.inScope(from), func(v bytecode.Var) bool { return s.writes(ran, v.Reg) })
	return ran, e.leavesNoTrace() && !assigns, e.long
}

// mayRepeatLong is for a frame that could not go on otherwise. It allows the statement at which
// a task has failed, and a loop round that which has made few passes.
func (s site) mayRepeatLong(ran []int, from int) bool {
	const fewPasses = 100_000
	if own := s.owners[s.pc]; !s.failed || from >= own.start && !own.isLoop() {
		return s.failed
	}
	loops := s.loopsAround(s.pc)
	if len(loops) == 0 {
		return false
	}
	passes, known := s.passes(loops[0], s.pc, s.calling, s.regs)
	rest := filter(ran, func(pc int) bool { return pc != loops[0].back })
	return known && passes < fewPasses && !s.effectsOfRun(rest, false).long
}

// gains reports whether going on from a cut would run something else than has run between it and a later one.
func (u *updater) gains(s site, c, later cut, plan *resumption) bool {
	to := s.twin
	if later.next == unpaired || c.next > later.next {
		return true
	}
	// To go back to before a loop is to run all of it again.
	for _, l := range s.loopsAround(later.old) {
		if back := s.twinPCs[l.back]; l.head > c.old && back != unpaired {
			later.old, later.next = l.back, max(back, later.next)
		}
	}
	pcs := span(c.next, later.next)
	if c.header != nil {
		if c.header.changed() {
			return true
		}
		pcs = append(pcs, c.header.own...)
		slices.Sort(pcs)
	}
	if !slices.Equal(s.tokens[c.old:later.old], to.tokens[c.next:later.next]) {
		return true
	}
	if plan != nil && slices.ContainsFunc(pcs, func(pc int) bool { return slices.ContainsFunc(to.Code[pc].Args, plan.hasChanged) }) {
		return true
	}
	return u.seesChange(to.effectsOf(pcs))
}

// seesChange reports whether code reads a variable that gets a new value, or calls a function that has changed.
func (u *updater) seesChange(e *effects) bool {
	for callee := range e.calls {
		if callee.changed && !callee.Library {
			return true
		}
	}
	return e.reads.meets(u.changedGlobals)
}

func (s site) refusal(format string, args ...any) *hint.Error {
	return hint.Errorf("cannot update %s, which stands at %s: %s", s.title(), s.place(s.pc), fmt.Sprintf(format, args...))
}

func (s site) gone() error {
	return hint.Errorf("cannot update %s (%s): a call of it is under way, and the new code has no function that is surely the same", s.title(), s.place(s.pc)).
		Suggest("keep the function, and the code that calls it, until that call has returned")
}
