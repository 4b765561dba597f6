package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/internal/spelling"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

// a spells a type for use in a sentence: "an int", "a [str]".
func a(t *types.Type) string {
	name := t.Describe()
	if runes := []rune(name); len(runes) > 120 {
		name = string(runes[:117]) + "..."
	}
	switch {
	case t == types.Any:
		return "an `any`"
	case t == types.Nil || t == types.Void || t == types.Bytes:
		return name
	case t.Kind == types.KindList:
		return "a list " + name
	case t.Kind == types.KindMap:
		return "a map " + name
	case t.Kind == types.KindTuple:
		return "a tuple " + name
	case strings.ContainsRune("aeioAEIO", rune(name[0])):
		return "an " + name
	}
	return "a " + name
}

// example spells a type with int, or str for a key, wherever it is open.
func example(t *types.Type) string {
	return exampleType(t).String()
}

func exampleType(t *types.Type) *types.Type {
	switch {
	case t == types.Nil:
		return &types.Type{Name: "int?"}
	case t == types.Unknown:
		return types.Int
	case !t.Open:
		return t
	}
	spelled := *t
	spelled.Elems = nil
	for _, elem := range t.Elems {
		spelled.Elems = append(spelled.Elems, exampleType(elem))
	}
	if t.Kind == types.KindMap && t.Elems[0] == types.Unknown {
		spelled.Elems[0] = types.Str
	}
	return &spelled
}

