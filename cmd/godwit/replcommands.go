package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/godwit-vm/godwit/cmd/internal/manual"
	"github.com/godwit-vm/godwit/cmd/internal/solo"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/lang/symbol"
	"github.com/godwit-vm/godwit/lang/source"
)

const replHelp = `Type statements, declarations or an expression. An open bracket continues on the next line.
Tab completes, Up recalls, Ctrl-C stops the running entry, and Ctrl-D leaves.

  :type EXPR    the type of an expression, without running it
  :doc NAME     what a name is; with no name, all that the library has
  :time CODE    run it, and say how long it took
  :save F.gws   save the session: its variables, functions and tasks
  :load F       go on from a saved session, open a copy of a job, or run a .gw file as one entry
  :help         this text
  :quit         leave

After migrate("NAME"), entries run on that host. migrate("home") comes back.
`

var replCommands = []string{":doc", ":help", ":load", ":quit", ":save", ":time", ":type"}

// operands says what must follow the commands that need something.
var operands = map[string]string{":type": "1 + 2.0", ":time": "sum(0..1_000_000)", ":save": "session.gws", ":load": "session.gws"}

func cutCommand(entry string) (name, rest string, ok bool) {
	entry = strings.TrimSpace(entry)
	if end := strings.IndexFunc(entry, unicode.IsSpace); end >= 0 {
		entry, rest = entry[:end], strings.TrimSpace(entry[end:])
	}
	return entry, rest, strings.HasPrefix(entry, ":")
}

func (r *repl) command(ctx context.Context, name, rest string) error {
	if example := operands[name]; example != "" && rest == "" {
		return hint.Errorf("%s needs something after it", name).Suggest("write it like `%s %s`", name, example)
	}
	copied, inCopy := r.session.(*jobCopy)
	if slices.Contains(copyCommands, name) && !inCopy {
		return hint.Errorf("%s is for a copy of a job", name).Suggest("`:load F.gws` opens one")
	} else if slices.Contains(copyCommands, name) {
		return copied.command(name, rest)
	}
	switch name {
	case ":help", ":h", ":?":
		if inCopy {
			return show(replHelp + "\n" + copyHelp)
		}
		return show(replHelp)
	case ":quit", ":q", ":exit":
		return io.EOF
	case ":type":
		typ, err := r.session.TypeOf(rest)
		if err != nil {
			return err
		}
		return show(typ + "\n")
	case ":doc":
		return r.doc(rest)
	case ":time":
		start := time.Now()
		err := r.session.Enter(ctx, rest, "")
		if err == nil {
			r.out.endLine()
			fmt.Fprintf(os.Stderr, "took %.1f ms\n", 1000*time.Since(start).Seconds())
		}
		return err
	case ":save":
		return r.save(ctx, pathIn(rest))
	case ":load":
		return r.load(ctx, pathIn(rest), "")
	}
	return hint.Errorf("there is no command %q", name).Suggest("the commands are %s", strings.Join(r.commands(), " "))
}

func (r *repl) commands() []string {
	if _, inCopy := r.session.(*jobCopy); inCopy {
		return slices.Concat(replCommands, copyCommands)
	}
	return slices.Clone(replCommands)
}

// pathIn takes a path as a shell user would write it: perhaps in quotes, or under ~.
func pathIn(text string) string {
	if n := len(text); n > 2 && text[0] == text[n-1] && strings.Contains(`"'`, text[:1]) {
		text = text[1 : n-1]
	}
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(text, "~/") {
		return filepath.Join(home, text[2:])
	}
	return text
}

func isSource(path string) bool { return hasExtension(path, ".gw") }

func (r *repl) save(ctx context.Context, path string) error {
	if isSource(path) {
		return hint.Errorf("a saved session is not source code, so %s would mislead", path).Suggest("name it %ss", path)
	}
	return r.session.Save(ctx, path)
}

func (r *repl) load(ctx context.Context, path, task string) error {
	if isSource(path) {
		data, err := readFile(path)
		if err != nil {
			return err
		}
		return r.session.Enter(ctx, source.NewFile(path, path, data).Text, path)
	}
	data, task, err := readSnapshot(ctx, path, task)
	if err != nil {
		return err
	}
	saved, err := solo.Load(data)
	if err != nil {
		return aboutFile(path, err)
	}
	if saved.Job.Entries != nil {
		return aboutFile(path, r.open(data))
	}
	copied, err := r.openCopy(saved, path, task)
	if err != nil {
		return aboutFile(path, err)
	}
	r.replace(copied)
	return nil
}

// doc looks first among the session's own names, since they hide the library's.
func (r *repl) doc(name string) error {
	book := manual.Standard()
	if name == "" {
		return show(book.Contents())
	}
	index, err := r.session.Index(name, -1)
	if err != nil {
		return err
	}
	use, found := index.At(len(name))
	entries := book.Lookup(name)
	if found && (entries == nil || use.Symbol.File != nil && !strings.HasPrefix(use.Symbol.File.Name, "<library>")) {
		entries = []*manual.Entry{{Symbol: *use.Symbol}}
	}
	if entries == nil {
		return noEntry(book, name, ":doc")
	}
	return show(printable(manual.Pages(entries)))
}

// Do completes the word before the cursor. It returns what could follow the word, and the word's length.
func (r *repl) Do(line []rune, cursor int) (endings [][]rune, length int) {
	before := string(line[:cursor])
	if strings.TrimSpace(before) == "" {
		return [][]rune{[]rune("    ")}, 0
	}
	word, choices := r.choices(before)
	slices.Sort(choices)
	for _, choice := range slices.Compact(choices) {
		if ending, ok := strings.CutPrefix(choice, word); ok {
			endings = append(endings, []rune(ending))
		}
	}
	return endings, len([]rune(word))
}

func (r *repl) choices(before string) (word string, choices []string) {
	if name, rest, ok := cutCommand(before); ok && r.typed == "" {
		switch {
		case strings.HasSuffix(before, name) && rest == "":
			return name, r.commands()
		case name == ":load" || name == ":save":
			return filesLike(rest)
		}
		before = rest
	}
	word = before[len(strings.TrimRightFunc(before, isWordRune)):]
	// The cursor must touch a name, and any will do.
	text := r.typed + before + "x"
	index, err := r.session.Index(text, len(text))
	if err != nil {
		return word, nil
	}
	for _, s := range index.Choices {
		if s.Kind == symbol.Argument {
			choices = append(choices, s.Name+"=")
		} else {
			choices = append(choices, s.Name)
		}
	}
	return word, choices
}

func isWordRune(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

func filesLike(path string) (word string, names []string) {
	folder, word := filepath.Split(path)
	entries, _ := os.ReadDir(filepath.Clean(pathIn(folder))) // What cannot be read offers nothing.
	for _, entry := range entries {
		if name := entry.Name(); printable(name) != name {
			continue
		} else if entry.IsDir() {
			names = append(names, name+"/")
		} else if isSource(name) || filepath.Ext(name) == ".gws" {
			names = append(names, name)
		}
	}
	return word, names
}
