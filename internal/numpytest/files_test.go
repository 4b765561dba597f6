//go:build !race

package numpytest

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/host"
)

// runInFolder runs a program of testdata/files, which is saved and restored whenever it has taken so many steps.
func runInFolder(t *testing.T, name, folder string, stride uint64) {
	t.Helper()
	program, err := new(host.Runtime).CompileFS(os.DirFS("testdata/files"), name)
	if err != nil {
		t.Fatal(err)
	}
	var printed strings.Builder
	// A header that lies must be refused before it is believed, or the job ends for lack of memory.
	options := host.Options{Files: host.LocalFiles(folder), Stdout: &printed, MaxMemory: 64 << 20}
	job, err := program.Start(options)
	for done := false; err == nil && !done; {
		done, err = job.RunFor(context.Background(), stride)
		if err == nil && !done {
			job, err = restored(job, options)
		}
	}
	if job != nil {
		job.Close()
	}
	if err != nil || printed.Len() > 0 {
		t.Errorf("%v\n%s", err, &printed)
	}
}

func restored(job *host.Job, options host.Options) (*host.Job, error) {
	defer job.Close()
	snapshot, err := job.Save()
	if err != nil {
		return nil, err
	}
	return host.Resume(snapshot, options)
}

func runPython(t *testing.T, interpreter, name string, args ...string) {
	t.Helper()
	output, err := exec.Command(interpreter, append([]string{filepath.Join("testdata", "files", name)}, args...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func TestFilesGoToNumPyAndBack(t *testing.T) {
	interpreter, folder := python(t), t.TempDir()
	runPython(t, interpreter, "round_trip.py", "write", folder)
	runInFolder(t, "round_trip.gw", folder, 1<<40)
	runPython(t, interpreter, "round_trip.py", "check", folder)
}

func TestUnsoundFilesAreRefused(t *testing.T) {
	folder := t.TempDir()
	runPython(t, python(t), "refusals.py", folder)
	runInFolder(t, "refusals.gw", folder, 1<<40)
}

func TestATaskMovesWithinAFileAndWritesTheSameBytes(t *testing.T) {
	runInFolder(t, "pieces.gw", t.TempDir(), 30_001)
}
