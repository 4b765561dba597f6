package debugger

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/cmd/internal/look"
	"github.com/godwit-vm/godwit/cmd/internal/solo"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm"
)

// A Breakpoint stops any task before a statement.
type Breakpoint struct {
	ID        int
	File      string
	Line      int
	Condition string

	sites map[bytecode.Site]*look.Expression // With the condition, or nil.
}

// Breakpoints returns all, in the order in which they were set.
func (d *Debugger) Breakpoints() []*Breakpoint { return slices.Clone(d.breakpoints) }

// BreakAtLine sets a breakpoint at the first statement from that line on. If the condition is not
// empty, it is the first of its line that has the condition's variables. File comes from [Debugger.File].
func (d *Debugger) BreakAtLine(file string, line int, condition string) (b *Breakpoint, err error) {
	groups := d.outline.from(file, line)
	if len(groups) == 0 {
		return nil, hint.Errorf("%s has no code from line %d on that the program runs", file, line).Suggest("a function that nothing calls is left out")
	}
	for _, group := range groups {
		b, problem := d.breakAt(group, condition)
		if problem == nil {
			return b, nil
		}
		err = cmp.Or(err, problem)
	}
	return nil, err
}

// BreakAtFunction sets a breakpoint at the first statement of the functions that have a name.
func (d *Debugger) BreakAtFunction(name, condition string) (*Breakpoint, error) {
	funcs, firsts := d.plain.Code().Funcs, map[int]*statement{}
	var group []*statement
	for _, s := range d.outline.all {
		own, _, _ := strings.Cut(funcs[s.site.Func].Name, "[")
		if inner, isGenerator := strings.CutPrefix(own, "<generator "); isGenerator {
			own = strings.TrimSuffix(inner, ">")
		}
		if (own == name || strings.HasSuffix(own, "."+name)) && firsts[s.site.Func] == nil {
			firsts[s.site.Func], group = s, append(group, s)
		}
	}
	if group == nil {
		return nil, hint.Errorf("the program calls no function %q", name).Suggest("give a line, as in `break 12` or `break grid.gw:12`")
	}
	return d.breakAt(group, condition)
}

func (d *Debugger) breakAt(group []*statement, condition string) (*Breakpoint, error) {
	b := &Breakpoint{File: group[0].file, Line: group[0].line, Condition: condition, sites: map[bytecode.Site]*look.Expression{}}
	for _, s := range group {
		b.sites[s.site] = nil
		if condition == "" {
			continue
		}
		e, err := look.Compile(d.plain, d.source, s.site.Func, d.plain.Code().VarsAt(s.site, false), condition, true)
		if err != nil {
			return nil, err
		}
		d.adopt(e)
		b.sites[s.site] = e
	}
	d.lastID++
	b.ID = d.lastID
	d.setBreakpoints(append(d.breakpoints, b))
	return b, nil
}

// Delete removes the breakpoints that are picked, and reports whether there were any.
func (d *Debugger) Delete(pick func(*Breakpoint) bool) bool {
	before := len(d.breakpoints)
	d.setBreakpoints(slices.DeleteFunc(d.breakpoints, pick))
	return len(d.breakpoints) < before
}

func (d *Debugger) setBreakpoints(all []*Breakpoint) {
	d.breakpoints, d.bySite, d.atBreakpoints = all, map[bytecode.Site][]*Breakpoint{}, nil
	for _, b := range all {
		for site := range b.sites {
			d.bySite[site] = append(d.bySite[site], b)
		}
	}
}

func (d *Debugger) withBreakpoints() *vm.Program {
	if len(d.bySite) == 0 {
		return d.plain
	}
	if d.atBreakpoints == nil {
		traps := bytecode.Traps{}
		for site, here := range d.bySite {
			traps[site] = nil
			if e := here[0].sites[site]; e != nil && len(here) == 1 {
				traps[site] = &e.Guard
			}
		}
		d.atBreakpoints = d.plain.WithTraps(traps)
	}
	return d.atBreakpoints
}

// withStatements has all the traps of withBreakpoints too.
func (d *Debugger) withStatements() *vm.Program {
	if d.atStatements == nil {
		traps := bytecode.Traps{}
		for site := range d.outline.statements {
			traps[site] = nil
		}
		d.atStatements = d.plain.WithTraps(traps)
	}
	return d.atStatements
}

// mustStop reports whether a task is at a breakpoint or an error, and if so says which in stop.
// A condition that fails stops it too.
func (d *Debugger) mustStop(ctx context.Context, t *solo.Task, stop *Stop) bool {
	if t.VM.Status() == vm.Failing {
		*stop, d.hasFailed = d.Here(), true
		return true
	}
	if t.VM.Inside() {
		return false
	}
	site := t.VM.Site(0)
	if d.bySite[site] == nil || d.seeksYield(t) {
		return false
	}
	for _, b := range d.bySite[site] {
		holds, e := true, b.sites[site]
		var err error
		if e != nil {
			err = e.Peek(ctx, d.plain, look.Frame{Task: t.VM}, func(v vm.Value) { holds = v.Bool() })
		}
		if holds && ctx.Err() == nil {
			*stop = Stop{Reason: Hit, Task: t.ID, Breakpoint: b, Err: err}
			return true
		}
	}
	return false
}
