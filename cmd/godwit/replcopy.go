package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"

	"github.com/godwit-vm/godwit/cmd/internal/look"
	"github.com/godwit-vm/godwit/cmd/internal/solo"
	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/vm"
)

const copyHelp = `In a copy of a job, entries see the variables of one call of one task:

  :tasks        list the tasks        :task ID    choose one, such as 3 or main
  :frames       list the task's calls :frame N    choose one; also :up and :down
  :vars         the variables in sight
  :save F.gws   save the job as entries have left it, for godwit resume
`

var copyCommands = []string{":down", ":frame", ":frames", ":task", ":tasks", ":up", ":vars"}

// A jobCopy is a session inside a saved job.
type jobCopy struct {
	*look.Copy
	saved  *solo.Saved
	origin string   // The file or the job that it came from.
	forks  []string // The files that it has been saved in.
	over   chan struct{}
	exit   error
}

func (r *repl) openCopy(saved *solo.Saved, origin, task string) (*jobCopy, error) {
	for _, flag := range []string{"on", "local-hosts", "name", "seed"} {
		if r.flags.Changed(flag) {
			return nil, hint.Errorf("--%s is not for a copy of a job, whose entries run here", flag).Suggest("leave it out")
		}
	}
	source, err := sourceOf(saved, r.source)
	if err != nil {
		return nil, err
	}
	options := soloOptions(saved, r.jobOptions)
	options.Stdout, options.Stderr = r.runOptions.Stdout, r.runOptions.Stderr
	if r.jobOptions.MaxMemory == 0 {
		options.Memory = max(options.Memory, solo.DefaultMemory()) // The job may have stopped at its limit.
	}
	opened, err := look.Open(saved, source, taskNamed(saved, task), options)
	if err != nil {
		return nil, err
	}
	c := &jobCopy{Copy: opened, saved: saved, origin: origin, over: make(chan struct{})}
	if r.atTerminal {
		c.greet(source.Files != nil)
	}
	return c, nil
}

func (c *jobCopy) greet(hasSource bool) {
	if failure := c.saved.Failure(); failure != "" {
		fmt.Fprintln(os.Stderr, printable("The job was saved before this error: "+failure))
	}
	if !hasSource {
		fmt.Fprintln(os.Stderr, "It has no source, so methods, constructors and unused functions are missing. --"+sourceFlag+" FILE gives them.")
	}
	c.sayWhere()
}

func (c *jobCopy) sayWhere() {
	task, frames, chosen := c.Chosen()
	fmt.Fprintln(os.Stderr, printable(fmt.Sprintf("In a copy of %s, frame %d: %s", solo.Name(task), chosen, describeFrame(frames[chosen]))))
}

func (c *jobCopy) Enter(ctx context.Context, text, path string) error {
	err := c.Copy.Enter(ctx, text, path)
	if is[*host.ExitError](err) {
		c.exit = err
		close(c.over)
	}
	return err
}

func (c *jobCopy) Over() <-chan struct{}      { return c.over }
func (c *jobCopy) Err() error                 { return c.exit }
func (*jobCopy) Host() string                 { return "" }
func (*jobCopy) Finish(context.Context) error { return io.EOF }
func (*jobCopy) Stop()                        {}

// Save replaces no file but one that it has written itself.
func (c *jobCopy) Save(_ context.Context, path string) error {
	_, err := os.Lstat(path)
	isOwn := slices.ContainsFunc(c.forks, func(fork string) bool { return sameFile(fork, path) })
	switch {
	case sameFile(path, c.origin):
		return hint.Errorf("%s is the original, which is never changed", path).Suggest("save the copy under another name")
	case !errors.Is(err, fs.ErrNotExist) && !isOwn:
		return hint.Errorf("%s is there already, and has been kept", path).Suggest("name another file, or remove that one first")
	}
	if err := disk.Prepare(path); err != nil {
		return err
	}
	parts, grown, err := c.Fork()
	if err == nil {
		err = disk.WriteFile(path, 0o600, parts...)
	}
	if err != nil {
		return err
	}
	c.forks = append(c.forks, path)
	if grown {
		notice("the job holds a function or a type that an entry has made, so the entries' code is saved with it; it can be resumed, but not updated")
	}
	return nil
}

// command obeys one of copyCommands.
func (c *jobCopy) command(name, rest string) (err error) {
	task, frames, chosen := c.Chosen()
	switch {
	case name == ":tasks" || name == ":task" && rest == "":
		return c.listTasks(task)
	case name == ":frames" || name == ":frame" && rest == "":
		return show(describeFrames(frames, chosen))
	case name == ":vars":
		return show(describeVariables(c.Variables()))
	case name == ":task":
		err = c.ChooseTask(taskNamed(c.saved, rest))
	default:
		chosen, err = frameNamed(name[1:], rest, chosen)
		if err == nil {
			err = c.ChooseFrame(chosen)
		}
	}
	if err == nil {
		c.sayWhere()
	}
	return err
}

// frameNamed returns the index that the command up, down or frame leads to.
func frameNamed(command, rest string, chosen int) (int, error) {
	n, err := strconv.Atoi(cmp.Or(rest, "1"))
	switch {
	case err != nil:
		return 0, hint.Errorf("%q is not a number", rest).Suggest("the innermost call is 0, and its caller 1")
	case command == "up":
		return chosen + n, nil
	case command == "down":
		return chosen - n, nil
	}
	return n, nil
}

func (c *jobCopy) listTasks(chosen string) error {
	var t table
	for i := range c.saved.Records {
		r := &c.saved.Records[i]
		if err := c.Visit(r, func(task *vm.Task) { addTaskRow(&t, r.ID, task, r.ID == chosen) }); err != nil {
			return err
		}
	}
	return show(t.String())
}
