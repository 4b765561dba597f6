package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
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
	for i, param := range params {
		text, ok := given[param.Name]
		if !ok && param.Required {
			return nil, fmt.Errorf("%w: %s has no default, so give it as %[2]s=%s", ErrBadParam, param.Name, strings.ToUpper(param.Type))
		} else if !ok {
			continue
		}
		kind := p.Code().Globals[p.Code().Params[i].Global].Type
		value, err := parseParam(kind, text)
		if err != nil {
			return nil, fmt.Errorf("%w: %s must be %v, not %q", ErrBadParam, param.Name, err, text)
		}
		if err := t.vm.SetParam(param.Name, value); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrBadParam, err)
		}
		if spelled := fmt.Sprint(value); !isDefault(kind, param, spelled) {
			set = append(set, wire.Param{Name: param.Name, Value: spelled})
		}
	}
	return set, nil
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
func isDefault(kind bytecode.TypeID, param Param, spelled string) bool {
	if kind == bytecode.Str {
		return param.Default == strconv.Quote(spelled)
	}
	value, err := parseParam(kind, param.Default)
	return err == nil && fmt.Sprint(value) == spelled
}

// parseParam's error completes "must be".
func parseParam(kind bytecode.TypeID, text string) (any, error) {
	switch kind {
	case bytecode.Int:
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
		return nil, errors.New("an int of 64 bits, such as 42")
	case bytecode.Float:
		if x, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64); err == nil {
			return x, nil
		}
		return nil, errors.New("a float, such as 0.5 or 2e-3")
	case bytecode.Bool:
		if text == "true" || text == "false" {
			return text == "true", nil
		}
		return nil, errors.New("true or false")
	}
	if !utf8.ValidString(text) {
		return nil, errors.New("text in UTF-8")
	}
	return text, nil
}
