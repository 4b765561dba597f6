package stdlib

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/godwit-vm/godwit/vm"
)

// This file is for the functions that the prelude declares, but that are linked only into a program which imports their package.

// DrawName is that of the function which package stdlib/plot adds.
const DrawName = "plot.draw"

// registered is written only while packages are initialised.
var registered []vm.Func

// Register adds a function to those that [Funcs] returns. It is for the init of an optional package.
func Register(f vm.Func) { registered = append(registered, f) }

// HintForMissing says what to import, if a program has been refused for lack of an optional function. Otherwise it returns "".
func HintForMissing(refusal error) string {
	missing, ok := errors.AsType[*vm.MissingError](refusal)
	if !ok || !slices.ContainsFunc(missing.Funcs, func(f string) bool { return strings.HasPrefix(f, strconv.Quote(DrawName)) }) {
		return ""
	}
	return `a Go program that embeds Godwit draws figures only if it has: import _ "github.com/godwit-vm/godwit/stdlib/plot"`
}
