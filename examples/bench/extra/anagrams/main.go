// Groups n random words by their sorted letters.

//go:build ignore

package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
)

var state = 1

func draw(below int) int {
	state = state * 48271 % 2147483647
	return state % below
}

func main() {
	n := 400_000
	if len(os.Args) > 1 {
		n, _ = strconv.Atoi(os.Args[1])
	}
	groups := map[string][]string{}
	for range n {
		letters := make([]byte, 3+draw(5))
		for i := range letters {
			letters[i] = byte('a' + draw(12))
		}
		word := string(letters)
		slices.Sort(letters)
		groups[string(letters)] = append(groups[string(letters)], word)
	}
	most := 0
	for _, words := range groups {
		most = max(most, len(words))
	}
	fmt.Println(len(groups), most)
}
