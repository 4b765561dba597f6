package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"text/tabwriter"
	"unicode"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// untilSignal returns a context that the first stop signal cancels. Later ones
// are swallowed, since schedulers repeat them and a save must not be cut off.
func untilSignal() context.Context {
	// Without this a closed pipe kills the process before it can tidy up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, _ := signal.NotifyContext(context.Background(), stopSignals()...)
	return ctx
}

// untilHangUp has a terminal that was closed stop a run as its signal does. That may
// come later than the first write that fails, or never.
func untilHangUp(ctx context.Context, streams ...*io.Writer) (context.Context, context.CancelFunc) {
	ctx, hangUp := context.WithCancel(ctx)
	for _, stream := range streams {
		if file, ok := (*stream).(*os.File); ok && term.IsTerminal(int(file.Fd())) {
			*stream = terminalWriter{file, hangUp}
		}
	}
	return ctx, hangUp
}

type terminalWriter struct {
	file   *os.File
	hangUp context.CancelFunc
}

func (w terminalWriter) Write(text []byte) (int, error) {
	if _, err := w.file.Write(text); err != nil {
		w.hangUp()
	}
	return len(text), nil
}

func notice(text string) { fmt.Fprintln(os.Stderr, "godwit: "+printable(text)) }

// printable keeps text from a program, a file or a peer from acting on the terminal.
func printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if r == '\n' || unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

func jsonFlag(cmd *cobra.Command) *bool { return cmd.Flags().Bool("json", false, "report as JSON") }

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// A table is text in aligned columns.
type table struct {
	text strings.Builder
}

func (t *table) row(cells ...any) {
	for _, cell := range cells {
		t.text.WriteString(strings.ReplaceAll(printable(fmt.Sprint(cell)), "\n", `\n`) + "\t")
	}
	t.text.WriteByte('\n')
}

func (t *table) String() string {
	var aligned, trimmed strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	_, _ = io.WriteString(w, t.text.String()) // A Builder never fails.
	_ = w.Flush()
	for line := range strings.Lines(aligned.String()) {
		trimmed.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return trimmed.String()
}

// show prints a report.
func show(text string) error {
	_, err := os.Stdout.WriteString(text)
	return err
}
