package bind

import (
	"fmt"

	"github.com/godwit-vm/godwit/vm"
)

// A call through reflection costs several times what a small function does. So
// the commonest signatures, of up to three scalars of one type, are called directly.

type invoker = func(*vm.Call) error

func direct(fn any) invoker {
	return firstOf(
		taking(fn, intArg), taking(fn, (*vm.Call).Int), taking(fn, (*vm.Call).Float),
		taking(fn, (*vm.Call).Str), taking(fn, (*vm.Call).Bool),
	)
}

func intArg(c *vm.Call, i int) int {
	n := c.Int(i)
	if int64(int(n)) != n {
		panic(fmt.Sprintf("%d does not fit a Go int", n))
	}
	return int(n)
}

func firstOf(invokers ...invoker) invoker {
	for _, invoke := range invokers {
		if invoke != nil {
			return invoke
		}
	}
	return nil
}

func taking[A any](fn any, arg func(*vm.Call, int) A) invoker {
	switch f := fn.(type) {
	case func():
		return func(*vm.Call) error { f(); return nil }
	case func(A):
		return func(c *vm.Call) error { f(arg(c, 0)); return nil }
	case func(A) error:
		return func(c *vm.Call) error { return f(arg(c, 0)) }
	}
	return firstOf(
		giving(fn, arg, func(c *vm.Call, n int) { c.ReturnInt(int64(n)) }), giving(fn, arg, (*vm.Call).ReturnInt),
		giving(fn, arg, (*vm.Call).ReturnFloat), giving(fn, arg, (*vm.Call).ReturnStr), giving(fn, arg, (*vm.Call).ReturnBool),
	)
}

func giving[A, R any](fn any, arg func(*vm.Call, int) A, give func(*vm.Call, R)) invoker {
	switch f := fn.(type) {
	case func() R:
		return func(c *vm.Call) error { give(c, f()); return nil }
	case func(A) R:
		return func(c *vm.Call) error { give(c, f(arg(c, 0))); return nil }
	case func(A, A) R:
		return func(c *vm.Call) error { give(c, f(arg(c, 0), arg(c, 1))); return nil }
	case func(A, A, A) R:
		return func(c *vm.Call) error { give(c, f(arg(c, 0), arg(c, 1), arg(c, 2))); return nil }
	case func(A) (R, error):
		return func(c *vm.Call) error {
			result, err := f(arg(c, 0))
			give(c, result)
			return err
		}
	}
	return nil
}
