//go:build unix

package main

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestLogAnalysisGoesToItsData(t *testing.T) {
	r := newRig(t)
	examples, err := filepath.Abs("../../examples")
	r.check(err)
	program, logs := filepath.Join(examples, "logs.gw"), filepath.Join(examples, "data", "logs")
	r.hostWith("web", "--share", "logs="+logs)
	here := r.start("run", program, "folder="+logs).exits(0).output()
	there := r.start("run", program, "folder=@logs").exits(0).output()
	if !strings.HasPrefix(there, "read on web;") || there != strings.Replace(here, "read on home;", "read on web;", 1) {
		t.Errorf("at home it printed\n%s\nand at the share\n%s", here, there)
	}
}
