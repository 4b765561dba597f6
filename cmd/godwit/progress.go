package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/godwit-vm/godwit/host/cluster"
)

// A progressBar shows task.progress on the terminal's last line, and gives way
// to whatever else is written there.
type progressBar struct {
	mu              sync.Mutex
	terminal        io.Writer
	width           int // Of what is drawn now.
	midLine, closed bool
}

// showProgress gives a run a bar if standard error is a terminal, and returns what removes it.
func showProgress(options *cluster.RunOptions) (remove func()) {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return func() {}
	}
	bar := &progressBar{terminal: os.Stderr}
	if term.IsTerminal(int(os.Stdout.Fd())) {
		options.Stdout = besideBar{bar, options.Stdout}
	}
	tell := options.Notice
	options.Stderr, options.Progress = besideBar{bar, options.Stderr}, bar.draw
	options.Notice = func(text string) { bar.without(func() { tell(text) }) }
	return func() { bar.without(func() { bar.closed = true }) }
}

func (b *progressBar) draw(done, total float64) {
	const cells = 30
	b.without(func() {
		if share := done / total; !b.closed && !b.midLine && share >= 0 && share <= 1 {
			line := fmt.Sprintf("[%-*s] %3d%%", cells, strings.Repeat("#", int(cells*share)), int(100*share))
			b.width, _ = io.WriteString(b.terminal, line) // A bar that cannot be shown is no loss.
		}
	})
}

// without rubs the bar out, and keeps it away while do runs.
func (b *progressBar) without(do func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.width > 0 {
		_, _ = fmt.Fprintf(b.terminal, "\r%*s\r", b.width, "")
		b.width = 0
	}
	do()
}

// besideBar writes to the terminal that has the bar.
type besideBar struct {
	bar *progressBar
	to  io.Writer
}

func (w besideBar) Write(text []byte) (n int, err error) {
	w.bar.without(func() {
		n, err = w.to.Write(text)
		if n > 0 {
			w.bar.midLine = text[n-1] != '\n'
		}
	})
	return n, err
}
