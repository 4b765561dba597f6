// Compresses a text of n random words by the method of Lempel, Ziv and Welch.

//go:build ignore

package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

var state = 1

func draw(below int) int {
	state = state * 48271 % 2147483647
	return state % below
}

var words = []string{"the", "godwit", "flies", "from", "alaska", "to", "new", "zealand", "without", "rest"}

func compress(text string) (codes []int) {
	table := map[string]int{}
	for code := range 128 {
		table[string(rune(code))] = code
	}
	run := ""
	for _, ch := range text {
		longer := run + string(ch)
		if _, known := table[longer]; known {
			run = longer
			continue
		}
		codes = append(codes, table[run])
		if size := len(table); size < 65536 {
			table[longer] = size
		}
		run = string(ch)
	}
	return append(codes, table[run])
}

func main() {
	n := 400_000
	if len(os.Args) > 1 {
		n, _ = strconv.Atoi(os.Args[1])
	}
	parts := make([]string, n)
	for i := range parts {
		parts[i] = words[draw(len(words))]
	}
	codes, total := compress(strings.Join(parts, " ")), 0
	for _, code := range codes {
		total += code
	}
	fmt.Println(len(codes), total)
}
