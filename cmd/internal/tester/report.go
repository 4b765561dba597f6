package tester

import (
	"fmt"
	"strings"
)

// Details says why a test failed, and what it printed, in indented lines.
func (r Result) Details() string {
	text := "error: "
	if r.Error.Kind != "error" {
		text = fmt.Sprintf("error (%s): ", r.Error.Kind)
	}
	text += shortenSides(r.Error.Message) + "\n" + r.Error.Trace
	if r.Output != "" {
		text = strings.TrimSuffix(text, "\n") + "\noutput:\n" + indented(r.Output, "  ")
	}
	return indented(text, "    ")
}

func indented(text, margin string) string {
	return margin + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+margin) + "\n"
}

// How a failed assert gives the sides of its comparison.
const (
	leftMark  = "\n  left:  "
	rightMark = "\n  right: "
)

// shortenSides cuts long sides down to the place where they first differ.
func shortenSides(message string) string {
	const before, width = 30, 100
	head, sides, _ := strings.Cut(message, leftMark)
	leftText, rightText, ok := strings.Cut(sides, rightMark)
	left, right := []rune(leftText), []rune(rightText)
	if !ok || max(len(left), len(right)) <= width {
		return message
	}
	same := 0
	for same < min(len(left), len(right)) && left[same] == right[same] {
		same++
	}
	window := func(side []rune) string {
		from := max(0, same-before)
		text := string(side[from:min(len(side), from+width)])
		if from > 0 {
			text = "…" + text
		}
		if from+width < len(side) {
			text += "…"
		}
		return text
	}
	return head + leftMark + window(left) + rightMark + window(right)
}
