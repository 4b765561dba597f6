package engine

import (
	"fmt"

	"github.com/godwit-vm/godwit/vm"
)

// ParamValue returns the int64, float64, bool or string that a param would take
// from text, without starting a job.
func (p *Program) ParamValue(name, text string) (any, error) {
	code := p.Code()
	for _, param := range code.Params {
		if global := code.Globals[param.Global]; global.Name == name {
			value, err := parseParam(global.Type, text)
			if err != nil {
				return nil, fmt.Errorf("%w: %s must be %v, not %q", ErrBadParam, name, err, text)
			}
			return value, nil
		}
	}
	return nil, unknownParam(name, p.Params())
}

// ReadResult gives use what a task has returned, from the message that says so.
func (p *Program) ReadResult(message []byte, mode Mode, use func(vm.Value)) error {
	return p.loaded.ReadMessage(message, vm.Options{Engine: vm.EngineInterp, Memory: mode.Memory()}, use)
}
