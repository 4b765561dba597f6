// Works out n! in groups of nine digits, and adds up its digits.

//go:build ignore

package main

import (
	"fmt"
	"os"
	"strconv"
)

const base = 1_000_000_000

func multiply(groups []int, factor int) []int {
	carry := 0
	for i := range groups {
		product := groups[i]*factor + carry
		groups[i] = product % base
		carry = product / base
	}
	if carry > 0 {
		groups = append(groups, carry)
	}
	return groups
}

func main() {
	n := 20_000
	if len(os.Args) > 1 {
		n, _ = strconv.Atoi(os.Args[1])
	}
	groups, total := []int{1}, 0
	for factor := 2; factor <= n; factor++ {
		groups = multiply(groups, factor)
	}
	for _, group := range groups {
		for _, digit := range strconv.Itoa(group) {
			total += int(digit - '0')
		}
	}
	fmt.Println(len(groups), total)
}
