package sweep

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/sweep/points"
)

// passedNames returns the names of a sweep's values, with "" for each that only labels its
// rows. A table may have such columns if no param is left for one to be a misspelling of.
func passedNames(set *points.Set, program *engine.Program) []string {
	names, params := slices.Clone(set.Names()), program.Params()
	if len(params) == 0 || slices.ContainsFunc(params, func(p engine.Param) bool { return !slices.Contains(names, p.Name) }) {
		return names
	}
	for i, name := range set.TableNames() {
		if !slices.ContainsFunc(params, func(p engine.Param) bool { return p.Name == name }) {
			names[i] = ""
		}
	}
	return names
}

// passed returns the values that a program is given for a point.
func (p *Plan) passed(point Point) map[string]string {
	named := byName(point.Names, point.Values)
	maps.DeleteFunc(named, func(name, _ string) bool {
		return !slices.ContainsFunc(p.declared, func(param engine.Param) bool { return param.Name == name })
	})
	return named
}

// checkParams checks that a program takes every point.
func checkParams(set *points.Set, program *engine.Program) error {
	passed := passedNames(set, program)
	if err := set.Check(func(name, value string) (err error) {
		if slices.Contains(passed, name) {
			_, err = program.ParamValue(name, value)
		}
		return err
	}); err != nil {
		return err
	}
	first, err := program.Start(byName(passed, set.At(0)), nil, engine.Mode{}) // It knows of any that is missing.
	if err != nil {
		return err
	}
	first.Main().Close()
	return nil
}

// params returns the columns of the sweep's own values. JSON spells a command's as numbers only if all of them are.
func (p *Plan) params() (params []Param) {
	hasText := map[string]bool{}
	_ = p.Points.Check(func(name, value string) error { // This check passes them all.
		hasText[name] = hasText[name] || !IsNumber(value)
		return nil
	})
	for _, name := range p.Names() {
		params = append(params, p.param(name, !hasText[name]))
	}
	return params
}

func (p *Plan) param(name string, numbers bool) Param {
	column := Param{Name: name, JSON: func(text string) json.RawMessage {
		if numbers && IsNumber(text) {
			return json.RawMessage(text)
		}
		return FieldText(text)
	}}
	if p.Program == nil {
		return column
	}
	program := (*engine.Program)(p.Program)
	column.JSON = func(text string) json.RawMessage { return paramJSON(program, name, text) }
	return column
}

// defaults returns those of the program's params that are plain literals.
func (p *Plan) defaults() map[string]string {
	defaults := map[string]string{}
	for _, param := range p.declared {
		text := param.Default
		if unquoted, err := strconv.Unquote(text); err == nil {
			text = unquoted
		}
		if _, isLiteral := engine.SpellParam(p.declared, param.Name, text); isLiteral {
			defaults[param.Name] = text
		}
	}
	return defaults
}

func paramJSON(program *engine.Program, name, text string) json.RawMessage {
	value, notParam := program.ParamValue(name, text)
	switch _, isText := value.(string); {
	case isText || notParam != nil:
	case IsNumber(text):
		return json.RawMessage(text)
	case json.Valid(fmt.Append(nil, value)): // All but nan and inf.
		return fmt.Append(nil, value)
	}
	return FieldText(text)
}

// byName pairs names with their values, but for the empty ones.
func byName(names, values []string) map[string]string {
	named := make(map[string]string, len(names))
	for i, name := range names {
		if name != "" {
			named[name] = values[i]
		}
	}
	return named
}
