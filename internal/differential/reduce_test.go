package differential

import (
	"slices"
	"strings"
)

// Reduce drops statements, blocks and the heads of blocks from a program for as
// long as fails holds of what is left. The program must be laid out as by [Generate].
func Reduce(source string, fails func(source string) bool) string {
	lines := slices.Collect(strings.Lines(source))
	for before := 0; before != len(lines); {
		before = len(lines)
		// From the end, so that uses go before their declarations.
		for i := len(lines) - 1; i >= 0; i-- {
			for _, shorter := range cuts(lines, i) {
				if fails(strings.Join(shorter, "")) {
					lines = shorter
					break
				}
			}
		}
	}
	return strings.Join(lines, "")
}

// cuts returns the ways to shorten the statement that starts at line i.
func cuts(lines []string, i int) [][]string {
	if strings.TrimSpace(lines[i]) == "}" {
		return nil
	}
	end := blockEnd(lines, i)
	last := end
	for last+1 < len(lines) && continues(lines[last+1]) {
		last = blockEnd(lines, last+1)
	}
	ways := [][]string{slices.Concat(lines[:i], lines[last+1:])}
	if end > i {
		ways = append(ways, slices.Concat(lines[:i], lines[i+1:end], lines[last+1:]))
	}
	return ways
}

// blockEnd returns the line that closes the block which line i opens, or else i.
func blockEnd(lines []string, i int) int {
	for depth := 0; ; i++ {
		if text := strings.TrimSpace(lines[i]); strings.HasSuffix(text, "{") {
			depth++
		} else if text == "}" {
			depth--
		}
		if depth <= 0 || i == len(lines)-1 {
			return i
		}
	}
}

func continues(line string) bool {
	word, _, _ := strings.Cut(strings.TrimSpace(line), " ")
	return word == "else" || word == "catch" || word == "finally"
}
