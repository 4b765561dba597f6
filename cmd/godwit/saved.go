package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/cmd/internal/look"
	"github.com/godwit-vm/godwit/cmd/internal/solo"
	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/cluster"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

// This file holds what the commands that look inside a job share.

const (
	sourceFlag = "source"
	sourceHelp = "the program's main `FILE`, for a snapshot of format 1, which has no source"
)

// readSnapshot returns a file, or else a copy of the running job that target names. The
// task is the one given, or else the one that target names, as "sim/3" does.
func readSnapshot(ctx context.Context, target, given string) (snapshot []byte, task string, err error) {
	snapshot, err = readFile(target)
	if errors.Is(err, fs.ErrNotExist) && filepath.Ext(target) != ".gws" {
		job, part, _ := strings.Cut(target, "/")
		return cluster.Default().Snapshot(ctx, job+"/"+cmp.Or(given, part))
	}
	return snapshot, given, err
}

// taskNamed returns the id of a task as a person names it. With no name, it is the one that has failed, or else the main one.
func taskNamed(saved *solo.Saved, name string) string {
	switch {
	case name == "main":
		return solo.Main
	case name == "" && saved.Ledger != nil && saved.Ledger.Stop != nil:
		return saved.Ledger.Stop.Task
	}
	return name
}

// sourceOf returns the program whose Files a saved job was compiled from. Path names its main file, if the job has none.
func sourceOf(saved *solo.Saved, path string) (*wire.Program, error) {
	if path == "" {
		return saved.Program, nil
	}
	compiled, err := host.Compile(path, nil)
	if err != nil {
		return nil, err
	}
	program, err := wire.DecodeProgram(compiled.Bytes())
	if err == nil && program.Source != saved.Program.Source {
		err = hint.Errorf("%s is not the source that the job was started with", path).Suggest("give that as it was, comments and all, or leave --%s out", sourceFlag)
	}
	return program, err
}

func soloOptions(saved *solo.Saved, job host.Options) solo.Options {
	return solo.Options{Stdout: job.Stdout, Stderr: job.Stderr, Files: job.Files, System: job.System, Engine: job.Engine, Memory: saved.Memory(job.MaxMemory)}
}

func describeFrame(f look.Frame) string { return fmt.Sprintf("%s (%s:%d)", f.Function, f.File, f.Line) }

// describeFrames lists a task's calls, and marks the chosen one. Of a deep stack it shows the ends, and that one.
func describeFrames(frames []look.Frame, chosen int) string {
	const atEachEnd = 20
	var t table
	for i, f := range frames {
		if i < atEachEnd || i >= len(frames)-atEachEnd || i == chosen {
			t.row(marker(i == chosen), i, describeFrame(f))
		} else if i == atEachEnd {
			t.row("", "…", fmt.Sprintf("%d calls in all", len(frames)))
		}
	}
	return t.String()
}

func marker(chosen bool) string {
	if chosen {
		return ">"
	}
	return ""
}

func addTaskRow(t *table, id string, task *vm.Task, chosen bool) {
	waits := solo.WaitingFor(task)
	if waits != "" {
		waits = "waits for " + waits
	}
	t.row(marker(chosen), cmp.Or(id, "main"), describeFrame(look.Frames(task)[0]), waits)
}

// describeVariables leaves out the top-level ones that the call's own hide.
func describeVariables(globals, locals []look.Variable) string {
	const briefBytes = 200
	globals = slices.DeleteFunc(globals, func(global look.Variable) bool {
		return slices.ContainsFunc(locals, func(local look.Variable) bool { return local.Name == global.Name })
	})
	var text strings.Builder
	for _, v := range slices.Concat(globals, locals) {
		fmt.Fprintf(&text, "%s: %s = %s\n", v.Name, v.Type, v.Value.Brief(briefBytes))
	}
	return printable(text.String())
}
