//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/wire"
)

// Each format leaves NAME.FORMAT.gws for every program in testdata/frozen. To make one, run the
// program with --seed 1 and --checkpoint beside a file called "freezing", and values.gw with label=given.
func TestFrozenFilesStillRun(t *testing.T) {
	r := newRig(t)
	frozen, err := filepath.Abs("testdata/frozen")
	r.check(err)
	for format := 1; format <= wire.Version; format++ {
		for _, line := range []string{"resume values.%d.gws", "resume tasks.%d.gws", "resume files.%d.gws", "run values.%d.gwc label=given --seed 1"} {
			for _, engine := range []string{"auto", "interp"} {
				w, words := r.workplace(), strings.Fields(fmt.Sprintf(line, format))
				r.check(os.CopyFS(w.folder, os.DirFS(frozen)))
				w.write("written.txt", "before\n")
				name, _, _ := strings.Cut(words[1], ".")
				if got, want := w.run(append(words, "--engine", engine)...).exits(0).output(), w.read(name+".out"); got != want {
					t.Errorf("%v on %s printed\n%s\nand not\n%s", words, engine, got, want)
				}
			}
		}
	}
}
