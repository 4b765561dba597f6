package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/godwit-vm/godwit/cmd/internal/sources"
	"github.com/godwit-vm/godwit/cmd/internal/tester"
	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/system"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/lang"
)

// A testRun is the flags of the test command, and what it has found so far.
type testRun struct {
	options         tester.Options
	filter          string
	asJSON, verbose bool

	Passed   int              `json:"passed"`
	Failed   int              `json:"failed"`
	Tests    []tester.Result  `json:"tests"`
	Mistakes lang.Diagnostics `json:"mistakes"`
}

func testCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test [PATH...]",
		Short: "Run the test_ functions of *_test.gw files",
		Long: "Run the test_ functions of the *_test.gw files in and below each folder, or else the current one.\n" +
			"Each test is a job of its own, which first runs its file's top level.",
		Example: `  godwit test
  godwit test grid_test.gw --filter edges --travel`,
		ValidArgsFunction: completeSources,
	}
	r := &testRun{Tests: []tester.Result{}, Mistakes: lang.Diagnostics{}}
	flags := cmd.Flags()
	flags.BoolVar(&r.options.Travel, "travel", false, "save and restore each test as it runs, switching engines")
	flags.StringVar(&r.filter, "filter", "", "run only the tests with `TEXT` in their names")
	flags.DurationVar(&r.options.Timeout, "timeout", 0, "fail a test that takes longer than this, such as 90s")
	flags.BoolVarP(&r.verbose, "verbose", "v", false, "also show what passing tests print")
	flags.BoolVar(&r.asJSON, "json", false, "report as JSON")
	seed := flags.Int64("seed", 0, "the first seed of random in every test (default from the system)")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		r.options.Job.Files = host.LocalFiles("")
		r.options.Job.System = system.Local(strings.NewReader(""))
		if flags.Changed("seed") {
			r.options.Job.Seed = seed
		}
		if len(args) == 0 {
			args = []string{"."}
		}
		paths, err := sources.Find(args, "_test.gw")
		if err != nil {
			return err
		}
		return r.runAll(untilSignal(), paths)
	}
	return cmd
}

func (r *testRun) runAll(ctx context.Context, paths []string) error {
	code := 0
	for _, path := range paths {
		err := r.runFile(ctx, path)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if mistakes, ok := errors.AsType[lang.Diagnostics](err); ok {
			r.Mistakes = append(r.Mistakes, mistakes...)
		}
		code = max(code, report(err))
	}
	switch {
	case r.Failed > 0:
		code = max(code, exitFailed)
	case code == 0 && r.Passed == 0 && r.filter != "":
		return hint.Errorf("no test has %q in its name", r.filter).Suggest("leave --filter out to see them all")
	case code == 0 && r.Passed == 0:
		return hint.Errorf("found no tests").Suggest("write fn test_name() { assert(…) } in a file whose name ends in _test.gw")
	}
	var err error
	if summary := fmt.Sprintf("\n%d passed, %d failed", r.Passed, r.Failed); r.asJSON {
		err = writeJSON(os.Stdout, r)
	} else if code > exitFailed {
		err = show(summary + ", and not every file could be run\n")
	} else {
		err = show(summary + "\n")
	}
	return quietExit(max(code, report(err)))
}

func (r *testRun) runFile(ctx context.Context, path string) error {
	data, err := readFile(path)
	if err != nil {
		return err
	}
	suite, err := tester.Load(path, data)
	if err != nil {
		return err
	}
	for _, test := range suite.Tests {
		if !strings.Contains(test.Name, r.filter) {
			continue
		}
		result, err := suite.Run(ctx, test, r.options)
		if ctx.Err() != nil {
			notice(fmt.Sprintf("interrupted in %s (%s:%d)", test.Name, path, test.Line))
		}
		if err != nil {
			return err
		}
		r.Tests = append(r.Tests, result)
		if result.Passed {
			r.Passed++
		} else {
			r.Failed++
		}
		if !r.asJSON {
			if err := show(r.describe(result)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *testRun) describe(result tester.Result) string {
	const red, green = 31, 32
	text := fmt.Sprintf("  %s:%d %s", result.File, result.Line, result.Name)
	if r.options.Travel {
		text += " (" + howMany(result.Saves, "save") + ")"
	}
	switch {
	case !result.Passed:
		return painted(red, "FAIL") + printable(fmt.Sprintf("%s\n%s    to repeat it: --filter %s --seed %d\n", text, result.Details(), result.Name, result.Seed))
	case r.verbose && result.Output != "":
		text += "\n" + strings.TrimSuffix(result.Output, "\n")
	}
	return painted(green, "ok  ") + printable(text) + "\n"
}

// painted gives text a colour, if standard output is a terminal that wants one.
func painted(colour int, text string) string {
	if os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb" || !term.IsTerminal(int(os.Stdout.Fd())) {
		return text
	}
	return fmt.Sprintf("\x1b[%dm%s\x1b[0m", colour, text)
}
