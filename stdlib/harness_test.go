package stdlib

import (
	"math"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm"
)

// A callBuilder writes a main function that makes one call and returns its result.
type callBuilder struct {
	types *bytecode.Types
	unit  bytecode.Unit
	main  bytecode.Func
}

func (b *callBuilder) typeNamed(name string) bytecode.TypeID {
	if name == "[str]" {
		return b.types.Add(bytecode.Type{Kind: bytecode.KindList, Elems: []bytecode.TypeID{bytecode.Str}})
	}
	return map[string]bytecode.TypeID{
		"int": bytecode.Int, "float": bytecode.Float, "bool": bytecode.Bool, "str": bytecode.Str, "bytes": bytecode.Bytes,
	}[name]
}

func (b *callBuilder) emit(op bytecode.Op, result bytecode.TypeID, imm int64, args ...bytecode.Reg) bytecode.Reg {
	dst := bytecode.NoReg
	if result != bytecode.Void {
		dst, b.main.Regs = bytecode.Reg(len(b.main.Regs)), append(b.main.Regs, result)
	}
	b.main.Code = append(b.main.Code, bytecode.Instr{Op: op, Dst: dst, Imm: imm, Args: args})
	return dst
}

func (b *callBuilder) constant(value any) bytecode.Reg {
	var elems []bytecode.Reg
	switch v := value.(type) {
	case int:
		return b.constant(int64(v))
	case int64:
		return b.emit(bytecode.ConstInt, bytecode.Int, v)
	case float64:
		return b.emit(bytecode.ConstFloat, bytecode.Float, int64(math.Float64bits(v)))
	case string:
		b.unit.Strs = append(b.unit.Strs, v)
		return b.emit(bytecode.ConstStr, bytecode.Str, int64(len(b.unit.Strs)-1))
	case []byte:
		for _, n := range v {
			elems = append(elems, b.constant(int(n)))
		}
		return b.emit(bytecode.ListNew, bytecode.Bytes, 0, elems...)
	}
	for _, s := range value.([]string) {
		elems = append(elems, b.constant(s))
	}
	return b.emit(bytecode.ListNew, b.typeNamed("[str]"), 0, elems...)
}

// start returns a task that will call one function of the library.
func start(tb testing.TB, opts vm.Options, name string, args ...any) *vm.Task {
	tb.Helper()
	b, funcs := callBuilder{types: bytecode.NewTypes()}, Funcs()
	var result bytecode.TypeID
	for _, f := range funcs {
		if _, spelled, ok := strings.Cut(f.Signature, " -> "); ok && f.Name == name {
			result = b.typeNamed(spelled)
		}
	}
	var regs []bytecode.Reg
	var params []bytecode.TypeID
	for _, arg := range args {
		reg := b.constant(arg)
		regs, params = append(regs, reg), append(params, b.main.Regs[reg])
	}
	if reg := b.emit(bytecode.CallGo, result, 0, regs...); result == bytecode.Void {
		b.emit(bytecode.Return, bytecode.Void, 0)
	} else {
		b.emit(bytecode.Return, bytecode.Void, 0, reg)
	}
	b.main.Name, b.main.Type = "main", b.types.Add(bytecode.Type{Kind: bytecode.KindFunc, Elems: []bytecode.TypeID{result}})
	b.unit.Imports = []bytecode.Import{{Name: name, Type: b.types.Add(bytecode.Type{Kind: bytecode.KindFunc, Elems: append(params, result)})}}
	b.unit.Types, b.unit.Funcs = b.types.From(bytecode.FirstType), []*bytecode.Func{&b.main}
	program, err := vm.Load([]*bytecode.Unit{&b.unit}, funcs)
	if err != nil {
		tb.Fatal(err)
	}
	return program.NewTask(opts)
}

// outcome runs a task, and spells its result as a literal or its error as "kind: message".
func outcome(task *vm.Task) string {
	switch task.Run(vm.Forever) {
	case vm.Done:
		return task.Result().String()
	case vm.Failed:
		return task.Err().Kind + ": " + task.Err().Message
	}
	return "waiting"
}
