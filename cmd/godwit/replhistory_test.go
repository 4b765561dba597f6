//go:build unix

package main

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/chzyer/readline"
)

func TestALongHistoryIsShortenedAndKeptPrivate(t *testing.T) {
	r := newRig(t)
	path := r.write("history", "oldest\n"+strings.Repeat("1 + 1\n", historyLines))
	r.check(os.Chmod(path, 0o644))
	editor, err := readline.NewEx(&readline.Config{
		HistoryFile: prepareHistory(path), HistoryLimit: historyLines, Stdin: io.NopCloser(strings.NewReader("")), Stdout: io.Discard,
	})
	r.check(err)
	r.check(editor.SaveHistory("newest"))
	text, err := os.ReadFile(path)
	r.check(err)
	info, err := os.Stat(path)
	r.check(err)
	if info.Mode().Perm() != 0o600 || string(text) != strings.Repeat("1 + 1\n", historyLines)+"newest\n" {
		t.Errorf("it has mode %v, and %d bytes", info.Mode(), len(text))
	}
}
