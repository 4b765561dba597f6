package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/godwit-vm/godwit/cmd/internal/debugger"
	"github.com/godwit-vm/godwit/cmd/internal/look"
	"github.com/godwit-vm/godwit/cmd/internal/solo"
	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/lang"
)

const debugHelp = `  break PLACE [if COND]   b    stop at a LINE, a FILE:LINE or a function; alone, list the breakpoints
  delete [N]              d    remove one breakpoint, or all

  continue                c    run to a breakpoint, an uncaught error or the end; Ctrl-C stops it
  next                    n    to the next statement, over calls
  step                    s    to the next statement, into calls
  out                     o    until this call returns

  back                    rn   to the last statement, over calls
  back-in                 rs   to the last statement, into calls
  reverse-continue        rc   back to a breakpoint, an error or the start
  changed EXPR                 back to where a variable, a field or an element last changed

  print EXPR              p    its value; the word may be left out
  vars                         the variables in sight
  list                    l    the source round here
  frames                  bt   list the calls; frame N, up and down choose one
  tasks                        list the tasks; task ID chooses one
  help, quit              h, q
`

// debugAliases has the short forms, and the words of other debuggers.
var debugAliases = map[string]string{
	"b": "break", "breakpoints": "break", "d": "delete", "clear": "delete", "c": "continue", "run": "continue", "n": "next", "s": "step",
	"o": "out", "finish": "out", "rn": "back", "reverse-next": "back", "step-back": "back", "rs": "back-in", "reverse-step": "back-in",
	"rc": "reverse-continue", "last-change": "changed", "p": "print", "locals": "vars", "l": "list", "bt": "frames", "where": "frames",
	"backtrace": "frames", "h": "help", "?": "help", "q": "quit", "exit": "quit",
}

// debugCommands says which take something after their name.
var debugCommands = map[string]bool{
	"break": true, "delete": true, "continue": false, "next": false, "step": false, "out": false, "back": false, "back-in": false,
	"reverse-continue": false, "changed": true, "print": true, "vars": false, "list": false, "frames": false, "frame": true, "up": true,
	"down": true, "tasks": false, "task": true, "help": true, "quit": false,
}

// A debugConsole is a debugger with the task and the call that a person has chosen.
type debugConsole struct {
	*debugger.Debugger
	task  string
	frame int
	out   screen
}

// Do completes the name of a command.
func (*debugConsole) Do(line []rune, cursor int) (endings [][]rune, length int) {
	for _, name := range slices.Sorted(maps.Keys(debugCommands)) {
		if ending, ok := strings.CutPrefix(name, string(line[:cursor])); ok {
			endings = append(endings, []rune(ending+" "))
		}
	}
	return endings, cursor
}

func (c *debugConsole) begin(ctx context.Context) (err error) {
	if failure := c.SavedFailure(); failure != "" {
		err = show(printable("the job was saved before this error: "+failure) + "\n")
	}
	return errors.Join(err, c.arrive(c.Begin(ctx)))
}

func (c *debugConsole) obey(ctx context.Context, line string) error {
	word, rest, _ := cutCommand(line)
	if word == "" || strings.HasPrefix(word, "#") {
		return nil
	}
	frames, err := c.Frames(c.task)
	if err != nil {
		return err
	}
	name := strings.TrimPrefix(word, ":")
	name = cmp.Or(debugAliases[name], name)
	if takesMore, known := debugCommands[name]; !known || rest != "" && !takesMore {
		err := c.print(ctx, frames[c.frame], line)
		if is[lang.Diagnostics](err) {
			report(err)
			return hint.Errorf("that is neither a command nor an expression").Suggest("`help` lists the commands")
		}
		return err
	}
	if (name == "print" || name == "changed") && rest == "" {
		return hint.Errorf("%s needs something after it", name).Suggest("write it like `%s total`", name)
	}
	if move := c.moveNamed(name, frames[c.frame]); move != nil {
		return c.arrive(move(ctx))
	}
	return c.command(ctx, name, rest, frames)
}

func (c *debugConsole) moveNamed(name string, f look.Frame) func(context.Context) (debugger.Stop, error) {
	steps := map[string]func(context.Context, string, look.Frame) (debugger.Stop, error){
		"next": c.StepOver, "step": c.StepIn, "out": c.StepOut, "back": c.BackOver, "back-in": c.BackIn,
	}
	switch {
	case name == "continue":
		return c.Continue
	case name == "reverse-continue":
		return c.ReverseContinue
	case steps[name] != nil:
		return func(ctx context.Context) (debugger.Stop, error) { return steps[name](ctx, c.task, f) }
	}
	return nil
}

func (c *debugConsole) command(ctx context.Context, name, rest string, frames []look.Frame) error {
	f := frames[c.frame]
	switch {
	case name == "quit":
		return io.EOF
	case name == "help":
		return show(debugHelp)
	case name == "break":
		return c.setBreakpoint(f, rest)
	case name == "delete":
		return c.deleteBreakpoint(rest)
	case name == "changed":
		return c.toLastChange(ctx, f, rest)
	case name == "print":
		return c.print(ctx, f, rest)
	case name == "vars":
		return show(describeVariables(c.Globals(f), c.Locals(f)))
	case name == "list":
		return c.list(f)
	case name == "frames" || name == "frame" && rest == "":
		return show(describeFrames(frames, c.frame))
	case name == "tasks" || name == "task" && rest == "":
		return c.listTasks()
	case name == "task":
		return c.choose(strings.TrimPrefix(rest, "main"), 0)
	}
	index, err := frameNamed(name, rest, c.frame)
	if err != nil {
		return err
	}
	return c.choose(c.task, index)
}

