//go:build !race

package compiler_test

import (
	"errors"
	"flag"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/lang"
)

var mutations = flag.Int("mutations", 1500, "how many damaged programs to try")

// Whatever is done to a program, it gets diagnostics or bytecode that verifies, and never a panic.
func TestDamagedPrograms(t *testing.T) {
	comment := regexp.MustCompile(`(?m)(^|  )#.*$`)
	word := regexp.MustCompile(`[\pL\pN_]+|\s+|[^\pL\pN_\s]`)
	value := regexp.MustCompile(`^[\pL\pN_]+$`)
	spares := []string{"nil", "[]", "{}", "1", "2.5", `"s"`, "true", "(1, nil)", "[nil]", "exit()", "print()", "len", "(0..2)", "(fn(x) => x)",
		"(1 as any)", "(1 as int?)", "(if true { return } else { 1 })", "(if true { [] } else { nil })", "(if true { break } else { continue })",
		"any", "float", "str", "int?", "[int]", "set([1])", "_", "?", ":", ",", ".", "=", "\n"}
	programs := samples(t)
	random := rand.New(rand.NewPCG(1, uint64(*mutations)))
	compiled := 0
	for range *mutations {
		words := word.FindAllString(comment.ReplaceAllString(programs[random.IntN(len(programs))], ""), -1)
		for range 1 + random.IntN(2) {
			at, other := random.IntN(len(words)), words[random.IntN(len(words))]
			if random.IntN(2) == 0 {
				other = spares[random.IntN(len(spares))]
			}
			switch random.IntN(8) {
			case 0:
				words = slices.Delete(words, at, at+1)
			case 1:
				words = slices.Insert(words, at, other)
			default:
				for at > 0 && !value.MatchString(words[at]) {
					at--
				}
				words[at] = other
			}
		}
		if compilesOrExplains(t, strings.Join(words, "")) {
			compiled++
		}
	}
	if compiled < *mutations/50 {
		t.Errorf("only %d programs got as far as the verifier", compiled)
	}
}

func compilesOrExplains(t *testing.T, program string) bool {
	t.Helper()
	defer func() {
		if problem := recover(); problem != nil {
			t.Logf("a panic on:\n%s", program)
			panic(problem)
		}
	}()
	unit, err := compileText(program)
	if found := lang.Diagnostics(nil); errors.As(err, &found) && len(found) > 0 {
		if strings.Contains(found.Error(), "<library>") {
			t.Fatalf("the library is blamed:\n%v\nin:\n%s", err, program)
		}
		return false
	}
	if err == nil {
		_, err = bytecode.Link(unit)
	}
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, program)
	}
	return true
}
