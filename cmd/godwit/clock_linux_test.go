package main

import (
	"os/exec"
	"runtime"
	"strings"
	"testing"
)

// Go reads the clock without libc, but an emulator reads it for Go, and so can be lied to.
func TestASleeperWakesOnTimeAtAHostWithAWrongClock(t *testing.T) {
	emulator := map[string]string{"amd64": "qemu-x86_64", "arm64": "qemu-aarch64"}[runtime.GOARCH]
	if emulator == "" {
		t.Skip("no emulator is known for this CPU")
	}
	for _, program := range []string{"faketime", emulator} {
		if _, err := exec.LookPath(program); err != nil {
			lacking(t, program+" is missing: install faketime and qemu-user")
		}
	}
	godwit, err := exec.LookPath("godwit")
	if err != nil {
		t.Fatal(err)
	}
	// faketime itself would stand between the test and the host that it must end.
	library, err := exec.Command("faketime", "-m", "-f", "+0", "printenv", "LD_PRELOAD").Output()
	if err != nil {
		t.Fatal(err)
	}
	for offset, days := range map[string]string{"+3d": "3", "-3d": "-3"} {
		t.Run(offset, func(t *testing.T) {
			r := newRig(t)
			r.startHost(binary{"env", "LD_PRELOAD=" + strings.TrimSpace(string(library)), "FAKETIME=" + offset, "DONT_FAKE_MONOTONIC=1", emulator, godwit}, "skewed")
			// A sleep that went by the wall clock would end at once, or last for days.
			job := r.start("run", "--name", "job", r.write("job.gw", `
let began = time.now()
while true {
    let from = host.name()
    let before = time.now()
    print("sleeping")
    sleep(2)
    if host.name() != from {
        print("days out:", round((time.now() - began) / 86400))
        migrate("home")
        print("slept enough:", time.now() - before >= 1.99)
        break
    }
}`))
			job.says("sleeping")
			r.start("migrate", "job", "skewed").exits(0)
			job.exits(0).says("days out: " + days).says("slept enough: true")
		})
	}
}
