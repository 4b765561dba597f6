package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// A trial is a command to measure.
type trial struct {
	argv      []string
	env       []string // beside this process's
	input     string
	want      string // its output
	wantsPart bool   // want need only be in its output
	// If it times itself, its output is instead the seconds of the part that counts.
	timesItself bool
	figure      *float64 // if not nil, must follow those seconds
}

type result struct {
	seconds float64
	peak    float64 // in MiB, or 0 where the system does not say
}

func (t trial) command() *exec.Cmd {
	cmd := exec.Command(t.argv[0], t.argv[1:]...)
	cmd.Env = append(os.Environ(), t.env...)
	return cmd
}

func (t trial) run() (result, error) {
	var stderr strings.Builder
	cmd := t.command()
	cmd.Stdin, cmd.Stderr = strings.NewReader(t.input), &stderr
	out, err := cmd.Output()
	if err != nil {
		return result{}, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	state, text := cmd.ProcessState, strings.ReplaceAll(string(out), "\r\n", "\n")
	r := result{(state.UserTime() + state.SystemTime()).Seconds(), float64(peakBytes(state)) / (1 << 20)}
	if t.timesItself {
		if _, err := fmt.Sscan(text, &r.seconds); err != nil {
			return r, fmt.Errorf("%s printed %q, not a time", cmd, text)
		}
		var figure float64
		_, _ = fmt.Sscan(text, new(float64), &figure) // Most print none.
		if t.figure != nil && figure != *t.figure {
			return r, fmt.Errorf("%s printed %q, not a time and %v", cmd, text, *t.figure)
		}
	} else if text != t.want && (!t.wantsPart || !strings.Contains(text, t.want)) {
		return r, fmt.Errorf("%s printed %q, not %q", cmd, text, t.want)
	}
	return r, nil
}

// measure gives each trial's least time and greatest memory. The trials take
// turns, so that a busy moment does not fall on only one of them.
func measure(what string, runs int, trials ...trial) ([]result, error) {
	fmt.Fprintln(os.Stderr, "measuring", what)
	results := make([]result, len(trials))
	for round := range runs {
		for i, t := range trials {
			r, err := t.run()
			if err != nil {
				return nil, err
			}
			if round > 0 {
				r = result{min(r.seconds, results[i].seconds), max(r.peak, results[i].peak)}
			}
			results[i] = r
		}
	}
	return results, nil
}

// installed reports whether a peer is on the path, and says so if it is not.
func installed(command string) bool {
	_, err := exec.LookPath(command)
	if err != nil {
		fmt.Printf("\n`%s` is not installed, so it is left out.\n", command)
	}
	return err == nil
}

func ratio(x, y float64) string {
	if y == 0 {
		return "–"
	}
	return fmt.Sprintf("%.2f", x/y)
}

func milliseconds(seconds float64) string { return fmt.Sprintf("%.1f ms", 1000*seconds) }

func mebibytes(n float64) string {
	if n == 0 {
		return "–"
	}
	return fmt.Sprintf("%.0f MiB", n)
}
