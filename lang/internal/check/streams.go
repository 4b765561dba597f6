package check

import (
	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
)

// stream makes the call of a library function declared `= stream "_opener"`. The
// opener takes the same arguments and gives a source, from which _next gives
// each item and then nil. A loop walks the source; any other use gets a list.
func (c *checker) stream(of *call, opener string, typeArgs []*types.Type, before steps, values []tree.Node, list *types.Type) tree.Node {
	opening := &call{at: of.at}
	if len(typeArgs) > 0 {
		opening.typeArgs = typeArgs
	}
	for _, value := range values {
		opening.args = append(opening.args, &argument{at: of.at, value: value})
	}
	source := before.then(c.applyLibrary(opening, opener))
	if anyInvalid(source) {
		return invalid()
	}
	elem := list.Elems[0]
	return c.lazyList(of.at, &sequence{elem: elem, open: func(walker) (p pass) {
		next := c.callLibrary(of.at, "_next", p.setup.keep(source))
		item := p.setup.variable(&tree.Const{Head: c.head(of.at, typeOf(next))})
		p.more = steps{c.assign(of.at, item, next)}.then(c.not(of.at, c.isNil(c.ref(of.at, item), of.at)))
		p.item = c.convert(c.ref(of.at, item), elem, of.at)
		return p
	}})
}
