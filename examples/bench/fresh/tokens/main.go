// Cuts a source of 200 n lines into tokens with a generator, n times.

//go:build ignore

package main

import (
	"fmt"
	"iter"
	"os"
	"strconv"
	"strings"
	"unicode"
)

var state = 1

func draw(below int) int {
	state = state * 48271 % 2147483647
	return state % below
}

type token struct {
	kind int
	text string
}

const (
	name = iota
	number
	sign
)

func tokens(source string) iter.Seq[token] {
	return func(yield func(token) bool) {
		for at := 0; at < len(source); {
			start, ch, kind := at, rune(source[at]), sign
			at++
			switch {
			case unicode.IsLetter(ch):
				kind = name
				for at < len(source) && (unicode.IsLetter(rune(source[at])) || unicode.IsNumber(rune(source[at]))) {
					at++
				}
			case unicode.IsDigit(ch):
				kind = number
				for at < len(source) && unicode.IsDigit(rune(source[at])) {
					at++
				}
			case unicode.IsSpace(ch):
				continue
			}
			if !yield(token{kind, source[start:at]}) {
				return
			}
		}
	}
}

func main() {
	n := 100
	if len(os.Args) > 1 {
		n, _ = strconv.Atoi(os.Args[1])
	}
	var source strings.Builder
	for range 200 * n {
		fmt.Fprintf(&source, "let v%d = (total + %d) * rate%d\n", draw(500), draw(100_000), draw(9))
	}
	var sizes [3]int
	for range n {
		for t := range tokens(source.String()) {
			sizes[t.kind] += len(t.text)
		}
	}
	fmt.Println(sizes[name], sizes[number], sizes[sign])
}
