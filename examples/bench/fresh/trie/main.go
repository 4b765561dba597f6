// Puts n random words in a trie, and counts those that begin with each of n prefixes.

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

type trie struct {
	count    int
	children map[rune]*trie
}

func newTrie() *trie { return &trie{children: map[rune]*trie{}} }

func (node *trie) add(word string) {
	for _, ch := range word {
		if node.children[ch] == nil {
			node.children[ch] = newTrie()
		}
		node = node.children[ch]
		node.count++
	}
}

func (node *trie) starting(prefix string) int {
	for _, ch := range prefix {
		node = node.children[ch]
		if node == nil {
			return 0
		}
	}
	return node.count
}

func randomWord() string {
	var word strings.Builder
	for range 2 + draw(6) {
		word.WriteByte("etaoinsr"[draw(8)])
	}
	return word.String()
}

func main() {
	n := 300_000
	if len(os.Args) > 1 {
		n, _ = strconv.Atoi(os.Args[1])
	}
	root, total := newTrie(), 0
	for range n {
		root.add(randomWord())
	}
	for range n {
		total += root.starting(randomWord())
	}
	fmt.Println(total)
}
