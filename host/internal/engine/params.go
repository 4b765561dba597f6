package engine

import (
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/godwit-vm/godwit/wire"
)

// ErrBadParam says that a param is unknown, missing, or of the wrong type.
var ErrBadParam = errors.New("bad param")

// A Param is a value that a program takes from outside.
type Param struct {
	Name     string
	Type     string // int, float, bool or str
	Required bool
	Default  string // As the source spells it.
	Doc      string
}

// Params lists the program's params in the order of its source.
func (p *Program) Params() []Param {
	code := p.Code()
	params := make([]Param, len(code.Params))
	for i, param := range code.Params {
		global := code.Globals[param.Global]
		params[i] = Param{global.Name, code.Types.Name(global.Type), param.Required, param.Default, param.Doc}
	}
	return params
}

// setParams gives a new task its params. It returns them spelled in one way
// and without those that equal their defaults, so that two jobs can be compared.
func (p *Program) setParams(t *Task, given map[string]string) ([]wire.Param, error) {
	params := p.Params()
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.ContainsFunc(params, func(p Param) bool { return p.Name == name }) {
			return nil, unknownParam(name, params)
		}
	}
	var set []wire.Param
	for _, param := range params {
		text, ok := given[param.Name]
		if !ok && param.Required {
			return nil, fmt.Errorf("%w: %s has no default, so give it as %[2]s=%s", ErrBadParam, param.Name, strings.ToUpper(param.Type))
		} else if !ok {
			continue
		}
		value, err := param.parse(text)
		if err != nil {
			return nil, err
		}
		if err := t.vm.SetParam(param.Name, value); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrBadParam, err)
		}
		if spelled := fmt.Sprint(value); !param.isDefault(spelled) {
			set = append(set, wire.Param{Name: param.Name, Value: spelled})
		}
	}
	return set, nil
}

// ParamValue returns the int64, float64, bool or string that a param would take
// from text, without starting a job.
func (p *Program) ParamValue(name, text string) (any, error) {
	code := p.Code()
	for _, param := range code.Params {
		if global := code.Globals[param.Global]; global.Name == name {
			return Param{Name: name, Type: code.Types.Name(global.Type)}.parse(text)
		}
	}
	return nil, unknownParam(name, p.Params())
}

// SpellParam returns one text for all that give a param the same value, and whether that is its default.
// Text that no param takes stays as it is.
func SpellParam(params []Param, name, text string) (spelled string, isDefault bool) {
	for _, param := range params {
		if param.Name != name {
			continue
		}
		if value, err := param.parse(text); err == nil {
			spelled = fmt.Sprint(value)
			return spelled, param.isDefault(spelled)
		}
	}
	return text, false
}

func unknownParam(name string, params []Param) error {
	if len(params) == 0 {
		return fmt.Errorf("%w: %q is given, but the program has no params", ErrBadParam, name)
	}
	names := make([]string, len(params))
	for i, p := range params {
		names[i] = p.Name
	}
	return fmt.Errorf("%w: the program has no %q, only %s", ErrBadParam, name, strings.Join(names, ", "))
}

// isDefault knows only the defaults that are plain literals.
func (p Param) isDefault(spelled string) bool {
	if p.Type == "str" {
		return p.Default == strconv.Quote(spelled)
	}
	value, err := p.parse(p.Default)
	return err == nil && fmt.Sprint(value) == spelled
}

func (p Param) parse(text string) (any, error) {
	mustBe := func(what string) error {
		return fmt.Errorf("%w: %s must be %s, not %q", ErrBadParam, p.Name, what, text)
	}
	switch p.Type {
	case "int":
		digits, base := strings.ToLower(text), 0
		if !strings.Contains(digits, "0x") && !strings.Contains(digits, "0b") {
			digits, base = strings.ReplaceAll(digits, "_", ""), 10 // Go would read 010 as octal.
		}
		if n, err := strconv.ParseInt(digits, base, 64); err == nil {
			return n, nil
		}
		if n, err := strconv.ParseUint(digits, base, 64); err == nil && base == 0 {
			return int64(n), nil
		}
		if n, ok := wholeNumber(digits); ok && base == 10 {
			return n, nil
		}
		return nil, mustBe("an int of 64 bits, such as 42")
	case "float":
		if x, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64); err == nil {
			return x, nil
		}
		return nil, mustBe("a float, such as 0.5 or 2e-3")
	case "bool":
		if text == "true" || text == "false" {
			return text == "true", nil
		}
		return nil, mustBe("true or false")
	}
	if !utf8.ValidString(text) {
		return nil, mustBe("text in UTF-8")
	}
	return text, nil
}

// wholeNumber reads an int that is written with an exponent, as 1e6 or 2.5e3 is. It goes by the digits, since a float would round.
func wholeNumber(text string) (n int64, ok bool) {
	const longestExponent = 3
	_, exponent, found := strings.Cut(text, "e")
	if !found || len(exponent) > longestExponent {
		return 0, false
	}
	exact, ok := new(big.Rat).SetString(text)
	if !ok || !exact.IsInt() || !exact.Num().IsInt64() {
		return 0, false
	}
	return exact.Num().Int64(), true
}
