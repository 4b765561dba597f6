package madeup

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
)

// A history is what one task has printed.
type history struct {
	trace    uint32
	commands int
	// sent and filed are traces. Got and result are what the main task has printed of this one.
	sent, got []string
	filed     string
	result    string
}

func (h *history) see(answer string) {
	h.trace = crc32.ChecksumIEEE(fmt.Appendf(nil, "%d %s", h.trace, answer))
}

// CheckTasks says what is wrong with the output of a program from [Tasks]: all its lines must be those of one
// undisturbed run. It returns what each task's file should hold.
func CheckTasks(output string) (files map[string]string, err error) {
	lines, ended := strings.CutSuffix(output, "end\n")
	if !ended {
		return nil, fmt.Errorf("the output does not end as it should")
	}
	tasks := map[string]*history{}
	for line := range strings.Lines(lines) {
		words := strings.Fields(line)
		if len(words) < 3 {
			return nil, fmt.Errorf("the line %q is cut short", line)
		}
		if tasks[words[1]] == nil {
			tasks[words[1]] = &history{trace: 1}
		}
		if !tasks[words[1]].take(words[0], words[2], words[len(words)-1]) {
			return nil, fmt.Errorf("the line %q is out of place", line)
		}
	}
	files = map[string]string{}
	for id, h := range tasks {
		if id != "main" && (h.result != fmt.Sprint(h.trace) || !slices.Equal(h.sent, h.got)) {
			return nil, fmt.Errorf("task %s printed another history than it sent and returned: %+v", id, *h)
		}
		files[id] = h.filed
	}
	return files, nil
}

// take reports whether a line follows from those before it.
func (h *history) take(verb, first, last string) bool {
	trace := fmt.Sprint(h.trace)
	switch verb {
	case "ran":
		h.commands++
		h.see(last)
		return first == strconv.Itoa(h.commands)
	case "saw":
		h.see(last)
	case "filed":
		h.filed += last + "\n"
		return last == trace
	case "sent":
		h.sent = append(h.sent, last)
		return last == trace
	case "got":
		h.got = append(h.got, last)
	case "result":
		h.result += last
	default:
		return false
	}
	return true
}
