// Package spelling tells a slip of the finger from another name.
package spelling

import (
	"strings"
	"unicode"
)

// IsSlip reports whether typed is name with one slip in it, apart from case and underscores.
//
// An edit distance will not do for a library. Its functions are named as their relatives
// are, which it may lack: lgamma, erfc, log1p, coth and rfind are each a letter from a function
// that computes something else. So a letter added at either end is no slip, nor is a
// change of digit or consonant.
func IsSlip(typed, name string) bool {
	t, n := plain(typed), plain(name)
	same := 0
	for same < min(len(t), len(n)) && t[same] == n[same] {
		same++
	}
	rest, due := t[same:], n[same:]
	switch {
	case rest == due:
		return true
	case len(t) < 3 || digits(t) != digits(n):
		return false
	case len(rest) == len(due):
		swapped := len(rest) > 1 && rest[0] == due[1] && rest[1] == due[0] && rest[2:] == due[2:]
		return swapped || len(t) > 3 && same > 0 && isVowel(rest[0]) && isVowel(due[0]) && rest[1:] == due[1:]
	case len(rest) < len(due):
		return same > 0 && rest == due[1:]
	}
	if same == 0 || rest[1:] != due {
		return false
	}
	doubled := rest[0] == t[same-1]
	return doubled || due != "" && len(n) > 3
}

func plain(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

func isVowel(letter byte) bool { return strings.IndexByte("aeiou", letter) >= 0 }

func digits(name string) string {
	return strings.Join(strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsDigit(r) }), "")
}
