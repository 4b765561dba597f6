package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/cluster"
	"github.com/godwit-vm/godwit/host/system"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/vm"
)

// runFlags are the flags of run and resume.
type runFlags struct {
	resumedFrom string
	wayOn       wayOn

	set         *pflag.FlagSet
	updateFlags *updateFlags // Nil for resume.

	checkpoint, engine, memory, stats, result, name, on string
	every                                               time.Duration
	pauseAfter, steps                                   uint64
	seed                                                int64
	send, localHosts, expose                            []string
	detach, profile, acceptChanged, update              bool
}

func addRunFlags(cmd *cobra.Command) *runFlags {
	f := &runFlags{set: cmd.Flags()}
	f.set.SortFlags = false
	f.set.StringVar(&f.checkpoint, "checkpoint", "", "save the job in `F` as it goes; go on from F if it exists, and remove it on success")
	f.set.DurationVar(&f.every, "every", 0, "save that often, such as 5m (default every fifth of the run so far, from 1s to 4m)")
	f.set.BoolVar(&f.acceptChanged, acceptFlag, false, acceptHelp)
	f.set.Uint64Var(&f.pauseAfter, "pause-after", 0, "save and exit 85 after that many more `STEPS`")
	f.set.StringVar(&f.engine, "engine", "auto", "`auto` for native code where the CPU has a back end, or interp")
	f.set.StringVar(&f.memory, "memory", "", "limit live data to `SIZE`, such as 512MiB (default a third of the machine's memory)")
	f.set.Uint64Var(&f.steps, "steps", 0, "limit the job's whole life to `N` steps")
	f.set.Int64Var(&f.seed, "seed", 0, "seed random with `N` (default from the system)")
	f.set.StringVar(&f.stats, "stats", "", "write figures as JSON to `F` at the end, or at a pause")
	f.set.StringVar(&f.result, "result", "", "write what the program returns as JSON to `F`, or with - to standard output")
	f.set.BoolVar(&f.profile, "profile", false, "show the functions and lines where the steps went")
	f.set.StringVar(&f.name, "name", "", "call the job `JOB`, for migrate and ps")
	f.set.StringVar(&f.on, "on", "", "start on `HOST`")
	f.set.StringSliceVar(&f.localHosts, "local-hosts", nil, "start throwaway hosts with these `NAMES` for this run")
	f.set.StringArrayVar(&f.expose, "expose", nil, "let the job use the files in `DIR` too while it is away")
	f.set.BoolVar(&f.detach, "detach", false, "leave the job with a host, print its id, and return")
	f.set.StringArrayVar(&f.send, "send", nil, "with --detach, copy `PATH` into the job's work folder")
	return f
}

const acceptFlag, acceptHelp = "accept-changed-files", "go on from a save even if the job's files have been changed since"

func inputKind() cluster.InputKind {
	info, err := os.Stdin.Stat()
	switch {
	case err == nil && info.Mode().IsRegular():
		return cluster.InputStartsAgain
	case term.IsTerminal(int(os.Stdin.Fd())):
		return cluster.InputGoesOn
	}
	return cluster.InputUnknown
}

func (f *runFlags) options() (host.Options, cluster.RunOptions, error) {
	job := host.Options{MaxSteps: f.steps, Profile: f.profile, Files: host.LocalFiles(""), System: system.Local(os.Stdin), AcceptChangedFiles: f.acceptChanged}
	if f.engine == "interp" {
		job.Engine = vm.EngineInterp
	}
	run := cluster.RunOptions{
		Name: f.name, Stdout: os.Stdout, Stderr: os.Stderr, Notice: notice,
		Checkpoint: f.checkpoint, Every: f.every, ResumedFrom: f.resumedFrom, Input: inputKind(),
		Expose: f.expose, On: f.on, LocalHosts: f.localHosts, HostCommand: localHostCommand,
	}
	if f.set.Changed("seed") {
		job.Seed = &f.seed
	}
	if f.set.Changed("pause-after") {
		run.PauseAfter = &f.pauseAfter
	}
	if f.result != "" {
		run.Result = f.writeResult
	}
	job.MaxMemory, _ = humanize.ParseBytes(f.memory) // A bad size gives 0, which is refused below.
	if err := f.checkUpdate(); err != nil {
		return job, run, err
	}
	for _, rule := range []struct {
		flag string
		met  bool
		hint string
	}{
		{"engine", f.engine == "auto" || f.engine == "interp", "the engines are auto and interp"},
		{"memory", job.MaxMemory > 0, "write a size such as 512MiB or 2GB"},
		{"send", f.detach, "it is for --detach; a job that stays attached uses this machine's files as they are"},
		{"steps", f.steps > 0, "give at least 1, or leave the flag out for no limit"},
		{"every", f.every > 0, "write a duration such as 90s or 2h30m"},
		{"checkpoint", f.checkpoint != "", "name a file, such as job.gws"},
		{"stats", canBeFile(f.stats), "name a file in a folder that exists"},
		{"stats", f.checkpoint == "" || filepath.Clean(f.stats) != filepath.Clean(f.checkpoint), "it would overwrite the checkpoint"},
		{"stats", !holdsWork(f.stats) && !hasExtension(f.stats, ".gwc"), "it could overwrite a program or a snapshot; end the name in .json"},
		{"result", canBeFile(f.result), "name a file in a folder that exists, or - for standard output"},
		{"result", f.checkpoint == "" || filepath.Clean(f.result) != filepath.Clean(f.checkpoint), "it would overwrite the checkpoint"},
		{"result", !holdsWork(f.result) && !hasExtension(f.result, ".gwc"), "it could overwrite a program or a snapshot; end the name in .json"},
	} {
		if f.set.Changed(rule.flag) && !rule.met {
			return job, run, hint.Errorf("invalid value %q for --%s", f.set.Lookup(rule.flag).Value, rule.flag).Suggest("%s", rule.hint)
		}
	}
	err := f.wayOn.watch(&run)
	return job, run, err
}

func canBeFile(path string) bool {
	isFolder := func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.IsDir()
	}
	return path != "" && isFolder(filepath.Dir(path)) && !isFolder(path)
}

func localHostCommand(name, owner string) *exec.Cmd {
	self, err := os.Executable()
	if err != nil {
		self = os.Args[0]
	}
	return exec.Command(self, "host", "--name", name, "--"+ownerFlag, owner)
}
