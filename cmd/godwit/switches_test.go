//go:build unix

package main

import (
	"os"
	"runtime/debug"
	"slices"
	"testing"
)

// This file decides which tests run, and how large they are.

func inCI() bool { return os.Getenv("CI") == "true" }

func underRaceDetector() bool {
	build, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// asked reports whether a group of costly tests is to run. CI runs them once, without the race detector.
func asked(variable string) bool { return os.Getenv(variable) == "1" || inCI() && !underRaceDetector() }

// sized returns the size that the promise names when slow tests are on, and else a quick one.
func sized(quick, promised int) int {
	if asked("GODWIT_SLOW") {
		return promised
	}
	return quick
}

func onlyWhenSlow(t *testing.T) {
	if !asked("GODWIT_SLOW") {
		t.Skip("set GODWIT_SLOW=1 to run the slow tests with real processes")
	}
}

func onlyWhenCross(t *testing.T) {
	if !asked("GODWIT_CROSS") {
		t.Skip("set GODWIT_CROSS=1 to build for other CPUs and systems, and run them under qemu-user, Wine and Node")
	}
}

// lacking skips a test that cannot run here, unless that is CI.
func lacking(t *testing.T, what string) {
	if inCI() {
		t.Fatal(what)
	}
	t.Skip(what)
}
