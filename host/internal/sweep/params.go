package sweep

import (
	"encoding/json"
	"fmt"
	"slices"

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

// programParams checks that a program takes every point, and says how JSON is to spell their values.
func programParams(set *points.Set, program *engine.Program) ([]Param, error) {
	passed := passedNames(set, program)
	if err := set.Check(func(name, value string) (err error) {
		if slices.Contains(passed, name) {
			_, err = program.ParamValue(name, value)
		}
		return err
	}); err != nil {
		return nil, err
	}
	first, err := program.Start(byName(passed, set.At(0)), nil, engine.Mode{}) // It knows of any that is missing.
	if err != nil {
		return nil, err
	}
	first.Main().Close()
	var params []Param
	for _, name := range set.Names() {
		params = append(params, Param{Name: name, JSON: func(text string) json.RawMessage {
			value, notParam := program.ParamValue(name, text)
			switch _, isText := value.(string); {
			case isText || notParam != nil:
			case IsNumber(text):
				return json.RawMessage(text)
			case json.Valid(fmt.Append(nil, value)): // All but nan and inf.
				return fmt.Append(nil, value)
			}
			return FieldText(text)
		}})
	}
	return params, nil
}

// commandParams has JSON spell a param's values as numbers if all of them are, and else as strings.
func commandParams(set *points.Set) (params []Param) {
	hasText := map[string]bool{}
	_ = set.Check(func(name, value string) error { // This check passes them all.
		hasText[name] = hasText[name] || !IsNumber(value)
		return nil
	})
	for _, name := range set.Names() {
		p := Param{Name: name, JSON: FieldText}
		if !hasText[name] {
			p.JSON = func(text string) json.RawMessage { return json.RawMessage(text) }
		}
		params = append(params, p)
	}
	return params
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
