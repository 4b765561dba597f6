package points

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/godwit-vm/godwit/internal/hint"
)

// Fill puts a point's values in place of each {name} in some words. Other braces
// stay, and {{word}} gives {word}. A value is never looked at again.
func Fill(words, names, values []string) []string {
	filled := make([]string, len(words))
	for i, word := range words {
		filled[i] = replace(word, names, func(name string, _ bool) string {
			if n := slices.Index(names, name); n >= 0 {
				return values[n]
			}
			return "{" + name + "}"
		})
	}
	return filled
}

// CheckCommand looks for a name that has been misspelt. Braces also belong to awk
// and the like, so one that may be theirs only earns a warning.
func CheckCommand(words, names []string) (warning string, err error) {
	var used []string
	var unknown string
	var alone bool
	for _, word := range words {
		replace(word, names, func(name string, afterDollar bool) string {
			if slices.Contains(names, name) {
				used = append(used, name)
			} else if !afterDollar && !alone {
				unknown, alone = name, word == "{"+name+"}"
			}
			return ""
		})
	}
	if unknown == "" {
		return "", nil
	}
	if alone || slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(used, name) }) {
		return "", hint.Errorf("the command has {%s}, but the params are %s", unknown, strings.Join(names, ", ")).
			Suggest("give %s=VALUES, or write {{%s}} to pass the braces on", unknown, unknown)
	}
	return fmt.Sprintf("{%s} is not a param, so the command gets it as it stands", unknown), nil
}

// replace calls with for each pair of braces that holds one of the names, or could.
func replace(word string, names []string, with func(name string, afterDollar bool) string) string {
	var out strings.Builder
	for {
		end := strings.IndexByte(word, '}')
		if end < 0 {
			return out.String() + word
		}
		start := strings.LastIndexByte(word[:end], '{')
		before, name := word[:max(start, 0)], word[start+1:end]
		switch {
		case start < 0 || !slices.Contains(names, name) && !isWord(name):
			out.WriteString(word[:end+1])
		case strings.HasSuffix(before, "{") && strings.HasPrefix(word[end:], "}}"):
			out.WriteString(before + name)
		default:
			out.WriteString(before + with(name, strings.HasSuffix(before, "$")))
		}
		word = word[end+1:]
	}
}

func isWord(text string) bool {
	for i, r := range text {
		if !unicode.IsLetter(r) && r != '_' && (i == 0 || !unicode.IsDigit(r)) {
			return false
		}
	}
	return text != ""
}
