package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// The program that is debugged, and lines of it.
const (
	walkers             = "costs/programs/walkers.gw"
	innerLine, lastLine = 10, 19
)

func (b *bench) debug() error {
	if err := b.toBreakpoint(); err != nil {
		return err
	}
	return b.stepBack()
}

func (b *bench) toBreakpoint() error {
	rounds := b.size(4000)
	param := fmt.Sprint("rounds=", rounds)
	debugged := func(place, want string) trial {
		return trial{argv: []string{b.godwit, "debug", walkers, param}, input: "break " + place + "\ncontinue\n", want: want, wantsPart: true}
	}
	r, err := measure("running to a breakpoint", b.runs,
		trial{argv: []string{b.godwit, "run", walkers, param}, want: "100000\n"},
		debugged(fmt.Sprint(lastLine), "breakpoint 1: <top level>"),
		debugged(fmt.Sprintf("%d if round == %d and i == 99_999", innerLine, rounds-1), "breakpoint 1: advance"))
	if err == nil {
		plain := milliseconds(r[0].seconds) + " for `godwit run`"
		b.report("running to a breakpoint", milliseconds(r[1].seconds), plain, ratio(r[1].seconds, r[0].seconds))
		b.report("… with a condition in the inner loop", milliseconds(r[2].seconds), plain, ratio(r[2].seconds, r[0].seconds))
	}
	return err
}

func (b *bench) stepBack() (err error) {
	const steps = 10
	fmt.Fprintln(os.Stderr, "measuring a step back")
	seconds := b.size(60)
	cmd := exec.Command(b.godwit, "debug", walkers, fmt.Sprint("seconds=", seconds))
	cmd.Stderr = os.Stderr
	commands, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, commands.Close(), cmd.Wait()) }()
	answers := bufio.NewScanner(out)
	var times []float64
	// The answer to the first is the stop at the program's start.
	for _, command := range slices.Concat([]string{fmt.Sprint("break ", lastLine), "continue"}, slices.Repeat([]string{"back"}, steps)) {
		began := time.Now()
		if err := askDebugger(commands, answers, command); err != nil {
			return err
		}
		times = append(times, time.Since(began).Seconds())
	}
	times = slices.Sorted(slices.Values(times[len(times)-steps:]))
	b.report(fmt.Sprintf("a step back after a run of %d s (slowest of %d, wall clock)", seconds, steps), milliseconds(times[steps-1]), "", "")
	b.report("… the median", milliseconds(times[steps/2]), "", "")
	return nil
}

// askDebugger waits for the line of source with which the debugger says where it has stopped.
func askDebugger(commands io.Writer, answers *bufio.Scanner, command string) error {
	if _, err := fmt.Fprintln(commands, command); err != nil {
		return err
	}
	for answers.Scan() {
		if strings.HasPrefix(answers.Text(), ">") {
			return nil
		}
	}
	return fmt.Errorf("the debugger has not answered %q", command)
}
