//go:build linux && amd64

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// crossBuild returns a godwit for another CPU, with the emulator that it needs.
func crossBuild(t *testing.T, arch, emulator string) binary {
	path := filepath.Join(t.TempDir(), "godwit-"+arch)
	b := binary{path}
	if emulator != "" {
		if _, err := exec.LookPath(emulator); err != nil {
			lacking(t, emulator+" is missing: install qemu-user")
		}
		b = binary{emulator, path}
	}
	build := exec.Command("go", "build", "-o", path, ".")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOARCH="+arch)
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building for %s: %v\n%s", arch, err, out)
	}
	return b
}

func TestAcrossCPUs(t *testing.T) {
	onlyWhenCross(t)
	t.Parallel()
	others := []binary{crossBuild(t, "s390x", "qemu-s390x"), crossBuild(t, "arm64", "qemu-aarch64"), crossBuild(t, "386", "")}
	t.Run("migrate", func(t *testing.T) { tourOfHosts(newRig(t), others, []string{"s390x", "arm64", "386"}) })

	t.Run("update", func(t *testing.T) { mendIndexError(newMender(t), others[0]) })
	t.Run("sweep", func(t *testing.T) { newSweeper(t).expectRepeatable(others[0]) })

	builds := append([]binary{native}, others...)
	t.Run("relay/floats", func(t *testing.T) { relay(newRig(t), builds, "testdata/floats.gw") })
	programs, _ := filepath.Glob("../../examples/bench/*/*.gw")
	if len(programs) < 10 {
		t.Fatalf("found only %v", programs)
	}
	for _, program := range programs {
		t.Run("relay/"+filepath.Base(filepath.Dir(program)), func(t *testing.T) {
			r := newRig(t)
			size, err := os.ReadFile(filepath.Join(filepath.Dir(program), "small.n"))
			r.check(err)
			relay(r, builds, program, "n="+strings.TrimSpace(string(size)))
		})
	}
}

// relay passes one checkpoint through the builds, twice round. After each leg
// its state must be that of an interpreter that ran straight to the same step.
func relay(r *rig, builds []binary, program ...string) {
	run := func(b binary, flags ...string) *process {
		return r.prepare(b, append(append([]string{"run", "--seed", "3"}, program...), flags...)...).start()
	}
	want := run(native, "--stats", r.path("stats.json")).exits(0).output()
	stats := readStats(r, r.path("stats.json"))

	var got strings.Builder
	legs := 2 * len(builds)
	stride := stats.Steps/legs + 1
	for leg := 1; leg <= legs; leg++ {
		b := builds[(leg-1)%len(builds)]
		p := run(b, "--checkpoint", r.path("relay.gws"), "--pause-after", fmt.Sprint(stride))
		if leg == legs {
			got.WriteString(p.exits(0).printed())
			break
		}
		got.WriteString(p.exits(exitPaused).printed())
		straight := r.path(fmt.Sprint(leg, ".gws"))
		run(native, "--engine", "interp", "--checkpoint", straight, "--pause-after", fmt.Sprint(leg*stride)).exits(exitPaused)
		wanted := ask[inspectReport](r, "inspect", straight)
		// The build that wrote the file must also hash it alike.
		for _, reader := range []binary{native, b} {
			var relayed inspectReport
			r.check(json.Unmarshal([]byte(r.prepare(reader, "inspect", "--json", r.path("relay.gws")).start().exits(0).output()), &relayed))
			if relayed.Steps != wanted.Steps || relayed.StateHash != wanted.StateHash {
				r.Fatalf("leg %d, run by %v and read by %v: step %d with hash %s; want step %d with hash %s",
					leg, b, reader, relayed.Steps, relayed.StateHash, wanted.Steps, wanted.StateHash)
			}
		}
	}
	if got.String() != want {
		r.Errorf("the relay printed:\n%s\nand a straight run:\n%s", &got, want)
	}
}
