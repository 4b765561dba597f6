package check

import (
	"fmt"
	"regexp"
	"sort"
	"strings"

	"github.com/godwit-vm/godwit/lang/internal/effects"
	"github.com/godwit-vm/godwit/lang/source"
)

// refuseLosses reports the changes that tasks make to copies which they then throw away.
func (c *checker) refuseLosses(losses []effects.Loss) {
	for _, loss := range losses {
		c.failures++
		name := loss.Var.Name[strings.LastIndexByte(loss.Var.Name, '.')+1:]
		task := fmt.Sprintf("the task spawned at %s:%d", loss.Spawn.File.Name, loss.Spawn.File.Line(loss.Spawn.Span.Start))
		giver := "`await`"
		if loss.Spawn.Library {
			task, giver = "each task of a `task.map` or `task.group`", "that call"
		}
		c.errors.Add(loss.At.File, spanOn(loss.At, name),
			fmt.Sprintf("this change to `%s` is lost: %s has its own copy, and no other use for it", name, task),
			fmt.Sprintf("return the value from the task, and put what %s gives in `%s`", giver, name))
	}
}

// CheckTasks looks for lost changes in the tasks that the last entry starts. It stands apart
// from Check, which must still take the entries of a session that an earlier release saved.
func (s *Session) CheckTasks() error {
	if s.c.spawns {
		s.c.refuseLosses(effects.InLastEntry(s.checked))
	}
	if s.c.failures > 0 {
		return s.c.mistakes()
	}
	return nil
}

// spanOn returns the first mention of a name on a line, or else the line's text.
func spanOn(at effects.Place, name string) source.Span {
	text := at.File.Text
	start := sort.Search(len(text), func(offset int) bool { return at.File.Line(offset) >= at.Line })
	line, _, _ := strings.Cut(text[start:], "\n")
	if found := regexp.MustCompile(`\b` + regexp.QuoteMeta(name) + `\b`).FindStringIndex(line); found != nil {
		return source.Span{Start: start + found[0], End: start + found[1]}
	}
	return source.Span{Start: start + len(line) - len(strings.TrimLeft(line, " \t")), End: start + len(line)}
}
