package slurm

import (
	"strings"
	"unicode"

	"github.com/godwit-vm/godwit/internal/hint"
)

// reserved are the flags with which a job would not be one host that this package can find.
var reserved = []struct{ long, short, hint string }{
	{"--nodes", "-N", "each host is a job of one node, and godwit asks for as many as it needs"},
	{"--array", "-a", "each host is a job of its own; ask godwit for more nodes"},
	{"--wrap", "", "godwit writes the job's script"},
	{"--wait", "-W", "`godwit slurm status` shows the hosts"},
	{"--test-only", "", "try the flags with sbatch itself"},
}

func checkFlags(flags []string) error {
	wantsValue := false
	for _, word := range flags {
		name, _, hasValue := strings.Cut(word, "=")
		isLong, isFlag := strings.HasPrefix(word, "--"), strings.HasPrefix(word, "-")
		if word == "--" || word == "-" || word == ":" || !isFlag && !wantsValue {
			return hint.Errorf("%q is not a flag for sbatch", word).Suggest("give only flags, such as --time=2:00:00 --partition=short")
		}
		for _, r := range reserved {
			if (name == r.long || r.short != "" && strings.HasPrefix(word, r.short)) && word != "--nodes=1" && word != "-N1" {
				return hint.Errorf("sbatch cannot be given %s here", r.long).Suggest("%s", r.hint)
			}
		}
		wantsValue = isLong && !hasValue || isFlag && len(word) == 2
	}
	return nil
}

// SplitFlags cuts text into words at white space. Quotes and backslashes keep
// spaces in a word, as in a shell, but nothing is expanded.
func SplitFlags(text string) (words []string, err error) {
	var word strings.Builder
	var quote rune
	var inWord, escaped bool
	for _, r := range text {
		switch {
		case escaped:
			word.WriteRune(r)
			escaped = false
		case r == '\\' && quote != '\'':
			escaped, inWord = true, true
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == '\'' || r == '"'):
			quote, inWord = r, true
		case quote != 0 || !unicode.IsSpace(r):
			word.WriteRune(r)
			inWord = true
		case inWord:
			words, inWord = append(words, word.String()), false
			word.Reset()
		}
	}
	if quote != 0 || escaped {
		return nil, hint.Errorf("the flags for sbatch end within a quote or after a backslash: %s", text).Suggest("close the quote")
	}
	if inWord {
		words = append(words, word.String())
	}
	return words, nil
}
