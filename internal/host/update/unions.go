package update

import (
	"fmt"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/compiler"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

// This file checks the new state against the new source's unions. To the verifier a union is an any, so it would pass
// a value that is no member, and a match would take that for its last case.
//
// A value is reached from a variable, a field or a capture, through lists, maps and tuples. So it is enough to check those three kinds
// of place, each down to the next record or closure. A message is an any, and is checked when it is converted.

// A unionCheck looks at one task's new values.
type unionCheck struct {
	u          *updater
	declared   *compiler.Declared
	conversion *vm.Conversion
	ended      []wire.Ending // With their results in the new program's terms.
	// met has the containers that have been checked or are being checked, since they may be shared or hold themselves.
	met  map[typedValue]bool
	todo []typedValue
}

type typedValue struct {
	value vm.Value
	due   *types.Type
}

// checkUnions refuses a state in which some value is not a member of the union that it stands in.
func (u *updater) checkUnions(c *vm.Conversion, frames []vm.RawFrame, ledger *wire.Ledger) error {
	if !u.outline.HasUnions {
		return nil
	}
	k := &unionCheck{u: u, declared: u.outline.Declared, conversion: c, met: map[typedValue]bool{}}
	if ledger != nil {
		k.ended = ledger.Ended
	}
	return c.Inspect(func() error {
		for g, due := range k.declared.Globals {
			if v, isSet := c.Global(g); isSet {
				if err := k.check(v, due); err != nil {
					return refuseValue(err, "`%s`", u.next.Globals[g].Name)
				}
			}
		}
		for depth, f := range frames {
			if err := k.checkFrame(f, depth < len(frames)-1); err != nil {
				return err
			}
		}
		for object := range c.Objects {
			if err := k.checkObject(object); err != nil {
				return err
			}
		}
		return nil
	})
}

func refuseValue(cause error, format string, args ...any) error {
	return hint.Errorf("cannot update: %s holds %v", fmt.Sprintf(format, args...), cause).
		Suggest("keep that type among the union's members; new ones may be added")
}

func (k *unionCheck) checkFrame(frame vm.RawFrame, calling bool) error {
	f, declared := k.u.next.funcs[frame.Func], k.declared.Funcs[frame.Func]
	for _, reg := range f.live(frame.PC, calling) {
		v, name := k.conversion.Content(frame.Regs[reg], f.Regs[reg]), "a part of the statement at "+f.place(frame.PC)
		var due []*types.Type
		for i, variable := range f.Vars {
			if variable.Reg == reg && variable.Name != "" && variable.Start <= frame.PC && frame.PC < variable.End {
				due, name = []*types.Type{declared.Vars[i]}, fmt.Sprintf("`%s` of %s", variable.Name, f.title())
			}
		}
		if due == nil {
			due = typesWritten(declared, reg, f.definers(reg, frame.PC))
		}
		if err := k.checkEither(v, due); err != nil {
			return refuseValue(err, "%s", name)
		}
	}
	return nil
}

// typesWritten returns the types that some instructions give a register, or nil if one of them has no union.
func typesWritten(f *compiler.DeclaredFunc, reg bytecode.Reg, definers []int) (written []*types.Type) {
	entry := slices.Concat(f.Params, f.Captures)
	for _, pc := range definers {
		t := f.Written[pc]
		if pc == onEntry && int(reg) < len(entry) {
			t = entry[reg]
		}
		if t == nil {
			return nil
		}
		written = append(written, t)
	}
	return written
}

// checkEither passes a value that has one of some types, or any value if there are none.
func (k *unionCheck) checkEither(v vm.Value, due []*types.Type) (err error) {
	for _, t := range due {
		err = k.check(v, t)
		if err == nil {
			break
		}
		clear(k.met) // Not all of those have passed.
	}
	return err
}

func (k *unionCheck) checkObject(object vm.Value) error {
	if k.u.types.Kind(object.Type()) == bytecode.KindFunc {
		for i, due := range k.declared.Funcs[object.Func()].Captures {
			if err := k.check(object.Capture(i), due); err != nil {
				f := k.u.next.funcs[object.Func()]
				return refuseValue(err, "`%s` of %s", f.captureName(i), f.title())
			}
		}
		return nil
	}
	record := k.declared.Records[object.Type()]
	if record == nil {
		return nil
	}
	for i, field := range record.Fields {
		due := field.Type
		// A generator's variable is nil until its first yield. That looks like the nil of a union which has lost it.
		if isFrame(record) && k.u.unionsWithNil[due.Required().String()] {
			due = due.Required()
		}
		if err := k.check(object.Field(i), due); err != nil && isFrame(record) {
			return refuseValue(err, "a generator that waits")
		} else if err != nil {
			return refuseValue(err, "the field `%s` of a record of type %s", field.Name, record)
		}
	}
	return nil
}

func isFrame(record *types.Type) bool { return strings.HasPrefix(record.Name, generatorPrefix) }

// findUnionsWithNil notes the old unions that hold nil and are the type of a generator's variable.
func (u *updater) findUnionsWithNil(old *compiler.Declared) {
	u.unionsWithNil = map[string]bool{}
	for _, record := range old.Records {
		for _, field := range record.Fields {
			if isFrame(record) && field.Type.HoldsNil {
				u.unionsWithNil[u.old.withNewTypes(field.Type.String())] = true
			}
		}
	}
}

// check keeps a list of its own, since lists may nest deeper than Go's stack.
func (k *unionCheck) check(v vm.Value, due *types.Type) error {
	k.todo = k.todo[:0]
	err := k.begin(v, due)
	for err == nil && len(k.todo) > 0 {
		last := k.todo[len(k.todo)-1]
		k.todo = k.todo[:len(k.todo)-1]
		err = k.checkParts(last.value, last.due)
	}
	return err
}

// begin checks a value's own type, and leaves its parts for later.
func (k *unionCheck) begin(v vm.Value, due *types.Type) error {
	// A union of which no code needs the members has none. Nothing can then tell what it holds.
	isOpaque := due.Required().Kind == types.KindUnion && due.Required().Members == nil
	switch {
	case !due.HasUnion() || isOpaque:
		return nil
	case v.IsNil() && due.Kind == types.KindUnion && !due.HoldsNil:
		return fmt.Errorf("nil, which is not a member of %s", due)
	case v.IsNil():
		return nil
	}
	due = due.Required()
	if due.Kind == types.KindUnion {
		i := slices.IndexFunc(due.Members, func(member *types.Type) bool { return k.isErased(member, v.Type()) })
		if i < 0 {
			return fmt.Errorf("a value of type %s, which is not a member of %s", k.u.types.Name(v.Type()), due)
		}
		due = due.Members[i]
	}
	if due.HasUnion() && !k.met[typedValue{v, due}] {
		k.met[typedValue{v, due}] = true
		k.todo = append(k.todo, typedValue{v, due})
	}
	return nil
}

func (k *unionCheck) checkParts(v vm.Value, due *types.Type) (err error) {
	switch due.Kind {
	case types.KindList:
		for i := 0; i < v.Len() && err == nil; i++ {
			err = k.begin(v.Index(i), due.Elems[0])
		}
	case types.KindTuple:
		for i := 0; i < len(due.Elems) && err == nil; i++ {
			err = k.begin(v.Field(i), due.Elems[i])
		}
	case types.KindMap:
		for _, value := range v.Entries {
			if err := k.begin(value, due.Elems[1]); err != nil {
				return err
			}
		}
	case types.KindFunc:
		f := k.declared.Funcs[v.Func()]
		if !slices.Equal(f.Params, due.Params()) || f.Result != due.Result() {
			return fmt.Errorf("%s, which is not a %s", k.u.next.funcs[v.Func()].title(), due)
		}
	case types.KindTask:
		// The result of one that has not ended will come from the new code.
		i := slices.IndexFunc(k.ended, func(e wire.Ending) bool { return e.ID == v.Handle() })
		if i >= 0 && len(k.ended[i].Result) > 0 {
			err = k.begin(k.conversion.Read(k.ended[i].Result), due.Elems[0])
		}
	}
	return err
}

var erasedKinds = map[types.Kind]bytecode.Kind{
	types.KindList: bytecode.KindList, types.KindMap: bytecode.KindMap, types.KindTuple: bytecode.KindTuple,
	types.KindOptional: bytecode.KindOptional, types.KindFunc: bytecode.KindFunc, types.KindTask: bytecode.KindTask,
}

// isErased reports whether id is what t is at run time.
func (k *unionCheck) isErased(t *types.Type, id bytecode.TypeID) bool {
	switch {
	case t.IsBoxed():
		return id == bytecode.Any
	case t == types.Void || t == types.Never:
		return id == bytecode.Void
	case t.Kind == types.KindBasic:
		return id < bytecode.Error && k.u.types.Name(id) == t.Name
	case t.Kind == types.KindRecord:
		return k.declared.Records[id] == t
	}
	return erasedKinds[t.Kind] == k.u.types.Kind(id) && slices.EqualFunc(t.Elems, k.u.types.At(id).Elems, k.isErased)
}
