package check

import (
	"fmt"
	"slices"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

// checkBodies checks every function: those that the top level leads to, in its order, and then the rest.
func (c *checker) checkBodies() {
	roots := c.pending
	c.pending = nil
	c.drain()
	for _, root := range roots {
		c.pending = []*instance{root}
		c.drain()
	}
	for _, generic := range []bool{false, true} {
		for i := 0; i < len(c.functions); i++ {
			if f := c.functions[i]; (len(f.typeParams) > 0) == generic || f.instances == nil && generic {
				c.checkUnused(f)
				c.drain()
			}
		}
	}
	c.refuseSharedLastingVars()
}

func (c *checker) drain() {
	for len(c.pending)+len(c.unfilled) > 0 {
		if n := len(c.unfilled); n > 0 {
			t := c.unfilled[n-1]
			c.unfilled = c.unfilled[:n-1]
			c.fields(t)
			continue
		}
		inst := c.pending[0]
		c.pending = c.pending[1:]
		c.checkBody(inst)
	}
}

// checkUnused checks what no call has led to. A generic that nobody uses has
// Invalid for its type arguments, which finds the mistakes that any type would have.
func (c *checker) checkUnused(f *function) {
	place := f.home
	place.clock, place.instance = notYet, nil
	c.within(place, func() {
		sig := c.signatureOf(f)
		args := slices.Repeat([]*types.Type{types.Invalid}, len(f.typeParams))
		inst := c.instanceOf(f.nameAt, f, args)
		if inst == nil {
			return
		}
		if inst.code != nil {
			c.need(inst)
		}
		// The calls of the defaults are thrown away, so they belong to no function.
		c.fn = &frame{Func: &tree.Func{}, parent: f.home.fn}
		for i, p := range f.params {
			if p.Default != nil {
				c.defaultValue(p.Default, inst, i, c.substitute(p.Name, sig.params[i], bind(sig.placeholders, args)))
			}
		}
	})
}

func (c *checker) checkBody(inst *instance) {
	if inst.checked {
		return
	}
	inst.checked = true
	place := c.placeOf(inst)
	place.fn = &frame{Func: inst.code}
	if inst.of.group != nil {
		place.fn.parent = inst.of.home.fn
	}
	c.within(place, func() {
		c.push()
		if inst.value != nil {
			c.fn.Body = c.returnStmt(inst.value, inst.value)
			return
		}
		if inst.of.decl.Yields {
			c.fn.Body = c.generatorBody(inst.of)
			return
		}
		for i, p := range inst.of.params {
			c.fn.Params[i] = c.declareVar(p.Name, c.fn.Params[i].Type).Var
		}
		c.fn.Body = c.scoped(inst.of.decl.Body)
		c.requireReturn(inst.of.decl.Body, fmt.Sprintf("`%s`", inst.of.name))
	})
}

// nestedFunctions declares functions that follow one another in a block, and so may call one another.
func (c *checker) nestedFunctions(decls []*syntax.Func) tree.Node {
	group := &tree.LetFuncs{Head: c.head(decls[0], types.Void)}
	view := &scope{parent: c.scope}
	for _, decl := range decls {
		if decl.Owner != nil {
			c.fail(decl.Owner, "a method is declared at the top level", "move it out, next to its type")
			continue
		}
		f := c.newFunction(decl, nil)
		f.group, f.home.scope = group, view
		c.declare(decl.Name, &entity{functions: []*function{f}})
	}
	view.horizon = c.declared
	return group
}
