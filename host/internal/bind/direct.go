package bind

import (
	"reflect"

	"github.com/godwit-vm/godwit/vm"
)

// A call through reflection costs ten times what a small function does. So one
// that takes up to three numbers or strings, and gives at most a number, a string
// or a bool and an error, is called directly. Each step below fixes one more type,
// and the compiler makes the code for all their combinations.

type (
	invoker       = func(*vm.Call) error
	getter[T any] = func(*vm.Call, int) T
	giver[T any]  = func(*vm.Call, T)
)

// as returns the function under a type whose parts have the same kinds and sizes
// as its own. That lets int, int64 and named types share their code.
func as[F any](f *function) F {
	held := reflect.New(f.value.Type())
	held.Elem().Set(f.value)
	return *(*F)(held.UnsafePointer())
}

func kindOf(t reflect.Type) reflect.Kind {
	if t.Kind() == reflect.Int && t.Size() == 8 {
		return reflect.Int64
	}
	return t.Kind()
}

// direct gives nil for a function that needs reflection.
func direct(f *function) invoker {
	if f.takesContext || len(f.params) > 3 || len(f.results) > 1 {
		return nil
	}
	return after0(f)
}

func after0(f *function) invoker {
	switch {
	case f.takes(0, reflect.Int64):
		return after1(f, (*vm.Call).Int)
	case f.takes(0, reflect.Float64):
		return after1(f, (*vm.Call).Float)
	case f.takes(0, reflect.String):
		return after1(f, (*vm.Call).Str)
	case len(f.params) > 0:
	case f.gives(reflect.Int64):
		return giving0(f, (*vm.Call).ReturnInt)
	case f.gives(reflect.Float64):
		return giving0(f, (*vm.Call).ReturnFloat)
	case f.gives(reflect.String):
		return giving0(f, (*vm.Call).ReturnStr)
	case f.gives(reflect.Bool):
		return giving0(f, (*vm.Call).ReturnBool)
	case len(f.results) > 0:
	case f.givesError:
		fn := as[func() error](f)
		return func(call *vm.Call) error { return fn() }
	default:
		fn := as[func()](f)
		return func(call *vm.Call) error { fn(); return nil }
	}
	return nil
}

func giving0[R any](f *function, give giver[R]) invoker {
	if !f.givesError {
		fn := as[func() R](f)
		return func(call *vm.Call) error { give(call, fn()); return nil }
	}
	fn := as[func() (R, error)](f)
	return func(call *vm.Call) error {
		result, err := fn()
		give(call, result)
		return err
	}
}

func after1[A any](f *function, a getter[A]) invoker {
	switch {
	case f.takes(1, reflect.Int64):
		return after2(f, a, (*vm.Call).Int)
	case f.takes(1, reflect.Float64):
		return after2(f, a, (*vm.Call).Float)
	case f.takes(1, reflect.String):
		return after2(f, a, (*vm.Call).Str)
	case len(f.params) > 1:
	case f.gives(reflect.Int64):
		return giving1(f, a, (*vm.Call).ReturnInt)
	case f.gives(reflect.Float64):
		return giving1(f, a, (*vm.Call).ReturnFloat)
	case f.gives(reflect.String):
		return giving1(f, a, (*vm.Call).ReturnStr)
	case f.gives(reflect.Bool):
		return giving1(f, a, (*vm.Call).ReturnBool)
	case len(f.results) > 0:
	case f.givesError:
		fn := as[func(A) error](f)
		return func(call *vm.Call) error { return fn(a(call, 0)) }
	default:
		fn := as[func(A)](f)
		return func(call *vm.Call) error { fn(a(call, 0)); return nil }
	}
	return nil
}

func giving1[A, R any](f *function, a getter[A], give giver[R]) invoker {
	if !f.givesError {
		fn := as[func(A) R](f)
		return func(call *vm.Call) error { give(call, fn(a(call, 0))); return nil }
	}
	fn := as[func(A) (R, error)](f)
	return func(call *vm.Call) error {
		result, err := fn(a(call, 0))
		give(call, result)
		return err
	}
}

func after2[A, B any](f *function, a getter[A], b getter[B]) invoker {
	switch {
	case f.takes(2, reflect.Int64):
		return after3(f, a, b, (*vm.Call).Int)
	case f.takes(2, reflect.Float64):
		return after3(f, a, b, (*vm.Call).Float)
	case f.takes(2, reflect.String):
		return after3(f, a, b, (*vm.Call).Str)
	case len(f.params) > 2:
	case f.gives(reflect.Int64):
		return giving2(f, a, b, (*vm.Call).ReturnInt)
	case f.gives(reflect.Float64):
		return giving2(f, a, b, (*vm.Call).ReturnFloat)
	case f.gives(reflect.String):
		return giving2(f, a, b, (*vm.Call).ReturnStr)
	case f.gives(reflect.Bool):
		return giving2(f, a, b, (*vm.Call).ReturnBool)
	case len(f.results) > 0:
	case f.givesError:
		fn := as[func(A, B) error](f)
		return func(call *vm.Call) error { return fn(a(call, 0), b(call, 1)) }
	default:
		fn := as[func(A, B)](f)
		return func(call *vm.Call) error { fn(a(call, 0), b(call, 1)); return nil }
	}
	return nil
}

func giving2[A, B, R any](f *function, a getter[A], b getter[B], give giver[R]) invoker {
	if !f.givesError {
		fn := as[func(A, B) R](f)
		return func(call *vm.Call) error { give(call, fn(a(call, 0), b(call, 1))); return nil }
	}
	fn := as[func(A, B) (R, error)](f)
	return func(call *vm.Call) error {
		result, err := fn(a(call, 0), b(call, 1))
		give(call, result)
		return err
	}
}

func after3[A, B, C any](f *function, a getter[A], b getter[B], c getter[C]) invoker {
	switch {
	case f.gives(reflect.Int64):
		return giving3(f, a, b, c, (*vm.Call).ReturnInt)
	case f.gives(reflect.Float64):
		return giving3(f, a, b, c, (*vm.Call).ReturnFloat)
	case f.gives(reflect.String):
		return giving3(f, a, b, c, (*vm.Call).ReturnStr)
	case f.gives(reflect.Bool):
		return giving3(f, a, b, c, (*vm.Call).ReturnBool)
	case len(f.results) > 0:
	case f.givesError:
		fn := as[func(A, B, C) error](f)
		return func(call *vm.Call) error { return fn(a(call, 0), b(call, 1), c(call, 2)) }
	default:
		fn := as[func(A, B, C)](f)
		return func(call *vm.Call) error { fn(a(call, 0), b(call, 1), c(call, 2)); return nil }
	}
	return nil
}

func giving3[A, B, C, R any](f *function, a getter[A], b getter[B], c getter[C], give giver[R]) invoker {
	if !f.givesError {
		fn := as[func(A, B, C) R](f)
		return func(call *vm.Call) error { give(call, fn(a(call, 0), b(call, 1), c(call, 2))); return nil }
	}
	fn := as[func(A, B, C) (R, error)](f)
	return func(call *vm.Call) error {
		result, err := fn(a(call, 0), b(call, 1), c(call, 2))
		give(call, result)
		return err
	}
}

func (f *function) takes(i int, kind reflect.Kind) bool {
	return i < len(f.params) && kindOf(f.params[i]) == kind
}

func (f *function) gives(kind reflect.Kind) bool {
	return len(f.results) > 0 && kindOf(f.results[0]) == kind
}
