//go:build !race

package compiler_test

import (
	"testing"

	"github.com/godwit-vm/godwit/compiler"
)

func BenchmarkHello(b *testing.B) {
	for b.Loop() {
		if _, err := compileText(`print("hi")`); err != nil {
			b.Fatal(err)
		}
	}
}

// The program uses maps, a sort and f-strings, so much of the time goes to the prelude.
func BenchmarkWordFrequency(b *testing.B) {
	for b.Loop() {
		if _, err := compiler.Compile("../examples/bench/wordfreq/wordfreq.gw", fromDisk); err != nil {
			b.Fatal(err)
		}
	}
}
