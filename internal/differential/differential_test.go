//go:build !race

package differential

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/vm"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the seed of the first random program")
	programs  = flag.Uint64("programs", 50, "how many programs to try")
	duration  = flag.Duration("for", 0, "try programs for this long instead")
	current   = flag.String("current", "", "a `file` that holds each program while it runs, in case it ends the process")
)

func differs(err error) bool {
	return err != nil && !errors.Is(err, ErrInvalid) && !errors.Is(err, ErrTooLarge)
}

func TestRandomProgramsAgree(t *testing.T) {
	var coverage Coverage
	var tried, skipped uint64
	for began := time.Now(); *duration == 0 && tried < *programs || time.Since(began) < *duration; tried++ {
		seed := *firstSeed + tried
		source := Generate(seed)
		if *current != "" {
			if err := os.WriteFile(*current, fmt.Appendf(nil, "%s# seed %d\n", source, seed), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		switch err := Compare(source, seed, &coverage); {
		case errors.Is(err, ErrTooLarge):
			skipped++
		case errors.Is(err, ErrInvalid):
			t.Fatalf("seed %d: %v", seed, err)
		case err != nil:
			t.Errorf("seed %d: %v", seed, err)
			small := Reduce(source, func(source string) bool { return differs(Compare(source, seed, &coverage)) })
			t.Fatalf("reduced, for testdata:\n%s\n%v", small, Compare(small, seed, &coverage))
		}
	}
	t.Logf("%d programs, %d too large; %d steps, %d of them native", tried, skipped, coverage.Steps, coverage.NativeSteps)
	if tried >= 20 && (skipped > tried/10 || vm.HasNative() && coverage.NativeSteps < coverage.Steps/4) {
		t.Error("the programs test too little")
	}
}

// Each program in testdata is aimed at one thing that an engine could get wrong.
func TestKeptProgramsAgree(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.gw")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found %d programs, error %v", len(paths), err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			source, err := os.ReadFile(path)
			for seed := uint64(0); err == nil && seed < 3; seed++ {
				err = Compare(string(source), seed, new(Coverage))
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
}

func TestASeedGivesOneProgram(t *testing.T) {
	if first, again, other := Generate(1), Generate(1), Generate(2); first != again || first == other {
		t.Error("the program does not follow from its seed")
	}
}

func TestReduceKeepsOnlyTheCause(t *testing.T) {
	const source = "a\nfor {\nb\ntry {\ncause\nc\n}\ncatch e {\nd\n}\n}\ne\n"
	if got := Reduce(source, func(s string) bool { return strings.Contains(s, "cause") }); got != "cause\n" {
		t.Errorf("reduced to %q", got)
	}
}
