package compiler

import (
	"slices"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// maxCopies bounds the instructions of finally blocks within finally blocks.
// Each block is copied to every way out, so their number grows exponentially.
const maxCopies = 200_000

// region is the body of a try. It has gaps where the cleanups of a break, a
// continue or a return stand, since an error in those is not the body's.
type region struct {
	cleanup tree.Node // nil for a catch
	ranges  []bytecode.Handler
	start   int
}

func (r *region) suspend(pc int) {
	if r.start < pc {
		r.ranges = append(r.ranges, bytecode.Handler{Start: r.start, End: pc})
	}
}

// guard runs body as a region.
func (e *emitter) guard(body, cleanup tree.Node) *region {
	r := &region{cleanup: cleanup, start: e.pc()}
	e.regions = append(e.regions, r)
	e.effect(body)
	e.regions = e.regions[:len(e.regions)-1]
	r.suspend(e.pc())
	return r
}

// handle makes the next instruction the target of r's errors, and returns their register.
// Inner regions end first, so their handlers come first in the table.
func (e *emitter) handle(r *region) reg {
	caught := e.claim(bytecode.Error)
	for _, h := range r.ranges {
		h.Target, h.Reg = e.pc(), caught
		e.out.Handlers = append(e.out.Handlers, h)
		e.reachable = e.problem == nil
	}
	return caught
}

func (e *emitter) catch(x *tree.Catch) {
	var end label
	r := e.guard(x.Body, nil)
	e.jump(bytecode.Jump, &end)
	caught := e.handle(r)
	if e.inCell(x.Var) {
		caught = e.produce(bytecode.New, anywhere, e.storageType(x.Var), 0, caught)
	}
	e.settle(x.Var, caught)
	e.effect(x.Handler)
	e.land(&end)
}

func (e *emitter) finally(x *tree.Finally) {
	var end label
	r := e.guard(x.Body, x.Cleanup)
	e.cleanUp(x.Cleanup)
	e.jump(bytecode.Jump, &end)
	caught := e.handle(r)
	e.cleanUp(x.Cleanup)
	e.line = x.Line
	e.emit(bytecode.Throw, 0, caught)
	e.land(&end)
}

func (e *emitter) cleanUp(cleanup tree.Node) {
	e.inCleanup++
	e.effect(cleanup)
	e.inCleanup--
}

// leave runs the cleanups of the regions above depth, innermost first, and then exit.
func (e *emitter) leave(depth int, exit func()) {
	regions, line := e.regions, e.line
	if !hasCleanup(regions[depth:]) {
		exit()
		return
	}
	for i := len(regions) - 1; i >= depth; i-- {
		regions[i].suspend(e.pc())
		e.regions = slices.Clip(regions[:i])
		e.cleanUp(regions[i].cleanup)
	}
	e.line = line
	exit()
	e.regions = regions
	for _, r := range regions[depth:] {
		r.start = e.pc()
	}
}

func hasCleanup(regions []*region) bool {
	return slices.ContainsFunc(regions, func(r *region) bool { return r.cleanup != nil })
}

func (e *emitter) returnFrom(x *tree.Return) {
	var result []reg
	if x.Value != nil {
		dst := anywhere
		if hasCleanup(e.regions) { // which may assign the variable that is returned
			dst = e.claim(e.typeID(x.Value.Info().Type))
		}
		result = append(result, e.value(x.Value, dst))
	}
	e.line = x.Line
	e.leave(0, func() {
		if e.source == e.joining {
			e.effect(&tree.CallGo{Head: tree.Head{Type: types.Void, Line: x.Line}, Name: "task.finish"})
		}
		e.emit(bytecode.Return, 0, result...)
	})
}
