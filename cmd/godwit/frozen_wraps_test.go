//go:build unix

package main

import (
	"os"
	"strings"
	"testing"
)

func TestCodeOfFormat1GoesOnWrapping(t *testing.T) {
	r := newRig(t)
	for _, line := range []string{"resume wraps.1.gws", "run wraps.1.gwc"} {
		for _, engine := range []string{"auto", "interp"} {
			w := r.workplace()
			r.check(os.CopyFS(w.folder, os.DirFS("testdata/frozen")))
			got := w.run(append(strings.Fields(line), "--engine", engine)...).exits(0).output()
			if want := w.read("wraps.out"); got != want {
				t.Errorf("%s on %s printed %q and not %q", line, engine, got, want)
			}
		}
	}
}