func count(n int, noun string) string {
	switch n {
	case 0:
		return "no " + noun + "s"
	case 1:
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func inWords(names []string) string {
	const most = 30
	switch n := len(names); {
	case n == 0:
		return "none"
	case n == 1:
		return names[0]
	case n > most:
		return strings.Join(names[:most], ", ") + " and more"
	default:
		return strings.Join(names[:n-1], ", ") + " and " + names[n-1]
	}
}

func joinNames(names []*syntax.Name) string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = name.Text
	}
	return strings.Join(texts, ", ")
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func publicNames(s *scope) []string { return slices.DeleteFunc(sortedKeys(s.names), isPrivate) }

// nearest returns the first of the candidates that is closest to name, or "" if none is close.
func nearest(name string, candidates []string) string {
	plain := func(s string) string { return strings.ToLower(strings.ReplaceAll(s, "_", "")) }
	letters := func(s string) []rune { return slices.Sorted(slices.Values([]rune(s))) }
	best, least := "", min(len(name)/3, 3)+1
	name = plain(name)
	for _, candidate := range candidates {
		other := plain(candidate)
		if len(name) > 100 || len(other) > len(name)+3 {
			continue
		}
		distance := levenshtein.ComputeDistance(name, other)
		if distance == 2 && slices.Equal(letters(name), letters(other)) {
			distance = 1 // two letters changed places
		}
		if distance < least {
			best, least = candidate, distance
		}
	}
	return best
}

// slipOf is nearest for the library's names, where a near miss is often a function that it lacks.
func slipOf(name string, candidates []string) string {
	for _, candidate := range candidates {
		if spelling.IsSlip(name, candidate) {
			return candidate
		}
	}
	return ""
}

// suggestMember is suggest for what a module or a type of the library has.
func suggestMember(owner, name string, members []string) string {
	return cmp.Or(foreignMembers[owner+"."+name], didYouMean(slipOf(name, members)), "it has "+inWords(members))
}

func didYouMean(name string) string {
	if name == "" {
		return ""
	}
	return fmt.Sprintf("did you mean `%s`?", name)
}

// suggest names the near miss among candidates, or else lists them after lead.
func suggest(name string, candidates []string, lead string) string {
	if near := nearest(name, candidates); near != "" {
		return didYouMean(near)
	}
	return lead + " " + inWords(candidates)
}

// visibleNames returns the program's names that suit, innermost first.
func (c *checker) visibleNames(suits func(*entity) bool) []string {
	var names []string
	for s := c.scope; s != nil && !c.errors.Full(); s = s.parent {
		for _, name := range sortedKeys(s.names) {
			if suits(s.names[name]) {
				names = append(names, name)
			}
		}
	}
	return names
}

// nearName suggests a name of the program's own, or gives fallback.
func (c *checker) nearName(name, fallback string, others ...string) string {
	names := append(c.visibleNames(func(*entity) bool { return true }), others...)
	if near := nearest(name, slices.DeleteFunc(names, func(n string) bool { return n == name })); near != "" {
		return didYouMean(near)
	}
	return fallback
}

// homeOf returns the dotted name under which name exists, or "".
func (c *checker) homeOf(name string) string {
	if self := c.find("self", func(e *entity) bool { return e.variable != nil && e.variable.Var != nil }); self != nil {
		if t := self.variable.Type; c.records[t.Origin] != nil && (c.fieldIndex(t, name) >= 0 || c.methods(t, name) != nil) {
			return "self." + name
		}
	}
	for _, module := range c.visibleNames(func(e *entity) bool { return e.module != nil && e.module.scope.names[name] != nil }) {
		return module + "." + name
	}
	for _, namespace := range append([]string{"math"}, sortedKeys(c.library.namespaces)...) { // Arrays have many of its names too.
		if c.library.pieces[namespace+"."+name] != nil && len(name) > 1 {
			return namespace + "." + name
		}
	}
	return ""
}

func (c *checker) unknownName(name *syntax.Name) {
	hint := foreignNames[name.Text]
	switch home := c.homeOf(name.Text); {
	case c.errors.Full():
	case c.ended[name.Text] != nil && c.ended[name.Text].file == c.file && c.ended[name.Text].frame == c.fn:
		hint = fmt.Sprintf("the `%s` of line %d ends with its block: declare it before that block", name.Text, c.file.Line(c.ended[name.Text].span.Start))
	case hint != "":
	case home != "":
		hint = didYouMean(home)
	default:
		builtIn := slipOf(name.Text, slices.Concat(c.library.members(""), sortedKeys(c.library.namespaces)))
		hint = c.nearName(name.Text, cmp.Or(didYouMean(builtIn), "declare it before this use, with `let` or `fn`"), "true", "false", "nil")
	}
	c.fail(name, fmt.Sprintf("unknown name `%s`", name.Text), hint)
}

func (c *checker) unknownType(name *syntax.Name) {
	hint := foreignTypes[name.Text]
	if home := c.homeOf(name.Text); hint == "" && home != "" {
		hint = didYouMean(home)
	} else if hint == "" && len(name.Text) == 1 {
		hint = fmt.Sprintf("list a type parameter after the name that it belongs to: fn first[%s](xs: [%[1]s])", name.Text)
	} else if hint == "" {
		hint = suggest(name.Text, slices.Concat(c.visibleNames(isType), sortedKeys(basicTypes), []string{"set", "heap", "task"}), "the named types here are")
	}
	c.fail(name, fmt.Sprintf("unknown type `%s`", name.Text), hint)
}

func (c *checker) memberHint(t *types.Type, name string) string {
	owner := c.methodOwner(t)
	var names []string
	for _, field := range c.fields(t) {
		if owner == "" || !isPrivate(field.Name) {
			names = append(names, field.Name)
		}
	}
	switch r := c.records[t.Origin]; {
	case foreignMembers[owner+"."+name] != "":
		return foreignMembers[owner+"."+name]
	case hasLength(t) && (name == "len" || name == "length" || name == "size"):
		return "write len(x)"
	case t.Kind == types.KindFunc:
		return "this is a function: call it first"
	case owner != "":
		return suggestMember(owner, name, append(names, c.library.members(owner+"#")...))
	case r != nil:
		names = append(names, sortedKeys(r.methods)...)
	}
	return suggest(name, names, "it has")
}

// nearParam suggests one of f's parameters, or gives "".
func nearParam(f *function, name string) string {
	names := make([]string, len(f.params))
	for i, p := range f.params {
		names[i] = p.Name.Text
	}
	if name == "dtype" && f.inLibrary() {
		return "the type goes in brackets, as in array.zeros[int](n); a.astype(int) converts an array"
	}
	return didYouMean(nearest(name, names))
}

// usage spells how functions are declared.
func (c *checker) usage(forms []*function) string {
	var lines []string
	for _, f := range forms {
		var params []string
		for i, p := range f.params {
			if i == 0 && f.isMethod() {
				continue
			}
			text := p.Name.Text
			if p.Type != nil {
				text += ": " + f.home.file.Slice(p.Type.Span)
			}
			if p.Default != nil && isPlainLiteral(p.Default) {
				text += " = " + f.home.file.Slice(p.Default.Where())
			} else if p.Default != nil {
				text += " = …"
			}
			params = append(params, text)
		}
		lines = append(lines, fmt.Sprintf("%s(%s)", f.name, strings.Join(params, ", ")))
	}
	return strings.Join(lines, " or ")
}

func conversionHint(have, want *types.Type, text string) string {
	s, t := have.Required(), want.Required()
	switch {
	case have == types.Nil:
		return fmt.Sprintf("only an optional type can hold nil: declare it as %s?", example(want))
	case arrayHint(s, t, text) != "":
		return arrayHint(s, t, text)
	case s == types.Float && t == types.Int && strings.Contains(text, "/") && !strings.Contains(text, "//"):
		return "`/` always gives a float: write `//` to round down, or declare a float with 0.0"
	case s == types.Float && t == types.Int:
		return fmt.Sprintf("convert it with int(%s) or round(%[1]s), or declare a float with 0.0", text)
	case (s == types.Str || s == types.Bool) && t.IsNumber(), t == types.Str && s.IsScalar():
		return fmt.Sprintf("convert it with %s(%s)", t, text)
	case s == types.Bytes && t == types.Str, s == types.Str && t == types.Bytes:
		return fmt.Sprintf("convert it with %s.%s()", text, t)
	case s == types.Error && t == types.Str:
		return fmt.Sprintf("its text is %s.message", text)
	case s.Kind == types.KindFunc && t.Kind != types.KindFunc:
		return fmt.Sprintf("call it: %s(…)", text)
	case s.Kind == types.KindList && t.Kind == types.KindList && (t.Elems[0].Nullable() || t.Elems[0] == types.Float && s.Elems[0] == types.Int):
		return fmt.Sprintf("a list keeps its type: declare it as %s, or pass a copy, [x for x in %s]", t, text)
	case s.Kind == types.KindList && t.Kind == types.KindList && innerRank(s) == intRank && innerRank(t) == floatRank:
		return fmt.Sprintf("a list keeps its type: declare it as %s", t)
	case t.Kind == types.KindList && t.Elems[0] == types.Str && s.Kind == types.KindList:
		return fmt.Sprintf("convert the elements: [str(x) for x in %s]", text)
	case t.Kind == types.KindList && t.Elems[0] == s:
		return fmt.Sprintf("make a list of it: [%s]", text)
	case t.Wraps && s.Kind != types.KindRecord:
		return fmt.Sprintf("make one with %s([…])", t.Name)
	}
	return fmt.Sprintf("give %s here, or change the type that is declared", a(want))
}

func operatorHint(op string, s, t *types.Type) string {
	either := func(u *types.Type) bool { return s == u || t == u }
	switch {
	case either(types.Nil):
		return "nil can only be tested, with `==`, `!=` or `??`"
	case s.Kind == types.KindFunc || t.Kind == types.KindFunc:
		return "call the function first"
	case op == "@":
		return "it multiplies two arrays as matrices; `*` multiplies by a number"
	case (s.IsArray() || t.IsArray()) && either(types.Any):
		return "say what the `any` holds, as in `x as float`"
	case s.IsArray() || t.IsArray():
		return "arrays take numbers, lists and arrays; `&`, `|` and `^` need bools or ints, so put comparisons in parentheses"
	case s.IsComplex() || t.IsComplex():
		return "complex numbers take `+`, `-`, `*`, `/`, `**` and `==`; abs(z) gives a float"
	case op == "%" && s == types.Str:
		return `format text with an f-string: f"{x:.2f}"`
	case either(types.Str) && (s.IsNumber() || t.IsNumber()) && op != "*":
		return `convert one side with str(x), int(s) or float(s); to build text, write f"total: {x}"`
	case s == types.Bool && t == types.Bool:
		return "bools take `and`, `or`, `==` and `!=`; int(b) gives 0 or 1"
	case either(types.Bool):
		return "a bool is not a number: int(b) gives 0 or 1"
	case s.Wraps && s == t:
		return "sets take `|`, `&`, `-` and `^`"
	case op == "+" && s.Kind == types.KindList && t.Kind != types.KindList:
		return "`+` joins two lists; add one element with xs.push(x)"
	case op == "^" && either(types.Float):
		return "a power is written x ** y"
	case s.IsNumber() && t.IsNumber():
		return "it takes ints: convert with int(x)"
	case op == "+" || intOps[op] == "" && op != "/":
		return "both sides must have the same type"
	}
	return "it takes numbers; `*` also repeats a str or list an int number of times"
}
