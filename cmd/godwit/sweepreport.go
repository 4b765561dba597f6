package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"github.com/godwit-vm/godwit/host/cluster"
	"github.com/godwit-vm/godwit/internal/hint"
)

// A dry run lists this many points, unless it is asked for JSON.
const listedPoints = 1000

// showSweepProgress gives a sweep a bar if standard error is a terminal, and returns what removes it.
func showSweepProgress(options *cluster.SweepOptions) (remove func()) {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return func() {}
	}
	bar, tell := &progressBar{terminal: os.Stderr}, options.Notice
	if options.Stdout == options.Stderr || term.IsTerminal(int(os.Stdout.Fd())) {
		options.Stdout = besideBar{bar, options.Stdout}
	}
	options.Stderr = besideBar{bar, options.Stderr}
	options.Notice = func(text string) { bar.without(func() { tell(text) }) }
	options.Progress = func(status cluster.SweepStatus) {
		width, _, _ := term.GetSize(int(os.Stderr.Fd()))
		bar.without(func() {
			if !bar.closed && !bar.midLine {
				bar.width, _ = io.WriteString(bar.terminal, sweepBar(status, width)) // A bar that cannot be shown is no loss.
			}
		})
	}
	return func() { bar.without(func() { bar.closed = true }) }
}

// sweepBar is narrower than the terminal, since a line that wraps cannot be rubbed out.
func sweepBar(s cluster.SweepStatus, width int) string {
	if width <= 0 {
		width = 80
	}
	done := s.OK + s.Failed + s.Paused
	parts := []string{fmt.Sprintf("%d/%d", done, s.Points)}
	if s.Failed > 0 {
		parts = append(parts, fmt.Sprintf("%d failed", s.Failed))
	}
	switch {
	case s.Rate >= 1:
		parts = append(parts, humanize.FtoaWithDigits(s.Rate, 1)+"/s")
	case s.Rate >= 1.0/60:
		parts = append(parts, humanize.FtoaWithDigits(60*s.Rate, 1)+"/min")
	case s.Rate > 0:
		parts = append(parts, humanize.FtoaWithDigits(3600*s.Rate, 1)+"/h")
	}
	if s.SecondsLeft >= 0 {
		parts = append(parts, duration(s.SecondsLeft).Round(time.Second).String()+" left")
	}
	text := " " + strings.Join(append(parts, spending(s)), "  ")
	cells := min(30, width-len(text)-3)
	if cells < 5 {
		return text[1:min(len(text), width)]
	}
	return fmt.Sprintf("[%-*s]%s", cells, strings.Repeat("#", int(int64(cells)*done/s.Points)), text)
}

func duration(seconds float64) time.Duration {
	return time.Duration(min(seconds, 1e9) * float64(time.Second))
}

func spending(s cluster.SweepStatus) string {
	if s.Budget > 0 {
		return fmt.Sprintf("cost %s of %s", cluster.Money(s.Spent), cluster.Money(s.Budget))
	}
	return "cost " + cluster.Money(s.Spent)
}

func concludeSweep(s cluster.SweepStatus, err error, asJSON bool) error {
	if asJSON {
		// Scripts get the warning as one text, as a terminal does.
		report := struct {
			cluster.SweepStatus
			Warning string `json:"warning"`
		}{SweepStatus: s}
		if s.Warning != nil {
			report.Warning = s.Warning.Error()
		}
		if err := writeJSON(os.Stdout, report); err != nil {
			return err
		}
	}
	if errors.Is(err, cluster.ErrBudget) {
		notice(err.Error())
		return quietExit(exitFailed)
	} else if err != nil {
		return err
	}
	if s.Search != nil && !asJSON {
		notice(bestTrial(s))
	}
	text := fmt.Sprintf("%d point(s) in %s", s.Points, s.Out)
	if s.Failed > 0 {
		text += fmt.Sprintf(", of which %d failed", s.Failed)
	}
	if s.Paused > 0 {
		text += fmt.Sprintf(", with %d paused by the search", s.Paused)
	}
	if s.Earlier > 0 {
		text += fmt.Sprintf(", beside %d earlier row(s)", s.Earlier)
	}
	text += fmt.Sprintf("; %v", duration(s.Seconds).Round(10*time.Millisecond))
	if s.Deadline > 0 && s.Seconds > s.Deadline {
		text += fmt.Sprintf(", which misses the deadline of %v", duration(s.Deadline))
	}
	if s.Spent > 0 || s.Budget > 0 {
		text += "; " + spending(s)
	}
	if s.Failed > 0 {
		notice(hint.Join(text, "the error column says why, and the same command runs those again"))
		return quietExit(exitFailed)
	}
	if !asJSON {
		notice(text)
	}
	return nil
}

func bestTrial(s cluster.SweepStatus) string {
	var cells map[string]json.RawMessage
	if json.Unmarshal(s.Search.Best, &cells) != nil {
		return "no trial has finished with a number for " + s.Search.Field
	}
	best := s.Search.Records[len(s.Search.Records)-1]
	text := fmt.Sprintf("the best %s is %v, at point %d:", s.Search.Field, best.Value, best.Point)
	for _, name := range s.Params {
		value := string(cells[name])
		_ = json.Unmarshal(cells[name], &value) // A string loses its quotes, and all else stays.
		text += " " + quoted(name) + "=" + quoted(value)
	}
	return text
}

func showPlan(plan *cluster.SweepPlan, asJSON bool) error {
	if asJSON {
		return showPlanAsJSON(plan, nil)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%d point(s)\n", plan.Size())
	if plan.Chooses() {
		text.WriteString("(the search chooses them as it goes; these are examples)\n")
	}
	for i := int64(0); i < plan.Size(); i++ {
		if left := plan.Size() - 1 - i; i == listedPoints-1 && left > 0 {
			fmt.Fprintf(&text, "(%d more: --json lists them all)\n", left)
			i += left
		}
		words, command := plan.Point(i)
		for n, name := range plan.Names() {
			words[n] = quoted(name) + "=" + quoted(words[n])
		}
		if len(command) > 0 {
			words = append(words, "--")
		}
		for _, word := range command {
			words = append(words, quoted(word))
		}
		text.WriteString(strings.Join(words, " ") + "\n")
	}
	return show(text.String())
}

func quoted(word string) string {
	if word == "" || printable(word) != word || strings.ContainsAny(word, " \n\"'") {
		return strconv.Quote(word)
	}
	return word
}

// showPlanAsJSON holds one point at a time. The estimate may be nil.
func showPlanAsJSON(plan *cluster.SweepPlan, estimate *cluster.SweepEstimate) error {
	out := bufio.NewWriter(os.Stdout)
	names, _ := json.Marshal(plan.Names()) // Strings cannot fail to encode.
	_, err := fmt.Fprintf(out, `{"points": %d, "params": %s, "values": [`, plan.Size(), names)
	for i, comma := int64(0), ""; i < plan.Size() && err == nil; i, comma = i+1, "," {
		values, _ := plan.Point(i)
		line, _ := json.Marshal(values)
		_, err = fmt.Fprintf(out, "%s\n  %s", comma, line)
	}
	end := "\n]}\n"
	if estimate != nil {
		figures, err := json.Marshal(estimate)
		if err != nil {
			return err
		}
		end = fmt.Sprintf("\n], \"estimate\": %s}\n", figures)
	}
	_, _ = out.WriteString(end) // Flush has any error.
	return out.Flush()
}
