package check

import (
	"fmt"
	"slices"

	"github.com/godwit-vm/godwit/internal/lang/types"
)

// pickForm chooses among overloads: the first that needs the mildest conversions.
func (c *checker) pickForm(call *call, forms []*function) *function {
	var given []*types.Type
	for _, arg := range call.args {
		if !c.awaitsContext(arg) {
			if anyInvalid(c.argument(arg, nil)) {
				return nil
			}
			given = append(given, typeOf(arg.value))
		}
	}
	// An any would fit every form. That is harmless only if they all give the same type.
	differs := func(f *function) bool { return c.signatureOf(f).result != c.signatureOf(forms[0]).result }
	takesAny := !slices.ContainsFunc(forms, differs)
	for _, arg := range call.args {
		if arg.value != nil && (!takesAny || isUnion(typeOf(arg.value))) && !slices.ContainsFunc(forms, c.hasAnyParam) {
			arg.value = c.narrow(arg.value, arg.at)
		}
	}
	var best *function
	least := misfit
	for _, f := range forms {
		slots, _ := c.match(call, f)
		total := 0
		for i, arg := range call.args {
			total = min(misfit, total+c.distance(arg, c.signatureOf(f).params[slots[i]], takesAny))
		}
		if total < least {
			best, least = f, total
		}
	}
	if best == nil {
		hint := "call it as " + c.usage(forms)
		if slices.Contains(given, types.Any) {
			hint = "say what the `any` holds, as in `x as int`"
		}
		if call.method {
			given = given[1:]
		}
		c.fail(call.at, fmt.Sprintf("`%s` cannot take %s", forms[0].name, types.DescribeAll(given)), hint)
	}
	return best
}

// pickByResult goes on to the form that takes a function with no result, if there is one and a lambda turns out to be such.
// pickForm cannot tell, since a lambda is checked only once a form has given it the types of its parameters.
func (c *checker) pickByResult(call *call, picked *function, forms []*function) *function {
	givesNothing := func(t *types.Type) bool { return t.Kind == types.KindFunc && t.Result() == types.Void }
	other := slices.IndexFunc(forms, func(f *function) bool { return slices.ContainsFunc(c.signatureOf(f).params, givesNothing) })
	resultIsDue := call.want != nil && call.want.Kind == types.KindList
	if other < 0 || resultIsDue || call.typeArgs != nil {
		return picked
	}
	slots, _ := c.match(call, picked)
	c.learnFromAll(call, picked, slots, bindings{})
	if slices.ContainsFunc(call.args, func(arg *argument) bool { return givesNothing(typeOf(arg.value)) }) {
		return forms[other]
	}
	return picked
}

func (c *checker) hasAnyParam(f *function) bool {
	return slices.Contains(c.signatureOf(f).params, types.Any)
}

const misfit = 1000

// distance rates how far an argument is from a parameter's type.
func (c *checker) distance(arg *argument, param *types.Type, takesAny bool) int {
	if arg.value == nil {
		if param.Kind == types.KindFunc {
			return 0
		}
		return misfit
	}
	switch have := typeOf(arg.value); {
	case have == types.Nil && param.Kind == types.KindParam:
		return 1
	case c.matches(param, have) || have == types.Nil && param.Kind == types.KindOptional:
		return 0
	case c.matches(param, have.Required()):
		return 1
	case param.Required().IsArray() && have != types.Nil && have != types.Any:
		return c.arrayDistance(arg.value, param.Required())
	case have == types.Any && param.Kind == types.KindList && c.matches(param.Elems[0], have):
		return 3
	case have == types.Any && !takesAny:
	case !param.Open && c.coerce(arg.value, param, arg.at) != nil:
		if param == types.Any {
			return 4
		}
		return 2
	case param.Kind == types.KindList && have.Required().Kind != types.KindList:
		if elem := c.elementOf(have.Required()); elem != nil && c.matches(param.Elems[0], elem) {
			return 3
		}
	}
	return misfit
}

