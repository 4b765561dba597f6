package files

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAPowerCutMayLoseTheEndOfTheJournalOrOfAFile(t *testing.T) {
	lines := []string{"zero\n", "one\n", "two\n", "three\n", "four\n"}
	whole := strings.Join(lines, "")
	for noted := range 4 {
		for landed := len("zero\none\n"); landed <= len(whole); landed += 3 {
			h := newHome(t, true)
			c := h.client("", nil, false)
			finish := func(lines []string) {
				for _, line := range lines {
					h.check(add(c, "log", line))
				}
			}
			finish(lines[:2])
			h.check(h.server.Sync())
			notes := c.Notes()
			finish(lines[2:])
			h.letGo()

			text, err := os.ReadFile(h.journal)
			h.check(err)
			entries := bytes.SplitAfter(text, []byte("\n"))
			lost := len(bytes.Join(entries[len(entries)-4+noted:], nil))
			clear(text[len(text)-lost : max(len(text)-lost, len(text)-1)])
			h.check(os.WriteFile(h.journal, text, 0o600))
			h.check(os.Truncate(filepath.Join(h.folder, "log"), int64(landed)))
			h.restart()
			h.restart()
			c = h.client("", notes, false)
			finish(lines[2:])
			h.expect("log", whole)
		}
	}
}

func TestWhatOthersAppendedIsNotTakenForTheJobs(t *testing.T) {
	h := newHome(t, true)
	c := h.client("", nil, false)
	h.check(add(c, "log", "one\n"))
	h.letGo()
	h.check(os.WriteFile(filepath.Join(h.folder, "log"), []byte("one\ntwice\n"), 0o600))
	h.restart()
	h.check(add(h.client("", c.Notes(), false), "log", "two\n"))
	h.expect("log", "one\ntwice\ntwo\n")
}