// choose also shows where that call stands.
func (c *debugConsole) choose(task string, index int) error {
	frames, err := c.Frames(task)
	if err == nil {
		_, err = look.FrameAt(frames[0].Task, index)
	}
	if err != nil {
		return err
	}
	c.task, c.frame = task, index
	f := frames[index]
	place := describeFrame(f)
	if task != solo.Main {
		place += ", in " + solo.Name(task)
	}
	return show(printable(place) + "\n" + c.lines(f, 0))
}

// lines returns a call's line of source, with that many on each side.
func (c *debugConsole) lines(f look.Frame, around int) string {
	var text strings.Builder
	number := 0
	for line := range strings.Lines(c.Text(f.File)) {
		number++
		if number >= f.Line-around && number <= f.Line+around {
			line = strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")
			text.WriteString(strings.TrimRight(fmt.Sprintf("%1s%4d  %s", marker(number == f.Line), number, printable(line)), " ") + "\n")
		}
	}
	return text.String()
}

func (c *debugConsole) list(f look.Frame) error {
	if c.Text(f.File) == "" {
		return hint.Errorf("the source of %s is not known", f.File).Suggest("--%s FILE gives it", sourceFlag)
	}
	return show(c.lines(f, 5))
}

// arrive says why the job has stopped, and where.
func (c *debugConsole) arrive(stop debugger.Stop, problem error) error {
	c.out.endLine()
	var why string
	switch stop.Reason {
	case debugger.Ended:
		c.task, c.frame = solo.Main, 0
		return errors.Join(show(printable(describeEnd(stop.Err))+"\n"), problem)
	case debugger.AtStart:
		why = "this is the start: there is no way further back\n"
	case debugger.Hit:
		why = fmt.Sprintf("breakpoint %d: ", stop.Breakpoint.ID)
		if stop.Err != nil {
			why = fmt.Sprintf("the condition of breakpoint %d has failed: %v\n", stop.Breakpoint.ID, stop.Err)
		}
	case debugger.Failing:
		why = describeError(stop.Err) + "\nstopped before that error: "
	case debugger.Interrupted:
		why = "interrupted: "
	case debugger.Stepped, debugger.Changing:
	}
	return errors.Join(show(printable(why)), c.choose(stop.Task, 0), problem)
}

func describeEnd(outcome error) string {
	const back = "; `back` and `reverse-continue` still work"
	if exit, ok := errors.AsType[*host.ExitError](outcome); ok {
		return fmt.Sprintf("the program has exited with code %d", exit.Code) + back
	} else if outcome != nil {
		return describeError(outcome) + "\nthe program has failed" + back
	}
	return "the program has ended" + back
}

func (c *debugConsole) toLastChange(ctx context.Context, f look.Frame, watched string) error {
	stop, change, err := c.LastChange(ctx, c.task, f, watched)
	if err != nil && change == (debugger.Change{}) { // The job has not moved.
		return err
	}
	if stop.Reason == debugger.Changing {
		err = show(printable(change.String()) + ": ")
	}
	return c.arrive(stop, err)
}

func (c *debugConsole) print(ctx context.Context, f look.Frame, text string) error {
	result, err := c.Evaluate(ctx, f, text)
	if err != nil {
		return err
	}
	defer result.Holder.Close()
	if result.Void {
		return nil
	}
	c.out.endLine()
	return show(printable(result.Value.String()) + "\n")
}

func (c *debugConsole) listTasks() error {
	var t table
	for _, id := range c.Tasks() {
		frames, err := c.Frames(id)
		if err != nil {
			return err
		}
		addTaskRow(&t, id, frames[0].Task, id == c.task)
	}
	return show(t.String())
}

func (c *debugConsole) setBreakpoint(f look.Frame, text string) error {
	if text == "" {
		return c.showBreakpoints(c.Breakpoints()...)
	}
	place, condition, _ := strings.Cut(text+" ", " if ")
	place, condition = strings.TrimSpace(place), strings.TrimSpace(condition)
	colon := strings.LastIndexByte(place, ':')
	line, err := strconv.Atoi(place[colon+1:])
	var b *debugger.Breakpoint
	switch file := f.File; {
	case err != nil:
		b, err = c.BreakAtFunction(place, condition)
	case colon >= 0 || f.Library:
		file, err = c.File(place[:max(colon, 0)])
		if err != nil {
			return err
		}
		fallthrough
	default:
		b, err = c.BreakAtLine(file, line, condition)
	}
	if err != nil {
		return err
	}
	return c.showBreakpoints(b)
}

func (*debugConsole) showBreakpoints(all ...*debugger.Breakpoint) error {
	var text strings.Builder
	for _, b := range all {
		text.WriteString(strings.TrimSuffix(fmt.Sprintf("breakpoint %d at %s:%d if %s", b.ID, b.File, b.Line, b.Condition), " if ") + "\n")
	}
	return show(printable(cmp.Or(text.String(), "there are no breakpoints\n")))
}

func (c *debugConsole) deleteBreakpoint(number string) error {
	if !c.Delete(func(b *debugger.Breakpoint) bool { return number == "" || number == strconv.Itoa(b.ID) }) && number != "" {
		return hint.Errorf("there is no breakpoint %q", number).Suggest("`break` lists them")
	}
	return nil
}