// inferCall checks the arguments, and finds the type arguments from them.
func (c *checker) inferCall(call *call, f *function, slots []int) ([]*types.Type, bool) {
	sig := c.signatureOf(f)
	explicit := sig.placeholders
	if call.method && len(call.typeArgs) <= len(explicit) {
		explicit = explicit[len(explicit)-len(call.typeArgs):] // the receiver gives the rest
	}
	if call.typeArgs != nil && len(call.typeArgs) != len(explicit) {
		c.fail(call.at, fmt.Sprintf("`%s` takes %s, not %d", f.name, count(len(explicit), "type argument"), len(call.typeArgs)), "call it as "+c.usage([]*function{f}))
		return nil, false
	}
	bound := bind(explicit, call.typeArgs)
	hasContext := call.want != nil && !call.want.Open
	if hasContext && isUnion(call.want.Required()) && sig.result.Kind != types.KindParam && !isUnion(sig.result.Required()) {
		if member := c.memberThat(call.want, func(t *types.Type) bool { return sameShape(sig.result, t) }); member != nil {
			c.unify(sig.result, member, fromContext, bound)
		}
	} else if hasContext && sig.result.Required().Kind != types.KindParam {
		c.unify(sig.result, call.want, fromContext, bound)
	}
	c.learnFromAll(call, f, slots, bound)
	typeArgs := make([]*types.Type, len(sig.placeholders))
	for i, p := range sig.placeholders {
		t := bound[p].typ
		if (t == nil || t.Open) && hasContext && sig.result.Required() == p && call.want != types.Void {
			t = call.want
		}
		if t == nil && f.inLibrary() && sig.result.IsArray() && sig.result.Elems[0] == p {
			t = types.Float
		}
		if t == types.Nil && f.inLibrary() {
			t = types.Any
		}
		if t == nil || t.Open {
			c.cannotInfer(call, f, slots, p)
			return nil, false
		}
		typeArgs[i] = t
	}
	return typeArgs, !slices.Contains(typeArgs, types.Invalid)
}

// learnFromAll checks the arguments. Functions come last, since their types may follow from the others'.
func (c *checker) learnFromAll(call *call, f *function, slots []int, bound bindings) {
	for _, late := range []bool{false, true} {
		for i, arg := range call.args {
			param := c.signatureOf(f).params[slots[i]]
			if !late && param.Open && c.awaitsContext(arg) {
				continue
			}
			if !late || arg.value == nil {
				if f.inLibrary() && param.Required().IsArray() {
					c.takeAsArray(arg, c.substitute(arg.at, param, bound))
				}
				c.learnFrom(arg, param, bound, f.inLibrary() && (!call.method || i > 0))
			}
		}
	}
}

// takeAsArray lets a library function that takes an array also take a list, or an array of a lower rank.
func (c *checker) takeAsArray(arg *argument, param *types.Type) {
	value := c.argument(arg, param)
	if param.Required().IsArray() && (!param.Nullable() || !typeOf(value).Nullable()) {
		arg.value = c.asArray(value, rankOf(param.Required().Elems[0]), arg.at)
	}
}

// learnFrom checks one argument, and adds what its type says to bound.
// A library function that takes a list also takes whatever else a loop can walk.
func (c *checker) learnFrom(arg *argument, param *types.Type, bound bindings, takesSequences bool) {
	// A guess that may yet be joined with another would be a false context.
	context := bindings{}
	for p, guess := range bound {
		if guess.strength > fromValue || param.Required().Kind == types.KindFunc {
			context[p] = guess
		}
	}
	if arg.value == nil {
		c.argument(arg, c.substitute(arg.at, param, context))
	}
	if param.Open && param.Required().Kind != types.KindParam && !isUnion(param.Required()) {
		arg.value = c.narrow(arg.value, arg.at)
	}
	have := typeOf(arg.value).Required()
	if have == types.Any && takesSequences && param.Kind == types.KindList && c.substitute(arg.at, param, bound).Open {
		arg.value = c.callLibrary(arg.at, "_items", arg.value)
	} else if takesSequences && param.Kind == types.KindList && have.Kind != types.KindList && !have.Open && c.elementOf(have) != nil {
		arg.value = c.collect(arg.at, c.walk(arg.value, arg.at))
	}
	how := fromPart
	if param.Required().Kind == types.KindParam || isLiteral(arg.value) || typeOf(arg.value).Open {
		how = fromValue
	}
	c.unify(param, typeOf(arg.value), how, bound)
}

func (c *checker) cannotInfer(call *call, f *function, slots []int, p *types.Type) {
	for i, arg := range call.args {
		param, have := f.signature.params[slots[i]].Required(), typeOf(arg.value).Required()
		switch {
		case have == types.Invalid:
			return
		case param.Kind == types.KindFunc && have.Kind == types.KindFunc && param.Result() == p && have.Result() == types.Void:
			c.fail(arg.at, "this function gives no value", fmt.Sprintf("`%s` needs its result; for effects alone, write a `for` loop", f.name))
			return
		case param.Open && param.Kind != types.KindParam && have != types.Nil && !sameShape(param, have):
			c.convert(arg.value, param, arg.at)
			if have != types.Any {
				return
			}
		}
	}
	c.fail(call.at, fmt.Sprintf("nothing here tells which type `%s` is for", f.name),
		fmt.Sprintf("write the type of the variable that takes the result, or a type for each of %s[%s]", f.name, joinNames(f.typeParams)))
}
