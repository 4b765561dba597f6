package check

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

// compileDefaults makes a function of each default in the program's records, which can fill in a field that has been added.
func (c *checker) compileDefaults() {
	c.program.Defaults = map[*types.Type][]*tree.Func{}
	for _, f := range slices.Clone(c.functions) {
		if f.makes == nil {
			continue
		}
		instances := slices.SortedFunc(maps.Keys(f.makes.uses), func(a, b *types.Type) int { return cmp.Compare(a.Identity(), b.Identity()) })
		for _, t := range instances {
			for i := range f.params {
				c.program.Defaults[t] = append(c.program.Defaults[t], c.compileDefault(f, t, i))
			}
		}
	}
	c.drain()
}

func (c *checker) compileDefault(constructor *function, record *types.Type, i int) *tree.Func {
	written, field := constructor.params[i].Default, c.fields(record)[i]
	if written == nil {
		return nil
	}
	place := constructor.home
	fn := &tree.Func{Name: record.String() + "." + field.Name, File: place.file, Span: written.Where(), Result: field.Type}
	place.clock, place.instance, place.fn = notYet, nil, &frame{Func: fn}
	c.within(place, func() {
		inst := c.instanceOf(written, constructor, record.Elems)
		fn.Body = &tree.Return{Head: c.head(written, types.Never), Value: c.defaultValue(written, inst, i, field.Type)}
	})
	return fn
}

// asJSON spells a default that is written out in full, and gives "" for any
// other. Decoders fill in absent fields with it, since they can run no code.
func asJSON(x syntax.Expr) string {
	switch x := x.(type) {
	case *syntax.Nil:
		return "null"
	case *syntax.Bool:
		return strconv.FormatBool(x.Value)
	case *syntax.Int:
		return strconv.FormatInt(x.Value, 10)
	case *syntax.Float:
		if !math.IsInf(x.Value, 0) {
			return strconv.FormatFloat(x.Value, 'e', -1, 64)
		}
	case *syntax.Str:
		return quoteJSON(x.Value)
	case *syntax.Unary:
		if number := asJSON(x.X); x.Op == "-" && number != "" && '0' <= number[0] && number[0] <= '9' {
			return "-" + number
		}
	case *syntax.List:
		return joinJSON("[]", nil, x.Items)
	case *syntax.Tuple:
		return joinJSON("[]", nil, x.Items)
	case *syntax.Map:
		return joinJSON("{}", x.Keys, x.Values)
	}
	return ""
}

func joinJSON(brackets string, keys, values []syntax.Expr) string {
	parts := make([]string, len(values))
	for i, value := range values {
		if parts[i] = asJSON(value); parts[i] == "" {
			return ""
		}
		if keys != nil {
			key, ok := keys[i].(*syntax.Str)
			if !ok {
				return ""
			}
			parts[i] = quoteJSON(key.Value) + ":" + parts[i]
		}
	}
	return brackets[:1] + strings.Join(parts, ",") + brackets[1:]
}

func quoteJSON(text string) string {
	out := []byte{'"'}
	for _, b := range []byte(text) {
		if b < ' ' || b == '"' || b == '\\' {
			out = fmt.Appendf(out, `\u%04x`, b)
		} else {
			out = append(out, b)
		}
	}
	return string(append(out, '"'))
}
