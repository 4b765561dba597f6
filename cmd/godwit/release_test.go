//go:build linux && amd64

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAReleaseAndACloneEachWorkAlone(t *testing.T) {
	onlyWhenCross(t)
	r := newRig(t)
	checkout, err := filepath.Abs("../..")
	r.check(err)
	commit := strings.TrimSpace(mustRun(t, nil, "git", "rev-parse", "HEAD"))
	const name = "godwit-v0.0.1-linux-amd64"
	mustRun(t, []string{"CHECKOUT=" + checkout, "GOBIN=" + r.path("bin"), "CGO_ENABLED=0"}, "sh", "-ec", `
		cd "$0"
		git clone -q "file://$CHECKOUT" clone
		(cd clone && go install ./cmd/godwit)
		clone/.ci/package v0.0.1 . linux/amd64
		sha256sum -c SHA256SUMS
		tar xf *.tar.gz
		rm -rf clone`, r.folder)
	for program, version := range map[string]string{r.path(name + "/godwit"): "godwit v0.0.1 ", r.path("bin/godwit"): "godwit v"} {
		w := workplace{&rig{t, t.TempDir(), []string{"GODWIT_HOME=" + t.TempDir(), "PATH=" + os.TempDir()}}}
		run := func(args ...string) *process {
			p := w.prepare(binary{program}, args...)
			p.command.Dir = w.folder
			return p.start().exits(0)
		}
		run("version").says(version).says(commit)
		run("run", r.path(name+"/examples/tour.gw"), "limit=10_000", "--local-hosts", "north,south").says("south").says("starts at 6,171")
		run("sweep", r.path(name+"/examples/queue.gw"), "servers=1,2", "customers=1000", "--out", "waits.csv")
		if rows := w.read("waits.csv"); strings.Count(rows, ",ok,") != 2 {
			t.Errorf("%s wrote:\n%s", program, rows)
		}
	}
}
