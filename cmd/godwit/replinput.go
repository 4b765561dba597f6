package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/chzyer/readline"
	"golang.org/x/term"

	"github.com/godwit-vm/godwit/internal/charset"
	"github.com/godwit-vm/godwit/lang"
	"github.com/godwit-vm/godwit/stdlib"
)

// errDiscarded says that Ctrl-C has thrown away what was being typed.
var errDiscarded = errors.New("discarded")

// An input is where a session's lines come from.
type input interface {
	// line returns the next, without its end.
	line(ctx context.Context, prompt string) (string, error)
	// resumes reports whether the next line is at hand, and goes on with an entry that looks complete.
	resumes(entry string) bool
	// programLine returns the next for os.input, from any goroutine. If ctx ends first, it takes none.
	programLine(ctx context.Context) (string, error)
	close()
}

// readEntry reads lines until they make a whole entry, or the input ends.
func (r *repl) readEntry(ctx context.Context, prompt string) (string, error) {
	in := r.in
	r.typed = ""
	entry, err := in.line(ctx, prompt)
	more := strings.Repeat(".", len([]rune(prompt))-1) + " "
	for err == nil && isUnfinished(in, entry) {
		r.typed = entry + "\n"
		var line string
		line, err = in.line(ctx, more)
		if errors.Is(err, io.EOF) {
			return entry, nil // Compiling it will say what is missing.
		}
		entry += "\n" + line
	}
	return entry, err
}

func isUnfinished(in input, entry string) bool {
	if name, code, ok := cutCommand(entry); ok {
		return (name == ":time" || name == ":type") && lang.Unfinished(code)
	}
	return lang.Unfinished(entry) || in.resumes(entry)
}

// openInput returns standard input, with a history and completion if it is a terminal.
func openInput(history string, complete readline.AutoCompleter) (in input, atTerminal bool, err error) {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return newPipe(os.Stdin), false, nil
	}
	in, err = newKeyboard(history, complete)
	return in, true, err
}

// inputFrom returns what does the system call of os.input.
func inputFrom(in input) func(context.Context, stdlib.Input) (stdlib.Reply, error) {
	return func(ctx context.Context, _ stdlib.Input) (stdlib.Reply, error) {
		line, err := in.programLine(ctx)
		if errors.Is(err, io.EOF) {
			return stdlib.Reply{Absent: true}, nil
		}
		return stdlib.Reply{Body: []byte(line)}, err
	}
}

// keys lets the editor and programs share the terminal. A read cannot be
// cancelled, so what one brings goes to whoever asks next.
type keys struct {
	turn    chan struct{} // Holds a token while someone reads.
	pending chan []byte   // Nil unless a read is under way. Nothing read means the end of input.
	unread  []byte
}

// take waits until enough reports how many of the bytes read it wants.
func (k *keys) take(ctx context.Context, enough func(unread []byte) int) ([]byte, error) {
	select {
	case k.turn <- struct{}{}:
		defer func() { <-k.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	for enough(k.unread) == 0 {
		if k.pending == nil {
			k.pending = make(chan []byte, 1)
			go func(pending chan<- []byte) {
				data := make([]byte, 4096)
				n, _ := readline.Stdin.Read(data) // A broken terminal is at its end.
				pending <- data[:n]
			}(k.pending)
		}
		select {
		case data := <-k.pending:
			k.pending, k.unread = nil, append(k.unread, data...)
			if len(data) == 0 {
				return nil, io.EOF
			}
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	taken := k.unread[:enough(k.unread)]
	k.unread = k.unread[len(taken):]
	return taken, nil
}

// Read gives the editor one byte at a time, so that it holds none that a program is due.
func (k *keys) Read(into []byte) (int, error) {
	taken, err := k.take(context.Background(), func(unread []byte) int { return min(1, len(unread), len(into)) })
	return copy(into, taken), err
}

// A keyboard is a terminal, with editing, history and completion.
type keyboard struct {
	editor *readline.Instance
	keys   *keys
	sane   *term.State
	last   string
}

func newKeyboard(history string, complete readline.AutoCompleter) (*keyboard, error) {
	sane, err := term.GetState(int(os.Stdin.Fd()))
	if err != nil {
		return nil, err
	}
	shared := &keys{turn: make(chan struct{}, 1)}
	config := &readline.Config{
		Stdin:       io.NopCloser(shared),
		HistoryFile: prepareHistory(history), HistoryLimit: historyLines, DisableAutoSaveHistory: true, AutoComplete: complete,
		InterruptPrompt: "^C", EOFPrompt: "\n", FuncGetWidth: func() int { return cmp.Or(max(0, readline.GetScreenWidth()), 80) },
	}
	if !term.IsTerminal(int(os.Stdout.Fd())) {
		config.Stdout = readline.Stderr // Only values belong in what is redirected.
	}
	editor, err := readline.NewEx(config)
	return &keyboard{editor: editor, keys: shared, sane: sane}, err
}

func (k *keyboard) line(ctx context.Context, prompt string) (string, error) {
	type typed struct {
		line string
		err  error
	}
	done := make(chan typed, 1)
	k.editor.SetPrompt(prompt)
	go func() {
		line, err := k.editor.Readline()
		done <- typed{line, err}
	}()
	select {
	case <-ctx.Done():
		_, _ = io.WriteString(os.Stderr, "\r\n") // It only tidies the screen.
		return "", ctx.Err()
	case t := <-done:
		if errors.Is(t.err, readline.ErrInterrupt) {
			return "", errDiscarded
		}
		if strings.TrimSpace(t.line) != "" && t.line != k.last {
			k.last, _ = t.line, k.editor.SaveHistory(t.line) // A full disk must not end the session.
		}
		return t.line, t.err
	}
}

func (*keyboard) resumes(string) bool { return false }

func (k *keyboard) programLine(ctx context.Context) (string, error) {
	line, err := k.keys.take(ctx, func(unread []byte) int { return bytes.IndexAny(unread, "\r\n") + 1 })
	return strings.TrimRight(string(line), "\r\n"), err
}

// close leaves the editor open, since closing it waits for a key.
func (k *keyboard) close() { _ = term.Restore(int(os.Stdin.Fd()), k.sane) }

// A pipe is input that nobody is typing.
type pipe struct {
	lines <-chan string
	mu    sync.Mutex // Tasks read too.
	ahead string     // The next line, if it has come.
}

// patience is how long a pipe's writer gets to go on with `else` or `.`. One that
// waits for each entry's output must not be kept waiting for ever.
const patience = 25 * time.Millisecond

func newPipe(from io.Reader) *pipe {
	lines := make(chan string, 256)
	go func() {
		defer close(lines)
		r := bufio.NewReader(charset.NewReader(from))
		for {
			line, err := r.ReadString('\n')
			if line != "" {
				lines <- line
			}
			if err != nil {
				return
			}
		}
	}()
	return &pipe{lines: lines}
}

// peek returns the next line, or "" if the input or ctx ends first.
func (p *pipe) peek(ctx context.Context) string {
	if p.ahead == "" {
		select {
		case p.ahead = <-p.lines:
		case <-ctx.Done():
		}
	}
	return p.ahead
}

func (p *pipe) line(ctx context.Context, _ string) (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	line := p.peek(ctx)
	p.ahead = ""
	if line == "" {
		return "", cmp.Or(ctx.Err(), io.EOF)
	}
	return strings.TrimRight(line, "\r\n"), nil
}

func (p *pipe) resumes(entry string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return lang.Resumes(entry, p.peek(ctx))
}

func (p *pipe) programLine(ctx context.Context) (string, error) { return p.line(ctx, "") }

func (*pipe) close() {}
