package stdlib

import (
	"strings"

	"github.com/godwit-vm/godwit/vm"
)

// A Finder is a [World] that knows what other hosts offer. Its methods return a
// host's name, or "" if none fits. They must not keep their argument.
type Finder interface {
	Sharing(share string) string
	Labelled(label string) string
}

func findHost(verb, flag string, find func(Finder, string) string) func(*vm.Call, World) {
	return func(c *vm.Call, world World) {
		wanted := strings.TrimPrefix(c.Str(0), "@")
		if finder, ok := world.(Finder); ok {
			if name := find(finder, wanted); name != "" {
				c.ReturnStr(name)
				return
			}
		}
		c.Throw("migrate", "no host %s %q; `godwit hosts` shows what each offers, and `godwit host %s` adds it", verb, wanted, flag)
	}
}
